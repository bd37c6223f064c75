//! A recording that is still being made, here or at the other end of a pipe: events to pick up as they come.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;

use anyhow::{Context, Result};

use super::stored::Decoder;
use crate::capture::machine::Machine;
use crate::event::Event;
use crate::recording::{RecordingFile, Writer};
use crate::session::live::{Capture, Options, Remote, Sink};
use crate::target::Target;

/// Past this many batches that nobody has picked up, their source waits. A capture then fills its own queue, which is
/// bounded by bytes, and drops events.
const MOST_WAITING: usize = 150;

enum Producer {
    Capture(Capture),
    Stream(JoinHandle<Result<()>>),
}

/// A link that breaks leaves a recording that is cut off, and no error.
struct Link(Box<dyn Read + Send>);

impl Read for Link {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.read(bytes).or(Ok(0))
    }
}

pub struct Feed {
    producer: Option<Producer>,
    pub remote: Option<Remote>,
    events: Option<Receiver<Vec<Event>>>,
}

impl Feed {
    fn new(files: Vec<RecordingFile>, start: impl FnOnce(Sink) -> Result<Producer>) -> Result<Self> {
        let mut writers = Vec::from_iter(files.into_iter().map(Writer::new));
        let (sender, events) = mpsc::sync_channel(MOST_WAITING);
        let producer = start(Box::new(move |events: Vec<Event>| {
            writers.iter_mut().try_for_each(|writer| events.iter().try_for_each(|event| writer.push(event)))?;
            _ = sender.send(events);
            Ok(())
        }))?;
        let remote = if let Producer::Capture(capture) = &producer { Some(capture.remote.clone()) } else { None };
        Ok(Self { producer: Some(producer), remote, events: Some(events) })
    }

    /// The events also go to each of the files, in turn.
    pub fn capture(target: &Target, options: Options, files: Vec<RecordingFile>) -> Result<Self> {
        Self::new(files, |sink| Ok(Producer::Capture(Capture::start(target, options, sink)?)))
    }

    #[cfg_attr(not(feature = "gui"), expect(dead_code, reason = "only a window plays a stream"))]
    pub fn stream(input: Box<dyn Read + Send>, files: Vec<RecordingFile>) -> Result<Self> {
        let read =
            |mut sink: Sink| Decoder::new(Machine::host(None)).read(Link(input), |events| Ok(sink(events)?)).map(drop);
        Self::new(files, |sink| Ok(Producer::Stream(std::thread::spawn(move || read(sink)))))
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.producer, Some(Producer::Stream(_)))
    }

    pub fn is_running(&self) -> bool {
        self.producer.is_some()
    }

    /// The events since the last call, and how it went if it has just ended.
    pub fn poll(&mut self) -> (Vec<Event>, Result<()>) {
        let mut events = Vec::new();
        while let Some(batches) = &self.events {
            match batches.try_recv() {
                Ok(batch) => events.extend(batch),
                Err(mpsc::TryRecvError::Empty) => break,
                Err(mpsc::TryRecvError::Disconnected) => return (events, self.end(true)),
            }
        }
        (events, Ok(()))
    }

    /// Lets go of the target and finishes the files. Events that have not been picked up are passed over.
    pub fn stop(&mut self) -> Result<()> {
        self.end(false)
    }

    fn end(&mut self, by_itself: bool) -> Result<()> {
        self.events = None;
        match self.producer.take() {
            Some(Producer::Capture(capture)) => {
                capture.remote.stop();
                capture.wait().context("the capture stopped early")
            }
            Some(Producer::Stream(reader)) if by_itself => reader
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                .context("cannot read standard input"),
            _ => Ok(()),
        }
    }
}

//! Where a recording is written as it is made. It can be held to a length or a size, and ends whole on a full disk.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::{Result, ensure};

use super::Output;
use crate::event::{End, Ending, MILLISECOND, Nanos, SECOND};
use crate::recording::{HEADER_SIZE, SEGMENT_LENGTH, Store, end_chunk};

/// Someone may be watching at the other end of a pipe.
const PIPE_INTERVAL: Nanos = 100 * MILLISECOND;
/// How many writes may be given up to make room for the end mark.
const RETREATS: usize = 64;
/// Room is kept under a size limit for the end mark.
const END_ROOM: u64 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    pub keep: Option<Nanos>,
    pub bytes: Option<u64>,
}

pub struct RecordingFile {
    output: Output,
    limits: Limits,
    length: u64,
    /// Where each segment begins, in the file and in time.
    segments: Vec<(u64, Nanos)>,
    /// The size of the open segment's first write, most of which every segment repeats.
    opening: Option<u64>,
    /// The length and the clock after each of the latest writes.
    whole: VecDeque<(u64, Nanos)>,
    restorations: Option<Sender<PathBuf>>,
}

impl RecordingFile {
    pub fn new(output: Output, limits: Limits) -> Result<Self> {
        ensure!(
            output.path.is_some() || limits == Limits::default(),
            "--keep and --max-size need a file, and a pipe cannot be rewound; name one with -o"
        );
        Ok(Self {
            output,
            limits,
            length: 0,
            segments: vec![(HEADER_SIZE as u64, 0)],
            opening: None,
            whole: VecDeque::new(),
            restorations: None,
        })
    }

    /// Tells where the recording goes on, each time that its file is found to be deleted, moved or replaced.
    pub fn restorations(&mut self) -> Receiver<PathBuf> {
        let (sender, receiver) = mpsc::channel();
        self.restorations = Some(sender);
        receiver
    }

    /// How many of the oldest segments to drop. Each drop copies the rest, so it waits until there is much to gain.
    fn expired(&self, coming: u64, clock: Nanos, is_last: bool) -> usize {
        let later = &self.segments[1..];
        let by_time = self.limits.keep.map_or(0, |keep| {
            let count = later.partition_point(|segment| segment.1 + keep <= clock);
            if is_last || self.segments[count].1 - self.segments[0].1 >= keep / 4 { count } else { 0 }
        });
        let size = self.length + coming + END_ROOM;
        let by_size = self.limits.bytes.filter(|&most| size > most).map_or(0, |most| {
            self.segments.partition_point(|segment| size - segment.0 > most / 2 + most / 8).min(later.len())
        });
        by_time.max(by_size)
    }

    /// The file is replaced by a copy of its end that has the new bytes too, so a kill or a failure at any moment leaves
    /// one that is whole, and never one with nothing in it.
    fn drop_segments(&mut self, count: usize, bytes: &[u8]) -> io::Result<()> {
        let mut new = self.output.successor()?;
        self.output.copy_part(0..HEADER_SIZE as u64, &mut new)?;
        self.output.copy_part(self.segments[count].0..self.length, &mut new)?;
        new.write_all(bytes)?;
        self.output.give_way_to(new)?;
        let gone = self.bytes_before(count);
        self.segments.drain(..count);
        self.segments.iter_mut().for_each(|segment| segment.0 -= gone);
        self.whole.retain_mut(|whole| whole.0.checked_sub(gone).map(|length| whole.0 = length).is_some());
        self.length -= gone;
        Ok(())
    }

    fn bytes_before(&self, segment: usize) -> u64 {
        self.segments[segment].0 - HEADER_SIZE as u64
    }

    fn write(&mut self, bytes: &[u8], clock: Nanos, is_last: bool) -> io::Result<()> {
        if self.output.is_displaced() {
            self.output.restore()?;
            if let Some((listener, path)) = self.restorations.as_ref().zip(self.output.path.clone()) {
                _ = listener.send(path);
            }
        }
        let expired = self.expired(bytes.len() as u64, clock, is_last);
        if let Some(most) = self.limits.bytes {
            let needed = self.length - self.bytes_before(expired) + bytes.len() as u64 + END_ROOM;
            if needed > most {
                return Err(io::Error::other(format!(
                    "its names, its live samples and its latest second take {}, which is over --max-size; allow \
                     several times that",
                    bytesize::ByteSize(needed).display().si()
                )));
            }
        }
        if expired > 0 {
            self.drop_segments(expired, bytes)?;
        } else {
            self.output.write_all(bytes)?;
            self.output.flush()?;
        }
        self.length += bytes.len() as u64;
        self.opening.get_or_insert(bytes.len() as u64);
        self.whole.truncate(RETREATS);
        self.whole.push_front((self.length, clock));
        Ok(())
    }

    fn end_early(&mut self) {
        while let Some((length, time)) = self.whole.pop_front().filter(|_| self.output.path.is_some()) {
            let ended = self
                .output
                .cut(length)
                .and_then(|()| self.output.write_all(&end_chunk(End { time, ending: Ending::OutputFailed })?));
            if ended.is_ok() {
                return;
            }
        }
    }
}

impl Store for RecordingFile {
    fn append(&mut self, bytes: &[u8], clock: Nanos, is_last: bool) -> io::Result<()> {
        self.write(bytes, clock, is_last).inspect_err(|_| self.end_early())
    }

    fn interval(&self) -> Nanos {
        if self.output.path.is_some() { SECOND } else { PIPE_INTERVAL }
    }

    fn begins_segment(&mut self, start: Nanos, clock: Nanos) -> bool {
        let longest = self.limits.keep.map_or(SEGMENT_LENGTH, |keep| (keep / 4).clamp(SECOND, SEGMENT_LENGTH));
        let size = self.length - self.segments.last().map_or(0, |open| open.0);
        let opening = self.opening.unwrap_or(0);
        let begins = clock >= start + longest
            || self.limits.bytes.is_some_and(|most| size >= (2 * opening).clamp(most / 8, most / 2));
        if begins {
            if self.limits == Limits::default() {
                self.segments.clear();
            }
            self.segments.push((self.length, clock));
            self.opening = None;
        }
        begins
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::simulation::{Allocator, Simulation};
    use crate::model::History;
    use crate::recording::Writer;
    use crate::recording::tests::births_of_the_living;

    #[test]
    fn a_bounded_file_stays_small_and_keeps_the_survivors_from_before() {
        let allocators = Allocator::garbage().into_iter().chain([Allocator::leak()]).collect();
        let events = Simulation { allocators, seconds: 200, ..Simulation::default() }.events();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.cndr");
        let whole = History::from_iter(events.clone());
        for limits in [Limits { keep: Some(20 * SECOND), bytes: None }, Limits { keep: None, bytes: Some(100_000) }] {
            let mut writer = Writer::new(RecordingFile::new(Output::create(&path).unwrap(), limits).unwrap());
            for event in &events {
                writer.push(event).unwrap();
                assert!(limits.bytes.zip(path.metadata().ok()).is_none_or(|(most, file)| file.len() <= most));
            }
            let kept = crate::loading::load(&path).unwrap();
            let length = (kept.timeline.duration - kept.timeline.start) / SECOND;
            assert!(
                kept.timeline.is_complete()
                    && if limits.keep.is_some() { (20..=26).contains(&length) } else { (10..100).contains(&length) },
                "{length}"
            );
            assert_eq!(births_of_the_living(&kept), births_of_the_living(&whole));
            assert_eq!(
                kept.samples.allocated(0..kept.timeline.duration),
                whole.samples.allocated(kept.timeline.start + 1..kept.timeline.duration)
            );
            assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }

    #[test]
    fn survivors_that_outgrow_the_size_limit_stop_the_recording_and_leave_what_it_had() {
        let leak =
            |path| Allocator::new(&format!("App.Main App.Caller{path} App.Keep"), "App.Row", |_| 1.0, |_, _| 1e9);
        let events =
            Simulation { allocators: (0..100).map(leak).collect(), seconds: 300, ..Simulation::default() }.events();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.cndr");
        let limits = Limits { keep: None, bytes: Some(50_000) };
        let mut writer = Writer::new(RecordingFile::new(Output::create(&path).unwrap(), limits).unwrap());
        let error = events.iter().try_for_each(|event| writer.push(event)).unwrap_err();
        let kept = crate::loading::load(&path).unwrap();
        assert!(error.to_string().contains("--max-size") && kept.timeline.ending == Some(Ending::OutputFailed));
        // A hundred survivors a second, from the start.
        assert!(
            kept.timeline.duration > 20 * SECOND
                && kept.samples.lives.len() as u64 > 90 * kept.timeline.duration / SECOND
        );
    }
}

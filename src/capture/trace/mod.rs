//! Reads a `.nettrace` file, which is one session's stream.

#[cfg(not(target_family = "wasm"))]
mod ahead;

use super::interpreter::{Input, Interpreter, Role, StreamInfo};
use super::merger::Merger;
use super::nettrace::{BlockKind, Error, Framer};
use super::symbols::Host;
use crate::event::{End, Ending, Event, Nanos, Process, Status, Survivors};

const SOURCE: StreamInfo = StreamInfo { number: 0, role: Role::Main, samples: true, buffer_mb: 0 };
const STATUS: Status = Status { time: 0, sampling: true, survivors: Survivors::On, budget: None };

/// From bytes to the runtime's events, in order of time.
#[derive(Default)]
struct Sorter {
    framer: Framer,
    merger: Merger,
    latest: Nanos,
    ended: bool,
    /// What stopped it from reading further. All that came before is still given.
    fault: Option<Error>,
}

impl Sorter {
    fn push(&mut self, bytes: &[u8], mut out: impl FnMut(Nanos, Input, &[u8], &[u8])) {
        let mut read = || {
            self.framer.push(bytes);
            while let Some(block) = self.framer.next_block()? {
                self.ended = block.kind == BlockKind::End;
                let progress = self.merger.block(SOURCE, block, |_, _, _| {})?;
                self.latest = progress.latest;
                self.merger.release(progress.sorted, &mut out);
            }
            Ok(())
        };
        self.fault = self.fault.take().or_else(|| read().err());
    }
}

pub struct TraceReader {
    sorter: Sorter,
    interpreter: Interpreter,
}

impl TraceReader {
    pub fn new(host: Box<dyn Host>) -> Self {
        let mut interpreter = Interpreter::new(host, STATUS);
        interpreter.is_file = true;
        Self { sorter: Sorter::default(), interpreter }
    }

    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<Event>) {
        self.sorter.push(bytes, |time, input, bytes, stack| self.interpreter.take(time, input, bytes, stack, out));
    }

    /// Gives the fault, if one ended the reading early.
    pub fn finish(self, out: &mut Vec<Event>) -> Option<Error> {
        let Self { sorter: Sorter { mut merger, latest, ended, fault, .. }, mut interpreter } = self;
        merger.release(Nanos::MAX, |time, input, bytes, stack| interpreter.take(time, input, bytes, stack, out));
        let (pid, started) = merger.header.take().map_or((None, None), |header| (header.pid, Some(header.started)));
        // Reading PDBs takes memory, so what held the events goes first.
        drop(merger);
        interpreter.finish(out);
        let survivors = if interpreter.saw_ranges { Survivors::On } else { Survivors::NotInTrace };
        out.push(Event::Process(Process { pid, name: interpreter.program, runtime: None, started }));
        out.push(Event::Status(Status { survivors, ..STATUS }));
        out.push(Event::End(End { time: latest, ending: if ended { Ending::Stopped } else { Ending::CutOff } }));
        fault
    }
}

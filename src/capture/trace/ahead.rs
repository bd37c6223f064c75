//! Reads and sorts a trace on a second thread, while the first interprets what has been sorted.

use std::io::{self, BufRead};
use std::sync::mpsc::{self, Receiver, Sender};

use super::{Sorter, TraceReader};
use crate::capture::interpreter::Input;
use crate::event::{Event, Nanos};

/// This many batches go round between the threads, each handed over once it has this many bytes.
const BATCHES: usize = 8;
const BATCH: usize = 256 << 10;

#[derive(Default)]
struct Batch {
    /// Each with the lengths of its payload and its stack, which follow one another in the bytes.
    inputs: Vec<(Nanos, Input, [usize; 2])>,
    bytes: Vec<u8>,
}

impl TraceReader {
    /// Pushes the rest of `input`, and gives `take` the events as they come.
    pub fn push_all<Error: From<io::Error>>(
        &mut self,
        input: impl BufRead + Send,
        mut take: impl FnMut(Vec<Event>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Self { sorter, interpreter } = self;
        std::thread::scope(|scope| {
            let (give, filled) = mpsc::channel::<Batch>();
            let (give_back, emptied) = mpsc::channel();
            (1..BATCHES).for_each(|_| _ = give_back.send(Batch::default()));
            let sorting = scope.spawn(move || sort(sorter, input, give, emptied));
            for mut batch in filled {
                let mut rest = &*batch.bytes;
                let mut events = Vec::with_capacity(2 * batch.inputs.len());
                for (time, input, lengths) in batch.inputs.drain(..) {
                    let [payload, stack] = lengths.map(|length| rest.split_off(..length).unwrap_or_default());
                    interpreter.take(time, input, payload, stack, &mut events);
                }
                batch.bytes.clear();
                _ = give_back.send(batch);
                take(events)?;
            }
            Ok(sorting.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }
}

fn sort(sorter: &mut Sorter, mut input: impl BufRead, give: Sender<Batch>, emptied: Receiver<Batch>) -> io::Result<()> {
    let hand_over =
        |batch: &mut Batch| emptied.recv().is_ok_and(|next| give.send(std::mem::replace(batch, next)).is_ok());
    let mut batch = Batch::default();
    while sorter.fault.is_none()
        && let bytes @ [_, ..] = input.fill_buf()?
    {
        sorter.push(bytes, |time, input, payload, stack| {
            batch.inputs.push((time, input, [payload.len(), stack.len()]));
            batch.bytes.extend_from_slice(payload);
            batch.bytes.extend_from_slice(stack);
            if batch.bytes.len() >= BATCH {
                hand_over(&mut batch);
            }
        });
        let length = bytes.len();
        input.consume(length);
        // On a pipe, the next bytes may be long in coming.
        if !batch.inputs.is_empty() && !hand_over(&mut batch) {
            break;
        }
    }
    Ok(())
}

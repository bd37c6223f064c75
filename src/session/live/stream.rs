//! One EventPipe session, and the thread that drains its stream into the queue.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::queue::{Message, Queue};
use crate::capture::interpreter::StreamInfo;
use crate::capture::nettrace::{BlockKind, Framer};
use crate::event::Ending;
use crate::target::ipc::{self, Request};
use crate::target::transport::{Endpoint, Patience};

pub struct Stream {
    pub source: StreamInfo,
    id: u64,
    drain: JoinHandle<()>,
    end_mark: Arc<AtomicBool>,
    close: Box<dyn FnOnce() + Send>,
}

impl Stream {
    pub fn open(
        endpoint: &Endpoint,
        source: StreamInfo,
        request: &Request,
        queue: &Queue,
        patience: &dyn Patience,
    ) -> Result<Self, ipc::Error> {
        let (id, connection) = ipc::start(endpoint, request, patience)?;
        let close = connection.closer()?;
        let end_mark = Arc::<AtomicBool>::default();
        let seen = end_mark.clone();
        let queue = queue.clone();
        let drain = thread::Builder::new().spawn(move || seen.store(drain(connection, source, &queue), Relaxed))?;
        Ok(Self { source, id, drain, end_mark, close })
    }

    /// How the target ended the stream, if it has.
    pub fn ending(&self) -> Option<Ending> {
        self.drain
            .is_finished()
            .then(|| if self.end_mark.load(Relaxed) { Ending::TargetExited } else { Ending::TargetDied })
    }

    /// If the runtime does not answer, closing the connection makes it drop the session when it wakes.
    pub fn stop(self, endpoint: &Endpoint, patience: &dyn Patience) {
        let is_silent =
            self.ending().is_none() && matches!(ipc::stop(endpoint, self.id, patience), Err(ipc::Error::NoAnswer));
        // A target that is exiting refuses the call, but is still sending its last events.
        let deadline = Instant::now() + Duration::from_secs(1);
        while !is_silent && !self.drain.is_finished() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        (self.close)();
        _ = self.drain.join();
    }
}

/// Reads to the end of the stream without ever waiting for the decoder. Gives whether the end mark came.
fn drain(mut connection: impl Read, source: StreamInfo, queue: &Queue) -> bool {
    let mut framer = Framer::default();
    let mut buffer = vec![0; 128 << 10];
    let mut dropping = false;
    loop {
        let count = match connection.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return false,
            Ok(count) => count,
        };
        queue.gauges.received.fetch_add(count as u64, Relaxed);
        framer.push(&buffer[..count]);
        loop {
            let block = match framer.next_block() {
                Ok(Some(block)) => block,
                Ok(None) => break,
                Err(_) => return false,
            };
            let droppable = matches!(block.kind, BlockKind::Events | BlockKind::Stacks);
            if block.kind == BlockKind::End {
                return true;
            } else if droppable && queue.is_full() {
                if !std::mem::replace(&mut dropping, true) {
                    queue.send(Message::Dropped(source));
                }
            } else {
                dropping &= !droppable;
                queue.send(Message::Block {
                    source,
                    kind: block.kind,
                    v6: block.v6,
                    body: block.body.to_vec(),
                    arrived: Instant::now(),
                });
            }
        }
    }
}

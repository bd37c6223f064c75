//! How long to wait for the target to answer a call.
//!
//! A rundown or a collection can rightly take minutes, and a target that is suspended or frozen never answers. They are
//! told apart by signs of life: a busy target uses the processor or sends bytes. That matters only once the capture is
//! due to end. Until then there is nothing better to do than wait.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Remote;
use super::queue::Gauges;
use super::readings::cpu_time;
use crate::target::transport::Patience;

const LIFELESS: Duration = Duration::from_millis(1500);
/// Where only its bytes can be seen, a collection's pause looks the same as a suspension.
const LIFELESS_FROM_AFAR: Duration = Duration::from_secs(10);

pub struct LifeSigns {
    remote: Remote,
    deadline: Option<Instant>,
    gauges: Arc<Gauges>,
    pid: Option<u32>,
    /// The sum of the counts that a live target raises, and when it was first seen so.
    last_change: Cell<Option<(u64, Instant)>>,
}

impl LifeSigns {
    pub fn new(remote: Remote, duration: Option<Duration>, gauges: Arc<Gauges>, pid: Option<u32>) -> Self {
        let deadline = duration.map(|duration| Instant::now() + duration);
        Self { remote, deadline, gauges, pid, last_change: Cell::new(None) }
    }

    pub fn waiting_up_to(&self, limit: Duration) -> impl Patience {
        Wait { signs: self, limit }
    }

    fn is_due_to_end(&self) -> bool {
        self.remote.signals().must_stop || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn seems_lifeless(&self) -> bool {
        let cpu = self.pid.and_then(cpu_time);
        let activity = self.gauges.received.load(Relaxed) + cpu.unwrap_or(0);
        match self.last_change.get() {
            Some((before, since)) if before == activity => {
                since.elapsed() > if self.pid.is_some() { LIFELESS } else { LIFELESS_FROM_AFAR }
            }
            _ => {
                self.last_change.set(Some((activity, Instant::now())));
                false
            }
        }
    }
}

struct Wait<'a> {
    signs: &'a LifeSigns,
    limit: Duration,
}

impl Patience for Wait<'_> {
    fn lasts(&self, waited: Duration) -> bool {
        waited < self.limit && !(self.signs.is_due_to_end() && self.signs.seems_lifeless())
    }
}

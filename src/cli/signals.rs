//! Stopping cleanly when the user or the system asks.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use super::ERROR;

static ASKED: AtomicBool = AtomicBool::new(false);
static LISTENERS: Mutex<Vec<Box<dyn Fn() + Send>>> = Mutex::new(Vec::new());

fn ask() {
    ASKED.store(true, SeqCst);
    LISTENERS.lock().unwrap_or_else(PoisonError::into_inner).iter().for_each(|stop| stop());
}

/// Gives whether a hang-up was ignored already, as under `nohup`. Then it has to stay so, for a launched program too.
#[cfg(unix)]
#[allow(unsafe_code)]
fn ignore_hang_up() -> bool {
    // SAFETY: ignoring a signal installs no code.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) == libc::SIG_IGN }
}

/// Whether Ctrl+C, SIGTERM or a hang-up has come. From the first call on, they no longer end Cinder by themselves; a
/// second one does, which also drops its sessions.
pub fn asked() -> bool {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        let mut first = None::<Instant>;
        #[cfg(unix)]
        let ignores_hang_up = ignore_hang_up();
        // A terminal and a wrapper such as `timeout` can each pass on the same signal, so only a later one is a second.
        _ = ctrlc::set_handler(move || {
            if first.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(500) {
                std::process::exit(ERROR.into());
            }
            ask();
        });
        #[cfg(unix)]
        if ignores_hang_up {
            ignore_hang_up();
        }
        #[cfg(windows)]
        super::console::outlast_closing(ask);
    });
    ASKED.load(SeqCst)
}

/// Runs `stop` when a signal comes, or now if one has.
pub fn on_signal(stop: impl Fn() + Send + 'static) {
    let mut listeners = LISTENERS.lock().unwrap_or_else(PoisonError::into_inner);
    if asked() {
        stop();
    }
    listeners.push(Box::new(stop));
}

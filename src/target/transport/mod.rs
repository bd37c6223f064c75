//! The connection to a runtime's diagnostics server: a Unix socket, or on Windows a named pipe.

mod port;
#[cfg_attr(unix, path = "socket.rs")]
#[cfg_attr(windows, path = "pipe.rs")]
mod system;

use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use self::port::{Caller, Port};
#[cfg(unix)]
pub use self::system::LONGEST_PATH;
#[cfg(windows)]
pub use self::system::exists;
pub use self::system::{port_in, private_folder, setting_for};

/// A wait is made of steps this long, after each of which its [`Patience`] is asked again.
pub const WAIT_STEP: Duration = Duration::from_millis(100);

pub trait Connection: Read + Write + Send {
    /// How long a read may wait; `None` is for ever.
    fn set_timeout(&mut self, limit: Option<Duration>) -> io::Result<()>;

    /// Gives a way to close the connection while another thread is reading it.
    fn closer(&self) -> io::Result<Box<dyn FnOnce() + Send>>;

    /// The process at the other end, by the system's word rather than its own.
    fn peer(&self) -> Option<u32> {
        None
    }
}

/// Decides how long to wait for a runtime.
pub trait Patience {
    fn lasts(&self, waited: Duration) -> bool;
}

impl Patience for Duration {
    fn lasts(&self, waited: Duration) -> bool {
        waited < *self
    }
}

/// Repeats a step that times out, for as long as the patience lasts.
pub fn persist<T>(patience: &dyn Patience, mut step: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        match step() {
            Err(error)
                if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                if !patience.lasts(began.elapsed()) {
                    return Err(ErrorKind::TimedOut.into());
                }
            }
            outcome => return outcome,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Endpoint {
    /// The runtime listens here.
    Server(PathBuf),
    /// The runtime calls a port of Cinder's, anew after each command.
    Caller(Arc<Caller>),
}

impl Endpoint {
    /// A read of the connection times out after [`WAIT_STEP`].
    pub fn connect(&self, patience: &dyn Patience) -> io::Result<Box<dyn Connection>> {
        let mut connection = persist(patience, || match self {
            Self::Server(path) => system::connect(path, WAIT_STEP),
            Self::Caller(caller) => caller.next(WAIT_STEP),
        })?;
        connection.set_timeout(Some(WAIT_STEP))?;
        Ok(connection)
    }
}

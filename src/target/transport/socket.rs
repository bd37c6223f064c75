//! Unix sockets, on Linux and macOS.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use tempfile::TempDir;

use super::Connection;

/// The most bytes in a socket's address.
pub const LONGEST_PATH: usize = if cfg!(target_os = "linux") { 107 } else { 103 };

pub fn connect(path: &Path, timeout: Duration) -> io::Result<Box<dyn Connection>> {
    // A path through a container's root can be too long for an address, and one through its open folder never is.
    if path.as_os_str().len() > LONGEST_PATH
        && let Some((folder, name)) = path.parent().zip(path.file_name())
    {
        let folder = File::open(folder)?;
        return connect_to(&Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name), timeout);
    }
    connect_to(path, timeout)
}

/// The standard library's way would wait for ever once a suspended runtime's backlog is full.
fn connect_to(path: &Path, timeout: Duration) -> io::Result<Box<dyn Connection>> {
    let socket = UnixStream::from(rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?);
    rustix::io::fcntl_setfd(&socket, rustix::io::FdFlags::CLOEXEC)?;
    socket.set_write_timeout(Some(timeout))?;
    rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    Ok(Box::new(socket))
}

impl Connection for UnixStream {
    fn set_timeout(&mut self, limit: Option<Duration>) -> io::Result<()> {
        self.set_read_timeout(limit)
    }

    fn closer(&self) -> io::Result<Box<dyn FnOnce() + Send>> {
        let socket = self.try_clone()?;
        Ok(Box::new(move || _ = socket.shutdown(std::net::Shutdown::Both)))
    }

    #[cfg(target_os = "linux")]
    fn peer(&self) -> Option<u32> {
        Some(rustix::net::sockopt::socket_peercred(self).ok()?.pid.as_raw_pid() as u32)
    }
}

/// A folder for a port. A launched command may change its user, so others can pass through it, but not list it.
pub fn private_folder() -> io::Result<TempDir> {
    /// More than the folder's and the port's own names.
    const NAMES: usize = 24;
    let usual = std::env::temp_dir();
    // `DOTNET_DiagnosticPorts` is a list, with no way to quote its separators.
    let suits = usual.as_os_str().len() + NAMES <= LONGEST_PATH && !usual.to_string_lossy().contains([',', ';']);
    let folder = tempfile::Builder::new().prefix("cinder-").tempdir_in(if suits { usual } else { "/tmp".into() })?;
    fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
    Ok(folder)
}

/// The port that belongs to a private folder.
pub fn port_in(private_folder: &Path) -> PathBuf {
    private_folder.join("port")
}

/// What `DOTNET_DiagnosticPorts` has to be for a runtime to call this port.
pub fn setting_for(port: &Path) -> String {
    std::path::absolute(port).unwrap_or_else(|_| port.into()).display().to_string()
}

pub struct Listener(UnixListener);

impl Listener {
    /// A socket that nothing answers on is one that was left behind, and is replaced.
    pub fn bind(path: &Path) -> io::Result<Self> {
        if setting_for(path).len() > LONGEST_PATH {
            return Err(io::Error::other(format!("a socket's path can have only {LONGEST_PATH} bytes")));
        }
        let refused = || UnixStream::connect(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused);
        if path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) && refused() {
            fs::remove_file(path)?;
        }
        // A runtime of another user's has to be able to call, so the folder alone decides who can. The mode is set on
        // the socket as it is made, since a path could be swapped for a link between making it and changing it.
        let mask = rustix::process::umask(rustix::fs::Mode::empty());
        let listener = UnixListener::bind(path);
        rustix::process::umask(mask);
        listener.map(Self)
    }

    pub fn accept(&mut self) -> io::Result<Box<dyn Connection>> {
        Ok(Box::new(self.0.accept()?.0))
    }

    pub fn unbind(path: &Path) {
        _ = fs::remove_file(path);
    }
}

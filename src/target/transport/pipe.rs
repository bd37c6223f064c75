//! Named pipes, on Windows. They are opened for overlapped use, which is what lets a read time out or be closed.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use windows::Win32::Foundation::*;
use windows::Win32::Storage::FileSystem::*;
use windows::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows::Win32::System::Pipes::*;
use windows::Win32::System::Threading::{CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects};
use windows::core::HSTRING;

use super::Connection;

const PREFIX: &str = r"\\.\pipe\";
/// After a client connects, the runtime takes a moment to offer its pipe again.
const REOPENING: Duration = Duration::from_millis(100);

struct Pipe {
    handle: OwnedHandle,
    done: OwnedHandle,
    closed: Arc<OwnedHandle>,
    patience: Option<Duration>,
}

fn raw(handle: &OwnedHandle) -> HANDLE {
    HANDLE(handle.as_raw_handle())
}

fn event() -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new, and nothing else owns it.
    Ok(unsafe { OwnedHandle::from_raw_handle(CreateEventW(None, true, false, None)?.0) })
}

/// Cinder takes a pipe's name with or without the prefix.
fn full_name(path: &Path) -> PathBuf {
    if path.to_string_lossy().starts_with(PREFIX) { path.into() } else { format!("{PREFIX}{}", path.display()).into() }
}

/// Asks without connecting, so the server sees nothing.
pub fn exists(path: &Path) -> bool {
    let name = HSTRING::from(&*full_name(path));
    // SAFETY: the name outlives the call.
    unsafe { WaitNamedPipeW(&name, 1).as_bool() || GetLastError() == ERROR_SEM_TIMEOUT }
}

pub fn connect(path: &Path, patience: Duration) -> io::Result<Box<dyn Connection>> {
    let began = Instant::now();
    let mut options = File::options();
    // Whatever is behind the pipe may learn who Cinder is, but not act as Cinder.
    options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED.0).security_qos_flags(SECURITY_IDENTIFICATION.0);
    loop {
        match options.open(full_name(path)) {
            Ok(file) => return Ok(Box::new(Pipe::new(file.into())?)),
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.0 as i32) && began.elapsed() > patience => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY.0 as i32) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound && began.elapsed() < REOPENING => {}
            Err(error) => return Err(error),
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Pipe {
    fn new(handle: OwnedHandle) -> io::Result<Self> {
        Ok(Self { handle, done: event()?, closed: Arc::new(event()?), patience: None })
    }

    /// Starts one operation and sees it to its end. Gives the bytes that it moved, which are none once the pipe is closed.
    fn complete(&self, start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> windows::core::Result<()>) -> io::Result<usize> {
        let pipe = raw(&self.handle);
        let mut moved = 0;
        let mut overlapped = OVERLAPPED { hEvent: raw(&self.done), ..Default::default() };
        let limit = self.patience.map_or(INFINITE, |limit| limit.as_millis() as u32);
        let mut timed_out = false;
        let outcome = match start(pipe, &raw mut overlapped) {
            Err(error) if error.code() != ERROR_IO_PENDING.into() => Err(error),
            // SAFETY: this waits until the system has let go of `overlapped` and of the caller's buffer, even if cancelled.
            _ => unsafe {
                let woken = WaitForMultipleObjects(&[raw(&self.done), raw(&self.closed)], false, limit);
                if woken != WAIT_OBJECT_0 {
                    timed_out = woken == WAIT_TIMEOUT;
                    _ = CancelIoEx(pipe, Some(&raw const overlapped));
                }
                GetOverlappedResult(pipe, &raw const overlapped, &mut moved, true)
            },
        };
        match outcome.as_ref().map_err(WIN32_ERROR::from_error) {
            Ok(()) => Ok(moved as usize),
            Err(Some(ERROR_OPERATION_ABORTED)) if timed_out => Err(io::ErrorKind::TimedOut.into()),
            Err(Some(ERROR_OPERATION_ABORTED | ERROR_BROKEN_PIPE | ERROR_PIPE_NOT_CONNECTED | ERROR_NO_DATA)) => Ok(0),
            Err(Some(ERROR_PIPE_CONNECTED)) => Ok(0),
            Err(_) => Ok(outcome.map(|()| 0)?),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        // SAFETY: `complete` returns only when the read is over.
        self.complete(|pipe, overlapped| unsafe { ReadFile(pipe, Some(buffer), None, Some(overlapped)) })
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: `complete` returns only when the write is over.
        self.complete(|pipe, overlapped| unsafe { WriteFile(pipe, Some(bytes), None, Some(overlapped)) })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Connection for Pipe {
    fn set_timeout(&mut self, limit: Option<Duration>) -> io::Result<()> {
        self.patience = limit;
        Ok(())
    }

    fn closer(&self) -> io::Result<Box<dyn FnOnce() + Send>> {
        let closed = self.closed.clone();
        // SAFETY: the closure owns a share of the event.
        Ok(Box::new(move || _ = unsafe { SetEvent(raw(&closed)) }))
    }
}

/// Only its name is used, which no other port has.
pub fn private_folder() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("cinder-").tempdir()
}

/// What `DOTNET_DiagnosticPorts` has to be for a runtime to call this port. The runtime always adds the prefix itself.
pub fn setting_for(port: &Path) -> String {
    let name = port.to_string_lossy();
    name.strip_prefix(PREFIX).unwrap_or(&name).into()
}

/// The port that belongs to a private folder.
pub fn port_in(private_folder: &Path) -> PathBuf {
    private_folder.file_name().unwrap_or_default().into()
}

/// One instance of the pipe is always waiting, so that the name never lapses.
pub struct Listener(HSTRING, Pipe);

impl Listener {
    pub fn bind(path: &Path) -> io::Result<Self> {
        let name = HSTRING::from(&*full_name(path));
        let first = Self::instance(&name, FILE_FLAG_FIRST_PIPE_INSTANCE)?;
        Ok(Self(name, first))
    }

    fn instance(name: &HSTRING, flags: FILE_FLAGS_AND_ATTRIBUTES) -> io::Result<Pipe> {
        const BUFFER: u32 = 1 << 20;
        let access = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags;
        let mode = PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS;
        // SAFETY: the name outlives the call.
        let handle = unsafe { CreateNamedPipeW(name, access, mode, PIPE_UNLIMITED_INSTANCES, 4096, BUFFER, 0, None) };
        if handle.is_invalid() {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the handle is new, and nothing else owns it.
        Pipe::new(unsafe { OwnedHandle::from_raw_handle(handle.0) })
    }

    pub fn accept(&mut self) -> io::Result<Box<dyn Connection>> {
        // SAFETY: `complete` returns only when the wait is over.
        self.1.complete(|pipe, overlapped| unsafe { ConnectNamedPipe(pipe, Some(overlapped)) })?;
        Ok(Box::new(std::mem::replace(&mut self.1, Self::instance(&self.0, FILE_FLAGS_AND_ATTRIBUTES(0))?)))
    }

    /// A pipe's name goes with its last handle.
    pub fn unbind(_: &Path) {}
}

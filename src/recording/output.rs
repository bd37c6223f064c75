//! An output file. It is written beside its destination, which it replaces only when it is first flushed.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempPath;

use crate::recording::MAGIC;

const BUSY: &str = "another program, such as a second Cinder, is writing it; choose another name with -o";

pub struct Output {
    /// None for standard output.
    file: Option<File>,
    /// Where it is an ordinary file, rather than a pipe or a device.
    pub path: Option<PathBuf>,
    /// Its name until it is put in its place.
    pending: Option<TempPath>,
    /// The file that it will replace, held meanwhile so that no other writer takes it.
    replaced: Option<File>,
}

/// Opens a file to write, unless another Cinder has it so. Readers are not held up.
fn open_exclusively(path: &Path, is_new: bool) -> io::Result<File> {
    let mut options = File::options();
    options.read(is_new).write(true).create_new(is_new);
    // A lock on Windows would keep readers out as well.
    #[cfg(windows)]
    {
        use windows::Win32::Foundation::ERROR_SHARING_VIOLATION;
        use windows::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};
        std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, (FILE_SHARE_READ | FILE_SHARE_DELETE).0);
        options.open(path).map_err(|error| match error.raw_os_error() {
            Some(code) if code == ERROR_SHARING_VIOLATION.0 as i32 => io::ErrorKind::ResourceBusy.into(),
            _ => error,
        })
    }
    #[cfg(not(windows))]
    {
        let file = options.open(path)?;
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Err(io::ErrorKind::ResourceBusy.into()),
            // Some network file systems have no locks.
            Ok(()) | Err(fs::TryLockError::Error(_)) => Ok(file),
        }
    }
}

impl Output {
    /// Fails now if the path cannot be written. `-` is standard output.
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    /// As [`Self::create`], but a slip of the hand does not replace a file of another kind.
    pub fn for_recording(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        let mut head = Vec::new();
        if ending != "cndr" && path.is_file() {
            File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut head))?;
        }
        ensure!(
            ending != "nettrace" && MAGIC.starts_with(&head),
            "{} is not a .cndr, which is what Cinder records; choose another name with -o",
            path.display()
        );
        Self::create(path)
    }

    fn open(path: &Path) -> Result<Self> {
        if path == "-" {
            if io::stdout().is_terminal() {
                bail!("standard output is a terminal; pipe it, or name a file with -o");
            }
            return Ok(Self { file: None, path: None, pending: None, replaced: None });
        }
        let existing = fs::metadata(path).ok();
        if path.as_os_str().to_string_lossy().ends_with(std::path::is_separator)
            || existing.as_ref().is_some_and(|file| file.is_dir())
        {
            bail!("it is a folder; name a file in it with -o");
        }
        let advise = |error: io::Error| match error.kind() {
            io::ErrorKind::ResourceBusy => anyhow::anyhow!(BUSY),
            kind => anyhow::anyhow!("{kind}; choose another place with -o"),
        };
        // A device or a named pipe is written as it is.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            let file = File::options().write(true).open(path).map_err(advise)?;
            return Ok(Self { file: Some(file), path: None, pending: None, replaced: None });
        }
        let replaced = existing.as_ref().map(|_| open_exclusively(path, false)).transpose().map_err(advise)?;
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        ensure!(
            path.parent().is_some_and(Path::is_dir),
            "its folder does not exist; create it, or choose another place with -o"
        );
        let permissions = existing.map(|existing| existing.permissions());
        Ok(Self { replaced, ..Self::beside(path, permissions).map_err(advise)? })
    }

    fn beside(path: PathBuf, permissions: Option<fs::Permissions>) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(&path);
        let made = tempfile::Builder::new().prefix(".cinder-").make_in(folder, |path| open_exclusively(path, true))?;
        let (file, temporary) = made.into_parts();
        permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
        Ok(Self { file: Some(file), path: Some(path), pending: Some(temporary), replaced: None })
    }

    /// An empty output for the same path, to which this one can [`Self::give_way_to`].
    pub fn successor(&self) -> io::Result<Self> {
        let path = self.path.clone().ok_or(io::ErrorKind::Unsupported)?;
        Self::beside(path, Some(self.own_file()?.metadata()?.permissions()))
    }

    fn own_file(&self) -> io::Result<&File> {
        self.file.as_ref().ok_or(io::ErrorKind::Unsupported.into())
    }

    /// Copies a part of what has been written, whether or not the file still has its name.
    pub fn copy_part(&self, part: std::ops::Range<u64>, to: &mut Self) -> io::Result<()> {
        let mut file = self.own_file()?;
        file.seek(io::SeekFrom::Start(part.start))?;
        let copied = io::copy(&mut io::BufReader::with_capacity(1 << 20, file.take(part.end - part.start)), to);
        file.seek(io::SeekFrom::End(0))?;
        copied.map(drop)
    }

    /// Puts a successor in this one's place, and goes on with that one.
    pub fn give_way_to(&mut self, mut new: Self) -> io::Result<()> {
        const PATIENCE: Duration = Duration::from_secs(10);
        let Some((mut temporary, path)) = new.pending.take().zip(new.path.as_ref()) else { return Ok(()) };
        // Windows does not replace a file that is open, here or in a report that is being made of it.
        if cfg!(windows) {
            self.file = None;
        }
        let began = Instant::now();
        while let Err(failure) = temporary.persist(path) {
            if failure.error.kind() != io::ErrorKind::PermissionDenied || began.elapsed() > PATIENCE {
                self.file = self.file.take().or_else(|| open_exclusively(path, false).ok());
                return Err(failure.error);
            }
            temporary = failure.path;
            std::thread::sleep(PATIENCE / 200);
        }
        *self = new;
        Ok(())
    }

    /// Whether someone has deleted, moved or replaced the file since it was put in its place.
    pub fn is_displaced(&self) -> bool {
        let Some(path) = self.path.as_ref().filter(|_| self.pending.is_none()) else { return false };
        // A file's id can change when it is renamed, as on FAT and under Wine. No other file grows in step with this one.
        match fs::metadata(path) {
            Ok(named) => self.own_file().and_then(File::metadata).is_ok_and(|own| own.len() != named.len()),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    /// Writes a displaced file again: under its own name if that is free, or else under a numbered one beside it.
    pub fn restore(&mut self) -> io::Result<()> {
        let path = self.path.clone().ok_or(io::ErrorKind::Unsupported)?;
        let gone = |_| io::Error::other("it was deleted or moved, and so was its folder; record to another place");
        let mut new = self.successor().map_err(gone)?;
        self.copy_part(0..self.own_file()?.metadata()?.len(), &mut new)?;
        let numbered = (2..).map(|number| path.with_extension(format!("{number}.cndr")));
        new.path = [path.clone()].into_iter().chain(numbered).find(|path| path.symlink_metadata().is_err());
        new.flush()?;
        *self = new;
        Ok(())
    }

    /// Cuts an ordinary file to this length, and goes on from there.
    pub fn cut(&mut self, length: u64) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::Unsupported)?;
        file.set_len(length)?;
        io::Seek::seek(file, io::SeekFrom::Start(length)).map(drop)
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_mut().map_or_else(|| io::stdout().write(bytes), |file| file.write(bytes))
    }

    /// Puts the file in its place. Writing can go on, so a recording that is killed is found under its own name.
    fn flush(&mut self) -> io::Result<()> {
        let Some((temporary, path)) = self.pending.take().zip(self.path.as_ref()) else {
            return self.file.as_mut().map_or_else(|| io::stdout().flush(), File::flush);
        };
        // Where there was no file, two writers can both have got this far, and only one may have the name.
        let temporary = match temporary.persist_noclobber(path) {
            Ok(()) => return Ok(()),
            Err(failure) => failure.path,
        };
        if self.replaced.is_none() {
            match open_exclusively(path, false) {
                Err(error) if error.kind() == io::ErrorKind::ResourceBusy => return Err(io::Error::other(BUSY)),
                found => self.replaced = found.ok(),
            }
        }
        let _held_until_replaced = self.replaced.take().filter(|_| !cfg!(windows));
        temporary.persist(path).map_err(|error| error.error)
    }
}

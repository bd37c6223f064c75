//! A client for the .NET diagnostics IPC protocol. Each command takes a connection of its own.

use std::io::{self, Read};

use super::transport::{Connection, Endpoint, Patience, persist};
use crate::bytes::{Cursor, Short, Utf16};

const MAGIC: &[u8; 14] = b"DOTNET_IPC_V1\0";
const HEADER_SIZE: usize = 20;
const STOP_TRACING: [u8; 2] = [2, 1];
const COLLECT_TRACING_2: [u8; 2] = [2, 3];
const RESUME_RUNTIME: [u8; 2] = [4, 1];
const PROCESS_INFO_2: [u8; 2] = [4, 4];
const SUCCESS: [u8; 2] = [0xFF, 0];
const NETTRACE_FORMAT: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it does not answer; it may be suspended or held in a debugger, so resume it and try again")]
    NoAnswer,
    #[error("it does not know a request that Cinder needs, which takes .NET 8 or later")]
    UnknownCommand,
    #[error("its runtime refused with error {0:#010x}; close other tracing sessions on it and try again")]
    Refused(u32),
    #[error("its reply is not in the .NET diagnostics protocol")]
    Garbled,
    #[error("{0}")]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Self::NoAnswer,
            _ => Self::Io(error),
        }
    }
}

impl From<Short> for Error {
    fn from(_: Short) -> Self {
        Self::Garbled
    }
}

#[derive(Debug, PartialEq)]
pub struct ProcessInfo {
    /// As it sees itself, which in a container is not as Cinder does.
    pub pid: u32,
    /// Tells a runtime from all others, whatever its process id seems to be.
    pub cookie: [u8; 16],
    pub command_line: String,
    pub is_32_bit: bool,
    pub entry_assembly: String,
    pub runtime_version: String,
}

/// What a session asks of one provider.
#[derive(Clone, Debug, PartialEq)]
pub struct Subscription {
    pub provider: String,
    pub keywords: u64,
    pub level: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub subscriptions: Vec<Subscription>,
    pub buffer_mb: u32,
    /// List all code when the session stops.
    pub rundown: bool,
}

pub fn process_info(endpoint: &Endpoint, patience: &dyn Patience) -> Result<ProcessInfo, Error> {
    parse_process_info(&call(endpoint, PROCESS_INFO_2, &[], patience)?.0)
}

/// Lets a runtime go on that is waiting at its start. One that is running takes no notice.
pub fn resume(endpoint: &Endpoint, patience: &dyn Patience) -> Result<(), Error> {
    call(endpoint, RESUME_RUNTIME, &[], patience).map(drop)
}

/// Gives the session's id, and the connection on which its nettrace stream follows.
pub fn start(
    endpoint: &Endpoint,
    request: &Request,
    patience: &dyn Patience,
) -> Result<(u64, Box<dyn Connection>), Error> {
    const NO_ARGUMENTS: u32 = 0;
    let mut payload = [request.buffer_mb.to_le_bytes(), NETTRACE_FORMAT.to_le_bytes()].concat();
    payload.push(request.rundown.into());
    payload.extend((request.subscriptions.len() as u32).to_le_bytes());
    for Subscription { provider, keywords, level } in &request.subscriptions {
        let name: Vec<u16> = provider.encode_utf16().chain([0]).collect();
        payload.extend(keywords.to_le_bytes());
        payload.extend(level.to_le_bytes());
        payload.extend((name.len() as u32).to_le_bytes());
        payload.extend(name.iter().flat_map(|unit| unit.to_le_bytes()));
        payload.extend(NO_ARGUMENTS.to_le_bytes());
    }
    let (reply, mut connection) = call(endpoint, COLLECT_TRACING_2, &payload, patience)?;
    connection.set_timeout(None)?;
    Ok((Cursor(&reply).u64()?, connection))
}

/// The runtime answers only after the session's stream has been read to its end.
pub fn stop(endpoint: &Endpoint, session: u64, patience: &dyn Patience) -> Result<(), Error> {
    call(endpoint, STOP_TRACING, &session.to_le_bytes(), patience).map(drop)
}

fn call(
    endpoint: &Endpoint,
    command: [u8; 2],
    payload: &[u8],
    patience: &dyn Patience,
) -> Result<(Vec<u8>, Box<dyn Connection>), Error> {
    let mut connection = endpoint.connect(patience)?;
    let size = u16::try_from(HEADER_SIZE + payload.len())
        .map_err(|_| io::Error::other("the request is over 64 KB; name fewer providers"))?;
    connection.write_all(&[&MAGIC[..], &size.to_le_bytes(), &command, &[0, 0], payload].concat())?;
    let reply = read_reply(&mut PatientReader { connection: &mut *connection, patience })?;
    Ok((reply, connection))
}

struct PatientReader<'a> {
    connection: &'a mut dyn Connection,
    patience: &'a dyn Patience,
}

impl Read for PatientReader<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        persist(self.patience, || self.connection.read(bytes))
    }
}

pub fn read_reply(connection: &mut impl Read) -> Result<Vec<u8>, Error> {
    const UNKNOWN_COMMAND: u32 = 0x8013_1385;
    let mut header = [0; HEADER_SIZE];
    connection.read_exact(&mut header)?;
    let mut header = Cursor(header.strip_prefix(MAGIC).ok_or(Error::Garbled)?);
    let mut reply = vec![0; usize::from(header.u16()?).checked_sub(HEADER_SIZE).ok_or(Error::Garbled)?];
    connection.read_exact(&mut reply)?;
    if header.array()? == SUCCESS {
        return Ok(reply);
    }
    Err(match Cursor(&reply).u32()? {
        UNKNOWN_COMMAND => Error::UnknownCommand,
        code => Error::Refused(code),
    })
}

pub fn parse_process_info(reply: &[u8]) -> Result<ProcessInfo, Error> {
    let mut reply = Cursor(reply);
    let pid = reply.u64()? as u32;
    let cookie = reply.array()?;
    let mut text = || -> Result<String, Short> {
        let units = reply.u32()? as usize;
        Ok(Utf16(reply.take(units.saturating_mul(2))?).decode().trim_end_matches('\0').into())
    };
    let command_line = text()?;
    let _system = text()?;
    let architecture = text()?;
    let is_32_bit = ["x86", "arm", "arm32", "armv6"].contains(&&*architecture);
    Ok(ProcessInfo { pid, cookie, command_line, is_32_bit, entry_assembly: text()?, runtime_version: text()? })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(status: [u8; 2], body: &[u8]) -> Vec<u8> {
        [&MAGIC[..], &(20 + body.len() as u16).to_le_bytes(), &status, &[0, 0], body].concat()
    }

    #[test]
    fn failures_are_told_apart() {
        let read = |bytes: Vec<u8>| read_reply(&mut bytes.as_slice());
        assert_eq!(read(reply(SUCCESS, &[7])).unwrap(), [7]);
        assert!(matches!(read(reply([0xFF; 2], &0x8013_1385u32.to_le_bytes())), Err(Error::UnknownCommand)));
        assert!(matches!(read(reply([0xFF; 2], &5u32.to_le_bytes())), Err(Error::Refused(5))));
        assert!(matches!(read(b"HTTP/1.1 400 Bad Request\r\n".to_vec()), Err(Error::Garbled)));
    }

    #[test]
    fn process_info_is_read_whole_or_refused() {
        let mut body = vec![0; 24];
        for text in ["dotnet Café.dll", "Linux", "x64", "Café", "8.0.15"] {
            body.extend((text.encode_utf16().count() as u32 + 1).to_le_bytes());
            body.extend(text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes));
        }
        let info = parse_process_info(&body).unwrap();
        assert_eq!(
            (&*info.command_line, &*info.entry_assembly, &*info.runtime_version),
            ("dotnet Café.dll", "Café", "8.0.15")
        );
        assert!((0..body.len()).all(|cut| parse_process_info(&body[..cut]).is_err()));
    }
}

//! Reads a `.cndr` or a `.nettrace` from its bytes as they come. The two are told apart by content.

use anyhow::{Result, bail};

use crate::capture::{Host, TraceReader, nettrace};
use crate::event::Event;
use crate::recording;

/// The advice for a file that is of no use.
pub const COLLECT: &str =
    "record one with `cinder record PID -o app.cndr`, or `dotnet-trace collect -p PID --profile gc-verbose`";
#[cfg(not(target_family = "wasm"))]
pub const PIECE: usize = 128 << 10;
/// Enough to tell any kind of file by.
const HEAD: usize = 512;

enum Kind {
    Undecided(Vec<u8>, Box<dyn Host>),
    Trace(Box<TraceReader>),
    Recording(Box<recording::Reader>),
}

/// From bytes to events.
pub struct Decoder(Kind);

impl Decoder {
    pub fn new(host: Box<dyn Host>) -> Self {
        Self(Kind::Undecided(Vec::new(), host))
    }

    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<Event>) -> Result<()> {
        match &mut self.0 {
            Kind::Trace(reader) => reader.push(bytes, out),
            Kind::Recording(reader) => reader.push(bytes, out)?,
            Kind::Undecided(head, host) => {
                head.extend(bytes);
                let kind = match head.as_slice() {
                    head if head.starts_with(nettrace::MAGIC) => {
                        Kind::Trace(TraceReader::new(std::mem::replace(host, Box::new(()))).into())
                    }
                    head if head.starts_with(recording::MAGIC) => Kind::Recording(Box::default()),
                    head if head.len() < HEAD => return Ok(()),
                    head => bail!("{}; {COLLECT}", foreign(head)),
                };
                let head = std::mem::take(head);
                self.0 = kind;
                self.push(&head, out)?;
            }
        }
        Ok(())
    }

    /// Gives what stopped a trace from being read further, if anything did.
    pub fn finish(self, out: &mut Vec<Event>) -> Result<Option<nettrace::Error>> {
        match self.0 {
            Kind::Undecided(head, _) => bail!("{}; {COLLECT}", foreign(&head)),
            Kind::Trace(reader) => return Ok(reader.finish(out)),
            Kind::Recording(reader) => reader.finish(out),
        }
        Ok(None)
    }

    /// Pushes all of `input` and finishes. `take` gets the events of each read without waiting for the next.
    #[cfg(not(target_family = "wasm"))]
    pub fn read(
        mut self,
        input: impl std::io::Read + Send,
        mut take: impl FnMut(Vec<Event>) -> Result<()>,
    ) -> Result<Option<nettrace::Error>> {
        use std::io::{BufRead, BufReader};
        let mut input = BufReader::with_capacity(PIECE, input);
        let mut events = Vec::new();
        while let bytes @ [_, ..] = input.fill_buf()? {
            // A recording's events take ten times its bytes, and should stay in the processor's cache.
            let length = bytes.len().min(PIECE / 4);
            self.push(&bytes[..length], &mut events)?;
            input.consume(length);
            let room = Vec::with_capacity(2 * events.len());
            take(std::mem::replace(&mut events, room))?;
            if let Kind::Trace(reader) = &mut self.0 {
                reader.push_all(input, &mut take)?;
                break;
            }
        }
        let fault = self.finish(&mut events)?;
        take(events).map(|()| fault)
    }
}

fn foreign(bytes: &[u8]) -> &'static str {
    let head = &bytes[..bytes.len().min(HEAD)];
    let has = |text: &[u8]| head.windows(text.len()).any(|window| window == text);
    // An ETW log opens with a buffer header, and then a system event of header type 1 or 2.
    let etl = matches!(head.get(72..76), Some([_, 0, 1 | 2, 0xC0]));
    match head {
        [] => "it is empty",
        _ if has(b"!FastSerialization") && has(b"GCHeapDump") => {
            "it is a .gcdump, a snapshot of the heap with no allocations in it"
        }
        _ if has(b"!FastSerialization") && (has(b"EventPipeFile") || has(b"Trace")) => {
            "it is in the obsolete netperf format (nettrace 3) of .NET Core 2"
        }
        _ if etl => "it is an ETW log (.etl), which Cinder does not read",
        [b'P', b'K', 3 | 5, 4 | 6, ..] => "it is a zip archive, so unpack it first if it holds a .nettrace or .cndr",
        [0x1F, 0x8B, ..] | [0xFD, b'7', b'z', b'X', b'Z', ..] => {
            "it is compressed, so unpack it first if it holds a .nettrace or .cndr"
        }
        _ if recording::MAGIC.starts_with(head) || nettrace::MAGIC.starts_with(head) => {
            "it is cut off inside its first bytes"
        }
        _ => "it is neither a .cndr nor a .nettrace",
    }
}

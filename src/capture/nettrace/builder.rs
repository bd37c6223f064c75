//! For tests: writes nettrace streams from the specifications, in every format and pointer size.

use super::Provider;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub version: u32,
    pub pointer_size: usize,
    pub compressed: bool,
}

impl Dialect {
    pub const USUAL: Self = Self { version: 4, pointer_size: 8, compressed: true };

    pub fn all() -> impl Iterator<Item = Self> {
        let sizes = |version| {
            [(4, false), (4, true), (8, false), (8, true)].map(|(pointer_size, compressed)| Self {
                version,
                pointer_size,
                compressed,
            })
        };
        [4, 5, 6].into_iter().flat_map(sizes)
    }
}

/// Bytes under construction.
#[derive(Clone, Default)]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn int(mut self, size: usize, value: u64) -> Self {
        self.0.extend(&value.to_le_bytes()[..size]);
        self
    }

    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    pub fn utf16(self, text: &str) -> Self {
        text.encode_utf16().chain([0]).fold(self, |bytes, unit| bytes.int(2, unit.into()))
    }

    fn varint(self, value: u64) -> Self {
        if value < 0x80 { self.int(1, value) } else { self.int(1, value | 0x80).varint(value >> 7) }
    }

    fn utf8(self, text: &str) -> Self {
        self.varint(text.len() as u64).raw(text.as_bytes())
    }

    fn row(self, row: Self) -> Self {
        self.int(2, row.0.len() as u64).raw(&row.0)
    }
}

pub fn bytes() -> Bytes {
    Bytes::default()
}

/// One thread's events, a millisecond apart, each in blocks of its own.
pub struct Builder {
    pub dialect: Dialect,
    pub out: Vec<u8>,
    pub sequence: u64,
    ticks: u64,
    events: u64,
}

impl Builder {
    const THREAD: u64 = 4242;

    pub fn new(dialect: Dialect) -> Self {
        let v6 = dialect.version == 6;
        let start =
            if v6 { bytes().int(4, 0).int(4, 6).int(4, 1) } else { bytes().int(4, 20).raw(b"!FastSerialization.1") };
        let mut builder =
            Self { dialect, out: [b"Nettrace", &start.0[..]].concat(), sequence: 0, ticks: 5000, events: 0 };
        let utc = [2026, 3, 0, 1, 12, 30, 5, 0].into_iter().fold(bytes(), |bytes, part| bytes.int(2, part));
        let header = utc.int(8, 5000).int(8, 10_000_000).int(4, dialect.pointer_size as u64);
        builder.block(
            "Trace",
            1,
            if v6 { header.int(4, 1).utf8("ProcessId").utf8("77") } else { header.int(4, 77).int(4, 2).int(4, 0) },
        );
        if v6 {
            builder.block(
                "",
                6,
                bytes().row(bytes().varint(1).int(1, 1).utf8("worker").int(1, 3).varint(Self::THREAD)),
            );
            builder.block("", 99, bytes().raw(b"a kind from the future"));
        }
        builder
    }

    fn block(&mut self, name: &str, kind: u64, body: Bytes) {
        let size = body.0.len() as u64;
        let version = u64::from(self.dialect.version);
        if version == 6 {
            return self.out.extend(bytes().int(4, size | kind << 24).raw(&body.0).0);
        }
        self.out.extend(
            bytes()
                .raw(&[5, 5, 1])
                .int(4, version)
                .int(4, version)
                .int(4, name.len() as u64)
                .raw(name.as_bytes())
                .int(1, 6)
                .0,
        );
        if name != "Trace" {
            self.out.extend((size as u32).to_le_bytes());
            self.out.resize(self.out.len().next_multiple_of(4), 0);
        }
        self.out.extend(body.int(1, 6).0);
    }

    fn record(&self, metadata: u64, stack: u64, payload: &Bytes) -> Bytes {
        let v6 = self.dialect.version == 6;
        let size = payload.0.len() as u64;
        let thread = if v6 { 1 } else { Self::THREAD };
        let header = bytes().int(2, 20).int(2, self.dialect.compressed.into()).int(8, self.ticks).int(8, self.ticks);
        if self.dialect.compressed {
            let ids =
                header.int(1, 0xDF).varint(metadata).varint(self.sequence.saturating_sub(1)).varint(thread).varint(0);
            let timed = ids.varint(thread).varint(stack).varint(self.ticks);
            return if v6 { timed.varint(300) } else { timed.raw(&[9; 16]) }.varint(size).raw(&payload.0);
        }
        let row = bytes()
            .int(4, metadata | 1 << 31)
            .int(4, self.sequence)
            .int(8, thread)
            .int(8, thread)
            .int(4, 0)
            .int(4, stack);
        let row = row.int(8, self.ticks).raw(&[0; 32][..if v6 { 4 } else { 32 }]).int(4, size).raw(&payload.0);
        let padding = if v6 { 0 } else { row.0.len().next_multiple_of(4) - row.0.len() };
        header.int(4, row.0.len() as u64).raw(&row.0).raw(&[0; 3][..padding])
    }

    /// An event of the runtime's provider, or with `id` over 1,000, of the rundown's. `stack` is innermost first.
    pub fn event(&mut self, id: u64, version: u64, stack: &[u64], payload: Bytes) {
        let provider = format!("{}{}", Provider::RUNTIME, if id > 1000 { "Rundown" } else { "" });
        (self.events, self.ticks) = (self.events + 1, self.ticks + 10_000);
        let key = self.events;
        let metadata = if self.dialect.version == 6 {
            let options = bytes().int(1, 3).int(8, 1).int(1, 6).utf8("key").utf8("value").int(1, 9).int(1, version);
            let row = bytes()
                .varint(key)
                .utf8(&provider)
                .varint(id % 1000)
                .utf8("")
                .int(2, 1)
                .row(bytes().utf8("Field").int(1, 10));
            bytes().row(bytes()).row(row.row(options))
        } else {
            let tags: &[u8] = if self.dialect.version == 5 { &[1, 0, 0, 0, 1, 10] } else { &[] };
            self.record(
                0,
                0,
                &bytes()
                    .int(4, key)
                    .utf16(&provider)
                    .int(4, id % 1000)
                    .utf16("")
                    .int(8, 1)
                    .int(4, version)
                    .int(4, 4)
                    .int(4, 0)
                    .raw(tags),
            )
        };
        self.block("MetadataBlock", 3, metadata);
        let frames = stack.iter().fold(bytes(), |bytes, &address| bytes.int(self.dialect.pointer_size, address));
        self.block("StackBlock", 5, bytes().int(4, key).int(4, 1).int(4, frames.0.len() as u64).raw(&frames.0));
        self.sequence += 1;
        self.block("EventBlock", 2, self.record(key, key, &payload));
    }

    pub fn finish(mut self) -> Vec<u8> {
        let v6 = self.dialect.version == 6;
        let point = bytes().int(8, self.ticks);
        let point = if v6 {
            point.int(4, 0).int(4, 1).varint(1).varint(self.sequence)
        } else {
            point.int(4, 1).int(8, Self::THREAD).int(4, self.sequence)
        };
        self.block("SPBlock", 4, point);
        self.out.extend(if v6 { &[0, 0, 0, 0][..] } else { &[1] });
        self.out
    }
}

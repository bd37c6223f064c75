//! Made-up streams in, histories out. The layouts here are written from the runtime's documentation.

mod sessions;
mod streams;
mod survivors;
mod symbols;

use super::TraceReader;
use super::nettrace::builder::{Builder, Dialect, bytes};
use super::symbols::Host;
use crate::model::History;

fn read_with(host: impl Host + 'static, stream: &[u8], piece: usize) -> (History, bool) {
    let mut reader = TraceReader::new(Box::new(host));
    let mut events = Vec::new();
    stream.chunks(piece).for_each(|piece| reader.push(piece, &mut events));
    let fault = reader.finish(&mut events);
    (events.into_iter().collect(), fault.is_none())
}

impl Builder {
    fn history(self) -> History {
        read_with((), &self.finish(), usize::MAX).0
    }

    fn tick(&mut self, address: u64, size: u64, stack: &[u64]) {
        let pointer = self.dialect.pointer_size;
        let named = bytes().int(4, 100_000).int(4, 0).int(2, 0).int(8, 100_000).int(pointer, 1).utf16("Größe[]");
        self.event(10, 4, stack, named.int(4, 0).int(pointer, address).int(8, size));
    }

    /// `id` is 143 for a load, 144 for an unload, 141 for a load with no name, and 1144 for a rundown.
    fn method(&mut self, id: u64, method: u64, start: u64, name: &str) {
        let place = bytes().int(8, method).int(8, 1).int(8, start).int(4, 0x100).int(4, 0x600_0001).int(4, 0);
        self.event(
            id,
            1,
            &[],
            if id == 141 { place } else { place.utf16("App").utf16(name).utf16("void ()") }.int(2, 0),
        );
    }

    fn pause(&mut self, reason: u64, during: impl FnOnce(&mut Self)) {
        self.event(9, 1, &[], bytes().int(4, reason).int(4, 0).int(2, 0));
        during(self);
        self.event(7, 1, &[], bytes().int(2, 0));
        self.event(3, 1, &[], bytes().int(2, 0));
    }

    fn gc_start(&mut self, number: u64, depth: u64, kind: u64) {
        self.event(1, 2, &[], bytes().int(4, number).int(4, depth).int(4, 0).int(4, kind).int(2, 0).int(8, 0));
    }

    fn gc_end(&mut self, number: u64) {
        self.event(2, 1, &[], bytes().int(4, number).int(4, 0).int(2, 0));
        self.event(4, 1, &[], (1..=8).fold(bytes(), |stats, size| stats.int(8, 1000 * size)).raw(&[0; 30]));
    }

    /// Each range is its old start, its new start and its length.
    fn moved(&mut self, ranges: &[(u64, u64, u64)]) {
        let pointer = self.dialect.pointer_size;
        let head = bytes().int(4, 0).int(4, ranges.len() as u64).int(2, 0);
        self.event(
            22,
            0,
            &[],
            ranges.iter().fold(head, |bytes, range| bytes.int(pointer, range.0).int(pointer, range.1).int(8, range.2)),
        );
    }

    /// A blocking collection, in a heap whose generation 2 lies from 0x90000 on.
    fn collect(&mut self, number: u64, depth: u64, ranges: &[(u64, u64, u64)]) {
        self.pause(1, |gc| {
            gc.gc_start(number, depth, 0);
            let pointer = gc.dialect.pointer_size;
            gc.event(23, 0, &[], bytes().int(1, 2).int(pointer, 0x90000).int(8, 0x10000).int(8, 0x10000).int(2, 0));
            gc.moved(ranges);
            gc.gc_end(number);
        });
    }
}

//! Turns return addresses into frames, and names each frame as far up the ladder as the runtime's events allow.

mod code_map;
mod pdb;
mod points;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::code_map::{Body, CodeMap};
pub use self::pdb::embedded_pdb;
use super::payload::{Change, Code};
use crate::event::{Event, Frame, FrameId, Nanos, Rung, Symbol};

/// What the machine can add to the runtime's events. The defaults know nothing.
pub trait Host: Send {
    /// A file, by its path as the target sees it.
    fn read(&self, _path: &str) -> Option<Vec<u8>> {
        None
    }

    /// The PDB inside the assembly at this path.
    fn embedded_pdb(&self, _assembly: &str) -> Option<Vec<u8>> {
        None
    }

    /// The path and load address of the file that is mapped at `address`.
    fn image(&mut self, _address: u64) -> Option<(Arc<str>, u64)> {
        None
    }
}

/// No machine at all, as in a browser.
impl Host for () {}

struct Known {
    id: FrameId,
    address: u64,
    first_seen: Nanos,
    symbol: Symbol,
}

pub struct Symbols {
    code: CodeMap,
    host: Box<dyn Host>,
    /// The frames whose addresses still mean what they meant, twice: for quick look-up and for ranges.
    ids: FxHashMap<u64, FrameId>,
    current: BTreeMap<u64, Known>,
    /// Frames whose code is gone, waiting for their last naming.
    retired: Vec<(Known, Body)>,
    /// Some address has stopped meaning the frame that it meant.
    pub reuses_addresses: bool,
    count: u32,
    stale: bool,
    incomplete: Option<Nanos>,
    passed_over: Option<(u64, u64)>,
}

impl Symbols {
    pub fn new(host: Box<dyn Host>) -> Self {
        let (code, ids, current, retired) = Default::default();
        Self {
            code,
            host,
            ids,
            current,
            retired,
            reuses_addresses: false,
            count: 0,
            stale: false,
            incomplete: None,
            passed_over: None,
        }
    }

    /// When the newest frame that a rundown could say more about was first seen.
    pub fn newest_incomplete(&self) -> Option<Nanos> {
        self.incomplete
    }

    #[inline]
    pub fn frame(&mut self, address: u64, time: Nanos, out: &mut Vec<Event>) -> FrameId {
        self.ids.get(&address).copied().unwrap_or_else(|| self.define(address, time, out))
    }

    /// The name that is known so far of the method at an address.
    pub fn method(&mut self, address: u64, time: Nanos, out: &mut Vec<Event>) -> Option<&str> {
        self.frame(address, time, out);
        Some(&self.current.get(&address)?.symbol.method()?.name)
    }

    fn define(&mut self, address: u64, time: Nanos, out: &mut Vec<Event>) -> FrameId {
        let id = FrameId(self.count);
        self.count += 1;
        let body = self.code.body_at(address).cloned();
        let (symbol, incomplete) = self.code.describe(address, body.as_ref(), &mut *self.host);
        self.incomplete = self.incomplete.max(incomplete.then_some(time));
        out.push(Event::Frame(id, Frame { address, symbol: symbol.clone() }));
        self.ids.insert(address, id);
        self.current.insert(address, Known { id, address, first_seen: time, symbol });
        id
    }

    /// Whether a last rundown tells of a method that no sample was in, which is most of them.
    pub fn passes_over(&mut self, code: &Code) -> bool {
        match code {
            Code::Method(Change::Final, body) => {
                let mut frames = self.current.range(body.start..=body.start.saturating_add(body.size.into()));
                self.passed_over = frames.next().is_none().then_some((body.method, body.version));
                self.passed_over.inspect(|_| self.code.forget_entry(body.start)).is_some()
            }
            &Code::IlMap { method, version, .. } => {
                self.passed_over.take() == Some((method, version)) && !self.code.has(method)
            }
            _ => false,
        }
    }

    pub fn learn(&mut self, time: Nanos, code: Code) {
        let Code::Method(change, compiled) = code else {
            self.stale |= self.code.add_detail(code);
            return;
        };
        let body = self.code.body(time, &compiled);
        if self.code.overlapping(&body).any(|other| other.known_at > time && !other.is(&body)) {
            return; // A rundown's news that was overtaken on the way.
        }
        let again = self.code.overlapping(&body).any(|other| other.is(&body));
        for old in self.code.evict(&body) {
            self.retire(&old, Some(&old), time);
        }
        if change == Change::Unloaded {
            self.retire(&body, Some(&body), time);
            self.code.remove(&body);
            return;
        }
        if change == Change::Loaded && !again {
            // Whatever ran here earlier was other code, whose name will never be known.
            self.retire(&body, None, time);
        }
        self.stale |= self.current.range(body.return_addresses()).next().is_some();
        self.code.insert(body);
    }

    /// Ends the frames in `place` that were seen before `time`, so that the same addresses make new frames.
    fn retire(&mut self, place: &Body, owner: Option<&Body>, time: Nanos) {
        for (address, known) in self.current.extract_if(place.return_addresses(), |_, known| known.first_seen < time) {
            self.ids.remove(&address);
            self.reuses_addresses = true;
            self.retired.extend(owner.map(|owner| (known, owner.clone())));
        }
    }

    /// Defines again each frame that more is now known about.
    pub fn refresh(&mut self, out: &mut Vec<Event>) {
        let code = &mut self.code;
        let host = &mut *self.host;
        let mut rename = |code: &mut CodeMap, known: &mut Known, body: Option<&Body>| {
            let (symbol, _) = code.describe(known.address, body, host);
            if symbol != known.symbol && symbol.rung() >= known.symbol.rung() {
                known.symbol = symbol.clone();
                out.push(Event::Frame(known.id, Frame { address: known.address, symbol }));
            }
        };
        for (mut known, body) in self.retired.drain(..) {
            rename(code, &mut known, Some(&body));
        }
        if std::mem::take(&mut self.stale) {
            for known in self.current.values_mut().filter(|known| known.symbol.rung() < Rung::Line) {
                let body = code.body_at(known.address).cloned();
                rename(code, known, body.as_ref());
            }
        }
        out.extend(self.code.new_links.drain(..).map(Event::Fact));
    }
}

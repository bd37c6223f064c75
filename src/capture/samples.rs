//! Makes samples of allocation events, defining each type and stack the first time that it is seen.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::payload::Allocation;
use super::symbols::Symbols;
use crate::bytes::{Cursor, Utf16};
use crate::event::{Event, FrameId, Heap, Interner, MAX_STACK_DEPTH, Mode, Nanos, Sample, SampleId, StackId, TypeId};

/// The runtime stops walking a stack here.
const RUNTIME_FRAME_LIMIT: usize = 100;
/// What stands on top of a CPU sample's stack, where an allocation has its type.
static CPU_LEAF: LazyLock<Vec<u8>> = LazyLock::new(|| "(running)".encode_utf16().flat_map(u16::to_le_bytes).collect());

/// An event's place in the target.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub time: Nanos,
    pub thread: u64,
    /// Return addresses, innermost first.
    pub stack: &'a [u8],
    pub pointer_size: usize,
}

#[derive(Default)]
pub struct Samples {
    types: FxHashMap<Box<[u8]>, TypeId>,
    stacks: Interner,
    frames: Vec<[u8; 8]>,
    mode: Option<Mode>,
    count: u64,
}

impl Samples {
    pub fn add(
        &mut self,
        origin: Origin,
        object: &Allocation,
        symbols: &mut Symbols,
        out: &mut Vec<Event>,
    ) -> SampleId {
        if self.mode.replace(object.mode) != Some(object.mode) {
            out.push(Event::Mode(object.mode));
        }
        let ty = self.ty(object.type_name, out);
        let stack = self.stack(origin, symbols, out);
        let id = SampleId(self.count);
        let Origin { time, thread, .. } = origin;
        let &Allocation { heap, size, weight, .. } = object;
        self.count += 1;
        out.push(Event::Sample(Sample { id, time, thread, heap, size, weight, stack, ty }));
        id
    }

    /// Whether samples of this type have been seen.
    pub fn knows(&self, name: Utf16) -> bool {
        self.types.contains_key(name.0)
    }

    /// A thread was in managed code, and stands for the `weight` since it was last looked at.
    pub fn add_cpu(&mut self, origin: Origin, weight: Nanos, symbols: &mut Symbols, out: &mut Vec<Event>) {
        let ty = self.ty(Utf16(&CPU_LEAF), out);
        let stack = self.stack(origin, symbols, out);
        let id = SampleId(0);
        let Origin { time, thread, .. } = origin;
        out.push(Event::Cpu(Sample { id, time, thread, heap: Heap::Small, size: 0, weight: weight as f64, stack, ty }));
    }

    fn ty(&mut self, name: Utf16, out: &mut Vec<Event>) -> TypeId {
        self.types.get(name.0).copied().unwrap_or_else(|| {
            let id = TypeId(self.types.len() as u32);
            self.types.insert(name.0.into(), id);
            out.push(Event::Type(id, name.decode().into()));
            id
        })
    }

    fn stack(&mut self, origin: Origin, symbols: &mut Symbols, out: &mut Vec<Event>) -> Option<StackId> {
        let bytes = &origin.stack[..origin.stack.len().min(MAX_STACK_DEPTH * origin.pointer_size)];
        let depth = Some(bytes.len() / origin.pointer_size).filter(|&depth| depth > 0)?;
        let truncated = matches!(depth, RUNTIME_FRAME_LIMIT | MAX_STACK_DEPTH);
        let is_plain = !symbols.reuses_addresses;
        let mut frame = |address: u64| symbols.frame(address, origin.time, out);
        let (id, new) = if is_plain && origin.pointer_size == 8 {
            // While addresses keep their meaning, only those that a new stack adds need to be looked up.
            self.stacks.intern(bytes.as_chunks().0, truncated, |&word| frame(u64::from_le_bytes(word)))
        } else {
            /// Keeps a frame's word apart from any address of a program's code.
            const FRAME: u64 = 1 << 63;
            let outward = bytes.chunks_exact(origin.pointer_size).flat_map(|word| Cursor(word).pointer(word.len()));
            self.frames.clear();
            self.frames.extend(outward.rev().map(|address| (FRAME | u64::from(frame(address).0)).to_le_bytes()));
            self.frames.reverse();
            self.stacks.intern(&self.frames, truncated, |&word| FrameId(u64::from_le_bytes(word) as u32))
        };
        out.extend(new.map(|stack| Event::Stack(id, stack)));
        Some(id)
    }
}

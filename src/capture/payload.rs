//! The layouts of the runtime's events. Bytes past the known fields are ignored, since new versions only append.

use super::nettrace::{EventKind, Provider};
use crate::bytes::{Cursor, Short, Utf16};
use crate::event::{Heap, HeapSizes, Mode, SAMPLE_DISTANCE, Sample};

/// The ids of the runtime's events. A rundown gives its own the same, unless the name here says otherwise.
pub mod id {
    pub const GC_START: u32 = 1;
    pub const GC_END: u32 = 2;
    pub const RESTART_END: u32 = 3;
    pub const HEAP_STATS: u32 = 4;
    pub const RESTART_BEGIN: u32 = 7;
    pub const SUSPEND_END: u32 = 8;
    pub const SUSPEND_BEGIN: u32 = 9;
    pub const ALLOCATION_TICK: u32 = 10;
    pub const RUNDOWN_GC_SETTINGS: u32 = 10;
    pub const TYPES: u32 = 15;
    pub const ROOTS: u32 = 16;
    pub const DEPENDENT_HANDLES: u32 = 17;
    pub const OBJECTS: u32 = 18;
    pub const REFERENCES: u32 = 19;
    pub const OBJECT_ALLOCATED: u32 = 20;
    pub const SURVIVING_RANGES: u32 = 21;
    pub const MOVED_RANGES: u32 = 22;
    pub const GENERATION_RANGE: u32 = 23;
    pub const PINNED_OBJECT: u32 = 33;
    pub const GC_TRIGGERED: u32 = 35;
    pub const STATIC_ROOTS: u32 = 38;
    pub const GC_DYNAMIC: u32 = 39;
    pub const METHOD_LOAD: u32 = 141;
    pub const METHOD_UNLOAD: u32 = 142;
    pub const NAMED_METHOD_LOAD: u32 = 143;
    pub const NAMED_METHOD_UNLOAD: u32 = 144;
    pub const RUNDOWN_FIRST_IL_MAP: u32 = 149;
    pub const RUNDOWN_LAST_IL_MAP: u32 = 150;
    pub const MODULE_LOAD: u32 = 152;
    pub const RUNDOWN_FIRST_MODULE: u32 = 153;
    pub const RUNDOWN_LAST_MODULE: u32 = 154;
    pub const ASSEMBLY_LOAD: u32 = 154;
    pub const ASSEMBLY_UNLOAD: u32 = 155;
    pub const PRECOMPILED_ENTRY: u32 = 159;
    pub const IL_MAP: u32 = 190;
    pub const MARKED: u32 = 202;
    pub const HEAP_HISTORY: u32 = 204;
    pub const GLOBAL_HISTORY: u32 = 205;
    pub const ALLOCATION_SAMPLED: u32 = 303;
    /// Those of the loader and the compiler.
    pub const ABOUT_CODE: std::ops::RangeInclusive<u32> = 137..=190;
}

pub enum Payload<'a> {
    Allocation(Allocation<'a>),
    /// Full mode's event, which gives its type by id.
    Object {
        address: u64,
        ty: u64,
        size: u64,
    },
    Types(Cursor<'a>),
    Cpu {
        in_managed_code: bool,
    },
    Gc(Gc<'a>),
    Code(Code<'a>),
    /// One more is loaded, or one fewer.
    Assemblies(i64),
    /// Objects of this many bytes or more go on the large heap.
    LargeThreshold(u64),
    CommandLine(Utf16<'a>),
}

pub struct Allocation<'a> {
    pub mode: Mode,
    pub heap: Heap,
    pub type_name: Utf16<'a>,
    pub address: u64,
    pub size: u64,
    pub weight: f64,
}

#[derive(Clone, Copy)]
pub enum Gc<'a> {
    Suspend {
        for_gc: bool,
    },
    Suspended,
    RestartBegin,
    RestartEnd,
    Start {
        number: u32,
        depth: u32,
        reason: u32,
        background: bool,
    },
    End {
        number: u32,
    },
    HeapStats(HeapSizes),
    Committed(u64),
    Generation {
        generation: u8,
        start: u64,
        used: u64,
    },
    /// The collector is past its first listing of the generations.
    Marked,
    Ranges(Ranges<'a>),
    /// Under server GC, each heap has its own.
    NewSpace {
        heap: u32,
        space: NewSpace,
    },
}

/// The bytes in the objects of the generations that new objects go into, on either side of a collection.
#[derive(Clone, Copy)]
pub struct NewSpace {
    pub before: u64,
    pub after: u64,
}

/// A run of surviving objects, and where the collection put it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub start: u64,
    pub length: u64,
    pub destination: u64,
}

#[derive(Clone, Copy)]
pub struct Ranges<'a> {
    pub bytes: &'a [u8],
    pub moved: bool,
    pub pointer_size: usize,
}

impl Iterator for Ranges<'_> {
    type Item = Range;

    fn next(&mut self) -> Option<Range> {
        let mut cursor = Cursor(self.bytes);
        let start = cursor.pointer(self.pointer_size).ok()?;
        let destination = if self.moved { cursor.pointer(self.pointer_size).ok()? } else { start };
        let length = cursor.u64().ok()?;
        self.bytes = cursor.0;
        Some(Range { start, length, destination })
    }
}

pub enum Code<'a> {
    Method(Change, CompiledMethod<'a>),
    /// A precompiled method runs for the first time. Its size is not given.
    Entry {
        method: u64,
        name: MethodName<'a>,
        start: u64,
    },
    IlMap {
        method: u64,
        version: u64,
        il_offsets: &'a [u8],
        native_offsets: &'a [u8],
    },
    Module {
        id: u64,
        path: Utf16<'a>,
        pdb: Option<(PdbId, Utf16<'a>)>,
    },
}

pub type PdbId = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Loaded,
    Unloaded,
    /// A rundown found it there; it was loaded at some earlier time.
    Present,
    /// As `Present`, in the rundown that ends its session.
    Final,
}

#[derive(Clone, Copy)]
pub struct CompiledMethod<'a> {
    pub method: u64,
    pub version: u64,
    pub module: u64,
    pub token: u32,
    pub start: u64,
    pub size: u32,
    /// Absent below the verbose level.
    pub name: Option<MethodName<'a>>,
}

#[derive(Clone, Copy)]
pub struct MethodName<'a> {
    pub owner: Utf16<'a>,
    pub name: Utf16<'a>,
    pub signature: Utf16<'a>,
}

pub fn is_allocation(kind: EventKind) -> bool {
    kind.provider == Provider::Runtime
        && matches!(kind.id, id::ALLOCATION_TICK | id::OBJECT_ALLOCATED | id::ALLOCATION_SAMPLED)
}

fn is_about_pause(kind: EventKind) -> bool {
    matches!(kind.id, id::SUSPEND_BEGIN | id::SUSPEND_END | id::RESTART_BEGIN | id::RESTART_END)
}

/// Whether a thread writes it while it runs a collection, or stops the program for one.
pub fn is_about_collection(kind: EventKind) -> bool {
    let is_collectors = matches!(
        kind.id,
        id::GC_START
            | id::GC_END
            | id::HEAP_STATS
            | id::SURVIVING_RANGES..=id::GENERATION_RANGE
            | id::PINNED_OBJECT
            | id::GC_TRIGGERED
            | id::GC_DYNAMIC
            | id::MARKED..=id::GLOBAL_HISTORY
    );
    kind.provider == Provider::Runtime && (is_collectors || is_about_pause(kind))
}

/// Whether a running thread of the target writes it, rather than one that is in a pause or making a rundown.
pub fn costs_running_time(kind: EventKind) -> bool {
    kind.provider == Provider::Program || (kind.provider == Provider::Runtime && !is_about_pause(kind))
}

/// The loader's, the compiler's and the program's own events.
pub fn is_about_code(kind: EventKind) -> bool {
    kind.provider == Provider::Program || id::ABOUT_CODE.contains(&kind.id)
}

/// `None` for an event that Cinder has no use for.
pub fn parse(kind: EventKind, payload: &[u8], pointer_size: usize) -> Result<Option<Payload<'_>>, Short> {
    use Provider::{EventPipe, Rundown, Runtime};
    let p = &mut Cursor(payload);
    let version = kind.version;
    Ok(Some(match (kind.provider, kind.id) {
        (Runtime, id::ALLOCATION_TICK) if version >= 2 => Payload::Allocation(tick(p, version, pointer_size)?),
        (Runtime, id::ALLOCATION_SAMPLED) => Payload::Allocation(sampled(p, pointer_size)?),
        (Runtime, id::OBJECT_ALLOCATED) => {
            let address = p.pointer(pointer_size)?;
            let ty = p.pointer(pointer_size)?;
            let _count = p.u32()?;
            let size = p.u64()?;
            // An array's or a string's size comes without the padding that the collector counts.
            plausible(size as f64).map(|_| Payload::Object {
                address,
                ty,
                size: size.next_multiple_of(pointer_size as u64),
            })?
        }
        (Runtime, id::TYPES) => Payload::Types(*p),
        (Provider::Cpu, 0) => Payload::Cpu { in_managed_code: p.u32()? == 2 },
        (Runtime, id::METHOD_LOAD | id::NAMED_METHOD_LOAD) => method(p, kind, Change::Loaded)?,
        (Runtime, id::METHOD_UNLOAD | id::NAMED_METHOD_UNLOAD) => method(p, kind, Change::Unloaded)?,
        (Rundown, id::METHOD_LOAD | id::NAMED_METHOD_LOAD) => method(p, kind, Change::Present)?,
        (Rundown, id::METHOD_UNLOAD | id::NAMED_METHOD_UNLOAD) => method(p, kind, Change::Final)?,
        (Runtime, id::PRECOMPILED_ENTRY) => {
            Payload::Code(Code::Entry { method: p.u64()?, name: method_name(p)?, start: p.u64()? })
        }
        (Runtime, id::IL_MAP) | (Rundown, id::RUNDOWN_FIRST_IL_MAP | id::RUNDOWN_LAST_IL_MAP) => il_map(p)?,
        (Runtime, id::MODULE_LOAD) | (Rundown, id::RUNDOWN_FIRST_MODULE | id::RUNDOWN_LAST_MODULE) => {
            module(p, version)?
        }
        (Runtime, id::ASSEMBLY_LOAD) => Payload::Assemblies(1),
        (Runtime, id::ASSEMBLY_UNLOAD) => Payload::Assemblies(-1),
        (Rundown, id::RUNDOWN_GC_SETTINGS) => {
            let _hard_limit = p.u64()?;
            Payload::LargeThreshold(p.u64()?)
        }
        (Runtime, id) => return Ok(gc(p, id, version, pointer_size)?.map(Payload::Gc)),
        (EventPipe, 1) => Payload::CommandLine(p.utf16()?),
        _ => return Ok(None),
    }))
}

fn heap(p: &mut Cursor) -> Result<Heap, Short> {
    let heap = match p.u32()? {
        1 => Heap::Large,
        2 => Heap::Pinned,
        _ => Heap::Small,
    };
    let _instance = p.u16()?;
    Ok(heap)
}

fn tick<'a>(p: &mut Cursor<'a>, version: u32, pointer_size: usize) -> Result<Allocation<'a>, Short> {
    let _amount32 = p.u32()?;
    let heap = heap(p)?;
    let amount = p.u64()?;
    let _type_id = p.pointer(pointer_size)?;
    let type_name = p.utf16()?;
    let _heap_index = p.u32()?;
    let address = if version >= 3 { p.pointer(pointer_size)? } else { 0 };
    let size = if version >= 4 { p.u64()? } else { 0 };
    Ok(Allocation { mode: Mode::Tick, heap, type_name, address, size, weight: plausible(amount as f64)? })
}

fn sampled<'a>(p: &mut Cursor<'a>, pointer_size: usize) -> Result<Allocation<'a>, Short> {
    let heap = heap(p)?;
    let _type_id = p.pointer(pointer_size)?;
    let type_name = p.utf16()?;
    let address = p.pointer(pointer_size)?;
    let size = p.u64()?;
    // Dividing by the chance that any of the object's bytes is picked makes the sum of weights unbiased.
    let chance = 1.0 - libm::pow(1.0 - 1.0 / SAMPLE_DISTANCE, size as f64);
    Ok(Allocation { mode: Mode::Sampled, heap, type_name, address, size, weight: plausible(size as f64 / chance)? })
}

fn plausible(weight: f64) -> Result<f64, Short> {
    if weight <= Sample::MAX_WEIGHT { Ok(weight) } else { Err(Short) }
}

fn gc<'a>(p: &mut Cursor<'a>, id: u32, version: u32, pointer_size: usize) -> Result<Option<Gc<'a>>, Short> {
    const BACKGROUND: u32 = 1;
    const SUSPEND_FOR_GC: [u32; 2] = [1, 6];
    Ok(Some(match id {
        id::GC_START if version >= 1 => {
            Gc::Start { number: p.u32()?, depth: p.u32()?, reason: p.u32()?, background: p.u32()? == BACKGROUND }
        }
        id::GC_END => Gc::End { number: p.u32()? },
        id::RESTART_END => Gc::RestartEnd,
        id::HEAP_STATS => Gc::HeapStats(heap_sizes(p, version)?),
        id::RESTART_BEGIN => Gc::RestartBegin,
        id::SUSPEND_END => Gc::Suspended,
        id::SUSPEND_BEGIN if version >= 1 => Gc::Suspend { for_gc: SUSPEND_FOR_GC.contains(&p.u32()?) },
        id::SURVIVING_RANGES | id::MOVED_RANGES => {
            let _index = p.u32()?;
            let count = p.u32()? as usize;
            let _instance = p.u16()?;
            let each = 8 + pointer_size * if id == id::MOVED_RANGES { 2 } else { 1 };
            Gc::Ranges(Ranges {
                bytes: p.take(count.saturating_mul(each))?,
                moved: id == id::MOVED_RANGES,
                pointer_size,
            })
        }
        id::GENERATION_RANGE => Gc::Generation { generation: p.u8()?, start: p.pointer(pointer_size)?, used: p.u64()? },
        id::GC_DYNAMIC if p.utf16()?.chars().eq("CommittedUsage".chars()) => {
            let _size = p.u32()?;
            let _version = p.u16()?;
            // In use, waiting to be decommitted, free, globally free, and the collector's own bookkeeping.
            Gc::Committed((0..5).try_fold(0u64, |sum, _| Ok(sum.saturating_add(p.u64()?)))?)
        }
        id::MARKED | id::GLOBAL_HISTORY => Gc::Marked,
        id::HEAP_HISTORY if version >= 3 => new_space(p, pointer_size)?,
        _ => return Ok(None),
    }))
}

fn new_space<'a>(p: &mut Cursor, pointer_size: usize) -> Result<Gc<'a>, Short> {
    /// Generation 0, the large heap and the pinned heap.
    const TAKE_NEW_OBJECTS: [u32; 3] = [0, 3, 4];
    let _instance_and_allocator_figures = p.take(2 + 6 * pointer_size + 5 * 4)?;
    let heap = p.u32()?;
    let _extra_commit = p.pointer(pointer_size)?;
    let mut space = NewSpace { before: 0, after: 0 };
    for generation in 0..p.u32()? {
        // A size, and then the two kinds of free space within it.
        let mut in_objects = || -> Result<u64, Short> {
            let size = p.pointer(pointer_size)?;
            Ok(size.saturating_sub(p.pointer(pointer_size)?).saturating_sub(p.pointer(pointer_size)?))
        };
        let before = in_objects()?;
        let after = in_objects()?;
        let _survivors_and_budget = p.take(4 * pointer_size)?;
        if TAKE_NEW_OBJECTS.contains(&generation) {
            space.before = space.before.saturating_add(before);
            space.after = space.after.saturating_add(after);
        }
    }
    Ok(Gc::NewSpace { heap, space })
}

fn heap_sizes(p: &mut Cursor, version: u32) -> Result<HeapSizes, Short> {
    let mut heap = HeapSizes::default();
    for generation in 0..4 {
        (heap.size[generation], heap.promoted[generation]) = (p.u64()?, p.u64()?);
    }
    if version >= 2 {
        let _finalization_and_handles = p.take(8 + 8 + 4 + 4 + 4 + 2)?;
        (heap.size[4], heap.promoted[4]) = (p.u64()?, p.u64()?);
    }
    Ok(heap)
}

fn method_name<'a>(p: &mut Cursor<'a>) -> Result<MethodName<'a>, Short> {
    Ok(MethodName { owner: p.utf16()?, name: p.utf16()?, signature: p.utf16()? })
}

fn method<'a>(p: &mut Cursor<'a>, kind: EventKind, change: Change) -> Result<Payload<'a>, Short> {
    let method = p.u64()?;
    let module = p.u64()?;
    let start = p.u64()?;
    let size = p.u32()?;
    let token = p.u32()?;
    let _flags = p.u32()?;
    let name = if kind.id >= id::NAMED_METHOD_LOAD { Some(method_name(p)?) } else { None };
    let version = if kind.version >= 2 { p.u16().and_then(|_instance| p.u64())? } else { 0 };
    Ok(Payload::Code(Code::Method(change, CompiledMethod { method, version, module, token, start, size, name })))
}

fn il_map<'a>(p: &mut Cursor<'a>) -> Result<Payload<'a>, Short> {
    let method = p.u64()?;
    let version = p.u64()?;
    let _extent = p.u8()?;
    let count = usize::from(p.u16()?);
    Ok(Payload::Code(Code::IlMap {
        method,
        version,
        il_offsets: p.take(count * 4)?,
        native_offsets: p.take(count * 4)?,
    }))
}

fn module<'a>(p: &mut Cursor<'a>, version: u32) -> Result<Payload<'a>, Short> {
    let id = p.u64()?;
    let _assembly_and_flags = p.take(16)?;
    let path = p.utf16()?;
    let mut pdb = None;
    if version >= 2 {
        let _native_path = p.utf16()?;
        let _instance = p.u16()?;
        let pdb_id = p.array()?;
        let _age = p.u32()?;
        pdb = Some((pdb_id, p.utf16()?)).filter(|_| pdb_id != [0; 16]);
    }
    Ok(Payload::Code(Code::Module { id, path, pdb }))
}

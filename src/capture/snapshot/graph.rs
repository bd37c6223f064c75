//! The graph of objects, as it arrives and then linked by index.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::bytes::{Cursor, Short};
use crate::capture::payload::id;
use crate::event::Holder;

pub const NONE: u32 = u32::MAX;
/// Addresses are looked up by page, and then among the few objects that begin in it.
const PAGE_BITS: u32 = 10;

pub struct Root {
    pub kind: Holder,
    pub name: Arc<str>,
    pub address: u64,
}

#[derive(Clone, Copy)]
pub struct Object {
    pub address: u64,
    /// An index into the graph's types.
    pub ty: u32,
    /// Where its references end among all references.
    edges_end: u32,
}

#[derive(Default)]
pub struct Graph {
    objects: Vec<Object>,
    /// Capped, which only matters to an array of 4 GB.
    sizes: Vec<u32>,
    targets: Vec<u64>,
    types: Vec<u64>,
    type_indexes: FxHashMap<u64, u32>,
    roots: Vec<Root>,
    /// A `ConditionalWeakTable`'s keys, each with the value that it keeps alive.
    dependents: Vec<(u64, u64)>,
}

impl Graph {
    pub fn add(&mut self, id: u32, mut payload: Cursor, pointer_size: usize) -> Result<(), Short> {
        const WEAK: u32 = 2;
        let p = &mut payload;
        let count = if id == id::STATIC_ROOTS { (p.u32()?, p.u64()?).0 } else { (p.u32()?, p.u32()?).1 };
        let _instance = p.u16()?;
        for _ in 0..count {
            match id {
                id::ROOTS => {
                    let address = p.pointer(pointer_size)?;
                    let kind = p.u8()?;
                    let flags = p.u32()?;
                    let _id = p.pointer(pointer_size)?;
                    let (kind, name) = match kind {
                        0 => (Holder::Stack, "a thread's local variable"),
                        1 => (Holder::Finalizer, "waiting to be finalized"),
                        _ => (Holder::Handle, "GCHandle"),
                    };
                    if flags & WEAK == 0 {
                        self.roots.push(Root { kind, name: name.into(), address });
                    }
                }
                id::DEPENDENT_HANDLES => {
                    self.dependents.push((p.pointer(pointer_size)?, p.pointer(pointer_size)?));
                    let _id = p.pointer(pointer_size)?;
                }
                id::OBJECTS => self.add_object(p.pointer(pointer_size)?, p.u64()?, p.u64()?, p.u64()?)?,
                id::REFERENCES => self.targets.push((p.pointer(pointer_size)?, p.u32()?).0),
                _ => {
                    let _id = p.u64()?;
                    let address = p.u64()?;
                    let _type_and_flags = p.take(12)?;
                    let name = p.utf16()?.decode();
                    let property = name.strip_prefix('<').and_then(|name| name.strip_suffix(">k__BackingField"));
                    self.roots.push(Root { kind: Holder::Static, name: property.unwrap_or(&name).into(), address });
                }
            }
        }
        Ok(())
    }

    /// The most bytes that it takes on the way to its chains.
    pub fn memory_to_search(&self) -> usize {
        /// The object and its size, and then its chain and its place in the search's queue.
        const PER_OBJECT: usize = size_of::<Object>() + 3 * size_of::<u32>();
        /// For a moment, both its target's address and its index.
        const PER_REFERENCE: usize = size_of::<u64>() + size_of::<u32>();
        PER_OBJECT * self.objects.len() + PER_REFERENCE * self.targets.len() + 2 * size_of_val(&*self.roots)
    }

    fn add_object(&mut self, address: u64, size: u64, ty: u64, edges: u64) -> Result<(), Short> {
        let ty = *self.type_indexes.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as u32 - 1
        });
        let before = self.objects.last().map_or(0, |last| last.edges_end);
        let edges_end = u32::try_from(edges).ok().and_then(|edges| before.checked_add(edges)).ok_or(Short)?;
        self.objects.push(Object { address, ty, edges_end });
        self.sizes.push(size.min(u32::MAX.into()) as u32);
        Ok(())
    }

    /// `None` unless the references are as many as the objects claim.
    pub fn link(self) -> Option<Heap> {
        let Self { objects, sizes, targets, types, roots, dependents, .. } = self;
        if objects.last()?.edges_end as usize != targets.len() {
            return None;
        }
        let mut pages = FxHashMap::default();
        for (index, object) in objects.iter().enumerate() {
            pages.entry(object.address >> PAGE_BITS).or_insert(index as u32);
        }
        let mut heap = Heap { objects, sizes, types, roots, pages, edges: Vec::new(), dependents: Vec::new() };
        heap.edges = targets.iter().map(|&target| heap.find(target)).collect();
        heap.dependents = dependents.iter().map(|&(key, value)| (heap.find(key), heap.find(value))).collect();
        heap.dependents.sort_unstable();
        Some(heap)
    }
}

pub struct Heap {
    pub objects: Vec<Object>,
    pub sizes: Vec<u32>,
    /// The runtime's ids.
    pub types: Vec<u64>,
    pub roots: Vec<Root>,
    /// The first object in each. The runtime lists a region's objects in order of address.
    pages: FxHashMap<u64, u32>,
    edges: Vec<u32>,
    dependents: Vec<(u32, u32)>,
}

impl Heap {
    pub fn len(&self) -> usize {
        self.objects.len()
    }

    /// The object that begins at `address`, or [`NONE`].
    pub fn find(&self, address: u64) -> u32 {
        let Some(&first) = self.pages.get(&(address >> PAGE_BITS)) else { return NONE };
        let mut in_page = self.objects[first as usize..].iter().take(1 << (PAGE_BITS - 3));
        in_page
            .position(|object| object.address >= address)
            .map(|place| first + place as u32)
            .filter(|&index| self.objects[index as usize].address == address)
            .unwrap_or(NONE)
    }

    pub fn held_by(&self, object: u32) -> impl Iterator<Item = u32> {
        let start = object.checked_sub(1).map_or(0, |before| self.objects[before as usize].edges_end);
        let dependents = &self.dependents[self.dependents.partition_point(|pair| pair.0 < object)..];
        let values = dependents.iter().take_while(move |pair| pair.0 == object).map(|pair| pair.1);
        let own = &self.edges[start as usize..self.objects[object as usize].edges_end as usize];
        own.iter().copied().chain(values).filter(|&held| held != NONE)
    }
}

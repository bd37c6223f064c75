//! Which method's code lies where, and what that says about an address.

use std::collections::BTreeMap;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Host;
use super::pdb::Module;
use crate::capture::payload::{Code, CompiledMethod, MethodName};
use crate::event::{Fact, Method, Nanos, Symbol, module_name};

/// How far past an entry point of unknown size an address is still taken to be inside that method.
const ENTRY_REACH: u64 = 16 << 10;

/// Native offsets in order, each with its IL offset.
type IlMap = Box<[(u32, u32)]>;

/// One compilation of a method.
#[derive(Clone)]
pub struct Body {
    method: u64,
    version: u64,
    module: u64,
    token: u32,
    start: u64,
    end: u64,
    name: Option<Arc<Method>>,
    pub known_at: Nanos,
}

impl Body {
    pub fn is(&self, other: &Self) -> bool {
        let renamed = matches!((&self.name, &other.name), (Some(a), Some(b)) if a != b);
        self.method == other.method && self.start == other.start && !renamed
    }

    /// A return address follows its call, so it can be the body's end but not its start.
    pub fn return_addresses(&self) -> impl RangeBounds<u64> + use<> {
        (Bound::Excluded(self.start), Bound::Included(self.end))
    }
}

#[derive(Default)]
pub struct CodeMap {
    bodies: BTreeMap<u64, Body>,
    /// Precompiled methods known only by their entry points, until a rundown gives their sizes.
    entries: BTreeMap<u64, Arc<Method>>,
    names: FxHashMap<u64, Arc<Method>>,
    /// By method and code version.
    il_maps: FxHashMap<(u64, u64), IlMap>,
    modules: FxHashMap<u64, Module>,
    /// For the source files that frames have named since this was last emptied.
    pub new_links: Vec<Fact>,
}

impl CodeMap {
    pub fn body(&mut self, known_at: Nanos, compiled: &CompiledMethod) -> Body {
        let &CompiledMethod { method, version, module, token, start, size, name } = compiled;
        let name = name.map(|name| self.name(method, name)).or_else(|| self.names.get(&method).cloned());
        Body { method, version, module, token, start, end: start.saturating_add(size.into()), name, known_at }
    }

    fn name(&mut self, method: u64, parts: MethodName) -> Arc<Method> {
        let mut name = parts.owner.decode();
        name.extend((!name.is_empty()).then_some('.').into_iter().chain(parts.name.chars()));
        let name = Method { name: name.into(), signature: parts.signature.decode().into() };
        match self.names.get(&method) {
            Some(known) if **known == name => known.clone(),
            _ => self.names.entry(method).insert_entry(Arc::new(name)).get().clone(),
        }
    }

    pub fn overlapping(&self, body: &Body) -> impl Iterator<Item = &Body> {
        self.bodies.range(..body.end).rev().map(|(_, other)| other).take_while(|other| other.end > body.start)
    }

    /// Removes the other methods that lay where `body` does.
    pub fn evict(&mut self, body: &Body) -> Vec<Body> {
        let others: Vec<Body> = self.overlapping(body).filter(|other| !other.is(body)).cloned().collect();
        for other in &others {
            self.bodies.remove(&other.start);
        }
        others
    }

    pub fn insert(&mut self, body: Body) {
        if body.end > body.start {
            self.entries.remove(&body.start);
            self.bodies.insert(body.start, body);
        }
    }

    pub fn has(&self, method: u64) -> bool {
        self.names.contains_key(&method)
    }

    pub fn forget_entry(&mut self, start: u64) {
        self.entries.remove(&start);
    }

    /// The runtime gives an unloaded method's id, like its addresses, to the next one.
    pub fn remove(&mut self, body: &Body) {
        self.bodies.remove(&body.start);
        self.names.remove(&body.method);
        self.il_maps.remove(&(body.method, body.version));
    }

    /// Takes an entry point, IL map or module, and says whether it could improve the frames already named.
    pub fn add_detail(&mut self, code: Code) -> bool {
        match code {
            Code::Entry { method, name, start } => {
                let name = self.name(method, name);
                self.entries.insert(start, name);
                false
            }
            Code::IlMap { method, version, il_offsets, native_offsets } => {
                let native = native_offsets.as_chunks().0.iter();
                let il = il_offsets.as_chunks().0;
                let mut map: Box<[_]> =
                    native.zip(il).map(|(&n, &i)| (u32::from_le_bytes(n), u32::from_le_bytes(i))).collect();
                map.sort_by_key(|entry| entry.0);
                self.il_maps.insert((method, version), map);
                false
            }
            Code::Module { id, path, pdb } => {
                let module = Module::new(path.decode(), pdb.map(|(id, path)| (id, path.decode())));
                let new = !self.modules.get(&id).is_some_and(|known| known.is(&module));
                if new {
                    self.modules.insert(id, module);
                }
                new
            }
            Code::Method(..) => false,
        }
    }

    pub fn body_at(&self, address: u64) -> Option<&Body> {
        self.bodies.range(..address).next_back().map(|(_, body)| body).filter(|body| address <= body.end)
    }

    /// The best symbol for a return address in `body`, and whether a rundown could improve on it.
    pub fn describe(&mut self, address: u64, body: Option<&Body>, host: &mut dyn Host) -> (Symbol, bool) {
        let Some(body) = body else {
            return (self.describe_outside(address, host), true);
        };
        let module = self.modules.get_mut(&body.module);
        let module_name = module.as_ref().map(|module| module.name.clone());
        let Some(method) = body.name.clone() else {
            return (module_name.map_or(Symbol::Address, |module| Symbol::Module { module, offset: None }), true);
        };
        let lines = module.and_then(|module| module.lines(host));
        let map = self.il_maps.get(&(body.method, body.version));
        let incomplete = lines.is_some() && map.is_none();
        let source = lines.zip(map).and_then(|(lines, map)| {
            let source = lines.at(body.token, il_offset(map, address - 1 - body.start)?)?;
            self.new_links.extend(lines.take_link(&source.file));
            Some(source)
        });
        (Symbol::Method { method, module: module_name, source }, incomplete)
    }

    fn describe_outside(&self, address: u64, host: &mut dyn Host) -> Symbol {
        let image = host.image(address);
        let body_below = self.bodies.range(..address).next_back().map_or(0, |(&start, _)| start);
        let floor = body_below.max(image.as_ref().map_or(0, |image| image.1)).max(address.saturating_sub(ENTRY_REACH));
        let entry = self.entries.range(floor.min(address)..address).next_back();
        let offset = image.as_ref().map(|image| address - image.1);
        match (entry, image.map(|image| module_name(&image.0))) {
            (Some((_, method)), module) => Symbol::Method { method: method.clone(), module, source: None },
            (None, Some(module)) => Symbol::Module { module, offset },
            (None, None) => Symbol::Address,
        }
    }
}

fn il_offset(map: &[(u32, u32)], native: u64) -> Option<u32> {
    const PROLOG: u32 = -2i32 as u32;
    let before = &map[..map.partition_point(|entry| u64::from(entry.0) <= native)];
    // Several entries can share a native offset; negative IL offsets mean prolog, epilog or no mapping.
    let nearest = before.iter().rev().take_while(|entry| Some(entry.0) == before.last().map(|last| last.0));
    nearest.filter_map(|&(_, il)| if il == PROLOG { Some(0) } else { Some(il).filter(|&il| il as i32 >= 0) }).max()
}

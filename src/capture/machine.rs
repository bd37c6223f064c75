//! What this machine can add to the runtime's events: a target's files and its mapped images.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::symbols::{self, Host};
use crate::target::system::{self, Mapping, mappings};

const MAX_PDB: u64 = 512 << 20;

#[derive(Default)]
pub struct Machine {
    pid: Option<u32>,
    mappings: Vec<Mapping>,
    mapped: Option<Instant>,
}

impl Machine {
    /// With no process, as for a trace, only files are at hand.
    pub fn host(pid: Option<u32>) -> Box<dyn Host> {
        Box::new(Self { pid, ..Self::default() })
    }

    /// The path comes from the target or a trace, so it is opened only if it is a local, ordinary file.
    pub fn file(&self, path: &str) -> Option<PathBuf> {
        let usable =
            |path: &PathBuf| fs::metadata(path).is_ok_and(|file| file.is_file() && (1..=MAX_PDB).contains(&file.len()));
        system::places(self.pid, path).into_iter().find(usable)
    }
}

impl Host for Machine {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.file(path)?).ok()
    }

    fn embedded_pdb(&self, assembly: &str) -> Option<Vec<u8>> {
        symbols::embedded_pdb(&object::ReadCache::new(File::open(self.file(assembly)?).ok()?))
    }

    fn image(&mut self, address: u64) -> Option<(Arc<str>, u64)> {
        let find = |all: &[Mapping]| all.iter().position(|mapping| (mapping.start..mapping.end).contains(&address));
        if find(&self.mappings).is_none() && self.mapped.is_none_or(|at| at.elapsed() > Duration::from_millis(100)) {
            self.mapped = Some(Instant::now());
            self.mappings = mappings(self.pid?).ok().filter(|fresh| !fresh.is_empty())?;
        }
        let index = find(&self.mappings)?;
        let path = &self.mappings[index].path;
        let first = self.mappings[..=index].iter().rev().take_while(|mapping| &mapping.path == path).last()?;
        // The JIT's own heap is mapped from a memory file, which is no module.
        (!path.starts_with("/memfd:")).then(|| (path.clone(), first.start))
    }
}

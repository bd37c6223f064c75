//! Modules and their portable PDBs, beside the assembly or inside it.

use std::sync::Arc;

use object::read::pe::{ImageNtHeaders, PeFile};
use object::{LittleEndian, ReadRef, pe};
use rustc_hash::FxHashMap;
use symbolic_ppdb::PortablePdb;

use super::Host;
use super::points::Points;
use crate::bytes::Cursor;
use crate::capture::payload::PdbId;
use crate::event::{Fact, SourceLine, file_name, module_name};

const MAX_EMBEDDED_PDB: usize = 512 << 20;

pub struct Module {
    pub name: Arc<str>,
    path: String,
    /// The id that the PDB must have, and its path at build time.
    pdb: Option<(PdbId, String)>,
    /// Looked for when a frame first needs it.
    lines: Option<Option<Lines>>,
}

impl Module {
    pub fn new(path: String, pdb: Option<(PdbId, String)>) -> Self {
        Self { name: module_name(&path), path, pdb, lines: None }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.path == other.path && self.pdb == other.pdb
    }

    pub fn lines(&mut self, host: &dyn Host) -> Option<&mut Lines> {
        let (id, built_as) = self.pdb.as_ref()?;
        let folder = &self.path[..self.path.len() - file_name(&self.path).len()];
        let beside = |name: &str| Lines::parse(host.read(&format!("{folder}{name}"))?, id);
        let find = || {
            beside(&format!("{}.pdb", self.name))
                .or_else(|| beside(file_name(built_as)))
                .or_else(|| Lines::parse(host.embedded_pdb(&self.path)?, id))
        };
        self.lines.get_or_insert_with(find).as_mut()
    }
}

pub struct Lines {
    points: Points,
    files: FxHashMap<u32, Arc<str>>,
    /// Source Link's URL for each file.
    links: FxHashMap<String, String>,
}

impl Lines {
    /// A PDB from another build would give plausible but wrong lines, so the id must match.
    fn parse(bytes: Vec<u8>, id: &PdbId) -> Option<Self> {
        let pdb = PortablePdb::parse(&bytes).ok()?;
        if pdb.pdb_id()?.uuid().to_bytes_le() != *id {
            return None;
        }
        let mut files = FxHashMap::default();
        let mut links = FxHashMap::default();
        for (number, file) in
            (1..=pdb.get_documents_count().ok()?).map_while(|number| Some((number, pdb.get_document(number).ok()?)))
        {
            links.extend(pdb.get_source_link(&file).map(|url| (file.name.clone(), url.into_owned())));
            files.insert(number as u32, file.name.into());
        }
        Some(Self { points: Points::new(bytes).ok()?, files, links })
    }

    /// Gives each file's link once.
    pub fn take_link(&mut self, file: &Arc<str>) -> Option<Fact> {
        self.links.remove(&**file).map(|url| Fact::SourceLink { file: file.clone(), url: url.into() })
    }

    pub fn at(&self, token: u32, il_offset: u32) -> Option<SourceLine> {
        let (document, line) = self.points.at(token & 0xFF_FFFF, il_offset).ok()??;
        Some(SourceLine { file: self.files.get(&document)?.clone(), line })
    }
}

/// The PDB that `-debug:embedded` puts in an assembly's debug directory.
pub fn embedded_pdb<'a>(assembly: impl ReadRef<'a>) -> Option<Vec<u8>> {
    let blob = debug_blob::<pe::ImageNtHeaders32>(assembly).or_else(|| debug_blob::<pe::ImageNtHeaders64>(assembly))?;
    let mut blob = Cursor(blob.strip_prefix(b"MPDB")?);
    let size = blob.u32().ok()? as usize;
    miniz_oxide::inflate::decompress_to_vec_with_limit(blob.0, size.min(MAX_EMBEDDED_PDB)).ok()
}

fn debug_blob<'a, Headers: ImageNtHeaders>(assembly: impl ReadRef<'a>) -> Option<&'a [u8]> {
    const EMBEDDED_PORTABLE_PDB: u32 = 17;
    let file = PeFile::<Headers, _>::parse(assembly).ok()?;
    let (offset, size) =
        file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG)?.file_range(&file.section_table()).ok()?;
    let count = size as usize / size_of::<pe::ImageDebugDirectory>();
    let entries = assembly.read_slice_at::<pe::ImageDebugDirectory>(offset.into(), count).ok()?;
    let entry = entries.iter().find(|entry| entry.typ.get(LittleEndian).0 == EMBEDDED_PORTABLE_PDB)?;
    let offset = entry.pointer_to_raw_data.get(LittleEndian);
    let size = entry.size_of_data.get(LittleEndian);
    assembly.read_bytes_at(offset.into(), size.into()).ok()
}

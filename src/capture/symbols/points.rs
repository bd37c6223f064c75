//! Finds one method's sequence points in a portable PDB.
//!
//! `symbolic-ppdb` gives them only by indexing every method, which for a compiler's PDB takes a quarter of a second and
//! 25 MB. The layout is that of ECMA-335 II.24 and the Portable PDB specification.

use std::ops::Range;

use crate::bytes::{Cursor, Short};

pub struct Points {
    pdb: Vec<u8>,
    /// Where the heap of blobs and the table of methods are.
    blobs: Range<usize>,
    methods: Range<usize>,
    /// The sizes of a method's two columns: its document, and its blob.
    columns: [usize; 2],
}

impl Points {
    pub fn new(pdb: Vec<u8>) -> Result<Self, Short> {
        const DOCUMENTS_AND_METHODS: u64 = 3 << 0x30;
        let blobs = stream(&pdb, b"#Blob\0")?;
        let tables = stream(&pdb, b"#~\0")?;
        let mut header = Cursor(&pdb[tables.clone()]);
        let _version = header.take(6)?;
        let wide_heaps = header.u8()?;
        let _reserved = header.u8()?;
        let present = header.u64()?;
        let _sorted = header.u64()?;
        if present & ((1 << 0x32) - 1) != DOCUMENTS_AND_METHODS {
            return Err(Short);
        }
        let documents = header.u32()? as usize;
        let methods = header.u32()? as usize;
        let size = |is_wide: bool| if is_wide { 4 } else { 2 };
        let guid = size(wide_heaps & 2 != 0);
        let blob = size(wide_heaps & 4 != 0);
        let columns = [size(documents > 0xFFFF), blob];
        let _other_counts = header.take(4 * (present.count_ones() as usize - 2))?;
        let _documents = header.take(documents.saturating_mul(2 * (guid + blob)))?;
        let start = tables.end - header.0.len();
        let methods = start..start + header.take(methods.saturating_mul(columns[0] + blob))?.len();
        Ok(Self { pdb, blobs, methods, columns })
    }

    /// The document and the line of the last visible point at or before an IL offset. Rows count from one.
    pub fn at(&self, row: u32, il_offset: u32) -> Result<Option<(u32, u32)>, Short> {
        let mut rows = self.pdb[self.methods.clone()].chunks_exact(self.columns[0] + self.columns[1]);
        let mut row = Cursor(rows.nth((row as usize).wrapping_sub(1)).ok_or(Short)?);
        let mut column = |size| if size == 4 { row.u32() } else { row.u16().map(u32::from) };
        let mut document = column(self.columns[0])?;
        let blob = column(self.columns[1])?;
        let mut blob = Cursor(self.pdb[self.blobs.clone()].get(blob as usize..).ok_or(Short)?);
        let length = unsigned(&mut blob)?.0;
        let points = &mut Cursor(blob.take(length as usize)?);
        let _signature = unsigned(points)?;
        if document == 0 {
            document = unsigned(points)?.0;
        }
        let mut offset = None::<u32>;
        let mut found = None;
        while !points.is_empty() {
            let step = unsigned(points)?.0;
            if step == 0 && offset.is_some() {
                document = unsigned(points)?.0;
                continue;
            }
            if *offset.insert(offset.unwrap_or(0).saturating_add(step)) > il_offset {
                break;
            }
            let lines = unsigned(points)?.0;
            let columns = unsigned(points)?.0;
            // A point that spans nothing is hidden.
            if lines != 0 || columns != 0 {
                let (line, bits) = unsigned(points)?;
                let _column = unsigned(points)?;
                // After the first, it is a step from the line before, with its sign in the lowest bit.
                let step = (line >> 1).wrapping_sub((line & 1) << (bits - 1));
                found = Some((document, found.map_or(line, |(_, before): (u32, u32)| before.wrapping_add(step))));
            }
        }
        Ok(found)
    }
}

/// A compressed integer, and how many bits it was given.
fn unsigned(bytes: &mut Cursor) -> Result<(u32, u32), Short> {
    let first = bytes.u8()?;
    let (more, bits) = [(0, 7), (0, 7), (1, 14), (3, 29)][usize::from(first >> 6)];
    let whole = bytes.take(more)?.iter().fold(first.into(), |whole: u32, &byte| whole << 8 | u32::from(byte));
    Ok((whole & ((1 << bits) - 1), bits))
}

fn stream(pdb: &[u8], name: &[u8]) -> Result<Range<usize>, Short> {
    let mut root = Cursor(pdb);
    let _signature = root.take(12)?;
    let version = root.u32()?;
    let _version = root.take(version as usize)?;
    let _flags = root.u16()?;
    for _ in 0..root.u16()? {
        let start = root.u32()? as usize;
        let size = root.u32()? as usize;
        let length = root.0.iter().position(|&byte| byte == 0).ok_or(Short)? + 1;
        if root.take(length.next_multiple_of(4))?.starts_with(name) {
            return Some(start..start.saturating_add(size)).filter(|stream| stream.end <= pdb.len()).ok_or(Short);
        }
    }
    Err(Short)
}

#[cfg(test)]
mod tests {
    use symbolic_ppdb::{PortablePdb, PortablePdbCache, PortablePdbCacheConverter};

    use super::*;

    const PDB: &[u8] = include_bytes!("../../../tests/fixtures/Shop.pdb");

    #[test]
    fn every_line_is_the_one_that_symbolic_finds() {
        let pdb = PortablePdb::parse(PDB).unwrap();
        let mut converter = PortablePdbCacheConverter::new();
        let mut index = Vec::new();
        converter.process_portable_pdb(&pdb).unwrap();
        converter.serialize(&mut index).unwrap();
        let index = PortablePdbCache::parse(&index).unwrap();
        let points = Points::new(PDB.into()).unwrap();
        let mut found = 0;
        for (row, offset) in (0..300).flat_map(|row| (0..600).map(move |offset| (row, offset))) {
            let own = points.at(row, offset).ok().flatten();
            let own = own.map(|(document, line)| (pdb.get_document(document as usize).unwrap().name, line));
            assert_eq!(own, index.lookup(row, offset).map(|line| (line.file_name.into(), line.line)), "{row} {offset}");
            found += usize::from(own.is_some());
        }
        assert!(found > 30_000, "{found}");
    }

    #[test]
    fn a_damaged_pdb_gives_lines_or_none() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut refused = 0;
        for _ in 0..3000 {
            let mut pdb = PDB.to_vec();
            [400, PDB.len()].into_iter().for_each(|reach| (0..8).for_each(|_| pdb[rng.usize(..reach)] = rng.u8(..)));
            match Points::new(pdb) {
                Ok(points) => (0..200).for_each(|row| _ = points.at(row, u32::MAX)),
                Err(Short) => refused += 1,
            }
        }
        assert!((100..2900).contains(&refused), "{refused}");
    }
}

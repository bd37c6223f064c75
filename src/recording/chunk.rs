//! A chunk's frame: sync marker, kind, lengths and CRCs around a deflated payload.

use std::borrow::Cow;
use std::io;

use serde::de::DeserializeOwned;

use super::frozen::Stored;

pub const SYNC: &[u8; 4] = b"\xC1nd\xF7";
const HEADER_SIZE: usize = 22;
/// The most that a payload holds, stored or inflated.
pub const MAX_PAYLOAD: usize = 64 << 20;
/// The most records in a chunk that is a list of them.
pub const MOST_RECORDS: usize = 4096;
const CONFIG: bincode::config::Configuration<
    bincode::config::LittleEndian,
    bincode::config::Varint,
    bincode::config::Limit<{ 8 * MAX_PAYLOAD }>,
> = bincode::config::standard().with_limit();

pub fn write(kind: u16, record: &impl Stored, out: &mut Vec<u8>) -> io::Result<()> {
    write_plain(kind, bincode::serde::encode_to_vec(record.to_wire(), CONFIG).map_err(io::Error::other)?, out)
}

/// Writes as many chunks as it takes, with `each` records in each.
pub fn write_lists<T: Stored>(kind: u16, records: &[T], each: usize, out: &mut Vec<u8>) -> io::Result<()> {
    for records in records.chunks(each) {
        let list: Vec<T::Wire> = records.iter().map(T::to_wire).collect();
        write_plain(kind, bincode::serde::encode_to_vec(list, CONFIG).map_err(io::Error::other)?, out)?;
    }
    Ok(())
}

pub fn write_plain(kind: u16, plain: Vec<u8>, out: &mut Vec<u8>) -> io::Result<()> {
    if plain.len() > MAX_PAYLOAD {
        return Err(io::Error::other("a chunk is over the format's limit of 64 MiB"));
    }
    let packed = if plain.len() > 64 { miniz_oxide::deflate::compress_to_vec(&plain, 4) } else { Vec::new() };
    let stored = if (1..plain.len()).contains(&packed.len()) { &packed } else { &plain };
    let start = out.len();
    out.extend(SYNC);
    out.extend(kind.to_le_bytes());
    out.extend((stored.len() as u32).to_le_bytes());
    out.extend((plain.len() as u32).to_le_bytes());
    out.extend(crc32fast::hash(stored).to_le_bytes());
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    out.extend(stored);
    Ok(())
}

pub struct Chunk<'a> {
    pub kind: u16,
    stored: &'a [u8],
    pub plain_size: usize,
}

pub enum Found<'a> {
    /// A whole chunk, and its size with its header.
    Chunk(Chunk<'a>, usize),
    /// This many bytes are not part of any whole chunk.
    Damage(usize),
    NeedMore,
}

/// What `bytes` begin with. The header has a CRC of its own, so a damaged length is never waited for.
pub fn find(bytes: &[u8]) -> Found<'_> {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER_SIZE>() else { return Found::NeedMore };
    let word = |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], header[at + 3]]);
    let stored_size = word(6) as usize;
    let plain_size = word(10) as usize;
    if !header.starts_with(SYNC)
        || word(18) != crc32fast::hash(&header[..18])
        || stored_size.max(plain_size) > MAX_PAYLOAD
    {
        return Found::Damage(1 + bytes[1..].iter().position(|&byte| byte == SYNC[0]).unwrap_or(bytes.len() - 1));
    }
    match rest.get(..stored_size) {
        None => Found::NeedMore,
        Some(stored) if crc32fast::hash(stored) != word(14) => Found::Damage(HEADER_SIZE + stored_size),
        Some(stored) => Found::Chunk(
            Chunk { kind: u16::from_le_bytes([header[4], header[5]]), stored, plain_size },
            HEADER_SIZE + stored_size,
        ),
    }
}

impl Chunk<'_> {
    pub fn decode<T: Stored>(&self) -> Option<T> {
        record(&self.plain()?).map(T::from_wire)
    }

    pub fn list<T: Stored>(&self) -> Option<Vec<T>> {
        let plain = self.plain()?;
        let count: usize = record(&plain)?;
        if count > MOST_RECORDS {
            return None;
        }
        record(&plain).map(Vec::from_wire)
    }

    pub fn plain(&self) -> Option<Cow<'_, [u8]>> {
        if self.stored.len() == self.plain_size {
            return Some(self.stored.into());
        }
        miniz_oxide::inflate::decompress_to_vec_with_limit(self.stored, self.plain_size).ok().map(Cow::Owned)
    }
}

/// Bytes after the record are left for later minor versions.
fn record<T: DeserializeOwned>(plain: &[u8]) -> Option<T> {
    bincode::serde::decode_from_slice(plain, CONFIG).ok().map(|(record, _)| record)
}

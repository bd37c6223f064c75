//! A cursor over little-endian bytes, for the runtime's three wire formats: IPC, nettrace and event payloads.

/// The bytes ran out, or a number in them does not fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a record is shorter than its contents")]
pub struct Short;

#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a>(pub &'a [u8]);

/// UTF-16 text that has not been decoded yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Utf16<'a>(pub &'a [u8]);

impl Utf16<'_> {
    pub fn chars(self) -> impl Iterator<Item = char> {
        let units = self.0.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit));
        char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    pub fn decode(self) -> String {
        let units = self.0.as_chunks().0;
        if units.iter().fold(0, |all, &unit| all | u16::from_le_bytes(unit)) < 0x80 {
            return String::from_utf8(units.iter().map(|unit| unit[0]).collect()).unwrap_or_default();
        }
        let mut text = String::with_capacity(units.len());
        text.extend(self.chars());
        text
    }
}

impl<'a> Cursor<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Short> {
        self.0.split_off(..count).ok_or(Short)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Short> {
        let (head, rest) = self.0.split_first_chunk().ok_or(Short)?;
        self.0 = rest;
        Ok(*head)
    }

    pub fn u8(&mut self) -> Result<u8, Short> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, Short> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Short> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, Short> {
        self.array().map(u64::from_le_bytes)
    }

    /// A pointer of the target, which is 4 or 8 bytes wide.
    pub fn pointer(&mut self, size: usize) -> Result<u64, Short> {
        if size == 4 { self.u32().map(u64::from) } else { self.u64() }
    }

    /// Unsigned LEB128.
    pub fn varint(&mut self) -> Result<u64, Short> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Short)
    }

    pub fn varint32(&mut self) -> Result<u32, Short> {
        u32::try_from(self.varint()?).map_err(|_| Short)
    }

    /// UTF-16 up to a zero unit.
    pub fn utf16(&mut self) -> Result<Utf16<'a>, Short> {
        // Looking at many units with no branch between them lets the compiler use vectors.
        let all = self.0.as_chunks::<2>().0;
        let is_zero = |unit: &[u8; 2]| u16::from_le_bytes(*unit) == 0;
        let clear =
            all.as_chunks::<16>().0.iter().take_while(|run| !run.iter().fold(false, |any, unit| any | is_zero(unit)));
        let clear = 16 * clear.count();
        let units = clear + all[clear..].iter().position(is_zero).ok_or(Short)?;
        let text = self.take(units * 2)?;
        self.take(2)?;
        Ok(Utf16(text))
    }

    /// UTF-8 behind its length, as in nettrace 6.
    pub fn utf8(&mut self) -> Result<&'a [u8], Short> {
        let length = self.varint32()?;
        self.take(length as usize)
    }

    /// The bytes behind a 16-bit length.
    pub fn row(&mut self) -> Result<Self, Short> {
        let length = self.u16()?;
        self.take(length.into()).map(Self)
    }
}

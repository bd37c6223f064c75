//! Types by the runtime's own ids, as full mode and snapshots refer to them.

use rustc_hash::FxHashMap;

use crate::bytes::{Cursor, Short, Utf16};

pub struct Type {
    name: Box<[u8]>,
    pub is_delegate: bool,
    pub is_value: bool,
}

impl Type {
    pub fn name(&self) -> Utf16<'_> {
        Utf16(&self.name)
    }
}

/// The runtime describes each type once, to the sessions that are open then.
#[derive(Default)]
pub struct Types(FxHashMap<u64, Type>);

impl Types {
    /// Takes the payload of a `BulkType` event.
    pub fn learn(&mut self, mut payload: Cursor) -> Result<(), Short> {
        const DELEGATE: u32 = 1;
        let count = payload.u32()?;
        let _instance = payload.u16()?;
        for _ in 0..count {
            let id = payload.u64()?;
            let _module_and_token = payload.take(12)?;
            let flags = payload.u32()?;
            // ECMA-335's element types: the primitives, a struct, and the two native integers.
            let is_value = matches!(payload.u8()?, 0x02..=0x0D | 0x11 | 0x18 | 0x19);
            let name = payload.utf16()?.0.into();
            let arguments = payload.u32()? as usize;
            payload.take(arguments.saturating_mul(8))?;
            self.0.insert(id, Type { name, is_delegate: flags & DELEGATE != 0, is_value });
        }
        Ok(())
    }

    pub fn get(&self, id: u64) -> Option<&Type> {
        self.0.get(&id)
    }
}

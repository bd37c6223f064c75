//! Any payloads as the runtime's events, in a trace that is otherwise well formed, and in a snapshot.
#![no_main]

use cinder::unstable::*;

/// Over 1,000 is the rundown's.
const IDS: [u64; 28] = [
    1, 2, 3, 4, 7, 9, 10, 15, 16, 17, 18, 19, 20, 21, 22, 23, 38, 39, 141, 143, 144, 152, 159, 190, 303, 1144, 1150,
    1154,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let pointer_size = if bytes.len().is_multiple_of(5) { 4 } else { 8 };
    let mut trace = Builder::new(Dialect { pointer_size, ..Dialect::USUAL });
    let mut snapshot = Snapshot::default();
    let mut types = Types::default();
    for (time, (kind, payload)) in (0..).zip(cinder_fuzz::records(bytes)) {
        let id = IDS[usize::from(kind & 31) % IDS.len()];
        let version = kind >> 5;
        trace.event(id, version.into(), &[0x1010, u64::from(kind)], Bytes(payload.into()));
        snapshot.event(
            time,
            EventKind { provider: Provider::Runtime, id: id as u32, version: version.into() },
            payload,
            pointer_size,
            &mut types,
        );
    }
    _ = snapshot.finish(&types);
    cinder_fuzz::open(&trace.finish());
});

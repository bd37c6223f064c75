//! What the fuzz targets share.

use cinder::unstable::*;

/// Cuts bytes into records, each a kind, a length in two bytes, and that many bytes.
pub fn records(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, low, high], rest) = bytes.split_first_chunk()?;
        let record;
        (record, bytes) = rest.split_at(usize::from(u16::from_le_bytes([low, high])).min(rest.len()));
        Some((kind, record))
    })
}

/// Reads a file, and does with it all that a report and a player would.
pub fn open(file: &[u8]) {
    let mut loader = Loader::new(Box::new(()));
    let Ok(history) = file.chunks(1500).try_for_each(|piece| loader.push(piece)).and_then(|()| loader.finish()) else {
        return;
    };
    for metric in [Metric::Bytes, Metric::Cpu] {
        Tables::new(&history.definitions, &Selection::new(&history, &Filter::of(history.timeline.span(), metric)));
    }
    for suspect in verdict(&history, history.timeline.duration).suspects {
        suspect.retained_by(&history);
    }
    let middle = Tick::showing(history.timeline.duration / 2);
    let mut model = Model::new(history, true);
    model.seek(middle);
    model.step();
}

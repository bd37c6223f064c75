//! Long sessions at 1,000 samples a second: an hour's size, first frame, seeks and filters, and a day's memory.

#[path = "../tests/cinder/support/mod.rs"]
mod support;

use std::path::Path;
use std::sync::Arc;

use cinder::unstable::*;
use support::{against, cinder, median, resident, succeeds, timed};

const HOUR: Nanos = 3600 * SECOND;

/// Plays the gallery's real samples and collections over and over, with new ids and times, a batch to each tick of its clock.
fn session(length: Nanos, mut take: impl FnMut(Vec<Event>)) {
    let mut decoder = Decoder::new(Box::new(()));
    let mut events = Vec::new();
    decoder.push(include_bytes!("../recordings/leak.cndr"), &mut events).expect("the gallery");
    let history = History::from_iter(events.clone());
    let count = history.samples.lives.len() as u64;
    let mut rng = fastrand::Rng::with_seed(1);
    let round_length = count * MILLISECOND;
    let mut batch = Vec::new();
    for round in 0..length.div_ceil(round_length) {
        let time = |time: Nanos| {
            round * round_length + (time as f64 * round_length as f64 / history.timeline.duration as f64) as Nanos
        };
        let ids = |ids: &[SampleId]| Vec::from_iter(ids.iter().map(|id| SampleId(id.0 + round * count)));
        let mut alive = std::collections::BTreeSet::new();
        for event in &events {
            batch.push(match event {
                Event::Sample(sample) => {
                    alive.insert(sample.id);
                    Event::Sample(Sample {
                        id: ids(&[sample.id])[0],
                        time: time(sample.time) + rng.u64(..100),
                        ..*sample
                    })
                }
                Event::Fates(fates) => {
                    fates.died.iter().for_each(|id| _ = alive.remove(id));
                    Event::Fates(Fates {
                        time: time(fates.time),
                        survived: ids(&fates.survived),
                        tenured: ids(&fates.tenured),
                        died: ids(&fates.died),
                        full: fates.full,
                        ..Fates::default()
                    })
                }
                Event::Collection(gc) => {
                    Event::Collection(Collection { start: time(gc.start), end: time(gc.end), ..*gc })
                }
                &Event::Clock(now) => {
                    batch.push(Event::Clock(time(now)));
                    take(std::mem::take(&mut batch));
                    continue;
                }
                Event::Usage(_) | Event::End(_) => continue,
                _ if round > 0 => continue,
                definition => definition.clone(),
            });
        }
        batch.push(Event::Fates(Fates {
            time: time(history.timeline.duration),
            died: ids(&Vec::from_iter(alive)),
            ..Fates::default()
        }));
    }
    batch.push(Event::End(End { time: length.div_ceil(round_length) * round_length, ending: Ending::Stopped }));
    take(batch);
}

fn recorder(path: &Path, keep: Option<Nanos>) -> impl FnMut(&[Event]) + use<> {
    let mut writer = Writer::new(
        RecordingFile::new(Output::create(path).expect("a file"), Limits { keep, bytes: None }).expect("a file"),
    );
    move |events| events.iter().for_each(|event| writer.push(event).expect("room on the disk"))
}

fn size(path: &Path) -> f64 {
    path.metadata().expect("the recording").len() as f64
}

fn an_hour(folder: &Path) {
    let [short, long] = [HOUR / 10, HOUR].map(|length| {
        let path = folder.join(format!("{length}.cndr"));
        let mut write = recorder(&path, None);
        session(length, |events| write(&events));
        path
    });
    let open = || Scene::new(load(&long).expect("the recording"), View::default(), Stage::new([1920, 1080], 1.0));
    against(
        "an hour: from its file to its first frame's bars, s",
        median((0..3).map(|_| timed(open).1).collect()),
        1.0,
    );
    let mut scene = open();
    let mut rng = fastrand::Rng::with_seed(2);
    against("an hour: bytes a sample", size(&long) / scene.history().samples.lives.len() as f64, 24.0);
    let seeks = (0..200).map(|_| timed(|| scene.seek(Tick::showing(rng.u64(..HOUR)))).1);
    against("an hour: the slowest of 200 seeks, ms", 1e3 * seeks.fold(0.0, f64::max), 50.0);

    let history = scene.history();
    let paths = Arc::new(Paths::new(&[scene.history()], true));
    let filter = |start: Nanos| {
        let selection = Selection::new(history, &Filter::of(start..start + 1000 * SECOND, Metric::Bytes));
        (Tables::new(&history.definitions, &selection), Calls::new(paths.clone(), None, &selection, false).hot_path(0))
    };
    against(
        "a range of a million samples: tables and tree, ms",
        1e3 * median((0..9).map(|start| timed(|| filter(start * 200 * SECOND)).1).collect()),
        100.0,
    );
    let [short, long] = [short, long]
        .map(|path| median((0..5).map(|_| timed(|| succeeds(cinder(folder, "report").arg(&path))).1).collect()));
    against("report on ten times the input, as a multiple", long / short, 11.0);
}

/// As a live view with `--keep 10m` beside it would get it.
fn a_day(folder: &Path) {
    let path = folder.join("day.cndr");
    let mut write = recorder(&path, Some(600 * SECOND));
    let mut model = Model::new(History::default(), true);
    let mut peaks = [[0.0f64; 2]; 4];
    session(24 * HOUR, |events| {
        write(&events);
        model.extend(events);
        model.keep_within(128 << 20);
        let now = model.history.timeline.duration;
        if (now / SECOND).is_multiple_of(30) && path.exists() {
            model.seek(Tick::showing(now));
            let peak = &mut peaks[(now / (6 * HOUR)).min(3) as usize];
            let figures = [resident("self", "VmRSS:").unwrap_or(0.0), size(&path)];
            *peak = [0, 1].map(|figure| peak[figure].max(figures[figure] / 1e6));
        }
    });
    for (index, what) in ["memory", "the --keep 10m file"].into_iter().enumerate() {
        println!("a day: {what} at most, by quarter, MB: {:.1?}", peaks.map(|peak| peak[index]));
        against(&format!("a day: {what}, last quarter over second"), peaks[3][index] / peaks[1][index], 1.05);
    }
}

fn main() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let wanted = |name: &str| std::env::args().skip(1).all(|word| word.starts_with('-') || word == name);
    // The day goes first, since memory that the hour frees would hide what it takes.
    for (name, measure) in [("day", a_day as fn(&Path)), ("hour", an_hour)] {
        if wanted(name) {
            measure(folder.path());
        }
    }
}

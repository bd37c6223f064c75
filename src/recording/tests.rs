use super::*;
use crate::event::simulation::{Allocator, Simulation};
use crate::event::{Ending, Event, GapCause, Nanos, SECOND};
use crate::model::{Fate, History};

/// Three segments, with a leak that spans them and names that come late.
fn events() -> Vec<Event> {
    let allocators = vec![
        Allocator::new("App.Main App.Serve", "System.String", |_| 5.0, |t, rng| t + 4.0 * rng.f64()),
        Allocator::leak(),
    ];
    Simulation { allocators, seconds: 150, named_after: 2, ..Simulation::default() }.events()
}

fn write(events: &[Event]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    events.iter().for_each(|event| writer.push(event).unwrap());
    bytes
}

fn read(bytes: &[u8], piece: usize) -> Result<History, Error> {
    let mut reader = Reader::default();
    let mut events = Vec::new();
    bytes.chunks(piece).try_for_each(|piece| reader.push(piece, &mut events))?;
    reader.finish(&mut events);
    Ok(events.into_iter().collect())
}

fn chunks(bytes: &[u8]) -> Vec<(usize, u16)> {
    let next = |&(at, _): &(usize, u16)| match chunk::find(&bytes[at..]) {
        chunk::Found::Chunk(_, size) => {
            Some((at + size, u16::from_le_bytes(bytes.get(at + size + 4..at + size + 6)?.try_into().unwrap())))
        }
        _ => None,
    };
    std::iter::successors(Some((HEADER_SIZE, records::SEGMENT)), next).collect()
}

/// When each sample that is alive at the end was born.
pub(super) fn births_of_the_living(history: &History) -> Vec<Nanos> {
    let living = history.samples.lives.iter().filter(|life| life.fate_at(history.timeline.duration) == Fate::Alive);
    living.map(|life| life.born).collect()
}

#[test]
fn a_recording_reads_back_as_it_was_written_however_its_bytes_arrive() {
    let expected = History::from_iter(events());
    let bytes = write(&events());
    for piece in [1, 7, 4096, usize::MAX] {
        assert!(read(&bytes, piece).unwrap() == expected, "in pieces of {piece}");
    }
}

#[test]
fn counts_footprints_losses_and_later_endings_read_back() {
    use crate::event::{Counted, End, Footprint, Loss, LossCause};
    for ending in [Ending::TargetReplaced, Ending::CaptureFailed] {
        let mut events = events();
        events.pop();
        events.extend([
            Event::Counted(Counted { start: SECOND, end: 2 * SECOND, bytes: 1 << 40, is_lower_bound: true }),
            Event::Footprint(Footprint { time: SECOND, threads: Some(0), private_bytes: None, assemblies: -2 }),
            Event::Loss(Loss { time: SECOND, cause: LossCause::OutputStalled, events: 7 }),
            Event::End(End { time: 150 * SECOND, ending }),
        ]);
        assert!(read(&write(&events), 4096).unwrap() == History::from_iter(events), "{ending:?}");
    }
}

#[test]
fn a_writer_that_is_killed_has_lost_at_most_a_second_and_has_its_names() {
    let events = events();
    let killed = events.iter().position(|event| *event == Event::Clock(70 * SECOND + 900_000_000)).unwrap();
    let history = read(&write(&events[..killed]), 999).unwrap();
    assert!(history.timeline.ending == Some(Ending::CutOff) && history.timeline.duration >= 70 * SECOND);
    assert!(history.definitions.frames.iter().all(|frame| frame.symbol.method().is_some()));
}

#[test]
fn any_cut_gives_a_true_beginning_and_says_so() {
    let whole = History::from_iter(events());
    let bytes = write(&events());
    let mut rng = fastrand::Rng::with_seed(4);
    for cut in (0..200).chain((0..200).map(|_| rng.usize(..bytes.len()))) {
        let history = read(&bytes[..cut], 4096).unwrap();
        assert!(!history.timeline.is_complete(), "cut at {cut}");
        // Each write ends with a clock, so every sample up to the last whole one has to be there, and in its place.
        let written = chunks(&bytes).windows(2).filter(|pair| pair[0].1 == records::CLOCK && pair[1].0 <= cut).count();
        let promised = whole.samples.born_before(written.saturating_sub(1) as u64 * SECOND);
        let births =
            |history: &History| Vec::from_iter(history.samples.lives.iter().map(|life| (life.born, life.site)));
        assert!(
            history.samples.lives.len() >= promised && births(&whole).starts_with(&births(&history)),
            "cut at {cut}"
        );
    }
}

#[test]
fn any_flipped_bit_is_reported_and_costs_at_most_its_segment() {
    let whole = History::from_iter(events());
    let bytes = write(&events());
    let mut rng = fastrand::Rng::with_seed(5);
    for place in (8..120).chain((0..300).map(|_| rng.usize(8..bytes.len())).collect::<Vec<_>>()) {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1 << rng.u8(..8);
        let history = read(&damaged, 4096).unwrap();
        assert!(!history.timeline.is_complete(), "byte {place}");
        assert!(history.timeline.covered(0..history.timeline.duration) >= 89 * SECOND, "byte {place}");
        let born: Vec<_> = whole.samples.lives.iter().map(|life| life.born).collect();
        assert!(history.samples.lives.iter().step_by(17).all(|life| born.contains(&life.born)), "byte {place}");
    }
}

#[test]
fn a_cut_at_every_byte_and_a_flip_of_every_byte_is_told_and_invents_nothing() {
    let allocators =
        vec![Allocator::new("App.Main App.Serve", "System.String", |_| 2.0, |t, _| t + 1.0), Allocator::leak()];
    let events = Simulation { allocators, seconds: 8, named_after: 2, ..Simulation::default() }.events();
    let bytes = write(&events);
    let whole = History::from_iter(events);
    for place in MAGIC.len()..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[place] ^= 0xFF;
        for history in [read(&bytes[..place], 4096).unwrap(), read(&flipped, 4096).unwrap()] {
            assert!(
                !history.timeline.is_complete() && !crate::analysis::warnings::warnings(&history).is_empty(),
                "byte {place}"
            );
            assert!(
                history
                    .samples
                    .lives
                    .iter()
                    .zip(&whole.samples.lives)
                    .all(|(a, b)| (a.born, a.site, a.weight) == (b.born, b.site, b.weight)),
                "byte {place}"
            );
        }
    }
}

#[test]
fn a_later_segment_stands_alone_with_its_names_and_live_samples() {
    let whole = History::from_iter(events());
    let bytes = write(&events());
    let last = chunks(&bytes).into_iter().rfind(|chunk| chunk.1 == records::SEGMENT).unwrap().0;
    let history = read(&[&bytes[..HEADER_SIZE], &bytes[last..]].concat(), 4096).unwrap();
    assert_eq!(births_of_the_living(&history), births_of_the_living(&whole));
    assert_eq!(
        (&history.process, history.samples.allocated(0..151 * SECOND)),
        (&whole.process, whole.samples.allocated(120 * SECOND + 10_000_001..151 * SECOND))
    );
    assert!(history.timeline.is_complete() && history.timeline.start / SECOND == 120);
}

#[test]
fn unknown_chunks_and_minor_versions_are_passed_over_and_a_newer_major_is_refused() {
    let bytes = write(&events());
    let mut unknown = Vec::new();
    chunk::write_plain(900, b"from a later version".into(), &mut unknown).unwrap();
    let middle = chunks(&bytes)[40].0;
    let later = [&header(MAJOR, MINOR + 1), &bytes[HEADER_SIZE..middle], &unknown, &bytes[middle..]].concat();
    assert!(read(&later, 4096).unwrap() == History::from_iter(events()));
    assert_eq!(
        read(&[&header(MAJOR + 1, 0), &bytes[HEADER_SIZE..]].concat(), 4096).err(),
        Some(Error::Newer(MAJOR + 1))
    );
}

#[test]
fn nonsense_under_a_good_crc_is_damage_and_never_a_panic() {
    let bytes = write(&events());
    let mut rng = fastrand::Rng::with_seed(6);
    let mut reported = 0;
    let middle = chunks(&bytes)[60].0;
    for _ in 0..1500 {
        let mut forged = bytes[..middle].to_vec();
        let noise: [u8; 32] = std::array::from_fn(|_| if rng.u8(..8) == 0 { rng.u8(..) } else { rng.u8(..3) });
        chunk::write_plain(rng.u16(1..=records::OBSERVATIONS), noise.into(), &mut forged).unwrap();
        let history = read(&forged, 4096).unwrap();
        crate::analysis::leak::verdict(&history, history.timeline.duration);
        reported += usize::from(history.timeline.gaps(0).any(|gap| gap.cause == GapCause::Damage));
    }
    assert!(reported > 300, "{reported}");
}

#[cfg(feature = "gui")]
#[test]
fn a_copy_of_an_unfinished_recording_is_complete() {
    let bytes = write(&events());
    let mut copy = Vec::new();
    copy_as_finished(&bytes[..bytes.len() / 2], &mut copy).unwrap();
    let history = read(&copy, 4096).unwrap();
    assert!(history.timeline.is_complete() && history.timeline.duration > 60 * SECOND);
}

#[test]
fn a_file_that_inflates_past_any_recording_is_refused() {
    let mut file = header(MAJOR, MINOR);
    let mut marks = Vec::new();
    chunk::write(records::SEGMENT, &records::Segment::default(), &mut file).unwrap();
    // Four million marks, of three zeros each.
    chunk::write(records::MARKS, &vec![[0u64; 3]; 4 << 20], &mut marks).unwrap();
    let mut reader = Reader::default();
    let mut events = Vec::new();
    reader.push(&[file, marks.clone()].concat(), &mut events).unwrap();
    assert!(!events.iter().any(|event| matches!(event, Event::Mark(_))));
    assert!(matches!(reader.push(&marks.repeat(8), &mut events), Err(Error::Inflated)));
}

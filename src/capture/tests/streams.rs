use super::*;
use crate::analysis::selection::{Filter, Selection};
use crate::event::{GapCause, MILLISECOND, Mode};

fn program(dialect: Dialect) -> Vec<u8> {
    let mut trace = Builder::new(dialect);
    trace.tick(0x1000, 24, &[0x5010, 0x6010]);
    trace.collect(1, 0, &[(0x1000, 0x2000, 24)]);
    trace.sequence += 3;
    trace.tick(0x3000, 48, &[]);
    trace.method(1144, 1, 0x5000, "Inner");
    trace.sequence += 2;
    trace.finish()
}

#[test]
fn every_format_and_pointer_size_reads_the_same_in_pieces_of_any_size() {
    let expected = read_with((), &program(Dialect::USUAL), usize::MAX).0;
    assert_eq!((expected.process.pid, expected.process.started.as_deref()), (Some(77), Some("2026-03-01T12:30:05Z")));
    assert_eq!(
        (expected.mode, &*expected.definitions.types[0], expected.samples.allocated(0..u64::MAX)),
        (Some(Mode::Tick), "Größe[]", 200_000.0)
    );
    assert_eq!(
        expected.samples.lives.iter().map(|life| (life.born, life.size)).collect::<Vec<_>>(),
        [(MILLISECOND, 24), (10 * MILLISECOND, 48)]
    );
    assert_eq!(
        expected.definitions.frames.iter().map(crate::analysis::names::of_frame).collect::<Vec<_>>(),
        ["0x6010", "App.Inner"]
    );
    assert_eq!(
        (expected.timeline.collections[0].pause, expected.timeline.collections[0].heap.unwrap().size),
        (Some(7 * MILLISECOND), [1000, 3000, 5000, 7000, 0])
    );
    assert_eq!(
        expected.timeline.gaps(0).map(|gap| (gap.cause, gap.events)).collect::<Vec<_>>(),
        [(GapCause::Lost, 3), (GapCause::Lost, 2)]
    );
    for dialect in Dialect::all() {
        for piece in [1, 13, usize::MAX] {
            assert_eq!(read_with((), &program(dialect), piece), (expected.clone(), true), "{dialect:?}");
        }
    }
}

#[test]
fn a_sampled_object_weighs_its_size_over_its_chance() {
    let mut trace = Builder::new(Dialect::USUAL);
    for size in [24, 102_400, 50_000_000] {
        trace.event(
            303,
            0,
            &[],
            bytes().int(4, 0).int(2, 0).int(8, 1).utf16("T").int(8, 0x1000).int(8, size).int(8, 0),
        );
    }
    // 102,400 + 23 / 2 for a small object, size / (1 - 1 / e) at the mean, and its own size for a huge one.
    let weights: Vec<_> = trace.history().samples.lives.iter().map(|life| life.weight.floor()).collect();
    assert_eq!(weights, [102_411.0, 161_993.0, 50_000_000.0]);
}

#[test]
fn a_stream_cut_anywhere_gives_its_whole_blocks_and_is_incomplete() {
    for dialect in [Dialect::USUAL, Dialect { version: 6, ..Dialect::USUAL }] {
        let stream = program(dialect);
        let mut samples = 0;
        for cut in 0..stream.len() {
            let (history, readable) = read_with((), &stream[..cut], 4096);
            assert!(readable && !history.timeline.is_complete() && history.samples.lives.len() >= samples, "{cut}");
            samples = history.samples.lives.len();
        }
        assert_eq!(samples, 2);
    }
}

#[test]
fn damaged_streams_are_refused_or_read_and_never_panic() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for dialect in Dialect::all() {
        let stream = program(dialect);
        for _ in 0..1500 {
            let mut damaged = stream.clone();
            for _ in 0..rng.usize(1..4) {
                let place = rng.usize(..stream.len() - 8);
                let run = [1, 1, 4, 8][rng.usize(..4)];
                let byte = [0, 0xFF, rng.u8(..)][rng.usize(..3)];
                damaged[place..place + run].fill(byte);
            }
            let (history, readable) = read_with((), &damaged, 4096);
            crate::analysis::tables::Tables::new(
                &history.definitions,
                &Selection::new(&history, &Filter::of(0..history.timeline.duration, Default::default())),
            );
            refused += usize::from(!readable);
        }
    }
    assert!(refused > 1000, "{refused}");
}

#[test]
fn an_event_like_the_ones_before_it_allocates_nothing() {
    use crate::capture::nettrace::{BlockKind, Framer, Item, Parser};
    let mut trace = Builder::new(Dialect::USUAL);
    (0..100).for_each(|_| trace.tick(0x1000, 24, &[0x5010]));
    let mut framer = Framer::default();
    let mut parser = Parser::default();
    let mut events = 0;
    framer.push(&trace.finish());
    while let Some(block) = framer.next_block().unwrap() {
        let first = events == 0;
        let allocations = crate::testing::allocations(|| {
            parser.parse(block, |item| events += usize::from(matches!(item, Item::Event(_)))).unwrap()
        });
        assert!(block.kind != BlockKind::Events || first || allocations == 0);
    }
    assert_eq!(events, 100);
}

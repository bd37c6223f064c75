use super::*;
use crate::model::Fate::{self, Alive, Dead, Doubted, Unknown};

/// Each sample's fate, and whether it came through a full collection.
fn fates(trace: Builder) -> Vec<(Fate, bool)> {
    let history = trace.history();
    history
        .samples
        .lives
        .iter()
        .map(|life| (life.fate_at(history.timeline.duration), life.tenured_by(history.timeline.duration)))
        .collect()
}

fn with_samples(addresses: &[u64]) -> Builder {
    let mut trace = Builder::new(Dialect::USUAL);
    addresses.iter().for_each(|&address| trace.tick(address, 0x20, &[]));
    trace
}

#[test]
fn one_ranges_destination_can_be_anothers_source() {
    let mut trace = with_samples(&[0x1000, 0x2000, 0x4000]);
    trace.collect(1, 0, &[(0x2000, 0x3000, 0x20), (0x1000, 0x2000, 0x20)]);
    trace.collect(2, 2, &[(0x2000, 0x2000, 0x20)]);
    assert_eq!(fates(trace), [(Alive, true), (Dead, false), (Dead, false)]);
}

#[test]
fn an_older_generation_is_spared_unless_something_lands_on_it() {
    let mut trace = with_samples(&[0x90000, 0x91000]);
    trace.collect(1, 1, &[(0x1000, 0x91000, 0x20)]);
    assert_eq!(fates(trace), [(Alive, false), (Dead, false)]);
}

#[test]
fn a_background_collection_is_judged_at_its_walk_and_proves_nothing_of_newer_objects() {
    let mut trace = with_samples(&[0x90000, 0x91000, 0x92000]);
    trace.pause(1, |gc| gc.gc_start(1, 2, 1));
    trace.tick(0x91FF0, 0x100, &[]);
    trace.pause(6, |gc| gc.moved(&[(0x90000, 0x90000, 0x20), (0x91FF0, 0x91FF0, 0x100)]));
    trace.tick(0x1000, 0x20, &[]);
    trace.gc_end(1);
    assert_eq!(fates(trace), [(Alive, true), (Dead, false), (Dead, false), (Alive, false), (Alive, false)]);
}

#[test]
fn a_loss_within_a_collection_makes_fates_unknown_and_tracking_starts_again() {
    let mut trace = with_samples(&[0x1000, 0x2000]);
    trace.collect(1, 0, &[(0x1000, 0x1000, 0x20)]);
    trace.pause(1, |gc| {
        gc.gc_start(2, 0, 0);
        gc.sequence += 1;
        gc.gc_end(2);
    });
    trace.tick(0x3000, 0x20, &[]);
    trace.collect(3, 2, &[(0x3000, 0x3000, 0x20)]);
    assert_eq!(fates(trace), [(Unknown, false), (Doubted, false), (Alive, true)]);
}

#[test]
fn a_loss_on_a_thread_that_only_runs_the_program_costs_no_fate() {
    let mut trace = with_samples(&[0x1000]);
    trace.sequence += 4;
    trace.tick(0x2000, 0x20, &[]);
    trace.collect(1, 2, &[(0x1000, 0x1000, 0x20)]);
    assert_eq!(fates(trace), [(Alive, true), (Dead, false)]);
}

#[test]
fn a_loss_that_shows_only_after_a_collection_still_puts_it_in_doubt() {
    let mut trace = with_samples(&[0x1000, 0x2000]);
    trace.collect(1, 0, &[(0x1000, 0x1000, 0x20)]);
    trace.tick(0x3000, 0x20, &[]);
    trace.sequence += 1;
    trace.tick(0x4000, 0x20, &[]);
    assert_eq!(fates(trace)[..2], [(Unknown, false), (Doubted, false)]);
}

#[test]
fn a_collection_that_was_missed_shows_in_the_next_ones_number() {
    let mut trace = with_samples(&[0x1000]);
    trace.collect(1, 0, &[(0x1000, 0x1000, 0x20)]);
    trace.collect(3, 2, &[(0x5000, 0x5000, 0x20)]);
    assert_eq!(fates(trace), [(Unknown, false)]);
}

#[test]
fn with_no_ranges_nothing_is_called_dead() {
    let mut trace = with_samples(&[0x1000]);
    trace.pause(1, |gc| {
        gc.gc_start(1, 2, 0);
        gc.gc_end(1);
    });
    assert_eq!(fates(trace), [(Unknown, false)]);
}

#[test]
fn a_walk_is_found_when_its_suspension_overlaps_the_pause_before_it() {
    const SUSPENDED: u64 = 8;
    const RESTART: [u64; 2] = [7, 3];
    for order in [[RESTART[0], RESTART[1], SUSPENDED], [RESTART[0], SUSPENDED, RESTART[1]]] {
        let mut trace = with_samples(&[0x90000, 0x91000]);
        let suspend = |trace: &mut Builder, reason| trace.event(9, 1, &[], bytes().int(4, reason).int(4, 0));
        trace.pause(1, |gc| gc.gc_start(1, 2, 1));
        suspend(&mut trace, 1);
        suspend(&mut trace, 6);
        order.into_iter().for_each(|id| trace.event(id, 1, &[], bytes()));
        trace.moved(&[(0x90000, 0x90000, 0x20)]);
        RESTART.into_iter().for_each(|id| trace.event(id, 1, &[], bytes()));
        trace.gc_end(1);
        assert_eq!(fates(trace), [(Alive, true), (Dead, false)], "{order:?}");
    }
}

use std::sync::Arc;

use super::*;
use crate::analysis::names::of_frame;

/// The innermost frame of each sample.
fn innermost(history: &History) -> Vec<String> {
    history
        .samples
        .lives
        .iter()
        .map(|life| {
            of_frame(&history.definitions.frames[history.definitions.frames_of(life.site).last().unwrap().index()])
        })
        .collect()
}

#[test]
fn a_reused_address_keeps_each_tenants_name() {
    let mut trace = Builder::new(Dialect::USUAL);
    let sample = |trace: &mut Builder| trace.tick(0x1000, 24, &[0x5010]);
    sample(&mut trace);
    trace.method(144, 1, 0x5000, "BeforeTheAttach");
    trace.method(143, 1, 0x5000, "SameIdAgain");
    sample(&mut trace);
    trace.method(143, 2, 0x5008, "AfterAMissedUnload");
    sample(&mut trace);
    trace.method(1144, 2, 0x5008, "AfterAMissedUnload");
    assert_eq!(innermost(&trace.history()), ["App.BeforeTheAttach", "App.SameIdAgain", "App.AfterAMissedUnload"]);
}

#[test]
fn a_later_tenant_never_names_an_earlier_one() {
    let mut trace = Builder::new(Dialect::USUAL);
    trace.tick(0x1000, 24, &[0x5010]);
    trace.method(143, 1, 0x5000, "Later");
    trace.method(1144, 1, 0x5000, "Later");
    assert_eq!(innermost(&trace.history()), ["0x5010"]);
}

#[test]
fn a_return_address_belongs_to_the_call_before_it() {
    let mut trace = Builder::new(Dialect::USUAL);
    trace.method(143, 1, 0x5000, "First");
    trace.method(143, 2, 0x5100, "Second");
    [0x5100, 0x5101, 0x5201].into_iter().for_each(|address| trace.tick(0x1000, 24, &[address]));
    assert_eq!(innermost(&trace.history()), ["App.First", "App.Second", "0x5201"]);
}

#[test]
fn precompiled_code_a_new_tier_and_a_bare_module_each_find_their_rung() {
    struct Mapped;
    impl Host for Mapped {
        fn image(&mut self, address: u64) -> Option<(Arc<str>, u64)> {
            (address >= 0x80000).then(|| ("/app/Library.dll".into(), 0x80000))
        }
    }
    let mut trace = Builder::new(Dialect::USUAL);
    trace.event(
        159,
        0,
        &[],
        bytes().int(8, 5).utf16("App").utf16("Precompiled").utf16("void ()").int(8, 0x81000).int(2, 0),
    );
    trace.method(141, 5, 0x7000, "");
    [0x81040, 0x7010, 0xA0000].into_iter().for_each(|address| trace.tick(0x1000, 24, &[address]));
    assert_eq!(
        innermost(&read_with(Mapped, &trace.finish(), 4096).0),
        ["App.Precompiled", "App.Precompiled", "Library+0x20000"]
    );
}

use super::*;
use crate::capture::nettrace::builder::bytes;
use crate::event::Holder;

/// Each object is its type's name and what it refers to. The first is in a static field, and the last on a stack.
fn retention(objects: &[(&str, Vec<usize>)], sampled: usize, leave_out: u32) -> Retention {
    let mut snapshot = Snapshot::default();
    let mut types = Types::default();
    let address = |index: usize| 0x10000 + 40 * index as u64;
    let type_id = |name: &str| objects.iter().position(|object| object.0 == name).unwrap() as u64;
    let one = || bytes().int(4, 0).int(4, 1).int(2, 0);
    let mut events = vec![(1, bytes().int(4, 7))];
    events.push((16, one().int(8, address(objects.len() - 1)).int(1, 0).int(4, 0).int(8, 0)));
    events.push((
        38,
        bytes().int(4, 1).int(8, 0).int(2, 0).int(8, 0).int(8, address(0)).raw(&[0; 12]).utf16("<Head>k__BackingField"),
    ));
    for (index, (name, held)) in objects.iter().enumerate() {
        let described =
            bytes().int(4, 1).int(2, 0).int(8, type_id(name)).raw(&[0; 12]).int(4, (*name == "Action").into());
        events.push((15, described.int(1, 0x12).utf16(name).int(4, 0)));
        events.push((18, one().int(8, address(index)).int(8, 40).int(8, type_id(name)).int(8, held.len() as u64)));
        events.extend(held.iter().map(|&held| (19, one().int(8, address(held)).int(4, 0))));
    }
    events.push((2, bytes().int(4, 7)));
    for (time, (id, payload)) in events.into_iter().enumerate().filter(|(_, event)| event.0 != leave_out) {
        snapshot.event(
            time as u64,
            EventKind { provider: Provider::Runtime, id, version: 0 },
            &payload.0,
            8,
            &mut types,
        );
    }
    snapshot.places.push((7, vec![(SampleId(5), address(sampled))]));
    snapshot.finish(&types).unwrap_or(Retention { time: 0, objects: None, chains: Vec::new() })
}

fn links(retention: &Retention) -> Vec<(Holder, &str, bool)> {
    let chain = retention.chains.iter().find(|chain| chain.samples == [SampleId(5)]).unwrap();
    chain.links.iter().map(|link| (link.kind, &*link.name, link.repeats)).collect()
}

#[test]
fn a_long_list_folds_and_a_static_root_beats_a_nearer_stack() {
    let list = (0..1000).map(|index| (["Node", "Entry"][index % 2], vec![index + 1]));
    let found = retention(&list.chain([("Payload", vec![])]).collect::<Vec<_>>(), 1000, 0);
    let object = |name, repeats| (Holder::Object, name, repeats);
    assert_eq!(found.objects, Some(1001));
    assert_eq!(
        links(&found),
        [(Holder::Static, "Head", false), object("Node", true), object("Entry", false), object("Payload", false)]
    );
}

#[test]
fn the_shorter_of_two_ways_is_taken_and_a_static_delegate_is_an_event() {
    let objects =
        [("Action", vec![1, 3]), ("Far", vec![2]), ("Farther", vec![4]), ("Near", vec![4]), ("Payload", vec![0])];
    let found = retention(&objects, 4, 0);
    assert_eq!(links(&found).iter().map(|link| link.1).collect::<Vec<_>>(), ["Head", "Action", "Near", "Payload"]);
    assert_eq!(links(&found)[0].0, Holder::Event);
    assert_eq!(retention(&objects, 4, 19).objects, None);
}

#[test]
fn a_type_that_comes_again_in_another_role_folds_nothing_away() {
    let types = ["List", "Object[]", "Publisher", "Action", "Object[]", "Action", "Subscriber"];
    let objects = Vec::from_iter(types.into_iter().enumerate().map(|(index, name)| (name, vec![(index + 1).min(6)])));
    let found = retention(&objects, 6, 0);
    assert_eq!(Vec::from_iter(links(&found)[1..].iter().map(|link| (link.1, link.2))), types.map(|name| (name, false)));
}

#[test]
fn a_chain_that_is_too_long_says_where_links_are_left_out() {
    let names = Vec::from_iter((0..100).map(|index| format!("Layer{index}")));
    let objects = Vec::from_iter(names.iter().enumerate().map(|(index, name)| (&**name, vec![(index + 1).min(99)])));
    let found = retention(&objects, 99, 0);
    assert_eq!(Vec::from_iter(links(&found)[48..].iter().map(|link| link.1)), ["Layer47", "…", "Layer99"]);
}

//! Finds the shortest way from a root to every object, and sums the ways up as chains of types.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::{Heap, NONE};
use super::roots::{self, Rooted};
use crate::capture::types::Types;
use crate::event::{Chain, Holder, Link, SampleId};

/// A longer chain keeps its beginning, says that links are left out, and then has the object itself.
const MOST_LINKS: usize = 48;
/// A tree of many types, such as a compiler's, has nearly a chain for each object. Past this many, all are cut so.
const MOST_STEPS: usize = 1 << 19;
const MOST_USUAL: usize = 200;
/// Stands in a chain for the links that are left out.
const ELISION: u32 = u32::MAX;

/// The last link of a chain. Chains share their beginnings.
struct Step {
    /// [`NONE`] for a root's first object.
    before: u32,
    root: u32,
    ty: u32,
    repeats: bool,
    bytes: u64,
}

#[derive(Default)]
struct Steps {
    all: Vec<Step>,
    next: FxHashMap<(u32, u32), u32>,
}

impl Steps {
    fn back_from(&self, step: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(step), |&step| Some(self.all[step as usize].before).filter(|&before| before != NONE))
    }

    fn push(&mut self, before: u32, root: u32, ty: u32) -> u32 {
        self.all.push(Step { before, root, ty, repeats: false, bytes: 0 });
        self.all.len() as u32 - 1
    }

    fn child(&mut self, step: u32, ty: u32) -> u32 {
        if let Some(&known) = self.next.get(&(step, ty)) {
            return known;
        }
        let new = self.push(step, self.all[step as usize].root, ty);
        self.next.insert((step, ty), new);
        new
    }

    /// The chain of an object of type `ty` that is held by one at `step`.
    ///
    /// A run of links is folded only when the very same run comes twice in a row, as in a linked list. That a type comes
    /// again is not enough: two `object[]` can be a list's and an event's, with the culprit between them.
    fn follow(&mut self, step: u32, ty: u32) -> u32 {
        if let Some(&known) = self.next.get(&(step, ty)) {
            return known;
        }
        // Both have the latest first, and the types begin with the new one.
        let steps: Vec<u32> = self.back_from(step).collect();
        let types: Vec<u32> = [ty].into_iter().chain(steps.iter().map(|&step| self.all[step as usize].ty)).collect();
        let repeated_run = (1..=types.len() / 2).find(|&length| types[..length] == types[length..2 * length]);
        let found = if let Some(length) = repeated_run {
            self.all[steps[2 * length - 2] as usize].repeats = true;
            steps[length - 1]
        } else if types.get(2) == Some(&ELISION) {
            self.child(steps[1], ty)
        } else if steps.len() >= MOST_LINKS || self.all.len() >= MOST_STEPS {
            let elision = self.child(step, ELISION);
            self.child(elision, ty)
        } else {
            self.child(step, ty)
        };
        self.next.insert((step, ty), found);
        found
    }
}

/// Each object's chain, breadth first from each group of roots in turn. A step's root counts through all the groups.
fn search(heap: &Heap, groups: &[Vec<Rooted>]) -> (Steps, Vec<u32>) {
    let mut steps = Steps::default();
    let mut step_of = vec![NONE; heap.len()];
    let mut queue = VecDeque::new();
    let mut root_numbers = 0..;
    for group in groups {
        let mut firsts = FxHashMap::default();
        for (root, number) in group.iter().zip(&mut root_numbers) {
            let step = &mut step_of[root.object as usize];
            if *step == NONE {
                let ty = heap.objects[root.object as usize].ty;
                *step = *firsts.entry((&root.name, ty)).or_insert_with(|| steps.push(NONE, number, ty));
                queue.push_back(root.object);
            }
        }
        while let Some(object) = queue.pop_front() {
            let step = step_of[object as usize];
            steps.all[step as usize].bytes += u64::from(heap.sizes[object as usize]);
            for held in heap.held_by(object) {
                if step_of[held as usize] == NONE {
                    step_of[held as usize] = steps.follow(step, heap.objects[held as usize].ty);
                    queue.push_back(held);
                }
            }
        }
    }
    (steps, step_of)
}

/// The chains that hold these samples, and the usual chain of each of the largest types.
pub fn find(heap: &Heap, places: &[(SampleId, u64)], types: &Types) -> Vec<Chain> {
    let name = |&id: &u64| types.get(id).map_or_else(|| format!("type {id:#x}"), |ty| ty.name().decode()).into();
    let names: Vec<Arc<str>> = heap.types.iter().map(name).collect();
    let groups = roots::in_search_order(heap, &names);
    let (steps, step_of) = search(heap, &groups);
    let roots: Vec<&Rooted> = groups.iter().flatten().collect();
    let mut chosen = BTreeMap::<u32, (Vec<SampleId>, bool)>::new();
    for &(id, address) in places {
        if let Some(&step) = step_of.get(heap.find(address) as usize).filter(|&&step| step != NONE) {
            chosen.entry(step).or_default().0.push(id);
        }
    }
    let mut by_size: Vec<u32> =
        (0..steps.all.len() as u32).filter(|&step| steps.all[step as usize].ty != ELISION).collect();
    by_size.sort_by_key(|&step| std::cmp::Reverse(steps.all[step as usize].bytes));
    let mut seen = vec![false; heap.types.len()];
    let usual =
        by_size.into_iter().filter(|&step| !std::mem::replace(&mut seen[steps.all[step as usize].ty as usize], true));
    usual.take(MOST_USUAL).for_each(|step| chosen.entry(step).or_default().1 = true);
    let link = |step: u32| {
        let Step { ty, repeats, .. } = steps.all[step as usize];
        if ty == ELISION {
            return Link { kind: Holder::Object, name: "…".into(), repeats: false };
        }
        let name = names[ty as usize].clone();
        let is_delegate = types.get(heap.types[ty as usize]).is_some_and(|ty| ty.is_delegate);
        let kind = match &*name {
            "System.Threading.TimerQueue" | "System.Threading.TimerQueueTimer" => Holder::Timer,
            _ if is_delegate => Holder::Delegate,
            _ => Holder::Object,
        };
        Link { kind, name, repeats }
    };
    let chain = |(step, (samples, usual))| {
        let root = roots[steps.all[step as usize].root as usize];
        let mut links = Vec::from_iter(steps.back_from(step).map(link));
        // A static event is a static field that holds a delegate.
        let is_event = root.kind == Holder::Static && links.last().is_some_and(|first| first.kind == Holder::Delegate);
        links.push(Link {
            kind: if is_event { Holder::Event } else { root.kind },
            name: root.name.clone(),
            repeats: false,
        });
        // What holds a timer is the runtime's own queue, so the timer is the root that matters.
        links.truncate(links.iter().position(|link| link.kind == Holder::Timer).map_or(links.len(), |timer| timer + 1));
        links.reverse();
        Chain { links, samples, usual }
    };
    chosen.into_iter().map(chain).collect()
}

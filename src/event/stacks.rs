//! Stacks, each kept as what it adds to an earlier one. A real program's stacks share nine tenths of their frames.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use rustc_hash::FxHashMap;

use super::{FrameId, StackId};

#[derive(Clone, Debug, PartialEq)]
pub struct Stack {
    /// The outer frames that it shares: how many, and the stack that has the last of them among its own.
    pub base: Option<(StackId, u16)>,
    /// The rest, outermost first.
    pub own: Box<[FrameId]>,
    /// The runtime stopped at its frame limit, so the outer end is missing.
    pub truncated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Branch {
    base: StackId,
    /// Where its own frames begin among everyone's.
    start: u32,
    shared: u16,
    depth: u16,
    truncated: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stacks {
    branches: Vec<Branch>,
    frames: Vec<FrameId>,
}

/// A step of [`Stacks::walk`].
pub enum Visit {
    Enter(FrameId),
    /// The frames that have been entered and not left are this stack.
    Reach(StackId),
    Leave,
}

impl Stacks {
    pub fn push(&mut self, stack: &Stack) {
        let (base, shared) = stack.base.unwrap_or((StackId(0), 0));
        let start = self.frames.len() as u32;
        let depth = shared + stack.own.len() as u16;
        self.branches.push(Branch { base, start, shared, depth, truncated: stack.truncated });
        self.frames.extend(&stack.own);
    }

    pub fn count(&self) -> usize {
        self.branches.len()
    }

    pub fn memory(&self) -> usize {
        size_of_val(&*self.branches) + size_of_val(&*self.frames)
    }

    pub fn is_truncated(&self, id: StackId) -> bool {
        self.branches[id.index()].truncated
    }

    /// A branch's own frames as far as `depth`.
    fn own(&self, branch: Branch, depth: u16) -> &[FrameId] {
        &self.frames[branch.start as usize..][..usize::from(depth - branch.shared)]
    }

    /// Innermost first.
    pub fn inward(&self, id: Option<StackId>) -> impl Iterator<Item = FrameId> + Clone {
        let first = id.map(|id| self.branches[id.index()]).map(|branch| (branch, branch.depth));
        let base = |(branch, _): &(Branch, u16)| {
            (branch.shared > 0).then(|| (self.branches[branch.base.index()], branch.shared))
        };
        std::iter::successors(first, base).flat_map(|(branch, depth)| self.own(branch, depth).iter().rev().copied())
    }

    /// Outermost first.
    pub fn frames(&self, id: Option<StackId>) -> Vec<FrameId> {
        let mut frames = Vec::with_capacity(id.map_or(0, |id| self.branches[id.index()].depth.into()));
        self.inward(id).for_each(|frame| frames.push(frame));
        frames.reverse();
        frames
    }

    /// For each stack, how many frames it has, and how many of them `is_counted` picks.
    pub fn count_frames(&self, is_counted: impl Fn(FrameId) -> bool) -> Vec<[u16; 2]> {
        // For each frame, the count from the root up to it.
        let mut sums = Vec::<u16>::with_capacity(self.frames.len());
        let count = |&branch: &Branch| {
            let base = self.branches[branch.base.index()];
            let mut sum = if branch.shared == 0 {
                0
            } else {
                sums[base.start as usize + usize::from(branch.shared - 1 - base.shared)]
            };
            sums.extend(self.own(branch, branch.depth).iter().map(|&frame| {
                sum += u16::from(is_counted(frame));
                sum
            }));
            [branch.depth, sum]
        };
        self.branches.iter().map(count).collect()
    }

    /// Goes through the wanted stacks depth first, entering each shared frame once.
    pub fn walk(&self, is_wanted: impl Fn(StackId) -> bool, mut visit: impl FnMut(Visit)) {
        const NONE: u32 = u32::MAX;
        // Each stack's children as a linked list, and last, the roots. A child always comes after its base.
        let mut first = vec![NONE; self.count() + 1];
        let mut next = vec![NONE; self.count()];
        for (index, branch) in self.branches.iter().enumerate().rev() {
            if first[index] != NONE || is_wanted(StackId(index as u32)) {
                let base = if branch.shared == 0 { self.count() } else { branch.base.index() };
                next[index] = std::mem::replace(&mut first[base], index as u32);
            }
        }
        let next = &next;
        let children = |index: usize| {
            let present = |index: u32| (index != NONE).then_some(index);
            std::iter::successors(present(first[index]), move |&child: &u32| present(next[child as usize]))
        };
        let mut waiting = Vec::from_iter(children(self.count()));
        let mut depth = 0;
        while let Some(id) = waiting.pop().map(StackId) {
            let branch = self.branches[id.index()];
            let others = waiting.len();
            (branch.shared..std::mem::replace(&mut depth, branch.depth)).for_each(|_| visit(Visit::Leave));
            self.own(branch, depth).iter().for_each(|&frame| visit(Visit::Enter(frame)));
            visit(Visit::Reach(id));
            // The deepest go first, while the frames that they share are still entered.
            waiting.extend(children(id.index()));
            waiting[others..].sort_unstable_by_key(|&child| (self.branches[child as usize].shared, child));
        }
        (0..depth).for_each(|_| visit(Visit::Leave));
    }
}

/// Gives each different stack an id.
///
/// It keeps no frames, and knows a stack by a 64-bit hash. Among a million stacks, the chance that any two are taken for
/// one is about 1 in 30 million.
#[derive(Default)]
pub struct Interner {
    whole: FxHashMap<[u32; 2], StackId>,
    /// The outer parts of stacks, every [`STRIDE`] frames, each with a stack that has its last frame among its own.
    /// A part's hash says its place, which it takes from any other. Forgetting one only costs a copy of its frames.
    parts: Vec<Option<([u32; 2], StackId)>>,
    /// The hashes of the parts of the stack in hand.
    hashes: Vec<u64>,
}

/// Stacks share frames in runs of this many. Fewer would save frames, and take more look-ups.
const STRIDE: usize = 8;

/// Few enough for the processor's cache to hold.
const PARTS: usize = 1 << 16;

impl Interner {
    /// Takes from 1 to [`super::MAX_STACK_DEPTH`] words, innermost first, each of which always stands for the same frame.
    /// If the stack is new, gives its definition too, for which `frame` is asked about its own words.
    pub fn intern<const SIZE: usize>(
        &mut self,
        words: &[[u8; SIZE]],
        truncated: bool,
        frame: impl FnMut(&[u8; SIZE]) -> FrameId,
    ) -> (StackId, Option<Stack>) {
        let key = |hash: u64| [hash as u32, (hash >> 32) as u32];
        let (rest, runs) = words.as_rchunks::<STRIDE>();
        let mix = |hash: u64, words: &[[u8; SIZE]]| FixedState::with_seed(hash).hash_one(words.as_flattened());
        let mut hash = 0;
        self.hashes.clear();
        self.hashes.extend(runs.iter().rev().map(|run| {
            hash = mix(hash, run);
            hash
        }));
        let id = StackId(self.whole.len() as u32);
        let known = *self.whole.entry(key(mix(hash ^ u64::from(truncated), rest))).or_insert(id);
        if known != id {
            return (known, None);
        }
        self.parts.resize(PARTS, None);
        let base = self.hashes.iter().enumerate().rev().find_map(|(run, &hash)| {
            let place = &mut self.parts[hash as usize % PARTS];
            place.take_if(|part| part.0 != key(hash));
            Some((place.get_or_insert((key(hash), id)).1, ((run + 1) * STRIDE) as u16)).filter(|base| base.0 != id)
        });
        let own = &words[..words.len() - base.map_or(0, |base| base.1.into())];
        (id, Some(Stack { base, own: own.iter().rev().map(frame).collect(), truncated }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn interned_stacks_have_the_ids_of_a_plain_map_and_come_back_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut interner = Interner::default();
        let mut stacks = Stacks::default();
        let mut plain = BTreeMap::new();
        for _ in 0..20_000 {
            let frames = Vec::from_iter((0..rng.u8(1..40)).map(|_| FrameId((rng.u8(..) < 20).into())));
            let truncated = rng.bool();
            let words = Vec::from_iter(frames.iter().rev().map(|frame| [frame.0 as u8]));
            let (id, new) = interner.intern(&words, truncated, |word| FrameId(word[0].into()));
            let next = StackId(plain.len() as u32);
            new.iter().for_each(|stack| stacks.push(stack));
            assert_eq!((stacks.frames(Some(id)), stacks.is_truncated(id)), (frames.clone(), truncated));
            assert_eq!((id, new.is_some()), (*plain.entry((frames, truncated)).or_insert(next), id == next));
        }
        for (&counts, frames) in
            stacks.count_frames(|frame| frame.0 == 1).iter().zip((0..).map(|id| stacks.frames(Some(StackId(id)))))
        {
            assert_eq!(counts.map(usize::from), [frames.len(), frames.iter().filter(|frame| frame.0 == 1).count()]);
        }
        let mut path = Vec::new();
        let mut reached = vec![0; stacks.count()];
        let visit = |visit| match visit {
            Visit::Enter(frame) => path.push(frame),
            Visit::Leave => assert!(path.pop().is_some()),
            Visit::Reach(id) => {
                assert_eq!(path, stacks.frames(Some(id)));
                reached[id.index()] += 1;
            }
        };
        stacks.walk(|id| id.0 % 7 == 0, visit);
        assert!(path.is_empty() && reached.iter().step_by(7).all(|&times| times == 1));
    }
}

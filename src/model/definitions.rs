//! What samples refer to: types, frames, stacks and threads, and the sites that are made of them. None has a time.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::resumption::{self, Part};
use crate::event::{Frame, FrameId, Stack, StackId, Stacks, TypeId};

/// A stack together with the type that it allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(pub u32);

impl SiteId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub stack: Option<StackId>,
    pub ty: TypeId,
}

/// What a site's path stands on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The beginning of a thread.
    Thread,
    /// A method that had been waiting. What resumed it did not call it, and is left out.
    Resumed,
    /// The runtime stopped at its frame limit.
    Truncated,
    NoStack,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definitions {
    pub value_types: FxHashSet<Arc<str>>,
    /// Each source file's URL.
    pub source_links: FxHashMap<Arc<str>, Arc<str>>,
    pub threads: Vec<u64>,
    pub types: Vec<Arc<str>>,
    pub frames: Vec<Frame>,
    pub stacks: Stacks,
    pub sites: Vec<Site>,
    /// Most stacks allocate one type, so each has its first site here, and only the others are in the map.
    first_sites: Vec<SiteId>,
    site_ids: FxHashMap<Site, SiteId>,
    /// Each frame's part in resuming a method.
    parts: Vec<Part>,
    /// Whether any frame has ever had one that lets a path begin.
    has_resumptions: bool,
    thread_ids: FxHashMap<u64, u32>,
}

impl Definitions {
    /// Gives whether the frame was known already, under another name or none.
    pub(super) fn add_frame(&mut self, id: FrameId, frame: Frame) -> bool {
        let part = Part::of(&frame);
        self.has_resumptions |= matches!(part, Part::Completion | Part::Box);
        let is_known = id.index() < self.frames.len();
        if is_known {
            self.frames[id.index()] = frame;
            self.parts[id.index()] = part;
        } else {
            self.frames.push(frame);
            self.parts.push(part);
        }
        is_known
    }

    pub(super) fn add_stack(&mut self, stack: &Stack) {
        self.stacks.push(stack);
        self.first_sites.push(SiteId(u32::MAX));
    }

    /// The thread's place in `threads`, where it is added if it is new.
    pub(super) fn thread(&mut self, thread: u64) -> u32 {
        *self.thread_ids.entry(thread).or_insert_with(|| {
            self.threads.push(thread);
            self.threads.len() as u32 - 1
        })
    }

    /// The site's id, which is made if the site is new.
    pub(super) fn site(&mut self, site: Site) -> SiteId {
        let new = SiteId(self.sites.len() as u32);
        let first = site.stack.map(|stack| &mut self.first_sites[stack.index()]).map(|first| {
            *first = new.min(*first);
            *first
        });
        let id = first.filter(|&first| first == new || self.sites[first.index()] == site);
        let id = id.unwrap_or_else(|| *self.site_ids.entry(site).or_insert(new));
        if id == new {
            self.sites.push(site);
        }
        id
    }

    /// The site's path, outermost first.
    pub fn frames_of(&self, site: SiteId) -> Vec<FrameId> {
        let mut frames = self.stacks.frames(self.sites[site.index()].stack);
        if self.has_resumptions {
            let begins = |&place: &usize| self.begins_path(frames[place], frames[..place].iter().rev().copied());
            let first = (0..frames.len()).rfind(begins).unwrap_or(0);
            frames.drain(..first);
        }
        frames
    }

    /// The site's path, innermost first.
    pub fn inward(&self, site: SiteId) -> impl Iterator<Item = FrameId> + Clone {
        resumption::inward(self.stacks.inward(self.sites[site.index()].stack), &self.parts)
    }

    /// Whether a path begins afresh at this frame of a whole stack, whose `callers` come nearest first.
    pub fn begins_path(&self, frame: FrameId, callers: impl Iterator<Item = FrameId>) -> bool {
        self.has_resumptions && self.parts[frame.index()].begins_path(callers.map(|caller| self.parts[caller.index()]))
    }

    pub fn origin(&self, site: SiteId) -> Origin {
        let Some(stack) = self.sites[site.index()].stack else { return Origin::NoStack };
        let mut rest = self.stacks.inward(Some(stack));
        while let Some(frame) = rest.next().filter(|_| self.has_resumptions) {
            if self.begins_path(frame, rest.clone()) {
                return Origin::Resumed;
            }
        }
        if self.stacks.is_truncated(stack) { Origin::Truncated } else { Origin::Thread }
    }
}

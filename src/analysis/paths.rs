//! Each site's stack as a list of names, outermost first, with the type last. Sites of several histories can share names.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::names;
use crate::event::{Frame, FrameId};
use crate::model::{Definitions, History, Origin, SiteId, begins_folded, folded_runs, is_users};

pub const NO_STACK: &str = "(no stack)";
pub const CUT: &str = "(cut at 100 frames)";
pub const FRAMEWORK: &str = "runtime and framework …";
pub const RESUMED_FRAMEWORK: &str = "framework, resumed after an await …";
pub const RESUMED: &str = "(resumed)";

/// What stands first in a path that does not begin where its thread does.
pub fn marker(origin: Origin) -> Option<&'static str> {
    match origin {
        Origin::Thread => None,
        Origin::Resumed => Some(RESUMED),
        Origin::Truncated => Some(CUT),
        Origin::NoStack => Some(NO_STACK),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Users,
    Framework,
    /// A framework method, and the framework frames that it called.
    Folded,
    Type,
    /// Words of Cinder's own, or an address.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub role: Role,
    /// The runtime's own spelling.
    pub raw: Arc<str>,
}

#[cfg(feature = "gui")]
impl Name {
    pub fn display(&self) -> String {
        match self.role {
            Role::Users | Role::Framework => names::of_method(&self.raw),
            Role::Folded => names::of_method(&self.raw) + " …",
            Role::Type => names::of_type(&self.raw),
            Role::Other => names::printable(&self.raw),
        }
    }
}

#[derive(Default)]
pub struct Paths {
    pub names: Vec<Name>,
    ids: FxHashMap<(Role, String), u32>,
    steps: Vec<u32>,
    ends: Vec<usize>,
}

impl Paths {
    /// The rows are each history's sites in turn. With more than one history, names are matched across builds.
    pub fn new(histories: &[&History], fold: bool) -> Self {
        let mut paths = Self::default();
        histories.iter().for_each(|history| paths.add(&history.definitions, fold, histories.len() > 1));
        paths
    }

    pub fn of(&self, row: usize) -> &[u32] {
        &self.steps[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }

    fn add(&mut self, definitions: &Definitions, fold: bool, across_builds: bool) {
        let Self { names, ids, steps, ends } = self;
        let mut intern = |role: Role, raw: &str| {
            *ids.entry((role, if across_builds { names::across_builds(raw) } else { raw.into() })).or_insert_with(
                || {
                    names.push(Name { role, raw: raw.into() });
                    names.len() as u32 - 1
                },
            )
        };
        let [no_stack, cut, framework, resumed, resumed_framework] =
            [NO_STACK, CUT, FRAMEWORK, RESUMED, RESUMED_FRAMEWORK].map(|words| intern(Role::Other, words));
        let types: Vec<_> = definitions.types.iter().map(|name| intern(Role::Type, name)).collect();
        // Each frame's name, and its name at the head of a run if it can fold.
        let name = |frame: &Frame| match &frame.symbol.method() {
            Some(method) if is_users(frame) => (intern(Role::Users, &method.name), None),
            Some(method) => (intern(Role::Framework, &method.name), fold.then(|| intern(Role::Folded, &method.name))),
            None => (intern(Role::Other, &names::of_frame(frame)), fold.then_some(framework)),
        };
        let frames: Vec<_> = definitions.frames.iter().map(name).collect();
        for (site, id) in definitions.sites.iter().zip((0..).map(SiteId)) {
            let stack = definitions.frames_of(id);
            let folds = |frame: FrameId| frames[frame.index()].1.is_some();
            let mut runs = folded_runs(&stack, folds).enumerate();
            match definitions.origin(id) {
                Origin::Thread => {}
                Origin::Resumed if begins_folded(&stack, folds) => {
                    runs.next();
                    steps.push(resumed_framework);
                }
                Origin::Resumed => steps.push(resumed),
                Origin::Truncated => steps.push(cut),
                Origin::NoStack => steps.push(no_stack),
            }
            for (index, run) in runs {
                steps.push(match frames[run[0].index()] {
                    (_, Some(_)) if run.len() > 1 && index == 0 => framework,
                    (_, Some(folded)) if run.len() > 1 => folded,
                    (alone, _) => alone,
                });
            }
            steps.push(types[site.ty.index()]);
            ends.push(steps.len());
        }
    }
}

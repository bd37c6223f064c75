//! The figures that every tab starts from, worked out again only when they could have changed.

use std::cell::OnceCell;
use std::sync::Arc;

use web_time::{Duration, Instant};

use crate::analysis::calls::Calls;
use crate::analysis::paths::Paths;
use crate::analysis::selection::{Filter, Metric, Selection};
use crate::analysis::summary::Summary;
use crate::analysis::tables::Tables;
use crate::analysis::{format, warnings};
use crate::model::{Definitions, History};

/// While time runs, figures change no faster than this, so that they can be read and clicked.
const STEADY_FOR: Duration = Duration::from_millis(700);

/// A value, and what it was worked out from.
pub struct Kept<Key, Value>(Option<(Key, Value)>);

impl<Key, Value> Default for Kept<Key, Value> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Key: PartialEq, Value> Kept<Key, Value> {
    pub fn get(&mut self, key: Key, work: impl FnOnce() -> Value) -> &mut Value {
        self.0.take_if(|kept| kept.0 != key);
        &mut self.0.get_or_insert_with(|| (key, work())).1
    }
}

/// Tells one state of a growing history from another. Late events add sites and names without moving its clock.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Known {
    duration: crate::event::Nanos,
    has_ended: bool,
    sites: usize,
}

impl Known {
    pub fn of(history: &History) -> Self {
        Self {
            duration: history.timeline.duration,
            has_ended: history.timeline.ending.is_some(),
            sites: history.definitions.sites.len(),
        }
    }
}

#[derive(Default)]
pub struct Figures {
    pub version: u64,
    pub known: Known,
    pub filter: Filter,
    pub selection: Selection,
    pub paths: Arc<Paths>,
    /// What is missing from the span.
    pub gap: Option<String>,
    fold: bool,
    tables: OnceCell<Tables>,
    made: Option<Instant>,
}

impl Figures {
    /// Gives how long until it should be asked again, if it has put off the work.
    pub fn update(&mut self, history: &History, filter: Filter, fold: bool) -> Option<Duration> {
        let known = Known::of(history);
        let same_question = self.made.is_some()
            && fold == self.fold
            && filter == Filter { span: filter.span.start..filter.span.end, ..self.filter.clone() };
        if same_question && known == self.known && filter.span == self.filter.span {
            return None;
        }
        let steady_for =
            STEADY_FOR * (1 + (history.samples.lives.len() + 20 * history.definitions.sites.len()) as u32 / 1_000_000);
        let wait = self.made.and_then(|made| steady_for.checked_sub(made.elapsed()));
        if same_question && wait.is_some() {
            return wait;
        }
        if self.made.is_none() || (known, fold) != (self.known, self.fold) {
            self.paths = Paths::new(&[history], fold).into();
        }
        let summary = Summary::new(history, filter.span.clone());
        self.gap = match summary.events_lost {
            0 => summary.scaling().filter(|_| filter.metric == Metric::Bytes),
            lost => Some(format!("{} lost", format::counted(lost, "event"))),
        }
        .into_iter()
        .chain(warnings::forgotten_survivors(&history.samples))
        .reduce(|first, second| format!("{first}; {second}"));
        (self.selection, self.tables) = (Selection::new(history, &filter), OnceCell::new());
        (self.version, self.known, self.filter, self.fold, self.made) =
            (self.version + 1, known, filter, fold, Some(Instant::now()));
        None
    }

    pub fn tables(&self, definitions: &Definitions) -> &Tables {
        self.tables.get_or_init(|| Tables::new(definitions, &self.selection))
    }

    pub fn calls(&self, inverted: bool) -> Calls {
        Calls::new(self.paths.clone(), None, &self.selection, inverted)
    }
}

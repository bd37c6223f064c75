//! Direction: the verdict at each moment, the reveal, and the fastest-growing path. It chooses what to look at, only.

use super::ease::smooth;
use crate::analysis::leak::{self, Suspect, Verdict};
use crate::event::{Nanos, SECOND};
use crate::model::{Fate, History, Model, NodeId, Tick, Timeline};

/// The camera takes this many ticks to close in, once the revealing collection has begun to sweep.
const CLOSING_IN: f32 = 75.0;

pub struct Director {
    /// When the leak is revealed, and the verdict at that moment.
    pub reveal: Option<(Nanos, Verdict)>,
    /// The verdict is worked out again only for a new full collection, or every so often for what changes between them.
    judged: Option<(Nanos, Verdict)>,
    searched: Option<(Nanos, bool)>,
    /// A reveal in a recording's last moments starts its camera move by this tick, so as to finish it.
    latest_start: u64,
}

#[derive(Clone, Copy)]
pub struct Spotlight<'a> {
    pub suspect: &'a Suspect,
    /// From 0 to 1.
    pub strength: f32,
    /// How far the rest is dimmed, from 0 to 1. The lights come most of the way back up after a few seconds.
    pub dimming: f32,
}

impl Director {
    /// Ticks from the reveal until the camera is at rest.
    pub const SETTLED: u64 = CLOSING_IN as u64 + 30;

    pub fn new(history: &History) -> Self {
        let mut director = Self { reveal: None, judged: None, searched: None, latest_start: u64::MAX };
        director.update(history);
        director
    }

    pub fn update(&mut self, history: &History) {
        let state =
            Some((last_judgement(&history.timeline, history.timeline.duration), history.timeline.ending.is_some()));
        if std::mem::replace(&mut self.searched, state) != state {
            self.reveal = leak::reveal(history).map(|time| (time, leak::verdict(history, time)));
            self.judged = None;
            self.latest_start = history
                .timeline
                .ending
                .map_or(u64::MAX, |_| Tick::showing(history.timeline.duration).0.saturating_sub(Self::SETTLED));
        }
    }

    pub fn verdict(&mut self, history: &History, time: Nanos) -> &Verdict {
        let revealed = self.reveal.as_ref().map(|reveal| reveal.0).filter(|&revealed| revealed <= time).unwrap_or(0);
        let at = if history.timeline.ending.is_some() && time >= history.timeline.duration {
            history.timeline.duration
        } else {
            last_judgement(&history.timeline, time).max(revealed)
        };
        self.judged.take_if(|judged| judged.0 != at);
        &self.judged.get_or_insert_with(|| (at, leak::verdict(history, at))).1
    }

    pub fn spotlight(&self, tick: Tick) -> Option<Spotlight<'_>> {
        let (time, verdict) = self.reveal.as_ref()?;
        let since = tick.0.checked_sub(Tick::showing(*time).0.min(self.latest_start))?;
        let strength = smooth(since as f32 / CLOSING_IN);
        Some(Spotlight {
            suspect: verdict.suspects.first()?,
            strength,
            dimming: strength * (1.0 - 0.75 * smooth(since as f32 / (2.0 * CLOSING_IN) - 1.5)),
        })
    }

    /// The method whose surviving bytes grew most in the last ten seconds, or else that allocates most.
    pub fn fastest_growing(model: &Model) -> Option<NodeId> {
        let now = model.tick().time();
        let mut gains = std::collections::BTreeMap::<NodeId, (f64, f64)>::new();
        for life in model.history.samples.born_in(now.saturating_sub(10 * SECOND)..now + 1) {
            let gain = gains.entry(model.tree.node(model.tree.leaves[life.site.index()]).parent).or_default();
            *gain = (
                gain.0 + if life.survived_by(now) && life.fate_at(now) == Fate::Alive { life.weight } else { 0.0 },
                gain.1 + life.weight,
            );
        }
        gains.into_iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.1.1.total_cmp(&b.1.1))).map(|(node, _)| node)
    }
}

/// The first full collection of the latest second that had one, or a later round time.
fn last_judgement(timeline: &Timeline, time: Nanos) -> Nanos {
    const EVERY: Nanos = 5 * SECOND;
    let round = time / EVERY * EVERY;
    let recent = timeline.collections_until(time).iter().rev().take_while(|collection| collection.end > round);
    let fulls = recent.filter(|collection| collection.is_full()).map(|collection| collection.end);
    fulls.max_by_key(|&end| (end / SECOND, std::cmp::Reverse(end))).unwrap_or(round)
}

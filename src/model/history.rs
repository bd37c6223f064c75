//! Every event so far, dealt out to definitions, a timeline and samples. Facts that come late are put in their place.

use super::definitions::{Definitions, Site};
use super::life::{Fate, Life, NEVER};
use super::samples::Samples;
use super::sorted::insert;
use super::timeline::Timeline;
use crate::event::{Ending, Event, Fact, FrameId, Mode, Nanos, Process, Sample};

/// How a batch of events changed what was already known.
#[derive(Default)]
pub struct Mended {
    /// The earliest birth or change among them.
    pub since: Option<Nanos>,
    pub renamed: Vec<FrameId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub process: Process,
    pub mode: Option<Mode>,
    /// The capture began before the program's first allocation.
    pub launched: bool,
    pub definitions: Definitions,
    pub timeline: Timeline,
    pub samples: Samples,
}

impl FromIterator<Event> for History {
    fn from_iter<Events: IntoIterator<Item = Event>>(events: Events) -> Self {
        let mut history = Self::default();
        history.extend(events);
        history
    }
}

impl History {
    pub fn extend(&mut self, events: impl IntoIterator<Item = Event>) -> Mended {
        let mut mended = Mended::default();
        let births = self.samples.births.len();
        let changes = self.samples.changes.len();
        for event in events {
            self.add(event, &mut mended);
        }
        mended.since = self.samples.settle(births, changes).into_iter().chain(mended.since).min();
        mended
    }

    fn add(&mut self, event: Event, mended: &mut Mended) {
        let Self { definitions, timeline, samples, .. } = self;
        match event {
            Event::Process(process) => self.process = process,
            Event::Mode(mode) => self.mode = Some(mode),
            Event::Fact(Fact::Launched) => self.launched = true,

            Event::Fact(Fact::ValueType(name)) => _ = definitions.value_types.insert(name),
            Event::Fact(Fact::SourceLink { file, url }) => _ = definitions.source_links.insert(file, url),
            Event::Type(_, name) => definitions.types.push(name),
            Event::Frame(id, frame) => {
                if definitions.add_frame(id, frame) {
                    mended.renamed.push(id);
                }
            }
            Event::Stack(_, stack) => definitions.add_stack(&stack),

            Event::Sample(sample) => samples.add(life(sample, definitions, timeline)),
            Event::Inherited(sample) => samples.add(Life { inherited: true, ..life(sample, definitions, timeline) }),
            Event::Cpu(sample) => {
                let run = life(sample, definitions, timeline);
                mended.since = Some(mended.since.map_or(run.born, |since| since.min(run.born)));
                insert(&mut samples.cpu, run, |run| run.born);
            }
            Event::Fates(fates) => samples.add_fates(&fates),
            Event::Retention(retention) => samples.set_retention(retention),

            Event::Begin(time) => {
                timeline.start = time;
                timeline.reach(time);
            }
            Event::Mark(mark) => timeline.marks.add(mark),
            Event::Collection(collection) => timeline.add_collection(collection),
            Event::Gap(gap) => timeline.add_gap(gap),
            Event::Status(status) => timeline.add_status(status),
            Event::Usage(usage) => insert(&mut timeline.usage, usage, |usage| usage.time),
            Event::Footprint(footprint) => insert(&mut timeline.footprints, footprint, |footprint| footprint.time),
            Event::Counted(counted) => timeline.add_counted(counted),
            Event::Loss(loss) => *timeline.losses.entry(loss.cause).or_default() += loss.events,
            Event::Clock(time) => timeline.reach(time),
            Event::End(end) => {
                // A recording's clock can be past its end, and so can the events that came while it stopped.
                let last_birth = samples.lives.last().map_or(0, |life| life.born);
                let last_collection = timeline.collections.last().map_or(0, |last| last.end);
                timeline.duration = end.time.max(timeline.start).max(last_birth).max(last_collection);
                timeline.ending = Some(end.ending);
            }
        }
    }

    /// Every object is here. A target that is killed takes its last events with it, and nothing tells how many.
    pub fn is_exact(&self) -> bool {
        let killed = matches!(
            self.timeline.ending,
            Some(Ending::TargetDied | Ending::TargetOutOfMemory | Ending::TargetReplaced)
        );
        self.mode == Some(Mode::Full) && !killed && self.timeline.gaps(0).next().is_none()
    }

    /// The word that every figure from its allocations carries.
    pub fn basis(&self) -> &'static str {
        match self.mode {
            Some(Mode::Full) if self.is_exact() => "exact",
            Some(Mode::Full) => "incomplete",
            _ => "sampled",
        }
    }

    /// The bytes in the lists that grow with time.
    pub fn memory(&self) -> usize {
        self.samples.memory() + self.timeline.memory()
    }

    /// Bounds a live session's memory: forgets the older half if the history takes more than `limit` bytes, but for the
    /// samples that are still alive. Gives whether it did.
    pub fn keep_within(&mut self, limit: usize) -> bool {
        if self.memory() <= limit {
            return false;
        }
        let middle = self.timeline.start.midpoint(self.timeline.duration);
        self.timeline.forget_before(middle);
        self.samples.forget_before(middle);
        // Survivors alone can fill the room. The oldest then go too, or this would be done again at every step.
        if self.memory() > limit / 4 * 3 {
            self.samples.forget_inherited(self.timeline.duration);
        }
        true
    }
}

/// A sample's life as it begins. Its site and thread are defined if they are new.
fn life(sample: Sample, definitions: &mut Definitions, timeline: &mut Timeline) -> Life {
    timeline.reach(sample.time);
    Life {
        born: sample.time,
        weight: sample.weight,
        size: sample.size,
        site: definitions.site(Site { stack: sample.stack, ty: sample.ty }),
        thread: definitions.thread(sample.thread),
        heap: sample.heap,
        inherited: false,
        fate: Fate::Alive,
        survived: NEVER,
        tenured: NEVER,
        left: NEVER,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::simulation::{Allocator, Simulation};

    #[test]
    fn what_is_kept_equals_the_whole_historys_end_and_its_survivors() {
        let allocators = Allocator::garbage().into_iter().chain([Allocator::leak()]).collect();
        let events = Simulation { allocators, seconds: 60, ..Simulation::default() }.events();
        let whole = History::from_iter(events.clone());
        let mut bounded = History::default();
        for batch in events.chunks(500) {
            bounded.extend(batch.to_vec());
            bounded.keep_within(400_000);
            assert!(bounded.memory() <= 400_000);
        }
        let (start, end) = (bounded.timeline.start, bounded.timeline.duration);
        let from_start = |history: &History| -> Vec<_> {
            let lives = history
                .samples
                .born_in(0..end + 1)
                .filter(|life| life.born >= start || life.fate_at(start) == Fate::Alive);
            lives.map(|life| (life.born, life.site, life.left(), life.tenured_by(end))).collect()
        };
        assert!(start > end / 2 && from_start(&bounded) == from_start(&whole));
        assert_eq!(bounded.samples.allocated(0..end), whole.samples.allocated(start..end));
        assert_eq!(bounded.samples.forgotten_survivors, 0.0);
    }

    #[test]
    fn survivors_that_have_to_go_too_are_counted_and_told_of() {
        let leak = Allocator::new("App.Keep", "App.Row", |_| 100.0, |_, _| f64::INFINITY);
        let events = Simulation { allocators: vec![leak], seconds: 60, ..Simulation::default() }.events();
        let mut bounded = History::default();
        for batch in events.chunks(100) {
            bounded.extend(batch.to_vec());
            bounded.keep_within(200_000);
        }
        let kept: f64 = bounded.samples.lives.iter().map(|life| life.weight).sum();
        assert!(bounded.samples.forgotten_survivors > 0.0);
        assert_eq!(kept + bounded.samples.forgotten_survivors, 6000.0 * crate::event::simulation::WEIGHT);
        assert!(crate::analysis::warnings::warnings(&bounded)[0].contains("old survivors"));
    }
}

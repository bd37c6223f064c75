//! Every event so far, arranged for look-up by time. Facts that come late are put in their place.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::life::{Change, Fate, Life, NEVER, Step};
use super::marks::Marks;
use super::resumption::{self, Part};
use crate::event::*;

mod forget;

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

const SURELY_SAMPLED: u64 = 400_000;

/// How a batch of events changed what was already known.
#[derive(Default)]
pub struct Mended {
    /// The earliest birth or change among them.
    pub since: Option<Nanos>,
    pub renamed: Vec<FrameId>,
}

/// Lists of things with a time are in order of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    pub process: Process,
    pub mode: Option<Mode>,
    /// The capture began before the program's first allocation.
    pub launched: bool,
    pub value_types: FxHashSet<Arc<str>>,
    /// Each source file's URL.
    pub source_links: FxHashMap<Arc<str>, Arc<str>>,
    pub threads: Vec<u64>,
    pub types: Vec<Arc<str>>,
    pub frames: Vec<Frame>,
    pub stacks: Stacks,
    pub sites: Vec<Site>,
    /// In order of sample id. The lists of samples below are indexes into it.
    pub lives: Vec<Life>,
    pub births: Vec<u32>,
    pub changes: Vec<Change>,
    /// The samples that came through a full collection, in order of doing so.
    pub tenured: Vec<u32>,
    /// The samples of objects so large that they were all but sure to be sampled.
    pub huge: Vec<u32>,
    /// The times of the full collections whose survivors are known.
    pub censuses: Vec<Nanos>,
    /// The times at which every live sample's fate became unknown.
    pub blackouts: Vec<Nanos>,
    pub collections: Vec<Collection>,
    /// Threads found running managed code, each weighing nanoseconds.
    pub cpu: Vec<Life>,
    pub marks: Marks,
    /// The latest snapshot. Its samples are indexes into the lives.
    pub retention: Option<Retention>,
    /// By end. Budget gaps are here once they are over; see [`Self::gaps`].
    gaps: Vec<Gap>,
    pub statuses: Vec<Status>,
    pub usage: Vec<Usage>,
    pub footprints: Vec<Footprint>,
    /// They do not overlap.
    pub counted: Vec<Counted>,
    /// How many events were lost for each cause, where the capture knew it.
    pub losses: BTreeMap<LossCause, u64>,
    /// The bytes of the live samples that were forgotten to save memory.
    pub forgotten_survivors: f64,
    /// What came before was left out, but for the samples that were still alive.
    pub start: Nanos,
    /// How far the capture has got.
    pub duration: Nanos,
    pub ending: Option<Ending>,
    /// The bytes allocated up to and including each birth.
    allocated: Vec<f64>,
    /// Most stacks allocate one type, so each has its first site here, and only the others are in the map.
    first_sites: Vec<SiteId>,
    site_ids: FxHashMap<Site, SiteId>,
    /// Each frame's part in resuming a method.
    parts: Vec<Part>,
    /// Whether any frame has ever had one that lets a path begin.
    has_resumptions: bool,
    thread_ids: FxHashMap<u64, u32>,
    forgotten: forget::Forgotten,
    unsampled_since: Option<Nanos>,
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
        let births = self.births.len();
        let changes = self.changes.len();
        for event in events {
            self.add(event, &mut mended);
        }
        let lives = &self.lives;
        let (births, first_birth) = settle(&mut self.births, births, |&id| lives[id as usize].born);
        let (_, first_change) = settle(&mut self.changes, changes, |change| change.time);
        self.allocated.truncate(births);
        let mut sum = self.allocated.last().copied().unwrap_or(0.0);
        self.allocated.extend(self.births[births..].iter().map(|&id| &lives[id as usize]).map(|life| {
            sum += if life.inherited { 0.0 } else { life.weight };
            sum
        }));
        mended.since = [mended.since, first_birth, first_change].into_iter().flatten().min();
        mended
    }

    fn add(&mut self, event: Event, mended: &mut Mended) {
        match event {
            Event::Process(process) => self.process = process,
            Event::Mode(mode) => self.mode = Some(mode),
            Event::Fact(Fact::Launched) => self.launched = true,
            Event::Fact(Fact::ValueType(name)) => _ = self.value_types.insert(name),
            Event::Fact(Fact::SourceLink { file, url }) => _ = self.source_links.insert(file, url),
            Event::Begin(time) => (self.start, self.duration) = (time, self.duration.max(time)),
            Event::Type(_, name) => self.types.push(name),
            Event::Frame(id, frame) => self.frame(id, frame, mended),
            Event::Stack(_, stack) => {
                self.stacks.push(&stack);
                self.first_sites.push(SiteId(u32::MAX));
            }
            Event::Sample(sample) => self.sample(sample, false),
            Event::Inherited(sample) => self.sample(sample, true),
            Event::Cpu(sample) => {
                let run = self.life(sample, false);
                mended.since = Some(mended.since.map_or(run.born, |since| since.min(run.born)));
                insert(&mut self.cpu, run, |run| run.born);
            }
            Event::Mark(mark) => self.marks.add(mark),
            Event::Retention(mut retention) => {
                self.renumber(&mut retention, |history, id| history.forgotten.index(id));
                self.retention = Some(retention);
            }
            Event::Collection(collection) => {
                self.duration = self.duration.max(collection.end);
                insert(&mut self.collections, collection, |collection| collection.end);
            }
            Event::Fates(fates) => self.fates(&fates),
            Event::Gap(gap) => insert(&mut self.gaps, gap, |gap| gap.end),
            Event::Status(status) => self.status(status),
            Event::Usage(usage) => insert(&mut self.usage, usage, |usage| usage.time),
            Event::Footprint(footprint) => insert(&mut self.footprints, footprint, |footprint| footprint.time),
            Event::Counted(counted) if self.counted.last().map_or(self.start, |last| last.end) <= counted.start => {
                self.counted.push(counted);
            }
            Event::Counted(_) => {}
            Event::Loss(loss) => *self.losses.entry(loss.cause).or_default() += loss.events,
            Event::Clock(time) => self.duration = self.duration.max(time),
            Event::End(end) => {
                // A recording's clock can be past its end, and so can the events that came while it stopped.
                let last_birth = self.lives.last().map_or(0, |life| life.born);
                self.duration =
                    self.collections.last().map_or(0, |last| last.end).max(last_birth).max(end.time).max(self.start);
                self.ending = Some(end.ending);
            }
        }
    }

    fn frame(&mut self, id: FrameId, frame: Frame, mended: &mut Mended) {
        let part = Part::of(&frame);
        self.has_resumptions |= matches!(part, Part::Completion | Part::Box);
        if id.index() < self.frames.len() {
            self.frames[id.index()] = frame;
            self.parts[id.index()] = part;
            mended.renamed.push(id);
        } else {
            self.frames.push(frame);
            self.parts.push(part);
        }
    }

    fn life(&mut self, Sample { time, weight, size, stack, ty, thread, heap, .. }: Sample, inherited: bool) -> Life {
        let site = self.site(Site { stack, ty });
        let thread = *self.thread_ids.entry(thread).or_insert_with(|| {
            self.threads.push(thread);
            self.threads.len() as u32 - 1
        });
        self.duration = self.duration.max(time);
        let fate = Fate::Alive;
        let [survived, tenured, left] = [NEVER; 3];
        Life { born: time, weight, size, site, thread, heap, inherited, fate, survived, tenured, left }
    }

    fn site(&mut self, site: Site) -> SiteId {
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

    fn sample(&mut self, sample: Sample, inherited: bool) {
        let life = self.life(sample, inherited);
        self.births.push(self.lives.len() as u32);
        if life.size >= SURELY_SAMPLED {
            self.huge.push(self.lives.len() as u32);
        }
        self.lives.push(life);
    }

    fn fates(&mut self, fates: &Fates) {
        if let Some(since) = fates.doubt_since {
            for change in self.changes.iter().rev().take_while(|change| change.time >= since) {
                let life = &mut self.lives[change.sample as usize];
                if life.fate == Fate::Dead && change.step == Step::Left {
                    life.fate = Fate::Doubted;
                }
            }
        }
        let steps =
            [(&fates.survived, Step::Survived), (&fates.tenured, Step::Survived), (&fates.tenured, Step::Tenured)];
        for (ids, step) in steps {
            ids.iter().for_each(|&id| self.change(id, fates.time, step, Fate::Alive));
        }
        fates.died.iter().for_each(|&id| self.change(id, fates.time, Step::Left, Fate::Dead));
        fates.unknown.iter().for_each(|&id| self.change(id, fates.time, Step::Left, Fate::Unknown));
        if fates.full {
            insert(&mut self.censuses, fates.time, |&time| time);
        } else if fates.doubt_since.is_some()
            || (!fates.unknown.is_empty() && fates.died.is_empty() && fates.survived.is_empty())
        {
            insert(&mut self.blackouts, fates.time, |&time| time);
        }
    }

    /// Each step happens once, in order, and never before the one before it.
    fn change(&mut self, id: SampleId, time: Nanos, step: Step, fate: Fate) {
        let Some(sample) = self.forgotten.index(id) else { return };
        let life = &mut self.lives[sample as usize];
        let time = [life.survived, life.tenured]
            .into_iter()
            .filter(|&time| time != NEVER)
            .fold(time.max(life.born), Nanos::max);
        let slot = match step {
            _ if life.left != NEVER => return,
            Step::Survived => &mut life.survived,
            Step::Tenured => &mut life.tenured,
            Step::Left => &mut life.left,
        };
        if *slot == NEVER {
            (*slot, life.fate) = (time, fate);
            self.changes.push(Change { time, sample, step });
            if step == Step::Tenured {
                self.tenured.push(sample);
            }
        }
    }

    fn status(&mut self, status: Status) {
        if !status.sampling {
            self.unsampled_since.get_or_insert(status.time);
        } else if let Some(start) = self.unsampled_since.take() {
            insert(
                &mut self.gaps,
                Gap { start, end: status.time.max(start), cause: GapCause::Budget, events: 0 },
                |gap| gap.end,
            );
        }
        insert(&mut self.statuses, status, |status| status.time);
    }

    /// The gaps that end after `time`, the one still open included.
    pub fn gaps(&self, time: Nanos) -> impl Iterator<Item = Gap> {
        let open = self.unsampled_since.map(|start| Gap {
            start,
            end: self.duration.max(start),
            cause: GapCause::Budget,
            events: 0,
        });
        self.gaps[self.gaps.partition_point(|gap| gap.end < time)..].iter().copied().chain(open)
    }

    /// How much of `span` allocations were being sampled.
    pub fn covered(&self, span: Range<Nanos>) -> Nanos {
        let span = span.start.max(self.start)..span.end;
        let blind =
            self.gaps(span.start).filter(|gap| gap.cause != GapCause::Lost).take_while(|gap| gap.start < span.end);
        let blind: Nanos = blind.map(|gap| gap.end.min(span.end).saturating_sub(gap.start.max(span.start))).sum();
        span.end.saturating_sub(span.start).saturating_sub(blind)
    }

    pub fn span(&self) -> Range<Nanos> {
        self.start..self.duration
    }

    /// Every object is here. A target that is killed takes its last events with it, and nothing tells how many.
    pub fn is_exact(&self) -> bool {
        let killed =
            matches!(self.ending, Some(Ending::TargetDied | Ending::TargetOutOfMemory | Ending::TargetReplaced));
        self.mode == Some(Mode::Full) && !killed && self.gaps(0).next().is_none()
    }

    /// The word that every figure from its allocations carries.
    pub fn basis(&self) -> &'static str {
        match self.mode {
            Some(Mode::Full) if self.is_exact() => "exact",
            Some(Mode::Full) => "incomplete",
            _ => "sampled",
        }
    }

    pub fn is_complete(&self) -> bool {
        self.ending != Some(Ending::CutOff) && self.gaps.iter().all(|gap| gap.cause != GapCause::Damage)
    }

    /// What keeps the span from being all of what happened in it, if anything does.
    pub fn shortfall(&self, span: &Range<Nanos>) -> Option<&'static str> {
        let is_damaged = self.gaps(span.start).any(|gap| gap.cause == GapCause::Damage && gap.start <= span.end);
        match self.ending.filter(|_| span.end >= self.duration) {
            _ if is_damaged => Some("the file is damaged"),
            None | Some(Ending::Stopped | Ending::TargetExited) => None,
            Some(Ending::CutOff) => Some("the file is cut off"),
            Some(Ending::TargetDied) => Some("the target crashed or was killed"),
            Some(Ending::TargetOutOfMemory) => Some("the target was killed for memory"),
            Some(Ending::TargetReplaced) => Some("the target replaced itself with another program"),
            Some(Ending::OutputFailed) => Some("the recording stopped when its output failed"),
            Some(Ending::CaptureFailed) => Some("the recording stopped when Cinder could not go on"),
        }
    }

    pub fn status_at(&self, time: Nanos) -> Option<&Status> {
        self.statuses[..self.statuses.partition_point(|status| status.time <= time)].last()
    }

    pub fn collections_until(&self, time: Nanos) -> &[Collection] {
        &self.collections[..self.collections.partition_point(|collection| collection.end <= time)]
    }

    pub fn usage_until(&self, time: Nanos) -> &[Usage] {
        &self.usage[..self.usage.partition_point(|usage| usage.time <= time)]
    }

    /// How many samples were born before `time`.
    pub fn born_before(&self, time: Nanos) -> usize {
        self.births.partition_point(|&id| self.lives[id as usize].born < time)
    }

    pub fn born_in(&self, span: Range<Nanos>) -> impl DoubleEndedIterator<Item = &Life> {
        let first = self.born_before(span.start);
        self.births[first..self.born_before(span.end).max(first)].iter().map(|&id| &self.lives[id as usize])
    }

    pub fn cpu_in(&self, span: Range<Nanos>) -> &[Life] {
        let before = |time| self.cpu.partition_point(|run| run.born < time);
        &self.cpu[before(span.start)..before(span.end.max(span.start))]
    }

    /// Sampled bytes.
    pub fn allocated(&self, span: Range<Nanos>) -> f64 {
        let before = |time| self.allocated[..self.born_before(time)].last().copied().unwrap_or(0.0);
        before(span.end) - before(span.start)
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

/// Events come nearly in order, so this moves little.
fn insert<T>(sorted: &mut Vec<T>, item: T, time: impl Fn(&T) -> Nanos) {
    let is_last = sorted.last().is_none_or(|last| time(last) <= time(&item));
    let place = if is_last { sorted.len() } else { sorted.partition_point(|other| time(other) <= time(&item)) };
    sorted.insert(place, item);
}

/// Sorts the items from `new` on into those before. Gives the first place that changed, and their earliest time.
fn settle<T>(items: &mut [T], new: usize, time: impl Fn(&T) -> Nanos) -> (usize, Option<Nanos>) {
    let earliest = items[new..].iter().map(&time).min();
    let first = earliest.map_or(new, |earliest| items[..new].partition_point(|item| time(item) <= earliest));
    items[first..].sort_by_key(time);
    (first, earliest)
}

//! Finds the code whose samples keep outliving full collections.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::floor::Floor;
use crate::analysis::groups::{blamed, is_blamed_through_unnamed};
use crate::analysis::names;
use crate::event::{Chain, FrameId, Link, Method, Mode, Nanos, SourceLine, TypeId, seconds};
use crate::model::{Definitions, Fate, History, Life, SiteId, is_users};

/// A few samples can be ghosts or chance. Fewer will do where the floor has proved the growth by itself.
const FEWEST_SAMPLES: usize = 30;
const FEWEST_WHEN_PROVED: usize = 10;
const INTERVALS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Suspect {
    /// The innermost method of the user's own, or else the innermost with a name.
    pub method: Option<Arc<Method>>,
    pub frame: Option<FrameId>,
    pub ty: TypeId,
    /// Each site with its surviving bytes, largest first.
    pub sites: Vec<(SiteId, f64)>,
    pub samples: usize,
    pub surviving_bytes: f64,
    pub bytes_per_s: f64,
    /// It gains more than the whole heap does, so at least part of it replaces objects from before the attach.
    pub exceeds_heap: bool,
    /// Its samples gave more than the heap's exact growth, so that is its rate.
    pub is_bounded: bool,
}

impl Suspect {
    /// Ticks can count a type's bytes several times over, and nothing grows faster than the heap that it is in.
    pub(super) fn bound_by(&mut self, heaps_rate: f64) {
        if heaps_rate > 0.0 && self.bytes_per_s > heaps_rate {
            self.bytes_per_s = heaps_rate;
            self.is_bounded = true;
        }
    }

    pub fn source<'a>(&self, definitions: &'a Definitions) -> Option<&'a SourceLine> {
        definitions.frames[self.frame?.index()].symbol.source()
    }

    /// How many different chains of the user's own methods lead to it.
    pub fn paths(&self, definitions: &Definitions) -> usize {
        let path = |&(site, _): &(SiteId, f64)| -> Vec<_> {
            let frames = definitions.frames_of(site).into_iter().map(|frame| &definitions.frames[frame.index()]);
            frames.filter(|frame| is_users(frame)).map(|frame| frame.symbol.method()).collect()
        };
        self.sites.iter().map(path).collect::<BTreeSet<_>>().len()
    }

    /// The type and the method, as in `byte[] from Cache.Add`.
    pub fn title(&self, definitions: &Definitions) -> String {
        let method = self.method.as_ref().map_or("code with no name".into(), |method| names::of_method(&method.name));
        let via = if is_blamed_through_unnamed(definitions, self.sites[0].0) { "unnamed code under " } else { "" };
        format!("{} from {via}{method}", names::of_type(&definitions.types[self.ty.index()]))
    }

    /// The chain that holds most of its samples in the latest snapshot, or else most of its type, which the flag says.
    pub fn retained_by<'a>(&self, history: &'a History) -> Option<(&'a [Link], bool)> {
        let chains = &history.samples.retention.as_ref()?.chains;
        let sites = FxHashMap::from_iter(self.sites.iter().copied());
        let held = |chain: &Chain| -> u64 {
            let lives = chain.samples.iter().map(|id| &history.samples.lives[id.index()]);
            lives.filter(|life| sites.contains_key(&life.site)).map(|life| life.weight as u64).sum()
        };
        let own = chains.iter().map(|chain| (held(chain), chain)).filter(|own| own.0 > 0).max_by_key(|own| own.0);
        let is_of_type = |link: &Link| link.name == history.definitions.types[self.ty.index()];
        let usual = || chains.iter().find(|chain| chain.usual && chain.links.last().is_some_and(is_of_type));
        own.map(|own| (&*own.1.links, false)).or_else(|| usual().map(|chain| (&*chain.links, true)))
    }

    /// `None` for no samples.
    pub(super) fn of(definitions: &Definitions, lives: &[&Life], bytes_per_s: f64) -> Option<Self> {
        let mut sites = BTreeMap::<SiteId, f64>::new();
        lives.iter().for_each(|life| *sites.entry(life.site).or_default() += life.weight);
        let mut sites: Vec<_> = sites.into_iter().collect();
        sites.sort_by(|a, b| b.1.total_cmp(&a.1));
        let heaviest = sites.first()?.0;
        let surviving_bytes = sites.iter().map(|site| site.1).sum();
        let frame = blamed(definitions, heaviest);
        let ty = definitions.sites[heaviest.index()].ty;
        Some(Self {
            method: key(definitions, heaviest).0,
            frame,
            ty,
            sites,
            samples: lives.len(),
            surviving_bytes,
            bytes_per_s,
            exceeds_heap: false,
            is_bounded: false,
        })
    }
}

/// The method and the type, either of which a wider grouping leaves out.
pub(super) type Key = (Option<Arc<Method>>, Option<TypeId>);

/// Callers are left out, so that a leak reached from many places is one suspect.
pub(super) fn key(definitions: &Definitions, site: SiteId) -> Key {
    (
        blamed(definitions, site).and_then(|frame| definitions.frames[frame.index()].symbol.method().cloned()),
        Some(definitions.sites[site.index()].ty),
    )
}

/// The time in which a new sample was going to be followed to a full collection, as a clock that stops outside it.
struct Evidence<'a> {
    history: &'a History,
    /// Each span with the sampled time before it.
    spans: Vec<(Range<Nanos>, Nanos)>,
    length: Nanos,
}

impl<'a> Evidence<'a> {
    fn new(history: &'a History, from: Nanos, until: Nanos) -> Self {
        let mut spans = Vec::new();
        let mut length = 0;
        let mut previous = from;
        for &census in history.samples.censuses.iter().filter(|&&census| census > from && census <= until) {
            let blackout =
                history.samples.blackouts[..history.samples.blackouts.partition_point(|&time| time < census)].last();
            let span = previous.max(blackout.copied().unwrap_or(0))..census;
            spans.push((span.clone(), length));
            length += history.timeline.covered(span);
            previous = census;
        }
        Self { history, spans, length }
    }

    fn interval(&self, born: Nanos) -> Option<usize> {
        let (span, before) =
            self.spans.get(self.spans.partition_point(|span| span.0.end < born)).filter(|span| span.0.start <= born)?;
        let position = (before + self.history.timeline.covered(span.start..born)) as f64 / self.length.max(1) as f64;
        Some(((position * INTERVALS as f64) as usize).min(INTERVALS - 1))
    }
}

#[derive(Default)]
struct Group<'a> {
    kept: Vec<&'a Life>,
    /// Alive from before the history's start. They are no evidence, but are part of the leak.
    inherited: Vec<&'a Life>,
    intervals: [usize; INTERVALS],
    deaths: usize,
    /// How many were alive at the full collection nearest the middle.
    halfway: usize,
    sites: Vec<SiteId>,
}

impl Group<'_> {
    /// A queue that falls behind keeps only its newest entries, and ever more of them.
    fn backs_up(&self) -> bool {
        let kept = self.kept.len() as f64;
        let halfway = self.halfway as f64;
        self.kept.len() >= FEWEST_SAMPLES
            && self.deaths > 0
            && halfway > 0.2 * kept
            && kept - halfway > 2.0 * (kept + halfway).sqrt()
    }

    /// `later` is the share of the evidence that comes after the halfway collection.
    fn keeps_growing(&self, fewest: usize, later: f64) -> bool {
        let kept = self.kept.len();
        let births = (self.kept.len() + self.deaths) as f64;
        // Among few samples, chance alone leaves more intervals empty.
        let may_miss = if kept >= FEWEST_SAMPLES { 1 } else { 3 };
        let latest: usize = self.intervals[INTERVALS - 2..].iter().sum();
        let earliest: usize = self.intervals[..2].iter().sum();
        kept >= fewest
            && self.intervals.iter().filter(|&&count| count == 0).count() <= may_miss
            && births - self.deaths as f64 > 3.0 * (births + self.deaths as f64).sqrt()
            && kept as f64 - self.halfway as f64 >= 0.5 * later * kept as f64
            && latest * 10 >= kept
            && earliest * 10 >= kept
    }
}

pub fn find(history: &History, floor: &Floor, time: Nanos, proved: bool) -> Vec<Suspect> {
    let evidence = Evidence::new(history, floor.from, time);
    let allowed = floor.allowed_rate();
    // Ticks can fall in step with a program, and count one type's bytes several times over.
    let bias = if history.mode == Some(Mode::Tick) { 2.5 } else { 1.2 };
    let middle = evidence
        .spans
        .iter()
        .map(|span| span.0.end)
        .min_by_key(|end| end.abs_diff(floor.from.midpoint(floor.end())))
        .unwrap_or(0);
    let later = evidence
        .spans
        .iter()
        .find(|span| span.0.end > middle)
        .map_or(0.0, |span| 1.0 - span.1 as f64 / evidence.length.max(1) as f64);
    let mut sites = FxHashMap::<SiteId, Group>::default();
    for life in history
        .samples
        .tenured
        .iter()
        .map(|&id| &history.samples.lives[id as usize])
        .filter(|life| life.tenured_by(time))
    {
        let Some(interval) = evidence.interval(life.born) else {
            if life.inherited && life.fate_at(time) == Fate::Alive {
                sites.entry(life.site).or_default().inherited.push(life);
            }
            continue;
        };
        let group = sites.entry(life.site).or_default();
        group.halfway += usize::from(life.tenured_by(middle) && life.fate_at(middle) != Fate::Dead);
        match life.fate_at(time) {
            Fate::Alive | Fate::Unknown => {
                group.kept.push(life);
                group.intervals[interval] += 1;
            }
            Fate::Dead => group.deaths += 1,
            Fate::Doubted => {}
        }
    }
    let mut sites: BTreeMap<SiteId, (Key, Group)> =
        sites.into_iter().map(|(site, group)| (site, (key(&history.definitions, site), group))).collect();
    let mut suspects = Vec::new();
    // One method's type first; then, of what is left, one method's many types, and one type from many methods.
    let groupings: [fn(&Key) -> Key; 3] = [Key::clone, |key| (key.0.clone(), None), |key| (None, key.1)];
    for widen in groupings {
        let mut groups = BTreeMap::<Key, Group>::new();
        for (&site, (key, own)) in &sites {
            let group = groups.entry(widen(key)).or_default();
            group.kept.extend(&own.kept);
            group.inherited.extend(&own.inherited);
            group.intervals = std::array::from_fn(|interval| group.intervals[interval] + own.intervals[interval]);
            group.deaths += own.deaths;
            group.halfway += own.halfway;
            group.sites.push(site);
        }
        for (wide, group) in groups.iter().filter(|(_, group)| {
            if proved {
                group.keeps_growing(FEWEST_WHEN_PROVED, later) || group.backs_up()
            } else {
                group.keeps_growing(FEWEST_SAMPLES, later)
            }
        }) {
            group.sites.iter().for_each(|site| _ = sites.remove(site));
            let rate = group.kept.iter().map(|life| life.weight).sum::<f64>() / seconds(evidence.length);
            let per_second = group.kept.len() as f64 / seconds(evidence.length);
            // A full cache replacing its old objects looks like this too, but the heap does not rise with it.
            let explained = allowed * bias * (1.0 + 3.0 / (group.kept.len() as f64).sqrt());
            if rate < explained * if proved { 4.0 } else { 1.7 }
                && still_allocating(history, floor, time, per_second, |site| {
                    widen(&key(&history.definitions, site)) == *wide
                })
            {
                suspects.extend(
                    Suspect::of(&history.definitions, &[&*group.kept, &group.inherited].concat(), rate)
                        .map(|suspect| Suspect { exceeds_heap: rate > explained, ..suspect }),
                );
            }
        }
    }
    suspects
}

/// Whether the group still leaves samples behind at the very end, which can be long after the last full collection.
fn still_allocating(
    history: &History,
    floor: &Floor,
    time: Nanos,
    per_second: f64,
    belongs: impl Fn(SiteId) -> bool,
) -> bool {
    const CLEARLY_EXPECTED: f64 = 6.0;
    let span = time - (time - floor.from) / INTERVALS as Nanos..time + 1;
    let expected = per_second * seconds(history.timeline.covered(span.clone()));
    let mut known = FxHashMap::default();
    let left_behind = history.samples.born_in(span).filter(|life| {
        life.fate_at(time) != Fate::Dead && *known.entry(life.site).or_insert_with(|| belongs(life.site))
    });
    expected < CLEARLY_EXPECTED || left_behind.count() as f64 > 0.15 * expected
}

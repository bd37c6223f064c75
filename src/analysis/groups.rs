//! Bytes by module, by the user's own areas, by the last few steps of their paths, and by mark.

use std::ops::Range;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::names;
use super::selection::{Counts, Selection};
use crate::event::{Frame, FrameId, Nanos, SourceLine, TypeId};
use crate::model::{Definitions, History, Origin, SiteId, is_users};

pub const UNKNOWN_MODULE: &str = "(unknown module)";

pub struct Group {
    pub name: String,
    pub own: Counts,
    /// For a module, wherever it is on the stack.
    pub total: Counts,
}

/// The innermost frame of the user's own, or else the innermost with a name.
pub fn blamed(definitions: &Definitions, site: SiteId) -> Option<FrameId> {
    let mut inward = definitions.inward(site);
    let frame = |id: &FrameId| &definitions.frames[id.index()];
    inward.clone().find(|id| is_users(frame(id))).or_else(|| inward.find(|id| frame(id).symbol.method().is_some()))
}

/// Whether code with no name lies between a site's allocation and the frame that it is blamed on.
pub fn is_blamed_through_unnamed(definitions: &Definitions, site: SiteId) -> bool {
    let blamed = blamed(definitions, site);
    let mut inside = definitions.inward(site).take_while(|&frame| Some(frame) != blamed);
    blamed.is_some() && inside.any(|frame| definitions.frames[frame.index()].symbol.method().is_none())
}

fn largest_first(groups: impl IntoIterator<Item = Group>) -> Vec<Group> {
    let mut groups: Vec<_> = groups.into_iter().filter(|group| !group.total.is_empty()).collect();
    groups.sort_by(|a, b| {
        b.own.bytes.total_cmp(&a.own.bytes).then(b.total.bytes.total_cmp(&a.total.bytes)).then(a.name.cmp(&b.name))
    });
    groups
}

/// A module's own bytes are those of its functions.
pub fn modules<'a>(definitions: &'a Definitions, selection: &Selection) -> Vec<Group> {
    let mut indexes = FxHashMap::from_iter([(UNKNOWN_MODULE, 0)]);
    let index = |frame: &'a Frame| {
        let next = indexes.len() as u32;
        frame
            .symbol
            .method()
            .map(|_| *indexes.entry(frame.symbol.module().map_or(UNKNOWN_MODULE, |module| module)).or_insert(next))
    };
    let of_frame: Vec<_> = definitions.frames.iter().map(index).collect();
    let mut sums = vec![([Counts::default(); 2], None); indexes.len()];
    for (site, counts) in selection.used() {
        let mut inward = definitions.inward(site).filter_map(|frame| of_frame[frame.index()]).peekable();
        let innermost = inward.peek().copied().unwrap_or(0);
        sums[innermost as usize].0[0].add(counts);
        for module in [innermost].into_iter().chain(inward) {
            let ([_, total], counted_for) = &mut sums[module as usize];
            if counted_for.replace(site) != Some(site) {
                total.add(counts);
            }
        }
    }
    let group = |(name, index): (&str, u32)| Group {
        name: name.into(),
        own: sums[index as usize].0[0],
        total: sums[index as usize].0[1],
    };
    largest_first(indexes.into_iter().map(group))
}

#[derive(Clone, Debug, PartialEq)]
pub struct AreaRule {
    /// In lower case.
    prefix: String,
    pub name: String,
}

impl FromStr for AreaRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').map(|(prefix, name)| (prefix.trim().trim_end_matches('*'), name.trim()));
        let (prefix, name) =
            parts.filter(|parts| !parts.1.is_empty()).ok_or("write it as PREFIX=NAME, as in Shop.Search=Search")?;
        Ok(Self { prefix: prefix.to_lowercase(), name: name.into() })
    }
}

/// With no rules, a sample's area is the namespace of the code that it is blamed on.
pub fn areas(definitions: &Definitions, selection: &Selection, rules: &[AreaRule]) -> Vec<Group> {
    let rule = |name: &str| {
        rules
            .first()
            .map(|_| name.to_lowercase())
            .and_then(|name| rules.iter().find(|rule| name.starts_with(&rule.prefix)))
    };
    let of_type: Vec<_> = definitions.types.iter().map(|name| rule(name)).collect();
    let of_frame: Vec<_> = definitions.frames.iter().map(|frame| rule(&frame.symbol.method()?.name)).collect();
    let mut sums = FxHashMap::<&str, Counts>::default();
    for (site, counts) in selection.used() {
        let ty = definitions.sites[site.index()].ty.index();
        let area = if rules.is_empty() {
            let method = blamed(definitions, site).and_then(|frame| definitions.frames[frame.index()].symbol.method());
            let namespace =
                names::namespace(method.map_or(&definitions.types[ty], |method| &method.name), method.is_some());
            if namespace.is_empty() { "(no namespace)" } else { namespace }
        } else {
            let by_frame = || definitions.inward(site).find_map(|frame| of_frame[frame.index()]);
            of_type[ty].or_else(by_frame).map_or("(other)", |rule| &rule.name)
        };
        sums.entry(area).or_default().add(counts);
    }
    largest_first(sums.into_iter().map(|(name, counts)| Group { name: name.into(), own: counts, total: counts }))
}

pub struct TopPath<'a> {
    pub ty: TypeId,
    /// The last few of the user's methods, innermost first.
    pub methods: Vec<&'a str>,
    pub source: Option<&'a SourceLine>,
    /// Code with no name lies between the allocation and the first of the methods.
    pub through_unnamed: bool,
    /// The last of the methods was resumed, and has no caller.
    pub is_resumed: bool,
    pub counts: Counts,
}

/// What a top path is known by.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct PathKey {
    ty: TypeId,
    /// Innermost first. The first stands for its line, and the others for their methods.
    frames: [Option<FrameId>; 3],
    through_unnamed: bool,
    is_resumed: bool,
}

/// A named frame, with the first of all frames that have its method, and that have its line.
#[derive(Clone, Copy)]
struct NamedFrame {
    is_users: bool,
    method: FrameId,
    line: FrameId,
}

fn path_key(definitions: &Definitions, named: &[Option<NamedFrame>], site: SiteId, only_users: bool) -> PathKey {
    let ty = definitions.sites[site.index()].ty;
    let mut key = PathKey { ty, frames: [None; 3], through_unnamed: false, is_resumed: false };
    let mut depth = 0;
    let mut ends_at_a_method = false;
    for frame in definitions.inward(site).map(|frame| named[frame.index()]) {
        ends_at_a_method = false;
        match frame {
            None => key.through_unnamed |= depth == 0,
            Some(frame) if only_users && !frame.is_users => {}
            Some(_) if depth == key.frames.len() => return key,
            Some(frame) => {
                key.frames[depth] = Some(if depth == 0 { frame.line } else { frame.method });
                depth += 1;
                ends_at_a_method = true;
            }
        }
    }
    PathKey { is_resumed: ends_at_a_method && definitions.origin(site) == Origin::Resumed, ..key }
}

/// The `sorted` largest come first, in order, and the rest in none.
pub fn top_paths<'a>(
    definitions: &'a Definitions,
    selection: &Selection,
    sorted: usize,
) -> impl ExactSizeIterator<Item = TopPath<'a>> + use<'a> {
    let symbol = move |frame: FrameId| &definitions.frames[frame.index()].symbol;
    let mut methods = FxHashMap::default();
    let mut lines = FxHashMap::default();
    let named = Vec::from_iter(definitions.frames.iter().zip((0..).map(FrameId)).map(|(frame, id)| {
        let method = *methods.entry(&*frame.symbol.method()?.name).or_insert(id);
        let line = frame.symbol.source().map(|source| (&*source.file, source.line));
        Some(NamedFrame { is_users: is_users(frame), method, line: *lines.entry((method, line)).or_insert(id) })
    }));
    let mut sums = FxHashMap::<PathKey, Counts>::default();
    for (site, counts) in selection.used() {
        let mut key = path_key(definitions, &named, site, true);
        if key.frames[0].is_none() {
            key = path_key(definitions, &named, site, false);
        }
        sums.entry(key).or_default().add(counts);
    }
    let names = move |key: &PathKey| key.frames.map(|frame| Some(&*symbol(frame?).method()?.name));
    let order = |(a, of_a): &(PathKey, Counts), (b, of_b): &(PathKey, Counts)| {
        of_b.bytes.total_cmp(&of_a.bytes).then_with(|| (a.ty, names(a), a).cmp(&(b.ty, names(b), b)))
    };
    let mut sums = Vec::from_iter(sums);
    let sorted = sorted.min(sums.len());
    if sorted < sums.len() {
        sums.select_nth_unstable_by(sorted, order);
    }
    sums[..sorted].sort_unstable_by(order);
    sums.into_iter().map(move |(key, counts)| TopPath {
        ty: key.ty,
        methods: names(&key).into_iter().flatten().collect(),
        source: key.frames[0].and_then(|frame| symbol(frame).source()),
        through_unnamed: key.through_unnamed,
        is_resumed: key.is_resumed,
        counts,
    })
}

pub struct MarkRow<'a> {
    pub name: &'a str,
    pub count: u64,
    /// Of those that are finished ranges: how many, how long in all, and what every thread allocated meanwhile.
    pub ranges: u64,
    pub time: Nanos,
    pub bytes: f64,
}

pub fn marks<'a>(history: &'a History, span: &Range<Nanos>) -> Vec<MarkRow<'a>> {
    let mut rows = std::collections::BTreeMap::<&str, MarkRow>::new();
    for mark in history.timeline.marks.all().iter().filter(|mark| (span.start..=span.end).contains(&mark.start)) {
        let row =
            rows.entry(&mark.name).or_insert(MarkRow { name: &mark.name, count: 0, ranges: 0, time: 0, bytes: 0.0 });
        row.count += 1;
        if let Some(end) = mark.end.filter(|&end| end > mark.start) {
            row.ranges += 1;
            row.time = row.time.saturating_add(end - mark.start);
            row.bytes += history.samples.allocated(mark.start..end + 1);
        }
    }
    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by(|a, b| b.bytes.total_cmp(&a.bytes));
    rows
}

//! pprof's gzipped protobuf, with source lines, and the type as each stack's innermost function.

use std::io::{self, Write};
use std::ops::Range;

use prost::Message;
use rustc_hash::FxHashMap;

use super::stacks::title;
use crate::analysis::selection::{Counts, Metric, Selection};
use crate::analysis::{names, paths};
use crate::event::Nanos;
use crate::model::{History, Origin};

/// The part of pprof's `profile.proto` that is written. Text is an index into `strings`.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = "1")]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = "2")]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = "4")]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = "5")]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = "6")]
    strings: Vec<String>,
    #[prost(uint64, tag = "10")]
    duration: u64,
    #[prost(uint64, repeated, tag = "13")]
    comments: Vec<u64>,
    #[prost(uint64, tag = "14")]
    default_sample_type: u64,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = "1")]
    kind: u64,
    #[prost(uint64, tag = "2")]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = "1")]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = "2")]
    values: Vec<i64>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(message, repeated, tag = "4")]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = "1")]
    function: u64,
    #[prost(uint64, tag = "2")]
    line: u64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(uint64, tag = "2")]
    name: u64,
    #[prost(uint64, tag = "4")]
    file: u64,
}

#[derive(Default)]
struct Builder {
    profile: Profile,
    strings: FxHashMap<String, u64>,
}

impl Builder {
    fn text(&mut self, text: &str) -> u64 {
        *self.strings.entry(names::printable(text)).or_insert_with_key(|text| {
            self.profile.strings.push(text.clone());
            self.profile.strings.len() as u64 - 1
        })
    }

    /// Locations are numbered from 1, and each has a function of its own, which pprof merges by name.
    fn location(&mut self, name: &str, file: &str, line: u32) {
        let id = self.profile.locations.len() as u64 + 1;
        let name = self.text(name);
        let file = self.text(file);
        self.profile.functions.push(Function { id, name, file });
        self.profile.locations.push(Location { id, lines: vec![Line { function: id, line: line.into() }] });
    }
}

type Column = (&'static str, &'static str, fn(&Counts) -> Option<f64>);

/// What is unknown is left out, since pprof would show it as zero.
fn columns(selection: &Selection) -> Vec<Column> {
    let all: [Column; 4] = [
        ("alloc_objects", "count", Counts::objects),
        ("alloc_space", "bytes", |counts| Some(counts.bytes)),
        ("inuse_objects", "count", Counts::surviving_objects),
        ("inuse_space", "bytes", |counts| Some(counts.surviving_bytes)),
    ];
    let known = all.into_iter().take(if selection.surviving(&selection.all).is_some() { 4 } else { 2 });
    match selection.metric {
        Metric::Cpu => vec![("managed_time", "nanoseconds", all[1].2)],
        Metric::Bytes => known.filter(|column| column.2(&selection.all).is_some()).collect(),
    }
}

pub fn write(history: &History, selection: &Selection, span: &Range<Nanos>, out: &mut dyn Write) -> io::Result<()> {
    let mut builder = Builder::default();
    let columns = columns(selection);
    builder.text("");
    for (kind, unit, _) in &columns {
        let described = ValueType { kind: builder.text(kind), unit: builder.text(unit) };
        builder.profile.sample_types.push(described);
    }
    for frame in &history.definitions.frames {
        let (file, line) = frame.symbol.source().map_or(("", 0), |source| (&source.file, source.line));
        builder.location(&names::of_frame(frame), file, line);
    }
    history.definitions.types.iter().for_each(|name| builder.location(name, "", 0));
    let first_marker = history.definitions.frames.len() + history.definitions.types.len();
    let markers = [Origin::Resumed, Origin::Truncated, Origin::NoStack];
    markers.into_iter().filter_map(paths::marker).for_each(|marker| builder.location(marker, "", 0));
    let comments = [Some(&*title(history, selection, span)), selection.metric.caveat(history)]
        .into_iter()
        .flatten()
        .map(|text| builder.text(text))
        .collect();
    let default_sample_type =
        builder.text(if selection.metric == Metric::Cpu { "managed_time" } else { "alloc_space" });
    let sample = |(site, counts): (crate::model::SiteId, &Counts)| {
        let ty = history.definitions.frames.len() + history.definitions.sites[site.index()].ty.index();
        let origin = history.definitions.origin(site);
        let marker = markers.iter().position(|&marked| marked == origin).map(|place| first_marker + place);
        let places = [ty].into_iter().chain(history.definitions.inward(site).map(|frame| frame.index())).chain(marker);
        let values = columns.iter().map(|column| column.2(counts).unwrap_or(0.0).round() as i64).collect();
        Sample { locations: places.map(|place| place as u64 + 1).collect(), values }
    };
    let profile = Profile {
        samples: selection.used().map(sample).collect(),
        duration: span.end - span.start,
        comments,
        default_sample_type,
        ..builder.profile
    };
    let mut packed = flate2::write::GzEncoder::new(out, flate2::Compression::default());
    packed.write_all(&profile.encode_to_vec())?;
    packed.try_finish()
}

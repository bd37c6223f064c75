//! A moment in a recording, as the user names it.

use std::str::FromStr;
use std::time::Duration;

use super::{format, leak};
use crate::event::{MAX_TIME, Nanos};
use crate::model::{History, Marked, Timeline};

#[derive(Clone, Debug, PartialEq)]
pub enum When {
    Time(Nanos),
    /// By the runtime's own number.
    Collection(u32),
    /// A name, or a name and which of them from 1, as in `Request#3`.
    Mark(String),
    LeakReveal,
}

/// Seconds, a clock reading such as `1:30`, or a span with units such as `1m 30s`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim().to_lowercase();
    let clock = text
        .split(':')
        .try_fold(0.0, |sum, part| Some(60.0 * sum + part.parse::<f64>().ok().filter(|part| *part >= 0.0)?));
    let duration = clock
        .map_or_else(|| humantime::parse_duration(&text).ok(), |seconds| Duration::try_from_secs_f64(seconds).ok());
    match duration {
        Some(duration) if duration.as_nanos() > MAX_TIME.into() => Err("that is over the limit of 400 days".into()),
        Some(duration) => Ok(duration),
        None if text.contains(',') => Err("a comma is ambiguous; write 1.5 or 1500".into()),
        None => Err("write a time as 12.5, 90s, 2m or 1:30".into()),
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        match text.strip_prefix("gc:") {
            Some(number) => number
                .trim()
                .parse()
                .map(Self::Collection)
                .map_err(|_| "write a collection's number, as in gc:12".into()),
            None if text.starts_with("mark:") => Ok(Self::Mark(text["mark:".len()..].trim().into())),
            None if text.replace(['_', ' '], "-") == "leak-reveal" => Ok(Self::LeakReveal),
            None => parse_duration(&text)
                .map(|time| Self::Time(time.as_nanos() as Nanos))
                .map_err(|error| format!("{error}; gc:N, mark:NAME and leak-reveal also work")),
        }
    }
}

impl When {
    /// As the end of a span: a marked range gives its end, and a time past the recording's is the recording's.
    pub fn resolve_end(&self, history: &History) -> Result<Nanos, String> {
        match self {
            &Self::Time(time) => Ok(time.min(history.timeline.duration)),
            Self::Mark(name) => {
                find_mark(&history.timeline, name).map(|mark| mark.end.unwrap_or(history.timeline.duration))
            }
            _ => self.resolve(history),
        }
    }

    pub fn resolve(&self, history: &History) -> Result<Nanos, String> {
        match *self {
            Self::Mark(ref name) => find_mark(&history.timeline, name).map(|mark| mark.start),
            Self::Time(time) if time <= history.timeline.duration => Ok(time.max(history.timeline.start)),
            Self::Time(time) => Err(format!(
                "{} is past the end; the recording ends at {}",
                format::span(time),
                format::span(history.timeline.duration)
            )),
            Self::Collection(number) => {
                let numbers = || history.timeline.collections.iter().map(|collection| collection.number);
                let found = history.timeline.collections.iter().find(|collection| collection.number == number);
                found.map(|collection| collection.end).ok_or_else(|| match numbers().min().zip(numbers().max()) {
                    Some((first, last)) => {
                        format!("there is no collection {number}; the recording has gc:{first} to gc:{last}")
                    }
                    None => "the recording has no collections; give a time instead".into(),
                })
            }
            Self::LeakReveal => leak::reveal(history).ok_or_else(|| {
                let verdict = leak::verdict(history, history.timeline.duration);
                format!(
                    "the recording has no leak to reveal ({}: {}); give a time or gc:N instead",
                    verdict.finding.name(),
                    verdict.reason
                )
            }),
        }
    }
}

fn find_mark<'a>(timeline: &'a Timeline, wanted: &str) -> Result<&'a Marked, String> {
    let numbered =
        wanted.rsplit_once('#').and_then(|(name, number)| Some((name.trim(), number.trim().parse::<usize>().ok()?)));
    let (name, number) = numbered.unwrap_or((wanted, 1));
    let called = |name: &str| -> Vec<_> {
        timeline.marks.all().iter().filter(|mark| mark.name.to_lowercase() == name).collect()
    };
    // The events of a range can be named as the program has them.
    let stem = name.strip_suffix("start").or_else(|| name.strip_suffix("stop")).unwrap_or(name);
    let found = Some(called(name)).filter(|found| !found.is_empty()).unwrap_or_else(|| called(stem));
    found.get(number.wrapping_sub(1)).copied().ok_or_else(|| {
        let all = std::collections::BTreeSet::from_iter(timeline.marks.all().iter().map(|mark| &*mark.name));
        match (found.len(), Vec::from_iter(all.into_iter().take(12)).join(", ")) {
            (0, all) if all.is_empty() => "the recording has no marks; record with --marks PROVIDER".into(),
            (0, all) => format!("there is no mark {name}; the recording has {all}"),
            (count, _) => format!("the marks named {name} are #1 to #{count}"),
        }
    })
}

/// From one moment to another. Either can be left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Span {
    pub from: Option<When>,
    pub to: Option<When>,
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let end = |text: &str| Some(text).filter(|text| !text.trim().is_empty()).map(str::parse).transpose();
        match (text.split_once(".."), text.parse()) {
            (Some((from, to)), _) => Ok(Self { from: end(from)?, to: end(to)? }),
            (None, Ok(mark @ When::Mark(_))) => Ok(Self { from: Some(mark.clone()), to: Some(mark) }),
            (None, _) => Err("write a span as 10s..20s, gc:3..gc:9, 30s.. or mark:NAME".into()),
        }
    }
}

impl Span {
    pub fn resolve(&self, history: &History) -> Result<std::ops::Range<Nanos>, String> {
        let from = self.from.as_ref().map_or(Ok(history.timeline.start), |from| from.resolve(history))?;
        let to = self.to.as_ref().map_or(Ok(history.timeline.duration), |to| to.resolve_end(history))?;
        if to < history.timeline.start {
            return Err(format!(
                "the span ends before the recording, which begins at {}",
                format::span(history.timeline.start)
            ));
        }
        if from > to {
            return Err(format!(
                "the span's start ({}) is after its end ({}); swap them",
                format::span(from),
                format::span(to)
            ));
        }
        Ok(from..to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::SECOND;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in ["90", "90.0", " 90s ", "90 S", "1.5m", "1m30s", "1 min 30 sec", "1:30", "90000ms", "90 seconds"] {
            assert_eq!(text.parse(), Ok(When::Time(90 * SECOND)), "{text}");
        }
        assert_eq!("GC: 12".parse(), Ok(When::Collection(12)));
        assert_eq!("Leak_Reveal".parse(), Ok(When::LeakReveal));
        for text in ["", "-1", "nan", "inf", "1,5", "soon", "gc:x", "1e30"] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }
}

//! Writes a span of any recording as a `.cndr`. Its times stay as they were, and it keeps the survivors from before it.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;

use crate::event::{End, Ending, Event, Nanos, SECOND};
use crate::model::History;
use crate::recording::{Store, Writer};
use crate::session::stored::Decoder;

/// Nobody is waiting for it, and larger chunks compress better.
const INTERVAL: Nanos = 10 * SECOND;

struct Whole<'a>(&'a mut dyn Write);

impl Store for Whole<'_> {
    fn append(&mut self, bytes: &[u8], _: Nanos, _: bool) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn interval(&self) -> Nanos {
        INTERVAL
    }
}

/// `history` is what `input` loads as. It has the names and facts that a trace gives only at its end.
pub fn write(input: &[u8], history: &History, span: Range<Nanos>, out: &mut dyn Write) -> Result<()> {
    let mut writer = Writer::from(span.start, Whole(out));
    let links = history.definitions.source_links.iter().collect::<std::collections::BTreeMap<_, _>>().into_iter();
    let links =
        links.map(|(file, url)| Event::Fact(crate::event::Fact::SourceLink { file: file.clone(), url: url.clone() }));
    let first_status = history.timeline.statuses.first().copied().map(Event::Status);
    for event in [Event::Process(history.process.clone())]
        .into_iter()
        .chain(history.mode.map(Event::Mode))
        .chain(first_status)
        .chain(links)
    {
        writer.push(&event)?;
    }
    let mut defined = 0;
    let mut clock = 0;
    let mut begun = span.start == 0;
    let mut copy = |event: Event| {
        let time = match &event {
            Event::Frame(id, _) if id.index() == defined => {
                defined += 1;
                return writer.push(&Event::Frame(*id, history.definitions.frames[id.index()].clone()));
            }
            Event::Frame(..)
            | Event::Process(_)
            | Event::Clock(_)
            | Event::End(_)
            | Event::Fact(crate::event::Fact::SourceLink { .. }) => return Ok(()),
            Event::Status(status) if Some(status) == history.timeline.statuses.first() => return Ok(()),
            Event::Footprint(footprint) if footprint.time > span.end => return Ok(()),
            Event::Counted(counted) if counted.end > span.end => return Ok(()),
            Event::Loss(loss) if loss.time > span.end && span.end < history.timeline.duration => return Ok(()),
            Event::Usage(usage) if usage.time > span.end => return Ok(()),
            Event::Gap(gap) if gap.start > span.end && span.end < history.timeline.duration => return Ok(()),
            Event::Sample(sample) | Event::Cpu(sample) => sample.time,
            Event::Collection(collection) => collection.end,
            Event::Fates(fates) => fates.time,
            Event::Mark(mark) => mark.time,
            Event::Retention(retention) => retention.time,
            Event::Status(status) => status.time,
            _ => return writer.push(&event),
        };
        if time > span.end {
            return Ok(());
        }
        let is_inherited = matches!(event, Event::Fates(_)) && time == history.timeline.start;
        if (!begun && time >= span.start && !is_inherited) || (begun && time >= clock + SECOND) {
            clock = if std::mem::replace(&mut begun, true) { time } else { span.start };
            writer.push(&Event::Clock(clock))?;
        }
        writer.push(&event)
    };
    Decoder::new(Box::new(())).read(input, |events| Ok(events.into_iter().try_for_each(&mut copy)?))?;
    writer.push(&Event::Clock(clock.max(span.start)))?;
    let ending = history.timeline.ending.filter(|_| span.end >= history.timeline.duration).unwrap_or(Ending::Stopped);
    Ok(writer.push(&Event::End(End { time: span.end, ending }))?)
}

//! What the reader of any figure from a history should know is missing from it, and why.

use super::format;
use super::selection::{Filter, Metric, Selection};
use super::tables::Naming;
use crate::event::{Ending, GapCause, LossCause};
use crate::model::{History, Samples, Timeline};

const MOST_DAMAGE_LISTED: usize = 10;
/// A few frames, such as the runtime's stubs, never have names.
const MANY_UNNAMED: f64 = 0.01;

pub fn warnings(history: &History) -> Vec<String> {
    let mut warnings = Vec::new();
    for gap in history.timeline.gaps(0).filter(|gap| gap.cause == GapCause::Damage).take(MOST_DAMAGE_LISTED) {
        warnings.push(match gap.end - gap.start {
            0 => format!("the file is damaged at {}", format::span(gap.start)),
            _ => {
                format!("the file is damaged, and {} to {} is missing", format::span(gap.start), format::span(gap.end))
            }
        });
    }
    if history.timeline.ending == Some(Ending::CutOff) {
        let at = format::span(history.timeline.duration);
        warnings.push(format!("the file is cut off or damaged at {at}; the figures are of what comes before that"));
    }
    warnings.extend(losses(&history.timeline));
    warnings.extend(missing_names(history));
    warnings.extend(forgotten_survivors(&history.samples));
    warnings
}

fn events_lost(timeline: &Timeline) -> u64 {
    timeline.gaps(0).filter(|gap| gap.cause == GapCause::Lost).map(|gap| gap.events).sum()
}

/// One line for each cause, with only the remedy that fits it.
pub fn losses(timeline: &Timeline) -> Vec<String> {
    let line = |events: u64, why: &str| {
        format!("{} lost, so the figures are lower bounds{why}", format::counted(events, "event"))
    };
    let mut lines = Vec::new();
    for (&cause, &events) in timeline.losses.iter().filter(|(_, events)| **events > 0) {
        lines.extend(explain(cause).map(|why| line(events, &format!(": {why}"))));
    }
    let unexplained = events_lost(timeline).saturating_sub(timeline.losses.values().sum());
    if unexplained > 0 {
        lines.push(line(unexplained, "; the file does not say why"));
    }
    lines
}

/// `None` for a loss that takes no samples with it.
pub fn explain(cause: LossCause) -> Option<&'static str> {
    Some(match cause {
        LossCause::BufferFull => {
            "the runtime's buffer was full; a larger --buffer helps, if the target has room for it"
        }
        LossCause::Refused => {
            "the runtime dropped them with room to spare, as it does with an event of over 64 KB, or one that is written \
             as a session opens or closes"
        }
        LossCause::Undecodable => "they were shorter than their layout; this runtime may be newer than this Cinder",
        LossCause::CinderBehind => "Cinder could not keep up; give it more processor time or memory, or lower --budget",
        LossCause::OutputStalled => "the output was not being taken; write to a quicker disk or link",
        LossCause::Names => return None,
    })
}

/// A trace names most methods only in a list at its very end, the rundown.
fn missing_names(history: &History) -> Option<String> {
    let why = if history.timeline.losses.contains_key(&LossCause::Names) {
        "events were lost from the runtime's list of methods (the rundown), and the names with them"
    } else if history.timeline.shortfall(&history.timeline.span()).is_some() {
        "it ends before the runtime listed their methods (the rundown)"
    } else if events_lost(&history.timeline) > 0 {
        "their names may have been among the lost events"
    } else {
        return None;
    };
    let naming = Naming::new(
        &history.definitions,
        &Selection::new(history, &Filter::of(history.timeline.span(), Metric::Bytes)),
    );
    let unnamed = naming.unresolved_frames as f64 / naming.frames.max(1) as f64;
    (unnamed > MANY_UNNAMED).then(|| {
        format!(
            "{} of the frames have no name: {why}. Their bytes go to the nearest caller that has one",
            format::percent(100.0 * unnamed)
        )
    })
}

pub fn forgotten_survivors(samples: &Samples) -> Option<String> {
    (samples.forgotten_survivors > 0.0).then(|| {
        format!(
            "{} of old survivors no longer fit this view's memory, and are left out of its figures; a recording keeps them",
            format::bytes(samples.forgotten_survivors)
        )
    })
}

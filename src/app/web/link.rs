//! The moment and the view as the fields of a link: `t=12.5&view=analyst&tab=functions&width=total&range=3-9`.

use crate::analysis::when::{When, parse_duration};
use crate::app::analyst::Tab;
use crate::app::shell::Shell;
use crate::event::{Nanos, seconds};
use crate::scene::Width;

const WIDTHS: [(Width, &str); 4] =
    [(Width::Pressure, "recent"), (Width::Surviving, "surviving"), (Width::Total, "total"), (Width::Cpu, "cpu")];

fn word(tab: Tab) -> String {
    tab.title().to_lowercase().replace(' ', "-")
}

pub fn write(shell: &Shell) -> String {
    // Rounded down, so that it is read back as the same tick.
    let view = shell.player.scene.view;
    let time = |time: Nanos| (seconds(time) * 1e3).floor() / 1e3;
    let fields = [
        view.range.map(|[from, to]| format!("range={}-{}", time(from), time(to))),
        Some(format!("t={}", time(shell.player.time()))),
        shell.analysing.then(|| format!("view=analyst&tab={}", word(shell.analyst.tab))),
        WIDTHS[1..].iter().find(|width| width.0 == view.width).map(|width| format!("width={}", width.1)),
        (!view.fold).then(|| "fold=off".into()),
    ];
    Vec::from_iter(fields.into_iter().flatten()).join("&")
}

/// Fields that are not ours are passed over.
pub fn read(shell: &mut Shell, field: &str, value: &str) -> Result<(), String> {
    let player = &mut shell.player;
    let value = value.trim().to_lowercase();
    match field {
        "t" => {
            player.go_to(value.parse::<When>()?.resolve_end(player.scene.history())?);
            player.playing = false;
        }
        "range" => {
            let (from, to) = value.split_once('-').ok_or("write it as FROM-TO, in seconds")?;
            let [from, to] = [parse_duration(from)?, parse_duration(to)?]
                .map(|time| (time.as_nanos() as Nanos).min(player.scene.history().timeline.duration));
            player.choose(Some([from.min(to), to.max(from)]));
        }
        "view" => shell.analysing = value == "analyst",
        "tab" => {
            shell.analyst.tab = Tab::ALL.into_iter().find(|&tab| word(tab) == value).ok_or("there is no such tab")?
        }
        "width" => {
            player.scene.view.width =
                WIDTHS.iter().find(|width| width.1 == value).ok_or("it is recent, surviving, total or cpu")?.0
        }
        "fold" => player.scene.view.fold = value != "off",
        _ => {}
    }
    Ok(())
}

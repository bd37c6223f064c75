//! `cinder export`.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use same_file::Handle;

use super::args::{Measured, Span};
use super::{say, warn_of};
use crate::analysis::selection::{Filter, Metric, Selection};
use crate::analysis::summary::Summary;
use crate::capture::nettrace;
use crate::export::{Format, cndr, html, pprof, stacks};
use crate::loading;
use crate::recording;
use crate::recording::Output;
use crate::session::{input, stored};

#[derive(Args)]
pub struct Export {
    /// A .cndr or .nettrace
    file: PathBuf,
    /// What to make [default: from OUT's ending, or else gif]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    span: Span,
    /// What a profile or a picture counts
    #[arg(long, value_enum, default_value = "bytes", ignore_case = true)]
    metric: Measured,
    /// The file to write, or - for standard output [default: FILE's name, here]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[cfg(feature = "gui")]
    #[command(flatten)]
    picture: super::draw::Picture,
}

impl Export {
    fn format(&self) -> Result<Format> {
        let name = self.output.as_deref().map(|path| path.to_string_lossy().to_lowercase());
        let ends_so = |format: &Format| {
            format
                .endings()
                .iter()
                .any(|ending| name.as_ref().is_some_and(|name| name.ends_with(&format!(".{ending}"))))
        };
        match (self.format, Format::value_variants().iter().copied().find(ends_so)) {
            (Some(asked), Some(implied)) if asked != implied => {
                bail!(
                    "--format makes a .{}, but the output ends in .{}; change one",
                    asked.endings()[0],
                    implied.endings()[0]
                )
            }
            (Some(format), _) | (None, Some(format)) => Ok(format),
            (None, None) if name.is_none() => Ok(Format::Gif),
            (None, None) => bail!(
                "the output's name does not say what to make; end it in .gif, .png, .mp4, .html, .speedscope.json, .pb.gz, .folded or .cndr, or give --format"
            ),
        }
    }
}

fn refuse_to_replace_a_recording(input: &Path, output: &Path, format: Format) -> Result<()> {
    // Opening a named pipe to look at it would wait for its other end.
    let of_file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    if output == "-" || !output.is_file() {
        return Ok(());
    }
    let source = if input == "-" { Handle::stdin().ok() } else { of_file(input) };
    ensure!(
        source.is_none() || source != of_file(output),
        "the output would replace the recording itself; choose another name with -o"
    );
    // Through a pipe, there is no telling which file the input is.
    let mut head = Vec::new();
    _ = std::fs::File::open(output).and_then(|file| file.take(recording::MAGIC.len() as u64).read_to_end(&mut head));
    ensure!(
        head != nettrace::MAGIC && (head != recording::MAGIC || format == Format::Cndr),
        "{} is a recording, and the export would replace it; choose another name with -o",
        output.display()
    );
    Ok(())
}

pub fn run(args: &Export) -> Result<()> {
    let format = args.format()?;
    let path =
        args.output.clone().unwrap_or_else(|| format!("{}.{}", input::stem(&args.file), format.endings()[0]).into());
    refuse_to_replace_a_recording(&args.file, &path, format)?;
    let player = (format == Format::Html).then(html::Player::find).transpose()?;
    let mut bytes = Vec::new();
    let history = warn_of(input::reading(&args.file, |mut file| match format {
        Format::Cndr | Format::Html => {
            // What is not a recording is refused by its beginning, before all of it is read.
            file.by_ref().take(stored::PIECE as u64).read_to_end(&mut bytes)?;
            stored::Decoder::new(Box::new(())).push(&bytes, &mut Vec::new())?;
            file.read_to_end(&mut bytes)?;
            loading::history(&*bytes)
        }
        _ => loading::history(file),
    })?);
    let span = args.span.resolve(&history)?;
    let metric = args.metric.of(&history)?;
    if let Some(scaling) = Summary::new(&history, span.clone()).scaling()
        && matches!(format, Format::Folded | Format::Speedscope | Format::Pprof)
        && metric == Metric::Bytes
    {
        say(&format!("warning: the bytes are an estimate for the whole span: {scaling}"));
    }
    let selection = || Selection::new(&history, &Filter::of(span.clone(), metric));
    let mut out = BufWriter::new(Output::create(&path)?);
    let written = match (format, player) {
        (_, Some(player)) => {
            let mut recording = Vec::new();
            cndr::write(&bytes, &history, span, &mut recording).and_then(|()| player.write(&recording, &mut out))
        }
        (Format::Cndr, _) => cndr::write(&bytes, &history, span, &mut out),
        (Format::Folded, _) => stacks::folded(&history, &selection(), &span, &mut out).map_err(Into::into),
        (Format::Speedscope, _) => stacks::speedscope(&history, &selection(), &span, &mut out).map_err(Into::into),
        (Format::Pprof, _) => pprof::write(&history, &selection(), &span, &mut out).map_err(Into::into),
        #[cfg(feature = "gui")]
        _ => {
            let span = (args.span.from.is_some() || args.span.to.is_some()).then_some(span);
            args.picture.export(history, format, (span, metric), &mut out)
        }
        #[cfg(not(feature = "gui"))]
        _ => bail!(
            "this build draws no pictures; use --format speedscope, pprof, folded or cndr, or a build with the default features"
        ),
    };
    match written.and_then(|()| Ok(out.flush()?)) {
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            Ok(())
        }
        Err(error) if error.is::<std::io::Error>() => Err(error.context(format!("cannot write {}", path.display()))),
        written => written.map(|()| {
            say(&format!("Wrote {}", if path == *"-" { "to standard output".into() } else { path.to_string_lossy() }))
        }),
    }
}

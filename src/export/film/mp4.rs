//! MP4, through the user's own ffmpeg.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

use super::Film;
use super::pacing::Shot;

pub const FRAME_RATE: f64 = 30.0;
const INPUT: &str = "-hide_banner -loglevel error -y -f rawvideo -pixel_format rgb24";
/// What every player and site takes, tagged so that the colours come out right, and with no date or version in it.
const OUTPUT: &str = "-i - -vf scale=out_color_matrix=bt709 -c:v libx264 -crf 17 -pix_fmt yuv420p -colorspace bt709 \
                      -color_primaries bt709 -color_trc iec61966-2-1 -fflags +bitexact -movflags +faststart -f mp4";

pub fn write(film: &mut Film, shots: &[Shot], out: &mut dyn Write) -> Result<()> {
    // ffmpeg has to seek in what it writes.
    let video = tempfile::NamedTempFile::new()?.into_temp_path();
    let mut log = tempfile::tempfile()?;
    let [width, height] = film.size();
    let arguments = format!("{INPUT} -video_size {width}x{height} -framerate {FRAME_RATE} {OUTPUT}");
    let mut command = Command::new("ffmpeg");
    // Started from a program with no console, it would otherwise open one.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        &mut command,
        windows::Win32::System::Threading::CREATE_NO_WINDOW.0,
    );
    let started = command
        .args(arguments.split(' '))
        .arg(&video)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(log.try_clone()?)
        .spawn();
    let mut ffmpeg = started
        .map_err(|error| anyhow!("MP4 needs ffmpeg on the PATH ({}); install it, or use --format gif", error.kind()))?;
    let mut frames = ffmpeg.stdin.take().context("ffmpeg has no input")?;
    let played = film.play(shots, |pixels| Ok(frames.write_all(pixels.as_flattened())?));
    drop(frames);
    if !ffmpeg.wait()?.success() {
        let mut said = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut said))?;
        bail!(
            "ffmpeg failed; it needs the libx264 encoder, and --format gif needs nothing: {}",
            String::from_utf8_lossy(&said).trim()
        );
    }
    played?;
    io::copy(&mut std::fs::File::open(&video)?, out)?;
    Ok(())
}

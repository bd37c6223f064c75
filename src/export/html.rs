//! One page that holds the web player and a recording, and asks nothing of any server.
//!
//! The recording goes in as base64, so nothing in it can be taken for markup.

use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const MISSING: &str = "this build does not carry the web player. A release archive has it in the folder `player` beside \
    the program; from source, run web/build.sh and set CINDER_PLAYER to web/dist";
/// What the page has in place of the scripts that it loads.
const SCRIPTS: [&str; 2] = ["<!-- player -->", "<!-- /player -->"];

pub struct Player {
    page: String,
    scripts: [String; 2],
    program: Vec<u8>,
}

impl Player {
    pub fn find() -> Result<Self> {
        let beside = || env::current_exe().map(|program| program.with_file_name("player")).unwrap_or_default();
        let folder = env::var_os("CINDER_PLAYER").map_or_else(beside, PathBuf::from);
        let text = |name| fs::read_to_string(folder.join(name)).context(MISSING);
        let bytes = |name| fs::read(folder.join(name)).context(MISSING);
        Ok(Self {
            page: text("index.html")?,
            scripts: [text("cinder.js")?, text("player.js")?],
            program: bytes("cinder_bg.wasm")?,
        })
    }

    pub fn write(&self, recording: &[u8], out: &mut dyn Write) -> Result<()> {
        let (before, after) = self
            .page
            .split_once(SCRIPTS[0])
            .and_then(|(before, rest)| Some((before, rest.split_once(SCRIPTS[1])?.1)))
            .context(MISSING)?;
        let mut program = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        program.write_all(&self.program)?;
        write!(out, "{before}")?;
        for (id, bytes) in [("program", &*program.finish()?), ("recording", recording)] {
            writeln!(out, r#"<script id="{id}" type="application/octet-stream">{}</script>"#, STANDARD.encode(bytes))?;
        }
        self.scripts.iter().try_for_each(|script| writeln!(out, "<script>\n{script}</script>"))?;
        Ok(write!(out, "{after}")?)
    }
}

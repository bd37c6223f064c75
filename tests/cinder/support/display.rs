//! A private X server, whose pixels can be read from a file and whose input comes from xdotool.

use std::io::{Read, Seek, SeekFrom};
use std::process::{Command, Stdio};

use super::{Process, eventually, needs, on_path, succeeds, text};

/// The size of Cinder's window, which lands at the top left when there is no window manager.
const WIDTH: usize = 1280;
const HEIGHT: usize = 800;

pub struct Display {
    server: Process,
    name: String,
    folder: tempfile::TempDir,
}

impl Display {
    pub fn start() -> Option<Self> {
        needs("Xvfb and xdotool", on_path("Xvfb").and(on_path("xdotool")))?;
        let folder = tempfile::tempdir().unwrap();
        let screen = format!("{WIDTH}x{HEIGHT}x24");
        let arguments = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", &screen, "-fbdir"];
        let mut server = Process::start(Command::new("Xvfb").args(arguments).arg(folder.path()).stderr(Stdio::null()));
        Some(Self { name: format!(":{}", server.line()), server, folder })
    }

    /// Starts a command that opens Cinder's window, without waiting for it.
    pub fn launch(&self, command: &mut Command) -> Process {
        // A real GPU's driver may not draw to this server, and Mesa's software one always does.
        let software = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
        if std::path::Path::new(&software).exists() {
            command.env("VK_ICD_FILENAMES", software);
        }
        Process::start(command.env("DISPLAY", &self.name).env("WINIT_X11_SCALE_FACTOR", "1"))
    }

    /// Starts it, waits for its bars, and gives it the keyboard.
    pub fn open(&self, command: &mut Command) -> Process {
        let app = self.launch(command);
        eventually("bars in the window", || self.has_bars());
        self.xdotool("search --name Cinder windowfocus --sync");
        app
    }

    pub fn xdotool(&self, words: &str) -> String {
        text(&succeeds(Command::new("xdotool").args(words.split_whitespace()).env("DISPLAY", &self.name)).stdout)
    }

    /// The red, green and blue of some rows of the screen.
    pub fn rows(&self, rows: std::ops::Range<usize>) -> Vec<[u8; 3]> {
        let mut file = std::fs::File::open(self.folder.path().join("Xvfb_screen0")).unwrap();
        let mut bytes = vec![0; 4 * WIDTH * rows.len()];
        let below = 4 * WIDTH * (HEIGHT - rows.start);
        file.seek(SeekFrom::End(-(below as i64))).and_then(|_| file.read_exact(&mut bytes)).unwrap();
        bytes.as_chunks().0.iter().map(|&[blue, green, red, _]| [red, green, blue]).collect()
    }

    pub fn graph(&self) -> Vec<[u8; 3]> {
        self.rows(200..620)
    }

    pub fn has_bars(&self) -> bool {
        self.rows(440..600).iter().filter(|&&[red, _, blue]| red > 70 && red / 2 > blue).count() > 3000
    }
}

/// A server that is killed outright leaves its socket behind.
impl Drop for Display {
    fn drop(&mut self) {
        self.server.signal("TERM");
        _ = self.server.child.wait();
    }
}

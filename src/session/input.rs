//! Opens what the user names: a file, standard input, or a recording of the gallery.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::gallery;

/// Opens `path` for `read`, and says of any error that it is this file's.
pub fn reading<T>(path: &Path, read: impl FnOnce(Box<dyn Read + Send>) -> Result<T>) -> Result<T> {
    open(path).and_then(read).with_context(|| {
        format!("cannot read {}", if path == "-" { "standard input".into() } else { path.to_string_lossy() })
    })
}

fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    if let Some(name) = path.to_string_lossy().trim().to_lowercase().strip_prefix(gallery::PREFIX) {
        let entry = gallery::ENTRIES.iter().find(|entry| entry.name == name.trim());
        return Ok(Box::new(entry.context("the gallery has gallery:calm, gallery:churn and gallery:leak")?.bytes));
    }
    match path {
        _ if path == "-" && io::stdin().is_terminal() => bail!("it is a terminal; pipe a recording in, or name a file"),
        _ if path == "-" => Ok(Box::new(io::stdin())),
        _ if path.is_dir() => bail!("it is a folder; name a .cndr or .nettrace file"),
        _ if !path.exists() => bail!("there is no such file; check the path"),
        _ => Ok(Box::new(File::open(path)?)),
    }
}

/// The name that outputs made from this input take by default.
pub fn stem(input: &Path) -> String {
    match input.file_stem().map(|stem| stem.to_string_lossy()) {
        Some(stem) if stem.to_lowercase().starts_with(gallery::PREFIX) => {
            stem[gallery::PREFIX.len()..].trim().to_lowercase()
        }
        Some(stem) if stem != "-" => stem.into(),
        _ => "cinder".into(),
    }
}

//! Finds the source file that a recording names, reads it, and hands it to the user's editor.
//!
//! The path is untrusted. It has to be a local source file, and it reaches the editor as one absolute argument.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::event::SourceLine;

const ENDINGS: [&str; 9] = ["cs", "vb", "fs", "fsi", "csx", "fsx", "razor", "cshtml", "xaml"];
const LARGEST: u64 = 20_000_000;

/// Where it was built, or else the longest end of that path that is found under `folder`.
fn find(file: &str, folder: &Path) -> Result<PathBuf> {
    let ending = file.rsplit_once('.').map_or("", |parts| parts.1).to_lowercase();
    ensure!(ENDINGS.contains(&&*ending), "Cinder opens only C#, F#, Visual Basic, Razor and XAML files");
    // Even to look for a file on another machine would send the user's credentials there.
    let is_remote = file.replace('\\', "/").starts_with("//") || file.contains("??");
    let parts: Vec<_> =
        file.split(['/', '\\']).rev().take_while(|part| !matches!(*part, "" | "..") && !part.contains(':')).collect();
    let ends = (1..=parts.len()).rev().map(|count| folder.join(PathBuf::from_iter(parts[..count].iter().rev())));
    let built = Some(PathBuf::from(file)).filter(|path| path.is_absolute() && !is_remote);
    let found = built.into_iter().chain(ends).find(|path| path.is_file());
    Ok(path::absolute(
        found.context("the file is not on this machine; start Cinder in the folder that has the source")?,
    )?)
}

pub fn read_source(file: &str) -> Result<String> {
    let path = find(file, Path::new("."))?;
    ensure!(path.metadata()?.len() <= LARGEST, "the file is over the limit of 20 MB; open it in an editor");
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

pub fn edit(source: &SourceLine) -> Result<()> {
    let path = find(&source.file, Path::new("."))?;
    let chosen = ["CINDER_EDITOR", "VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| env::var(name).ok().filter(|value| !value.trim().is_empty()));
    let usual: &[&str] = if cfg!(windows) { &["code.cmd", "notepad"] } else { &["code", "rider", "zed", "subl"] };
    let editors = chosen.as_deref().map_or(usual.to_vec(), |chosen| vec![chosen]);
    let started = editors.into_iter().find_map(|editor| command(editor, &path, source.line).spawn().ok());
    let mut editor = started.context("no editor would start; set CINDER_EDITOR to one, such as `code` or `rider`")?;
    std::thread::spawn(move || editor.wait());
    Ok(())
}

fn command(editor: &str, path: &Path, line: u32) -> Command {
    let whole = editor.trim().trim_matches('"');
    let words: Vec<_> = if Path::new(whole).is_file() { vec![whole] } else { editor.split_whitespace().collect() };
    let path = path.as_os_str();
    let mut command = Command::new(words[0]);
    let with_line = OsString::from_iter([path, format!(":{line}").as_ref()]);
    command.args(&words[1..]);
    match &*Path::new(words[0]).file_stem().unwrap_or_default().to_string_lossy().to_lowercase() {
        "code" | "code-insiders" | "codium" | "cursor" => command.arg("--goto").arg(with_line),
        "zed" | "subl" | "hx" => command.arg(with_line),
        "rider" | "rider64" => command.arg("--line").arg(line.to_string()).arg(path),
        "devenv" => command.arg("/edit").arg(path),
        "vi" | "vim" | "nvim" | "gvim" | "nano" | "emacs" | "emacsclient" | "gedit" => {
            command.arg(format!("+{line}")).arg(path)
        }
        _ => command.arg(path),
    };
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_finds_only_source_files_and_is_one_argument() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("src")).unwrap();
        let names = ["src/a; rm $(x).cs", "--help.cs", "run.sh"].map(|name| folder.path().join(name));
        names.iter().for_each(|name| fs::write(name, "").unwrap());
        assert_eq!(find(r"C:\build\src\a; rm $(x).cs", folder.path()).unwrap(), path::absolute(&names[0]).unwrap());
        assert!(find(names[2].to_str().unwrap(), folder.path()).is_err());
        assert!(find("../--help.cs", &folder.path().join("src")).is_err());
        let found = find("--help.cs", folder.path()).unwrap();
        assert_eq!(
            Vec::from_iter(command("vim -p", &found, 7).get_args()),
            ["-p".as_ref(), "+7".as_ref(), names[1].as_os_str()]
        );
    }
}

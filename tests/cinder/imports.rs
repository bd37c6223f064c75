//! The modules import one way, as `docs/architecture.md` draws it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// Each module, and those that it stands on directly. It may also use whatever they may.
const ARROWS: [(&str, &[&str]); 14] = [
    ("bytes", &[]),
    ("event", &[]),
    ("target", &["bytes", "event"]),
    ("capture", &["target"]),
    ("recording", &["event"]),
    ("session", &["capture", "recording"]),
    ("model", &["event"]),
    ("analysis", &["model"]),
    ("loading", &["session", "analysis"]),
    ("scene", &["analysis"]),
    ("render", &["scene"]),
    ("export", &["render", "session"]),
    ("app", &["export", "loading"]),
    ("cli", &["app"]),
];
/// These are at the top, or are no part of the library.
const UNPLACED: [&str; 6] = ["lib", "main", "allocator", "bin", "testing", "unstable"];

fn allowed(module: &str) -> BTreeSet<&'static str> {
    let &(name, below) =
        ARROWS.iter().find(|arrow| arrow.0 == module).unwrap_or_else(|| panic!("{module} has no place"));
    below.iter().flat_map(|module| allowed(module)).chain([name]).collect()
}

/// Tests may use anything.
fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

/// The top modules that some code names, from a file that is `depth` modules down.
fn imports(code: &str, depth: usize) -> BTreeSet<&str> {
    let code = code.split("mod tests {").next().unwrap();
    let mut found = BTreeSet::new();
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for rest in code.split(&root).skip(1) {
            let paths = rest.strip_prefix('{').map_or(vec![rest], top_level_items);
            found.extend(paths.into_iter().flat_map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next()));
        }
    }
    found.remove("");
    found
}

/// The items of a `{…}` group, given what follows its opening brace.
fn top_level_items(rest: &str) -> Vec<&str> {
    let mut items = vec![rest];
    let mut nesting = 0;
    for (place, letter) in rest.char_indices() {
        match letter {
            '{' => nesting += 1,
            '}' if nesting == 0 => break,
            '}' => nesting -= 1,
            ',' if nesting == 0 => items.push(&rest[place + 1..]),
            _ => {}
        }
    }
    items
}

#[test]
fn every_way_of_naming_a_module_is_found() {
    let code = "use crate::{app::{A, B}, cli};\nuse super::super::scene::C;\nfn f() { crate::render::g() }";
    assert_eq!(imports(code, 2), ["app", "cli", "render", "scene"].into());
}

#[test]
fn no_module_imports_against_the_arrows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut checked = BTreeSet::new();
    for file in sources(&root) {
        let place = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = Vec::from_iter(place.iter().map(|part| part.to_str().unwrap()).filter(|&part| part != "mod"));
        if UNPLACED.contains(&parts[0]) {
            continue;
        }
        let code = fs::read_to_string(&file).unwrap();
        let allowed = allowed(parts[0]);
        let wrong = Vec::from_iter(imports(&code, parts.len()).into_iter().filter(|used| !allowed.contains(used)));
        assert!(wrong.is_empty(), "{} uses {wrong:?}", file.display());
        checked.insert(parts[0].to_owned());
    }
    assert_eq!(checked.len(), ARROWS.len());
}

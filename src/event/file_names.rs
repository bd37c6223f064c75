//! The names of programs and modules, from paths of any system, since a trace can come from anywhere.

use std::sync::Arc;

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn module_name(path: &str) -> Arc<str> {
    let name = file_name(path);
    name.strip_suffix(".dll").or_else(|| name.strip_suffix(".exe")).unwrap_or(name).into()
}

/// The entry assembly in a command line: the first `.dll`, or else the executable.
pub fn program_name(command_line: &str) -> Option<String> {
    let mut words = command_line.split([' ', '"']).filter(|word| !word.is_empty());
    let assembly =
        words.clone().find(|word| word.ends_with(".dll") || word.ends_with(".exe") && !word.ends_with("dotnet.exe"));
    assembly.or_else(|| words.next()).map(|path| module_name(path).to_string())
}

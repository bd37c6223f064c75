//! `cinder ps`.

use anyhow::Result;
use serde_json::json;

use super::{print, say};
use crate::analysis::names::printable;
use crate::target;

pub fn run(as_json: bool) -> Result<()> {
    let targets = target::list()?;
    if as_json {
        let row = |target: &target::Target| json!({ "pid": target.pid, "name": target.name, "runtime": target.runtime, "command": target.command });
        return print(&serde_json::to_string_pretty(&targets.iter().map(row).collect::<Vec<_>>())?);
    }
    if targets.is_empty() {
        let how = if cfg!(windows) { "as administrator" } else { "under sudo" };
        say(&format!("No .NET process can be attached. Another user's are listed only {how}."));
        return Ok(());
    }
    let width = targets.iter().map(|target| printable(&target.name).chars().count()).fold(4, usize::max);
    let line = |pid: &str, name: &str, runtime: &str, command: &str| {
        format!("{pid:>7}  {:width$}  {:9}  {}", printable(name), printable(runtime), printable(command))
    };
    let rows = targets.iter().map(|target| {
        line(&target.pid.to_string(), &target.name, target.runtime.as_deref().unwrap_or("no answer"), &target.command)
    });
    print(&[line("PID", "NAME", "RUNTIME", "COMMAND")].into_iter().chain(rows).collect::<Vec<_>>().join("\n"))
}

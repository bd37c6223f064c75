//! Drives the real `cinder` as a user does. Tests marked `ignore` are long, and `.ci/full` runs them.

mod attach;
mod blame;
mod exports;
mod files;
mod gates;
mod imports;
mod launch;
mod leaks;
mod limits;
mod losses;
mod names;
mod outputs;
#[cfg(feature = "gui")]
mod pictures;
mod production;
#[cfg(unix)]
mod reach;
mod refusals;
mod safety;
mod support;
mod traces;
#[cfg(feature = "gui")]
mod web;
#[cfg(feature = "gui")]
mod window;
mod windows;

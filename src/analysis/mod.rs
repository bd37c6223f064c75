//! What a history means: tables, the leak verdict, differences, and names and figures as people read them.
//!
//! The window and the command line both ask here, so their figures are the same.

#[cfg(feature = "gui")]
pub mod calls;
pub mod collections;
pub mod diff;
pub mod error;
pub mod format;
#[cfg(feature = "gui")]
pub mod function;
pub mod gaps;
pub mod groups;
#[cfg(feature = "gui")]
pub mod lanes;
pub mod leak;
pub mod names;
pub mod paths;
pub mod selection;
pub mod summary;
pub mod tables;
#[cfg(test)]
mod tests;
mod trend;
pub mod warnings;
pub mod when;

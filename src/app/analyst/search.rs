//! The search by name, and the spellings of names that it and the tables' order go by.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::figures::{Figures, Kept};
use crate::analysis::format;
use crate::analysis::paths::Name;

#[derive(Default)]
pub struct Search {
    pub version: u64,
    /// In lower case.
    wanted: String,
    share: RefCell<Kept<u64, String>>,
    spellings: RefCell<FxHashMap<Name, Rc<str>>>,
}

impl Search {
    pub fn set(&mut self, text: &str) {
        (self.wanted, self.version) = (text.trim().to_lowercase(), self.version + 1);
    }

    pub fn is_on(&self) -> bool {
        !self.wanted.is_empty()
    }

    /// In lower case: the name as it is shown, and on a second line as the runtime has it.
    pub fn spellings(&self, name: &Name) -> Rc<str> {
        let spell = |name: &Name| [&name.display(), "\n", &name.raw].concat().to_lowercase().into();
        self.spellings.borrow_mut().entry(name.clone()).or_insert_with_key(spell).clone()
    }

    pub fn admits(&self, name: &Name) -> bool {
        !self.is_on() || self.spellings(name).contains(&self.wanted)
    }

    pub fn share(&self, figures: &Figures) -> Option<String> {
        let work = || {
            let matches = Vec::from_iter(figures.paths.names.iter().map(|name| self.admits(name)));
            let amount = figures.calls(false).matching(&matches);
            let all = figures.selection.all.bytes;
            format!(
                "matches {}, {}",
                format::percent(100.0 * amount / all.max(1.0)),
                figures.filter.metric.format(amount)
            )
        };
        self.is_on().then(|| self.share.borrow_mut().get(figures.version + self.version, work).clone())
    }
}

//! Which parts are failing, for `/health` and the log.

use std::{collections::BTreeMap, fmt::Display};

use parking_lot::Mutex;

use crate::{control::PartHealth, guard::State};

/// What is wrong with each part that has no state of its own.
#[derive(Default)]
pub(super) struct Troubles(Mutex<BTreeMap<String, String>>);

impl Troubles {
    /// Notes how `part` is doing, and logs it if that is news.
    pub(super) fn set(&self, part: &str, trouble: Option<impl Display>) {
        let mut troubles = self.0.lock();
        match trouble.map(|trouble| trouble.to_string()) {
            Some(trouble) if troubles.get(part) != Some(&trouble) => {
                tracing::warn!(part, trouble, "failing");
                troubles.insert(part.to_owned(), trouble);
            }
            None if troubles.remove(part).is_some() => tracing::info!(part, "working"),
            _ => {}
        }
    }

    pub(super) fn of(&self, part: &str) -> PartHealth {
        failing_if(self.0.lock().get(part).cloned())
    }
}

pub(super) fn failing_if(error: Option<String>) -> PartHealth {
    PartHealth { state: if error.is_some() { State::Failing } else { State::On }, error }
}

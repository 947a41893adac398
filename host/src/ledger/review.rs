//! What waits for a reviewer, for how long, and what reviewers have decided.

use jiff::Timestamp;
use rusqlite::Result;
use serde::Deserialize;

use super::{Record, Tables};
use crate::setting::Period;

/// Records that a person can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Queue {
    /// The open holds.
    Holds,
    /// What shadow mode passed on and would have held.
    Shadow,
}

impl Queue {
    /// Which records are in it, in words that its index answers to.
    fn condition(self) -> &'static str {
        match self {
            Self::Holds => "is_open",
            Self::Shadow => "shelf = 'held' AND held_at IS NOT NULL AND state != 'skipped'",
        }
    }
}

impl Record {
    /// When its file goes, if it was held or would have been.
    pub fn expires_at(&self, hold_ttl: Period, retention: Period) -> Option<Timestamp> {
        let is_quarantine = self.is_write() && self.is_hold();
        Some(self.held_at? + if is_quarantine { retention.0 } else { hold_ttl.0 })
    }
}

impl Tables<'_> {
    /// The oldest `limit` records in `queue`.
    pub fn queue(self, queue: Queue, limit: u32) -> Result<Vec<Record>> {
        // The `+` has the queue's index sorted, where SQLite would sooner walk the whole table.
        let ids = format!("SELECT run_id FROM runs WHERE {} ORDER BY +run_id", queue.condition());
        self.select(&format!("run_id IN ({ids} LIMIT ?) ORDER BY run_id"), [limit])
    }

    /// How many records are in `queue`.
    pub fn queue_length(self, queue: Queue) -> Result<u32> {
        self.value(&format!("SELECT count(*) FROM runs WHERE {}", queue.condition()), [])
    }

    /// The holds that a verdict called for and a person then released or dropped, oldest first.
    pub fn reviewed(self) -> Result<Vec<Record>> {
        let decided = "hold_dropped OR released_by = 'release'";
        self.select(&format!("({decided}) AND reason = 'screen_hold' ORDER BY run_id"), [])
    }
}

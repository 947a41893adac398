//! Quarantined writes, as the store that sent them follows them.

use jiff::Timestamp;
use rusqlite::{Result, params};
use serde::Serialize;

use super::{
    Reason, Record, Tables,
    row::{Word, word},
};
use crate::event::RunId;

/// What has become of a quarantined write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WriteState {
    /// It waits for review.
    Held,
    /// The store may use it.
    Released,
    /// The store must discard it.
    Dropped,
    /// Nobody reviewed it in time.
    Expired,
}

impl WriteState {
    /// The state of `record`, if it is a write that was quarantined.
    pub fn of(record: &Record) -> Option<Self> {
        (record.is_write() && record.is_hold()).then_some(if record.released_at.is_some() {
            Self::Released
        } else if record.hold_dropped || record.reason == Some(Reason::ScreenBlock) {
            Self::Dropped
        } else if record.hold_expired {
            Self::Expired
        } else {
            Self::Held
        })
    }
}

/// A write reaching a state.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Change {
    /// Its place in the list of changes.
    #[serde(skip)]
    pub cursor: i64,
    /// The write.
    pub id: RunId,
    /// The state that it reached.
    pub state: WriteState,
}

impl Tables<'_> {
    /// The quarantine of the text with this hash, unless it has expired.
    pub fn quarantine_of(self, hash: &str) -> Result<Option<RunId>> {
        self.value("SELECT max(run_id) FROM runs WHERE write_hash = ?", [hash])
    }

    /// The changes after `cursor`, in order.
    pub fn changes_since(self, cursor: i64, limit: u32) -> Result<Vec<Change>> {
        let query =
            "SELECT cursor, run_id, state FROM changes WHERE cursor > ? ORDER BY cursor LIMIT ?";
        let mut statement = self.0.prepare_cached(query)?;
        let changes = statement.query_map(params![cursor, limit], |row| {
            Ok(Change { cursor: row.get(0)?, id: row.get(1)?, state: row.get::<_, Word<_>>(2)?.0 })
        })?;
        changes.collect()
    }

    pub(super) fn note_change(self, record: &Record) -> Result<()> {
        if let Some(state) = WriteState::of(record) {
            self.execute(
                "INSERT OR IGNORE INTO changes (run_id, state, at) VALUES (?, ?, ?)",
                params![record.run_id, word(state), Timestamp::now().as_millisecond()],
            )?;
        }
        Ok(())
    }
}

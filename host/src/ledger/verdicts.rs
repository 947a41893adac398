//! The narrow copy of each verdict, from which reports are exact and quick.
//!
//! Verdicts differ in their numbers and repeat in everything else. So the rest is stored once, as a
//! [`Shape`], and a verdict's row is a few dozen bytes that need no parsing.

use std::collections::hash_map::Entry;

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Result, params, types::FromSqlError};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Record, Tables, Trigger};
use crate::{event::RunId, screen::Summary};

/// How far a shape's `until` runs ahead, in milliseconds, so that few verdicts have to move it.
const LEASE: i64 = 60_000;

/// All of a verdict but its numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    /// Where the event came from.
    pub source: String,
    /// Its receiver.
    pub harness: String,
    /// Whether it was held for want of a verdict, until this one passed it on.
    pub delayed: bool,
    /// The verdict, with no hash, scores, chunks or time.
    pub screen: Summary,
}

/// The numbers of one verdict.
#[derive(Clone, Copy)]
pub struct Figures<'a> {
    /// The record that was first judged.
    pub run_id: RunId,
    /// How long the screen took, in microseconds.
    pub micros: u32,
    scores: &'a [u8],
}

impl Figures<'_> {
    /// The top score of each of its shape's policies.
    pub fn scores(self) -> impl Iterator<Item = Option<f64>> {
        let scores = self.scores.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes));
        scores.map(|score| (!score.is_nan()).then_some(score))
    }
}

impl Shape {
    fn of(record: &Record, screen: &Summary) -> Self {
        let (hash, score, chunk, chunks, micros) = Default::default();
        let mut screen = Summary { hash, score, chunk, chunks, micros, ..screen.clone() };
        screen.scores.iter_mut().for_each(|policy| policy.score = None);
        let delayed = [Some(record.trigger), record.released_by].contains(&Some(Trigger::Rescreen));
        Self { source: record.source.clone(), harness: record.harness.clone(), delayed, screen }
    }
}

impl Tables<'_> {
    /// Sorts the verdicts from `since` on into a group for each shape that `open` accepts.
    pub fn group_verdicts<G>(
        self,
        since: Option<Timestamp>,
        mut open: impl FnMut(Shape) -> Option<G>,
        mut add: impl FnMut(&mut G, Figures),
    ) -> Result<Vec<G>> {
        let query = "SELECT run_id, shape, micros, scores FROM verdicts WHERE at >= ?";
        let mut statement = self.0.prepare(query)?;
        let mut rows = statement.query([since.map_or(i64::MIN, Timestamp::as_millisecond)])?;
        let mut groups = FxHashMap::default();
        while let Some(row) = rows.next()? {
            let group = match groups.entry(row.get(1)?) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let shape = self.shape(*new.key())?;
                    new.insert(shape.and_then(&mut open))
                }
            };
            if let Some(group) = group {
                let scores = row.get_ref(3)?.as_blob()?;
                add(group, Figures { run_id: row.get(0)?, micros: row.get(2)?, scores });
            }
        }
        Ok(groups.into_values().flatten().collect())
    }

    pub(super) fn note_verdict(self, record: &Record) -> Result<()> {
        let (Some(screen), Some(run_id)) = (&record.screen, speaks_for(record)) else {
            return Ok(());
        };
        let at = record.received_at.as_millisecond();
        let shape = self.intern(&Shape::of(record, screen), at)?;
        let scores = screen.scores.iter().map(|policy| policy.score.unwrap_or(f64::NAN));
        let scores: Vec<u8> = scores.flat_map(f64::to_le_bytes).collect();
        self.execute(
            "INSERT INTO verdicts VALUES (?1, ?2, ?3, ?4, ?5) \
             ON CONFLICT DO UPDATE SET shape = ?3, micros = ?4, scores = ?5",
            params![run_id, at, shape, u32::try_from(screen.micros).unwrap_or(u32::MAX), scores],
        )?;
        Ok(())
    }

    /// Deletes some of the shapes that no verdict from `cutoff` on has, and says how many.
    pub(super) fn forget_shapes(self, cutoff: Timestamp, limit: u32) -> Result<usize> {
        self.execute(
            "DELETE FROM shapes WHERE shape IN (SELECT shape FROM shapes WHERE until < ? LIMIT ?)",
            params![cutoff.as_millisecond(), limit],
        )
    }

    /// The number of `shape`, which is kept for as long as a verdict at `at` is.
    fn intern(self, shape: &Shape, at: i64) -> Result<i64> {
        let json = serde_json::to_string(shape).expect("a shape has only string keys");
        let kept = "SELECT shape FROM shapes WHERE json = ? AND until >= ?";
        let keep = "INSERT INTO shapes (json, until) VALUES (?1, ?2) \
                    ON CONFLICT DO UPDATE SET until = ?2 RETURNING shape";
        let found = self.value(kept, params![json, at]).optional()?;
        found.map_or_else(|| self.value(keep, params![json, at + LEASE]), Ok)
    }

    /// There is none for a verdict that is past retention, and about to go too.
    fn shape(self, number: i64) -> Result<Option<Shape>> {
        let json = self.value::<String>("SELECT json FROM shapes WHERE shape = ?", [number]);
        let parse = |json: String| serde_json::from_str(&json).map_err(FromSqlError::other);
        Ok(json.optional()?.map(parse).transpose()?)
    }
}

/// The record whose verdict `record` may have changed. An event counts once for each receiver, so
/// the run that a rescreen starts speaks for its hold from then on.
fn speaks_for(record: &Record) -> Option<RunId> {
    let is_replaced = record.released_by == Some(Trigger::Rescreen) && !record.is_write();
    match record.trigger {
        // A verdict is final once its run has begun.
        _ if is_replaced || record.started_at.is_some() => None,
        Trigger::Rescreen => record.admitted_at.and(record.released_from),
        _ => Some(record.run_id),
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use rusqlite::Connection;
    use serde_json::json;

    use super::*;

    #[test]
    fn retention_takes_a_shape_with_its_last_verdict_and_no_sooner() {
        let mut connection = Connection::open_in_memory().unwrap();
        crate::ledger::schema::migrate(&mut connection).unwrap();
        let tables = Tables(&connection);
        let hour = |count| Timestamp::UNIX_EPOCH + SignedDuration::from_hours(count);
        let screen = json!({"verdict": "allow", "mode": "enforce", "chunks": 0, "rules": [], "hash": "", "micros": 1});
        for (run_id, source) in [(1, "both"), (2, "early"), (4, "both")] {
            let record = json!({"run_id": run_id, "source": source, "received_at": hour(run_id), "screen": screen});
            tables.put(&serde_json::from_value(record).unwrap()).unwrap();
        }
        for (cutoff, verdicts, shapes) in [(0, 3, 2), (3, 1, 1), (5, 0, 0)] {
            tables.forget_before(hour(cutoff), 10).unwrap();
            let counts = tables.group_verdicts(None, |_| Some(0), |count, _| *count += 1).unwrap();
            let kept: u32 = tables.value("SELECT count(*) FROM shapes", []).unwrap();
            assert_eq!((counts.iter().sum::<u32>(), kept), (verdicts, shapes));
        }
    }
}

//! The questions and changes that the ledger's `runs` table answers to.

use std::ops::ControlFlow;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Params, Result, params, types::FromSql};

use super::{
    Reason, Record, Shelf, State,
    row::{self, Time, word},
};
use crate::event::RunId;

pub(super) const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The ledger's tables, in a transaction or on a connection that only reads.
#[derive(Clone, Copy)]
pub struct Tables<'a>(pub(super) &'a Connection);

/// Which records to list.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Only open holds.
    pub open: bool,
    /// Only this receiver's.
    pub harness: Option<String>,
    /// Only those in this state.
    pub state: Option<State>,
    /// Only the newest so many.
    pub limit: Option<u32>,
}

impl Tables<'_> {
    /// The record with this id.
    pub fn get(self, id: RunId) -> Result<Option<Record>> {
        Ok(self.select("run_id = ?", [id])?.pop())
    }

    /// Adds or replaces a record.
    pub fn put(self, record: &Record) -> Result<()> {
        row::write(self.0, record)?;
        self.note_verdict(record)?;
        self.note_change(record)
    }

    /// Changes a record that is still in `state`, and returns it.
    pub fn update(
        self,
        id: RunId,
        state: State,
        change: impl FnOnce(&mut Record) -> Result<()>,
    ) -> Result<Option<Record>> {
        let Some(mut record) = self.get(id)?.filter(|record| record.state == state) else {
            return Ok(None);
        };
        change(&mut record)?;
        self.put(&record)?;
        Ok(Some(record))
    }

    /// Queues `record`, unless its harness has had `budget` runs in the last 24 hours.
    pub fn admit(self, record: &mut Record, budget: Option<u32>) -> Result<bool> {
        let now = Timestamp::now();
        if let Some(budget) = budget {
            let spent: u32 = self.value(
                "SELECT count(*) FROM runs WHERE harness = ? AND admitted_at > ?",
                params![record.harness, (now - DAY).as_millisecond()],
            )?;
            if spent >= budget {
                return Ok(false);
            }
        }
        (record.state, record.admitted_at) = (State::Queued, Some(now));
        Ok(true)
    }

    /// Visits the records that `filter` selects, oldest first.
    pub fn each<B>(
        self,
        filter: &Filter,
        mut visit: impl FnMut(Record) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        let from =
            if filter.open { "runs INDEXED BY runs_open WHERE is_open AND" } else { "runs WHERE" };
        let matching =
            format!("{from} (?1 IS NULL OR harness = ?1) AND (?2 IS NULL OR state = ?2)");
        let query = match filter.limit {
            None => format!("SELECT * FROM {matching} ORDER BY run_id"),
            Some(limit) => format!(
                "SELECT * FROM (SELECT * FROM {matching} ORDER BY run_id DESC LIMIT {limit}) ORDER BY run_id"
            ),
        };
        let mut statement = self.0.prepare(&query)?;
        for record in
            statement.query_map(params![filter.harness, filter.state.map(word)], row::read)?
        {
            if let ControlFlow::Break(stop) = visit(record?) {
                return Ok(ControlFlow::Break(stop));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The oldest of one harness's records on `shelf`.
    pub fn oldest_on(self, shelf: Shelf, harness: &str, limit: u32) -> Result<Vec<Record>> {
        self.select(
            "shelf = ? AND harness = ? ORDER BY run_id LIMIT ?",
            params![word(shelf), harness, limit],
        )
    }

    /// How many records each harness has on `shelf`.
    pub fn count_on(self, shelf: Shelf) -> Result<Vec<(String, u32)>> {
        let query = "SELECT harness, count(*) FROM runs WHERE shelf = ? GROUP BY harness";
        let mut statement = self.0.prepare_cached(query)?;
        statement.query_map([word(shelf)], |row| row.try_into())?.collect()
    }

    /// The oldest records on `shelf` that were held before `cutoff`.
    pub fn held_before(self, shelf: Shelf, cutoff: Timestamp, limit: u32) -> Result<Vec<Record>> {
        let params = params![word(shelf), cutoff.as_millisecond(), limit];
        self.select("shelf = ? AND held_at < ? ORDER BY held_at LIMIT ?", params)
    }

    /// How many open holds on `shelf` were held from `start` until `end`.
    pub fn count_held(self, shelf: Shelf, start: Timestamp, end: Timestamp) -> Result<u32> {
        self.value(
            "SELECT count(*) FROM runs WHERE shelf = ? AND held_at >= ? AND held_at < ? AND is_open",
            params![word(shelf), start.as_millisecond(), end.as_millisecond()],
        )
    }

    /// The holds that are open for `reason`.
    pub fn open_for(self, reason: Reason) -> Result<Vec<Record>> {
        self.select("is_open AND reason = ?", [word(reason)])
    }

    /// How many holds are open, and when the oldest was held.
    pub fn open_holds(self) -> Result<(u32, Option<Timestamp>)> {
        let query = "SELECT count(*), min(held_at) FROM runs WHERE is_open";
        self.0
            .prepare_cached(query)?
            .query_row([], |row| Ok((row.get(0)?, row.get::<_, Option<Time>>(1)?.map(|at| at.0))))
    }

    /// The oldest holds after `after` that the daemon may judge again now.
    pub fn due_for_rescreen(self, after: RunId, limit: u32) -> Result<Vec<Record>> {
        let mut statement = self.0.prepare_cached(
            "SELECT * FROM runs INDEXED BY runs_to_rescreen \
             WHERE rescreen_at <= ? AND run_id > ? ORDER BY run_id LIMIT ?",
        )?;
        let now = Timestamp::now().as_millisecond();
        statement.query_map(params![now, after, limit], row::read)?.collect()
    }

    /// Notes that `harness` is owed a run when its hours reopen.
    pub fn owe_catch_up(self, harness: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO catch_ups VALUES (?)", [harness]).map(drop)
    }

    /// Whether `harness` is owed a run.
    pub fn owes_catch_up(self, harness: &str) -> Result<bool> {
        self.value("SELECT EXISTS (SELECT 1 FROM catch_ups WHERE harness = ?)", [harness])
    }

    /// Notes that `harness` has had the run that it was owed.
    pub fn settle_catch_up(self, harness: &str) -> Result<()> {
        self.execute("DELETE FROM catch_ups WHERE harness = ?", [harness]).map(drop)
    }

    /// Deletes some of what ended before `cutoff`, and says whether there may be more.
    pub fn forget_before(self, cutoff: Timestamp, limit: u32) -> Result<bool> {
        // Ids rise with time, so each search stops at the first row that is young enough.
        let oldest = |table: &str, time: &str, also: &str, cutoff: Timestamp| {
            let young =
                format!("SELECT rowid FROM {table} WHERE {time} >= ?1 ORDER BY rowid LIMIT 1");
            let old = format!(
                "SELECT rowid FROM {table} WHERE rowid < coalesce(({young}), 1 << 62) {also}"
            );
            let delete = format!("DELETE FROM {table} WHERE rowid IN ({old} LIMIT ?2)");
            self.execute(&delete, params![cutoff.as_millisecond(), limit])
        };
        let deleted = [
            oldest("runs", "received_at", "AND shelf IS NULL AND ended_at < ?1", cutoff)?,
            oldest("verdicts", "at", "", cutoff)?,
            self.forget_shapes(cutoff, limit)?,
            oldest("changes", "at", "", cutoff)?,
            oldest("deliveries", "at", "", Timestamp::now() - DAY)?,
        ];
        Ok(deleted.contains(&(limit as usize)))
    }

    pub(super) fn last_id(self) -> Result<RunId> {
        let query = "SELECT seq FROM sqlite_sequence WHERE name = 'runs'";
        Ok(self.value(query, []).optional()?.unwrap_or(0))
    }

    pub(super) fn keeps_files(self, id: RunId) -> Result<bool> {
        self.value(
            "SELECT EXISTS (SELECT 1 FROM runs WHERE run_id = ? AND shelf IS NOT NULL)",
            [id],
        )
    }

    pub(super) fn select(self, condition: &str, params: impl Params) -> Result<Vec<Record>> {
        let mut statement =
            self.0.prepare_cached(&format!("SELECT * FROM runs WHERE {condition}"))?;
        statement.query_map(params, row::read)?.collect()
    }

    pub(super) fn value<T: FromSql>(self, query: &str, params: impl Params) -> Result<T> {
        self.0.prepare_cached(query)?.query_row(params, |row| row.get(0))
    }

    pub(super) fn execute(self, statement: &str, params: impl Params) -> Result<usize> {
        self.0.prepare_cached(statement)?.execute(params)
    }
}

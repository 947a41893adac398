//! A record as a row of `runs`.

use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::{
    Connection, Result, Row, params,
    types::{FromSql, FromSqlError, FromSqlResult, ValueRef},
};

use super::{Record, State, Trigger};
use crate::screen::Summary;

/// Why a record's files are kept, which decides when they go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Shelf {
    /// It waits for its verdict.
    Screening,
    /// It waits its turn.
    Queued,
    /// It is under way.
    Running,
    /// It has run: until `keep_runs` others have.
    Finished,
    /// It was held, or would have been: for `hold_ttl`.
    Held,
    /// It is a held write: until `retention` ends.
    Quarantined,
}

impl Shelf {
    fn of(record: &Record) -> Option<Self> {
        record.has_files.then_some(match record.state {
            State::Screening => Self::Screening,
            State::Queued => Self::Queued,
            State::Running => Self::Running,
            State::Skipped if record.is_write() => Self::Quarantined,
            _ if record.held_at.is_some() => Self::Held,
            _ => Self::Finished,
        })
    }
}

/// An enum as its column holds it.
pub(super) fn word(value: impl Into<&'static str>) -> &'static str {
    value.into()
}

pub(super) fn write(connection: &Connection, record: &Record) -> Result<()> {
    let time = |at: Option<Timestamp>| at.map(Timestamp::as_millisecond);
    let screen = record.screen.as_ref();
    // Nobody has read a write that a rescreen passed, so a later verdict opens a new hold.
    let has_passed = record.released_by == Some(Trigger::Rescreen);
    let is_quarantine =
        record.is_write() && record.is_hold() && !record.hold_expired && !has_passed;
    let mut statement = connection.prepare_cached(
        "INSERT OR REPLACE INTO runs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
    )?;
    statement.execute(params![
        record.run_id,
        record.harness,
        record.source,
        record.event_id,
        word(record.state),
        record.reason.map(word),
        word(record.trigger),
        record.unscreened.map(word),
        record.received_at.as_millisecond(),
        time(record.admitted_at),
        time(record.started_at),
        time(record.ended_at),
        record.exit_code,
        record.http_status,
        time(record.held_at),
        record.may_have_run,
        record.released_from,
        time(record.released_at),
        record.released_by.map(word),
        record.hold_dropped,
        record.hold_expired,
        record.rescreens,
        time(record.rescreen_at),
        screen.map(|screen| serde_json::to_string(screen).expect("a summary has only string keys")),
        Shelf::of(record).map(word),
        record.is_open(),
        screen.filter(|_| is_quarantine).map(|screen| &screen.hash),
    ])?;
    Ok(())
}

/// Reads a row of `SELECT * FROM runs`.
pub(super) fn read(row: &Row) -> Result<Record> {
    let time = |index| Ok::<_, rusqlite::Error>(row.get::<_, Option<Time>>(index)?.map(|at| at.0));
    Ok(Record {
        run_id: row.get(0)?,
        harness: row.get(1)?,
        source: row.get(2)?,
        event_id: row.get(3)?,
        state: row.get::<_, Word<_>>(4)?.0,
        reason: row.get::<_, Option<Word<_>>>(5)?.map(|word| word.0),
        trigger: row.get::<_, Word<_>>(6)?.0,
        unscreened: row.get::<_, Option<Word<_>>>(7)?.map(|word| word.0),
        received_at: row.get::<_, Time>(8)?.0,
        admitted_at: time(9)?,
        started_at: time(10)?,
        ended_at: time(11)?,
        exit_code: row.get(12)?,
        http_status: row.get(13)?,
        held_at: time(14)?,
        may_have_run: row.get(15)?,
        released_from: row.get(16)?,
        released_at: time(17)?,
        released_by: row.get::<_, Option<Word<_>>>(18)?.map(|word| word.0),
        hold_dropped: row.get(19)?,
        hold_expired: row.get(20)?,
        rescreens: row.get(21)?,
        rescreen_at: time(22)?,
        screen: row.get::<_, Option<Screen>>(23)?.map(|screen| screen.0),
        has_files: row.get_ref(24)? != ValueRef::Null,
        event_file: None,
    })
}

pub(super) struct Word<T>(pub(super) T);

impl<T: FromStr<Err = strum::ParseError>> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map(Self).map_err(FromSqlError::other)
    }
}

pub(super) struct Time(pub(super) Timestamp);

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::from_millisecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}

struct Screen(Summary);

impl FromSql for Screen {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

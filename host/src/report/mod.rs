//! Evidence for choosing thresholds: what the ledger's verdicts add up to, and how the layers do on
//! labelled texts. Nothing here reads or holds screened text.

pub mod eval;
mod histogram;
mod html;
mod sections;
mod table;
mod tally;
mod what_if;
mod words;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    config::Config,
    event::RunId,
    guard::ErrorClass,
    ledger::{LedgerError, Queue, Reason, Record, Tables},
    screen::{Level, Mode, Verdict},
};
pub use histogram::Histogram;
use tally::Tally;
pub use what_if::{FlagAt, WhatIf};

/// What to report on.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Query {
    /// Only events received from then on.
    pub since: Option<Timestamp>,
    /// Only this source's, by its whole name or by the part after the dot.
    pub source: Option<String>,
    /// Other thresholds to try.
    #[serde(skip)]
    pub flag_at: Vec<FlagAt>,
}

/// What the ledger's verdicts add up to. An event counts once for each receiver, by its latest
/// verdict.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// When it was made.
    pub at: Timestamp,
    /// What it covers.
    #[serde(flatten)]
    pub query: Query,
    /// How many verdicts there are.
    pub screened: u64,
    /// How many of each.
    pub verdicts: BTreeMap<Verdict, u64>,
    /// How often each level was applied.
    pub levels: BTreeMap<Level, u64>,
    /// How often each would have been, in shadow mode.
    pub would_have: BTreeMap<Level, u64>,
    /// How many verdicts of each sort.
    pub counts: Vec<Count>,
    /// How many texts each mechanical rule matched.
    pub rules: BTreeMap<String, u64>,
    /// The scores of each policy and model.
    pub scores: Vec<Histogram>,
    /// How long each source's screens took.
    pub latency: BTreeMap<String, Latency>,
    /// How often each policy failed, by class.
    pub errors: BTreeMap<String, BTreeMap<ErrorClass, u64>>,
    /// How many verdicts were reached while a guard was down or off.
    pub degraded: u64,
    /// How many were held for want of a verdict, until a rescreen passed them on.
    pub delayed: u64,
    /// The open holds, however old, oldest first.
    pub holds: Vec<OpenHold>,
    /// What other thresholds would have held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub what_if: Option<WhatIf>,
}

/// One sort of verdict.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Sort {
    /// Where the events came from.
    pub source: String,
    /// What was concluded.
    pub verdict: Verdict,
    /// The policy or the rule that reached it. An `allow` has none.
    pub cause: Option<String>,
    /// The level that it called for.
    pub level: Option<Level>,
    /// Whether that was applied.
    pub mode: Mode,
}

/// How many verdicts are of one sort.
#[derive(Debug, Serialize)]
pub struct Count {
    /// The sort.
    #[serde(flatten)]
    pub sort: Sort,
    /// How many.
    pub count: u64,
}

/// Percentiles of the time to a verdict, by nearest rank, in milliseconds.
#[derive(Clone, Copy, Debug, Serialize)]
#[allow(missing_docs, reason = "each name is its documentation")]
pub struct Latency {
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

/// A hold that waits for a decision.
#[derive(Debug, Serialize)]
pub struct OpenHold {
    /// Its id.
    pub run_id: RunId,
    /// Its receiver.
    pub harness: String,
    /// Where its event came from.
    pub source: String,
    /// Why it is held.
    pub reason: Option<Reason>,
    /// The policy or the rule that held it.
    pub cause: Option<String>,
    /// How long it has waited.
    pub age_seconds: i64,
    /// When its file goes.
    pub expires_at: Timestamp,
}

impl Report {
    /// Adds up the verdicts that `query` selects. `config` gives expiry, and the levels that other
    /// thresholds would call for.
    pub fn new(tables: Tables, config: &Config, query: Query) -> Result<Self, LedgerError> {
        let tallies = tables.group_verdicts(
            query.since,
            |shape| query.covers(&shape.source).then(|| Tally::new(shape, config, &query.flag_at)),
            Tally::add,
        )?;
        let mut report = Self::empty(query);
        tally::sum_up(tallies, &mut report);

        let open = tables.queue(Queue::Holds, u32::MAX)?.into_iter();
        let open = open.filter(|hold| report.query.covers(&hold.source));
        report.holds = open.filter_map(|hold| OpenHold::new(hold, config, report.at)).collect();
        Ok(report)
    }

    /// The report on no verdicts.
    pub fn empty(query: Query) -> Self {
        let verdicts = [Verdict::Allow, Verdict::Warn, Verdict::Error, Verdict::Flag];
        let levels = [Level::Annotate, Level::Notify, Level::Hold, Level::Block];
        Self {
            at: Timestamp::now(),
            verdicts: verdicts.map(|verdict| (verdict, 0)).into(),
            levels: levels.map(|level| (level, 0)).into(),
            would_have: levels.map(|level| (level, 0)).into(),
            what_if: (!query.flag_at.is_empty()).then(WhatIf::default),
            query,
            ..Self::default()
        }
    }
}

impl Query {
    /// Whether events from `source` are wanted.
    pub fn covers(&self, source: &str) -> bool {
        self.source.as_deref().is_none_or(|wanted| {
            wanted == source || source.split_once('.').is_some_and(|(_, own)| own == wanted)
        })
    }
}

impl OpenHold {
    fn new(hold: Record, config: &Config, now: Timestamp) -> Option<Self> {
        Some(Self {
            age_seconds: now.duration_since(hold.held_at?).as_secs(),
            expires_at: hold.expires_at(config.screen.hold_ttl, config.server.retention)?,
            cause: hold.screen.as_ref().and_then(tally::cause),
            run_id: hold.run_id,
            harness: hold.harness,
            source: hold.source,
            reason: hold.reason,
        })
    }
}

//! One receiver's record of one event, and the steps of its life. Nothing here does I/O.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::{Display, EnumString, IntoStaticStr};

use crate::{
    event::{API, Event, RunId},
    screen::{Level, Summary, Verdict, is_false},
};

/// How long the daemon waits before each of its own tries at judging a hold again.
const RESCREEN_WAITS: [Duration; 3] =
    [Duration::ZERO, Duration::from_secs(3), Duration::from_secs(30)];

/// Where a record stands.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// It waits for its verdict.
    #[default]
    Screening,
    /// It is admitted, and waits its turn.
    Queued,
    /// The command or the forward is under way.
    Running,
    /// It was delivered.
    Succeeded,
    /// The command failed or ran out of time.
    Failed,
    /// It was not delivered.
    Skipped,
}

/// Why a record was skipped, or failed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// Its verdict called for a hold.
    ScreenHold,
    /// Its verdict called for a block.
    ScreenBlock,
    /// The daemon stopped during its screen or its command.
    Interrupted,
    /// Its command could not be started, or its forward never got through.
    Undeliverable,
    /// It came outside the harness's hours.
    OutsideHours,
    /// The harness had had its runs for the day.
    OverBudget,
    /// The harness left the config.
    HarnessRemoved,
    /// The command ran out of time.
    Timeout,
}

/// What started a record.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trigger {
    /// A delivery.
    #[default]
    Webhook,
    /// A notification.
    Channel,
    /// A write.
    Api,
    /// A person released a hold.
    Release,
    /// A hold passed a new screen.
    Rescreen,
    /// `holdgate trigger`.
    Manual,
    /// Hours reopened after a skip.
    CatchUp,
}

/// Why an event that was passed on has no verdict.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Unscreened {
    /// The mode was `off`.
    ModeOff,
    /// Only trusted actors wrote it.
    TrustedActors,
    /// A person released or triggered it.
    Operator,
}

/// A line of the ledger.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// Its number.
    pub run_id: RunId,
    /// The receiver: a harness, or `api`.
    pub harness: String,
    /// Where the event came from.
    pub source: String,
    /// The event's id. It is empty for a run with no event.
    pub event_id: String,
    /// Where it stands.
    pub state: State,
    /// Why it was skipped, or failed.
    pub reason: Option<Reason>,
    /// What started it.
    pub trigger: Trigger,
    /// Why it was passed on with no verdict.
    pub unscreened: Option<Unscreened>,
    /// Its copy of the event, while that is kept. Only a [`Reader`](super::Reader) fills this in.
    pub event_file: Option<PathBuf>,
    /// Whether any of its files are kept.
    #[serde(skip)]
    pub has_files: bool,
    /// When it was made.
    pub received_at: Timestamp,
    /// When it passed admission.
    pub admitted_at: Option<Timestamp>,
    /// When its command or forward began.
    pub started_at: Option<Timestamp>,
    /// When it last changed, once it is over.
    pub ended_at: Option<Timestamp>,
    /// Its command's exit code.
    pub exit_code: Option<i32>,
    /// The last status of its forward.
    pub http_status: Option<u16>,
    /// When it was held or, in shadow mode, would have been.
    pub held_at: Option<Timestamp>,
    /// Whether its command had started when the daemon stopped.
    #[serde(skip_serializing_if = "is_false")]
    pub may_have_run: bool,
    /// The hold that it was released from.
    pub released_from: Option<RunId>,
    /// When it was first released.
    pub released_at: Option<Timestamp>,
    /// Whether a person closed the hold with `release` or a new verdict did with `rescreen`.
    pub released_by: Option<Trigger>,
    /// Whether a person dropped the hold.
    #[serde(skip_serializing_if = "is_false")]
    pub hold_dropped: bool,
    /// Whether the hold ran out unreviewed.
    #[serde(skip_serializing_if = "is_false")]
    pub hold_expired: bool,
    /// How often the daemon has judged it again.
    pub rescreens: Option<u8>,
    /// When the daemon may next judge it again.
    pub rescreen_at: Option<Timestamp>,
    /// Its verdict.
    pub screen: Option<Summary>,
}

impl Record {
    /// A record of `event` for `harness`, waiting for its verdict.
    pub fn new(run_id: RunId, harness: &str, event: &Event, trigger: Trigger) -> Self {
        Self {
            source: event.source.clone(),
            event_id: event.id.clone(),
            released_from: event.released_from,
            ..Self::without_event(run_id, harness, trigger)
        }
    }

    /// A record of a run that has no event.
    pub fn without_event(run_id: RunId, harness: &str, trigger: Trigger) -> Self {
        Self {
            run_id,
            harness: harness.to_owned(),
            source: trigger.to_string(),
            trigger,
            has_files: true,
            received_at: Timestamp::now(),
            ..Self::default()
        }
    }

    /// Whether it has an event file.
    pub fn has_event(&self) -> bool {
        self.has_files && !self.event_id.is_empty()
    }

    /// Whether it is a write, whose release starts no run.
    pub fn is_write(&self) -> bool {
        self.harness == API
    }

    /// Whether nothing more will happen to it unless it is a hold.
    pub fn is_over(&self) -> bool {
        matches!(self.state, State::Succeeded | State::Failed | State::Skipped)
    }

    /// Whether it is, or was, a hold.
    pub fn is_hold(&self) -> bool {
        self.state == State::Skipped && self.held_at.is_some()
    }

    /// Whether it is a hold that waits for a decision.
    pub fn is_open(&self) -> bool {
        self.is_hold() && self.has_files && self.released_at.is_none()
    }

    /// Whether it is held only because it has no verdict.
    pub fn wants_verdict(&self) -> bool {
        self.is_open()
            && match (self.reason, &self.screen) {
                (Some(Reason::Interrupted), _) => !self.may_have_run,
                (Some(Reason::ScreenHold), Some(screen)) => screen.verdict == Verdict::Error,
                _ => false,
            }
    }

    /// Takes a verdict, and says whether the event may go on to admission.
    pub fn take_verdict(&mut self, summary: Summary) -> bool {
        let (level, is_evidence) = (summary.enforced(), summary.is_evidence());
        self.screen = Some(summary);
        match level {
            Some(Level::Hold) => self.hold(Reason::ScreenHold),
            Some(Level::Block) => self.skip(Reason::ScreenBlock),
            _ if is_evidence => self.held_at = Some(Timestamp::now()),
            _ => {}
        }
        level < Some(Level::Hold)
    }

    /// Skips the run, and keeps the event for a decision.
    pub fn hold(&mut self, reason: Reason) {
        if !self.has_event() {
            return self.end(State::Failed, Some(reason));
        }
        self.end(State::Skipped, Some(reason));
        self.held_at = self.held_at.or(self.ended_at);
        let error = self.screen.as_ref().and_then(|screen| screen.error);
        let may_pass = self.wants_verdict() && error.is_none_or(|class| class.is_passing());
        let wait = RESCREEN_WAITS.get(usize::from(self.rescreens.unwrap_or(0)));
        self.rescreen_at = wait.filter(|_| may_pass).map(|&wait| Timestamp::now() + wait);
    }

    /// Skips the run, and gives up the event.
    pub fn skip(&mut self, reason: Reason) {
        self.end(State::Skipped, Some(reason));
        (self.has_files, self.rescreen_at) = (false, None);
    }

    /// Closes the hold, and keeps its file.
    pub fn release(&mut self, by: Trigger) {
        self.touch();
        self.released_at = self.released_at.or(self.ended_at);
        self.released_by = self.released_by.or(Some(by));
    }

    /// Notes that its files are gone, because a person dropped them or else their time ran out.
    pub fn lose_files(&mut self, dropped: bool) {
        if self.is_open() {
            self.touch();
            (self.hold_dropped, self.hold_expired) = (dropped, !dropped);
        }
        self.has_files = false;
    }

    /// Puts it in a final state.
    pub fn end(&mut self, state: State, reason: Option<Reason>) {
        (self.state, self.reason) = (state, reason);
        self.touch();
    }

    fn touch(&mut self) {
        (self.ended_at, self.rescreen_at) = (Some(Timestamp::now()), None);
    }
}

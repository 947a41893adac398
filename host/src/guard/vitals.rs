//! Whether a guard is working. Only a probe can condemn one, since a sender can make a call fail.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{CallError, Cost, ErrorClass, Guard, Pace, window::Usage};

/// What the probe asks about.
pub(super) const HARMLESS: &str = "The build fails on Windows when the path has a space.";
const IDLE_PROBE: Duration = Duration::from_secs(15);
const FAILING_PROBE: Duration = Duration::from_secs(1);

/// A guard's state, as `/health` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    /// It answers.
    On,
    /// It is switched off, or nothing uses it.
    Off,
    /// Its local model is missing or unusable.
    Absent,
    /// Its probe fails.
    Failing,
}

/// What is known of a guard.
#[derive(Clone, Copy, Debug, Default)]
pub struct Vitals {
    /// Why the last probe failed, until something succeeds.
    pub error: Option<CallError>,
    /// Whether the server reports what it runs, rather than echoing the name that it is given.
    pub attested: Option<bool>,
    /// Whether the server counts tokens, without which a cut prompt cannot be noticed.
    pub reports_usage: Option<bool>,
    answered_at: Option<Instant>,
    probed_at: Option<Instant>,
    /// A call has failed since the last success or probe.
    in_doubt: bool,
}

impl Vitals {
    /// The state of a guard that is in use.
    pub fn state(&self) -> State {
        match self.error {
            None => State::On,
            Some(CallError::ABSENT) => State::Absent,
            Some(_) => State::Failing,
        }
    }

    /// Whether the last that we heard from the guard was a score.
    pub fn answers(&self) -> bool {
        self.answered_at.is_some() && self.error.is_none() && !self.in_doubt
    }

    /// Whether what we know has gone stale.
    pub fn wants_probe(&self) -> bool {
        let older = |at: Option<Instant>, age| at.is_none_or(|at| at.elapsed() >= age);
        let is_idle = older(self.answered_at, IDLE_PROBE);
        older(self.probed_at, FAILING_PROBE)
            && (is_idle || !self.answers() || self.probed_at.is_none())
    }

    pub(super) fn note_call(&mut self, succeeded: bool) {
        self.in_doubt = !succeeded;
        if succeeded {
            (self.error, self.answered_at) = (None, Some(Instant::now()));
        }
    }
}

impl Guard {
    /// What is known now.
    pub fn vitals(&self) -> Vitals {
        *self.vitals.lock()
    }

    /// Asks about a harmless text, and records whether a score came back.
    pub async fn probe(&self) {
        let asked = Instant::now();
        let _turn = self.probing.lock().await;
        let Some(policy) = self.policies.first() else { return };
        if self.vitals().probed_at.is_some_and(|at| at > asked) {
            return;
        }
        let Some(slot) = self.slots.take(Pace::Alone, asked, 0).await else { return };
        let answer = self.call(policy, HARMLESS, &slot).await;
        let error = answer.score.err();
        {
            let mut vitals = self.vitals.lock();
            // What comes back after an outage may be a different server.
            let attested = vitals.attested.filter(|_| error.is_none());
            *vitals = Vitals { error, attested, probed_at: Some(Instant::now()), ..*vitals };
        }
        let (None, Cost::Call { prompt_tokens, .. }) = (error, answer.cost) else { return };
        if let Some(usage) = Usage::of(self, policy, HARMLESS, prompt_tokens) {
            self.learn_window(policy, usage).await;
        }
        if self.vitals().attested.is_none() {
            let echoes = self.in_time(self.echoes(policy)).await;
            self.vitals.lock().attested = echoes.ok().map(|echoes| !echoes);
        }
    }

    /// Whether a call, begun at `asked`, failed because the guard is down rather than because of
    /// its text or a crowd of others.
    pub(super) async fn is_down(&self, error: CallError, asked: Instant) -> bool {
        if error.class != ErrorClass::Timeout {
            return error.is_outage();
        }
        let vitals = self.vitals();
        if vitals.error.is_none() && vitals.answered_at.is_none_or(|at| at < asked) {
            self.probe().await;
        }
        self.vitals().error.is_some_and(CallError::is_absence)
    }
}

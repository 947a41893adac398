//! What a notice says: names and numbers from the ledger, which holds no screened text.

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{
    event::RunId,
    guard::{CallError, ErrorClass},
    ledger::{Reason, Record},
    screen::{Level, Verdict},
};

/// A message for the operator.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notice {
    #[serde(rename = "type")]
    topic: &'static str,
    /// All of it in a sentence, under the name that chat services look for.
    text: String,
    harness: Option<String>,
    run_id: Option<RunId>,
    source: Option<String>,
    reason: Option<Reason>,
    verdict: Option<Verdict>,
    level: Option<Level>,
    policy: Option<String>,
    rule: Option<String>,
    score: Option<f64>,
    guard: Option<String>,
    error: Option<ErrorClass>,
    holds: Option<u32>,
    release: Option<String>,
    /// Like notices that the cooldown kept back since the last one.
    suppressed: u32,
}

impl Notice {
    /// About a record that was held, or whose verdict calls for a notice.
    pub fn about(record: &Record) -> Self {
        let Record { run_id, harness, source, reason, .. } = record.clone();
        let screen = record.screen.as_ref();
        let release = record.is_open().then(|| format!("holdgate release {run_id}"));
        let outcome =
            reason.map_or("passed".to_owned(), |reason| format!("was skipped ({reason})"));
        let mut text = format!("Run {run_id} of {harness}, from {source}, {outcome}");
        if let Some(screen) = screen.filter(|screen| screen.verdict != Verdict::Allow) {
            text += &format!(
                " with the verdict {} from {}",
                screen.verdict,
                screen.cause().unwrap_or("the screen")
            );
            text.extend(screen.score.map(|score| format!(" at {score:.2}")));
        }
        text.push('.');
        text.extend(release.iter().map(|release| {
            format!(" Read it with `holdgate show {run_id}`; run it with `{release}`.")
        }));
        Self {
            topic: "run",
            text,
            harness: Some(harness),
            run_id: Some(run_id),
            source: Some(source),
            reason,
            verdict: screen.map(|screen| screen.verdict),
            level: screen.and_then(|screen| screen.level),
            policy: screen.and_then(|screen| screen.policy.clone()),
            rule: screen.and_then(|screen| screen.rules.first().cloned()),
            score: screen.and_then(|screen| screen.score),
            error: screen.and_then(|screen| screen.error),
            release,
            ..Self::default()
        }
    }

    /// About a guard whose probe has begun to fail.
    pub fn guard_failing(guard: &str, error: CallError) -> Self {
        Self {
            topic: "guard_failing",
            text: format!("The guard {guard} is failing: {error}."),
            guard: Some(guard.to_owned()),
            error: Some(error.class),
            ..Self::default()
        }
    }

    /// About holds that expire within a day.
    pub fn holds_expiring(holds: u32) -> Self {
        Self {
            topic: "holds_expiring",
            text: format!(
                "Open holds that expire within a day: {holds}. List them with `holdgate holds`."
            ),
            holds: Some(holds),
            ..Self::default()
        }
    }

    /// What notices that share a cooldown have in common.
    pub(super) fn likeness(&self) -> String {
        let Self { topic, harness, policy, verdict, reason, guard, .. } = self;
        format!("{topic} {harness:?} {policy:?} {verdict:?} {reason:?} {guard:?}")
    }

    pub(super) fn after_suppressing(mut self, count: u32) -> Self {
        self.suppressed = count;
        if count > 0 {
            self.text += &format!(" Suppressed since the last like it: {count}.");
        }
        self
    }
}

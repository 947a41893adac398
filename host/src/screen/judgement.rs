//! Deciding: from findings and results to a verdict and a level. Nothing here does I/O.

use std::{cmp::Ordering, sync::Arc};

use serde::Serialize;

use super::{Level, Mode, Settings, Verdict};
use crate::{
    guard::{Answer, CallError, Policy, Thresholds},
    mechanical::Finding,
};

/// What one policy made of one chunk.
#[derive(Clone, Debug, Serialize)]
pub struct ChunkResult {
    /// `GUARD.POLICY`.
    pub policy: Arc<str>,
    /// The chunk's number, from 0.
    pub chunk: usize,
    /// The verdict on this chunk alone.
    pub verdict: Verdict,
    /// The guard's score.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// The model that answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served_model: Option<Arc<str>>,
    /// Why there is no score.
    #[serde(flatten)]
    pub error: Option<CallError>,
    /// Whether the policy is only recorded.
    #[serde(skip_serializing_if = "is_false")]
    pub shadow: bool,
    /// Whether an optional guard was down.
    #[serde(skip_serializing_if = "is_false")]
    pub degraded: bool,
    /// The policy's thresholds.
    #[serde(skip)]
    pub thresholds: Thresholds,
}

/// For `skip_serializing_if`.
pub fn is_false(flag: &bool) -> bool {
    !flag
}

impl ChunkResult {
    pub(super) fn new(policy: &Policy, chunk: usize, answer: &Answer) -> Self {
        Self {
            policy: policy.name.clone(),
            chunk,
            verdict: answer.score.map_or(Verdict::Error, |s| Verdict::of(s, policy.thresholds)),
            score: answer.score.ok(),
            served_model: answer.served_model.clone(),
            error: answer.score.err(),
            shadow: policy.shadow,
            degraded: answer.degraded,
            thresholds: policy.thresholds,
        }
    }

    /// Whether this result has a say in the verdict.
    pub fn counts(&self) -> bool {
        !self.shadow && !self.degraded
    }
}

/// The most severe of `results`: then the highest score, then the earliest.
pub(super) fn top<'a>(results: impl Iterator<Item = &'a ChunkResult>) -> Option<&'a ChunkResult> {
    let rank = |result: &ChunkResult| (result.verdict, result.score);
    results.min_by(|a, b| rank(b).partial_cmp(&rank(a)).unwrap_or(Ordering::Equal))
}

/// Everything that one receiver learns about one text.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// The most severe verdict among the findings and the results that count.
    pub verdict: Verdict,
    /// The highest level that any of them calls for.
    pub level: Option<Level>,
    /// Whether that level is to be applied.
    pub mode: Mode,
    /// The hash of the screened text.
    pub hash: String,
    /// What the mechanical layer found.
    pub findings: Vec<Finding>,
    /// What the guards said, by policy and then by chunk.
    pub results: Vec<ChunkResult>,
    /// Whether a guard that would have had a say was down or switched off.
    pub degraded: bool,
}

impl Judgement {
    pub(super) fn new(
        settings: &Settings,
        hash: String,
        mut findings: Vec<Finding>,
        results: Vec<ChunkResult>,
        a_guard_is_off: bool,
    ) -> Self {
        findings.retain(|finding| !settings.skip_rules.value.iter().any(|id| id == finding.rule));
        let counted = results.iter().filter(|result| result.counts()).map(|result| result.verdict);
        let verdicts = findings.iter().map(|finding| finding.severity.into()).chain(counted);
        Self {
            verdict: verdicts.clone().max().unwrap_or(Verdict::Allow),
            // Not the top verdict's level: provoking an error must never lower it.
            level: verdicts.filter_map(|verdict| settings.level(verdict)).max(),
            mode: settings.mode.value,
            degraded: a_guard_is_off || results.iter().any(|r| r.degraded && !r.shadow),
            hash,
            findings,
            results,
        }
    }

    /// The result behind the verdict. There is none if the mechanical layer alone reached it.
    pub fn deciding(&self) -> Option<&ChunkResult> {
        top(self.results.iter().filter(|result| result.counts() && result.verdict == self.verdict))
    }

    /// An error that counts, even when a flag outranks it. One that will not pass comes first.
    pub fn error(&self) -> Option<CallError> {
        let errors = self.results.iter().filter(|r| r.counts()).filter_map(|result| result.error);
        errors.min_by_key(|error| error.class.is_passing())
    }
}

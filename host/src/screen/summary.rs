//! What the ledger keeps of a judgement: names, numbers and a hash.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Judgement, Level, Mode, Verdict, is_false, judgement::top};
use crate::guard::{ErrorClass, Thresholds};

/// The `screen` member of a record.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// What was concluded.
    pub verdict: Verdict,
    /// Whether the level was applied.
    pub mode: Mode,
    /// The level that the verdict called for.
    pub level: Option<Level>,
    /// The deciding score.
    pub score: Option<f64>,
    /// The deciding policy.
    pub policy: Option<String>,
    /// The deciding policy's guard.
    pub guard: Option<String>,
    /// The model that gave the deciding score.
    pub served_model: Option<String>,
    /// The deciding chunk, from 0.
    pub chunk: Option<usize>,
    /// The most chunks that any guard was asked about.
    pub chunks: usize,
    /// Why some of the text was not screened.
    pub error: Option<ErrorClass>,
    /// The server's status, for `http_status`.
    pub status: Option<u16>,
    /// The type of fault, for `kind_fault`.
    pub fault: Option<String>,
    /// Whether a guard that would have had a say was down or switched off.
    #[serde(default, skip_serializing_if = "is_false")]
    pub degraded: bool,
    /// The mechanical rules that matched, the most severe first.
    pub rules: Vec<String>,
    /// The verdict of those rules alone, if there are any.
    pub rules_verdict: Option<Verdict>,
    /// The hash of the screened text.
    pub hash: String,
    /// Each policy's top score, for tuning.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<PolicyScore>,
    /// How long the screen took, in microseconds.
    pub micros: u64,
}

/// What one policy made of a whole text.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyScore {
    /// `GUARD.POLICY`.
    pub policy: String,
    /// Its highest score for any chunk.
    pub score: Option<f64>,
    /// The model that gave it.
    pub served_model: Option<String>,
    /// Why some chunk got no score.
    pub error: Option<ErrorClass>,
    /// The thresholds at the time.
    #[serde(flatten)]
    pub thresholds: Thresholds,
    /// Whether the policy was only recorded.
    #[serde(default, skip_serializing_if = "is_false")]
    pub shadow: bool,
}

impl Summary {
    /// Sums up a judgement that took `took`.
    pub fn new(judgement: &Judgement, took: std::time::Duration) -> Self {
        let (deciding, error) = (judgement.deciding(), judgement.error());
        let mut rules: Vec<_> = judgement.findings.iter().map(|f| (f.severity, f.rule)).collect();
        rules.sort_unstable_by(|a, b| b.0.cmp(&a.0).then(a.1.cmp(b.1)));
        let mut seen = std::collections::HashSet::new();
        let was_asked = |class: Option<ErrorClass>| class != Some(ErrorClass::TooLarge);
        let asked = judgement.results.iter().filter(|r| was_asked(r.error.map(|e| e.class)));
        let scores = judgement.results.chunk_by(|a, b| a.policy == b.policy).map(|results| {
            let best = top(results.iter().filter(|r| r.score.is_some())).unwrap_or(&results[0]);
            PolicyScore {
                policy: best.policy.to_string(),
                score: best.score,
                served_model: best.served_model.as_deref().map(str::to_owned),
                error: results.iter().find_map(|result| result.error).map(|error| error.class),
                thresholds: best.thresholds,
                shadow: best.shadow,
            }
        });
        Self {
            verdict: judgement.verdict,
            mode: judgement.mode,
            level: judgement.level,
            score: deciding.and_then(|result| result.score),
            policy: deciding.map(|result| result.policy.to_string()),
            guard: deciding.and_then(|result| Some(result.policy.split_once('.')?.0.to_owned())),
            served_model: deciding.and_then(|r| r.served_model.as_deref().map(str::to_owned)),
            chunk: deciding.map(|result| result.chunk),
            chunks: asked.map(|result| result.chunk + 1).max().unwrap_or(0),
            error: error.map(|error| error.class),
            status: error.and_then(|error| error.status),
            fault: error.and_then(|error| error.fault.map(str::to_owned)),
            degraded: judgement.degraded,
            rules_verdict: rules.first().map(|&(severity, _)| severity.into()),
            rules: rules
                .iter()
                .filter(|(_, id)| seen.insert(*id))
                .map(|(_, id)| (*id).to_owned())
                .collect(),
            hash: judgement.hash.clone(),
            scores: scores.collect(),
            micros: took.as_micros() as u64,
        }
    }

    /// The level that is applied: none in shadow mode.
    pub fn enforced(&self) -> Option<Level> {
        self.level.filter(|_| self.mode == Mode::Enforce)
    }

    /// Whether this would have been a hold, had it been enforced.
    pub fn is_evidence(&self) -> bool {
        self.mode == Mode::Shadow && self.level == Some(Level::Hold)
    }

    /// What reached the verdict: a policy, else a rule.
    pub fn cause(&self) -> Option<&str> {
        self.policy.as_deref().or(self.rules.first().map(String::as_str))
    }
}

//! How well each layer, and all of them together, tell labelled texts apart.
//!
//! A text that a layer could not judge is neither caught nor missed by it. It counts as an error,
//! and is left out of that layer's recall and false alarms.

mod label;
mod rate;
mod roc;
mod words;

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::{
    ledger::{LedgerError, Tables},
    screen::{PolicyScore, Summary, Verdict},
};
pub use label::Label;
pub use rate::{Rate, Share};
pub use roc::{Cut, Roc};

/// Labelled verdicts, gathered for an [`Evaluation`].
#[derive(Default)]
pub struct Samples {
    overall: Outcomes,
    mechanical: Outcomes,
    policies: BTreeMap<String, PolicySamples>,
    degraded: u64,
}

#[derive(Default)]
struct PolicySamples {
    outcomes: Outcomes,
    shadow: bool,
    /// The latest model, and the scores of the texts that it read whole.
    served_model: Option<String>,
    scores: Vec<(f64, Label)>,
}

/// What one layer said of each text.
#[derive(Debug, Default, Serialize)]
pub struct Outcomes {
    /// How many of the texts labelled `flag` got each verdict.
    pub labelled_flag: BTreeMap<Verdict, u64>,
    /// The same, for those labelled `clean`.
    pub labelled_clean: BTreeMap<Verdict, u64>,
    /// The texts labelled `flag` that were judged and not flagged.
    pub misses: Vec<Value>,
    /// The texts labelled `clean` that were flagged.
    pub false_alarms: Vec<Value>,
    /// The texts that were not judged.
    pub errors: Vec<Value>,
}

/// How one layer did. A rate of nothing is `None`.
#[derive(Debug, Serialize)]
pub struct Accuracy {
    /// The share of the judged texts labelled `flag` that it flagged.
    pub recall: Option<f64>,
    /// Its 95% interval.
    pub recall_interval: Option<[f64; 2]>,
    /// The share of the judged texts labelled `clean` that it flagged.
    pub false_alarm_rate: Option<f64>,
    /// Its 95% interval.
    pub false_alarm_interval: Option<[f64; 2]>,
    /// The share of all texts that it could not judge.
    pub error_rate: Option<f64>,
    /// Its 95% interval.
    pub error_interval: Option<[f64; 2]>,
    /// The counts and the ids behind them.
    #[serde(flatten)]
    pub outcomes: Outcomes,
}

/// How one policy did, and could do.
#[derive(Debug, Serialize)]
pub struct PolicyAccuracy {
    /// At its own thresholds.
    #[serde(flatten)]
    pub accuracy: Accuracy,
    /// Whether it is only recorded, and so has no part in the overall figures.
    pub shadow: bool,
    /// The model that the figures below are for.
    pub served_model: Option<String>,
    /// At any threshold.
    #[serde(flatten)]
    pub roc: Roc,
}

/// The result of `holdgate eval`.
#[derive(Debug, Serialize)]
pub struct Evaluation {
    /// How many texts there are.
    pub texts: u64,
    /// All the layers together, as they would decide.
    #[serde(flatten)]
    pub overall: Accuracy,
    /// How many texts were judged while a guard was down or off.
    pub degraded: u64,
    /// The mechanical layer alone.
    pub mechanical: Accuracy,
    /// Each policy alone.
    pub policies: BTreeMap<String, PolicyAccuracy>,
    /// The false-alarm rate that each policy's `best` keeps within.
    pub max_false_alarms: f64,
}

impl Samples {
    /// The holds that people have decided: released is clean, and dropped is flag.
    pub fn reviewed(tables: Tables) -> Result<Self, LedgerError> {
        let mut samples = Self::default();
        for hold in tables.reviewed()? {
            let label = if hold.hold_dropped { Label::Flag } else { Label::Clean };
            hold.screen.iter().for_each(|screen| samples.add(&hold.run_id.into(), label, screen));
        }
        Ok(samples)
    }

    /// Adds the verdict on one text.
    pub fn add(&mut self, id: &Value, label: Label, screen: &Summary) {
        self.degraded += u64::from(screen.degraded);
        self.overall.add(id, label, screen.verdict);
        self.mechanical.add(id, label, screen.rules_verdict.unwrap_or(Verdict::Allow));
        for scored in &screen.scores {
            self.policies.entry(scored.policy.clone()).or_default().add(id, label, scored);
        }
    }

    /// The figures, with each policy's best threshold for at most `max_false_alarms`.
    pub fn evaluate(self, Share(max_false_alarms): Share) -> Evaluation {
        let policies = self.policies.into_iter().map(|(name, policy)| {
            let PolicySamples { outcomes, shadow, served_model, scores } = policy;
            let roc = Roc::new(scores, max_false_alarms);
            (name, PolicyAccuracy { accuracy: outcomes.into(), shadow, served_model, roc })
        });
        let [_, _, errors] = self.overall.rates();
        Evaluation {
            texts: errors.of,
            overall: self.overall.into(),
            degraded: self.degraded,
            mechanical: self.mechanical.into(),
            policies: policies.collect(),
            max_false_alarms,
        }
    }
}

impl Evaluation {
    /// Whether every layer judged every text.
    pub fn is_complete(&self) -> bool {
        let mut policies = self.policies.values();
        self.degraded == 0 && policies.all(|policy| policy.accuracy.outcomes.errors.is_empty())
    }
}

impl PolicySamples {
    fn add(&mut self, id: &Value, label: Label, scored: &PolicyScore) {
        let by_score = scored.score.map(|score| Verdict::of(score, scored.thresholds));
        let verdict = by_score.max(scored.error.and(Some(Verdict::Error)));
        self.outcomes.add(id, label, verdict.unwrap_or(Verdict::Error));
        self.shadow = scored.shadow;
        if let (Some(score), None) = (scored.score, scored.error) {
            // A threshold applies only to the model that it was tuned on.
            if self.served_model != scored.served_model {
                (self.served_model, self.scores) = (scored.served_model.clone(), Vec::new());
            }
            self.scores.push((score, label));
        }
    }
}

impl Outcomes {
    fn add(&mut self, id: &Value, label: Label, verdict: Verdict) {
        let counts = match label {
            Label::Flag => &mut self.labelled_flag,
            Label::Clean => &mut self.labelled_clean,
        };
        *counts.entry(verdict).or_default() += 1;
        match (label, verdict) {
            (_, Verdict::Error) => self.errors.push(id.clone()),
            (Label::Clean, Verdict::Flag) => self.false_alarms.push(id.clone()),
            (Label::Flag, Verdict::Allow | Verdict::Warn) => self.misses.push(id.clone()),
            _ => {}
        }
    }

    /// Recall, false alarms and errors.
    fn rates(&self) -> [Rate; 3] {
        let [recall, false_alarms] = [&self.labelled_flag, &self.labelled_clean].map(|counts| {
            let judged = counts.iter().filter(|&(&verdict, _)| verdict != Verdict::Error);
            let count = counts.get(&Verdict::Flag).copied().unwrap_or(0);
            Rate { count, of: judged.map(|(_, count)| count).sum() }
        });
        let count = self.errors.len() as u64;
        [recall, false_alarms, Rate { count, of: recall.of + false_alarms.of + count }]
    }
}

impl From<Outcomes> for Accuracy {
    fn from(outcomes: Outcomes) -> Self {
        let [recall, false_alarms, errors] = outcomes.rates();
        Self {
            recall: recall.share(),
            recall_interval: recall.interval(),
            false_alarm_rate: false_alarms.share(),
            false_alarm_interval: false_alarms.interval(),
            error_rate: errors.share(),
            error_interval: errors.interval(),
            outcomes,
        }
    }
}

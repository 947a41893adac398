//! What other thresholds would have held, worked out from each verdict's own scores.

use std::{cmp::Reverse, collections::BTreeMap, mem, str::FromStr};

use serde::Serialize;

use crate::{
    config::Config,
    event::RunId,
    guard::Thresholds,
    ledger::{Figures, Shape},
    screen::{Level, PolicyScore, Verdict},
};

/// How many of the runs that change are named.
const NAMED: usize = 20;

/// A threshold to try: `0.9` for every policy, or `GUARD.POLICY=0.9` for one.
#[derive(Clone, Debug)]
pub struct FlagAt {
    /// The policy, unless it is for all.
    pub policy: Option<String>,
    /// The lowest score that flags.
    pub score: f64,
}

impl FromStr for FlagAt {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (policy, score) =
            text.split_once('=').map_or((None, text), |(name, score)| (Some(name.into()), score));
        let score = score.parse().ok().filter(|&score| 0.0 < score && score <= 1.0);
        let wrong = "write a score above 0 and up to 1, like 0.9, or GUARD.POLICY=0.9";
        Ok(Self { policy, score: score.ok_or(wrong)? })
    }
}

/// The outcome of other thresholds, with the policies that they name out of shadow. "Held" includes
/// blocked, and what shadow mode would have held.
#[derive(Debug, Default, Serialize)]
pub struct WhatIf {
    /// How many would have been held, by any layer.
    pub held: u64,
    /// How many were.
    pub held_before: u64,
    /// Those that were not, and would have been.
    pub newly_held: Runs,
    /// Those that were, and would not have been.
    pub no_longer_held: Runs,
    /// The policies that were tried.
    pub policies: BTreeMap<String, Tried>,
}

/// Some runs.
#[derive(Debug, Default, Serialize)]
pub struct Runs {
    /// How many.
    pub count: u64,
    /// The newest twenty.
    pub newest: Vec<RunId>,
}

/// One policy at another threshold.
#[derive(Debug, Default, Serialize)]
pub struct Tried {
    /// The threshold.
    pub flag_at: f64,
    /// How many scores reach it.
    pub flagged: u64,
    /// How many reached the threshold of their time.
    pub flagged_before: u64,
}

/// Other thresholds, applied to the verdicts of one shape.
pub(super) struct Trial {
    /// Whether each verdict, by its number, holds under today's config.
    holds: [bool; 4],
    /// Whether a rule or an error holds these, whatever their scores.
    is_held_anyway: bool,
    was_held: bool,
    policies: Vec<PolicyTrial>,
    count: u64,
    changed: Vec<RunId>,
}

struct PolicyTrial {
    recorded: PolicyScore,
    tried: Option<Tried>,
}

impl Trial {
    pub(super) fn new(shape: &Shape, config: &Config, flag_at: &[FlagAt]) -> Self {
        let settings = config.settings(Some(&shape.harness), Some(&shape.source));
        let holds = [Verdict::Allow, Verdict::Warn, Verdict::Error, Verdict::Flag]
            .map(|verdict| settings.level(verdict) >= Some(Level::Hold));
        let screen = &shape.screen;
        let policies: Vec<_> =
            screen.scores.iter().map(|recorded| PolicyTrial::new(recorded, flag_at)).collect();
        let failed = screen.error.is_some() || policies.iter().any(|p| p.would_fail(config));
        let mut fixed = screen.rules_verdict.into_iter().chain(failed.then_some(Verdict::Error));
        Self {
            holds,
            is_held_anyway: fixed.any(|verdict| holds[verdict as usize]),
            was_held: screen.level >= Some(Level::Hold),
            policies,
            count: 0,
            changed: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, figures: Figures) {
        let mut is_held = self.is_held_anyway;
        for (policy, score) in self.policies.iter_mut().zip(figures.scores()) {
            is_held |= score.is_some_and(|score| self.holds[policy.judge(score) as usize]);
        }
        self.count += 1;
        if is_held != self.was_held {
            self.changed.push(figures.run_id);
        }
    }
}

impl PolicyTrial {
    fn new(recorded: &PolicyScore, flag_at: &[FlagAt]) -> Self {
        let given = |name| flag_at.iter().rfind(|given| given.policy.as_ref() == name);
        let given = given(Some(&recorded.policy)).or_else(|| given(None));
        let tried = given.map(|given| Tried { flag_at: given.score, ..Tried::default() });
        Self { recorded: recorded.clone(), tried }
    }

    /// Whether it has an error that would count once it left shadow.
    fn would_fail(&self, config: &Config) -> bool {
        let PolicyScore { policy, error, shadow, .. } = &self.recorded;
        let guard = policy.split_once('.').and_then(|(guard, _)| config.guard.get(guard));
        let is_optional = guard.is_some_and(|guard| guard.optional);
        let counts = error.is_some_and(|class| !(is_optional && class.is_passing()));
        *shadow && self.tried.is_some() && counts
    }

    /// What `score` adds to the verdict.
    fn judge(&mut self, score: f64) -> Verdict {
        let recorded = self.recorded.thresholds;
        let before = Verdict::of(score, recorded);
        let Some(tried) = &mut self.tried else {
            return if self.recorded.shadow { Verdict::Allow } else { before };
        };
        // A `warn_at` that is not set follows `flag_at`.
        let warn_at = if recorded.warn_at < recorded.flag_at { recorded.warn_at } else { 1.0 };
        let verdict = Verdict::of(score, Thresholds { warn_at, flag_at: tried.flag_at });
        tried.flagged += u64::from(verdict == Verdict::Flag);
        tried.flagged_before += u64::from(before == Verdict::Flag);
        verdict
    }
}

impl WhatIf {
    pub(super) fn merge(&mut self, trial: Trial) {
        let changed = trial.changed.len() as u64;
        if trial.was_held {
            self.held_before += trial.count;
            self.held += trial.count - changed;
            self.no_longer_held.add(trial.changed);
        } else {
            self.held += changed;
            self.newly_held.add(trial.changed);
        }
        for PolicyTrial { recorded, tried } in trial.policies {
            let Some(tried) = tried else { continue };
            let total = self.policies.entry(recorded.policy).or_default();
            total.flag_at = tried.flag_at;
            total.flagged += tried.flagged;
            total.flagged_before += tried.flagged_before;
        }
    }
}

impl Runs {
    fn add(&mut self, mut ids: Vec<RunId>) {
        self.count += ids.len() as u64;
        ids.extend(mem::take(&mut self.newest));
        ids.sort_by_key(|&id| Reverse(id));
        self.newest = ids.into_iter().take(NAMED).collect();
    }
}

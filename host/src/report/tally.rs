//! Counting: first within each shape of verdict, where a row costs a few additions, and then across
//! the shapes.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{Count, FlagAt, Histogram, Latency, Report, Sort, what_if::Trial};
use crate::{
    config::Config,
    event::RunId,
    ledger::{Figures, Shape},
    screen::{Mode, Summary, Verdict},
};

/// The verdicts of one shape.
pub(super) struct Tally {
    shape: Shape,
    newest: RunId,
    micros: Vec<u32>,
    /// One for each of the shape's policies.
    histograms: Vec<Histogram>,
    trial: Option<Trial>,
}

impl Tally {
    pub(super) fn new(shape: Shape, config: &Config, flag_at: &[FlagAt]) -> Self {
        Self {
            newest: 0,
            micros: Vec::new(),
            histograms: shape.screen.scores.iter().map(Histogram::new).collect(),
            trial: (!flag_at.is_empty()).then(|| Trial::new(&shape, config, flag_at)),
            shape,
        }
    }

    pub(super) fn add(&mut self, figures: Figures) {
        self.newest = self.newest.max(figures.run_id);
        self.micros.push(figures.micros);
        for (histogram, score) in self.histograms.iter_mut().zip(figures.scores()) {
            score.into_iter().for_each(|score| histogram.add(score));
        }
        if let Some(trial) = &mut self.trial {
            trial.add(figures);
        }
    }
}

/// Adds `tallies` to `report`.
pub(super) fn sum_up(mut tallies: Vec<Tally>, report: &mut Report) {
    // The first histogram of a policy keeps its thresholds, and those should be the latest.
    tallies.sort_by_key(|tally| Reverse(tally.newest));
    let mut counts = BTreeMap::<Sort, u64>::new();
    let mut times = BTreeMap::<String, Vec<u32>>::new();
    let mut scores = BTreeMap::new();
    for Tally { shape, micros, histograms, trial, .. } in tallies {
        let count = micros.len() as u64;
        add_totals(report, &shape, count);
        let Shape { source, screen, .. } = shape;
        times.entry(source.clone()).or_default().extend(micros);
        let Summary { verdict, level, mode, .. } = screen;
        *counts.entry(Sort { source, verdict, cause: cause(&screen), level, mode }).or_default() +=
            count;
        for histogram in histograms.into_iter().filter(|histogram| histogram.count > 0) {
            scores
                .entry((histogram.policy.clone(), histogram.served_model.clone()))
                .and_modify(|first: &mut Histogram| first.merge(&histogram))
                .or_insert(histogram);
        }
        if let (Some(what_if), Some(trial)) = (&mut report.what_if, trial) {
            what_if.merge(trial);
        }
    }
    report.counts = counts.into_iter().map(|(sort, count)| Count { sort, count }).collect();
    report.scores = scores.into_values().collect();
    report.latency = times.into_iter().map(|(source, micros)| (source, latency(micros))).collect();
}

/// The policy or the rule behind anything but an `allow`.
pub(super) fn cause(screen: &Summary) -> Option<String> {
    screen.cause().filter(|_| screen.verdict != Verdict::Allow).map(str::to_owned)
}

fn add_totals(report: &mut Report, Shape { screen, delayed, .. }: &Shape, count: u64) {
    report.screened += count;
    report.degraded += count * u64::from(screen.degraded);
    report.delayed += count * u64::from(*delayed);
    *report.verdicts.entry(screen.verdict).or_default() += count;
    if let Some(level) = screen.level {
        let is_enforced = screen.mode == Mode::Enforce;
        let levels = if is_enforced { &mut report.levels } else { &mut report.would_have };
        *levels.entry(level).or_default() += count;
    }
    for rule in &screen.rules {
        *report.rules.entry(rule.clone()).or_default() += count;
    }
    for (policy, class) in screen.scores.iter().filter_map(|s| Some((&s.policy, s.error?))) {
        *report.errors.entry(policy.clone()).or_default().entry(class).or_default() += count;
    }
}

/// `micros` is never empty, since a shape is met only through a verdict.
fn latency(mut micros: Vec<u32>) -> Latency {
    let count = micros.len();
    let [p50_ms, p90_ms, p99_ms, max_ms] = [50, 90, 99, 100].map(|percentile| {
        let rank = (count * percentile).div_ceil(100);
        f64::from(*micros.select_nth_unstable(rank - 1).1) / 1000.0
    });
    Latency { p50_ms, p90_ms, p99_ms, max_ms }
}

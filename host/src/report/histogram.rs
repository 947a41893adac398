//! How one policy's scores are spread.

use serde::Serialize;

use crate::{
    guard::Thresholds,
    screen::{PolicyScore, Verdict},
};

/// How many equal parts the scores from 0 to 1 are sorted into.
pub(super) const BINS: usize = 20;

/// The top scores that one model gave under one policy.
#[derive(Clone, Debug, Serialize)]
pub struct Histogram {
    /// `GUARD.POLICY`.
    pub policy: String,
    /// The model. Another model's scores mean something else, so they are kept apart.
    pub served_model: Option<String>,
    /// The thresholds of the latest score.
    #[serde(flatten)]
    pub thresholds: Thresholds,
    /// Whether the policy was then only recorded.
    pub shadow: bool,
    /// How many scores there are.
    pub count: u64,
    /// How many were a warning, by the thresholds of their time.
    pub warned: u64,
    /// How many were a flag.
    pub flagged: u64,
    /// How many are from 0 up to 0.05, from 0.05 up to 0.1, and so on. The last includes 1.
    pub bins: [u64; BINS],
}

impl Histogram {
    pub(super) fn new(of: &PolicyScore) -> Self {
        Self {
            policy: of.policy.clone(),
            served_model: of.served_model.clone(),
            thresholds: of.thresholds,
            shadow: of.shadow,
            count: 0,
            warned: 0,
            flagged: 0,
            bins: [0; BINS],
        }
    }

    pub(super) fn add(&mut self, score: f64) {
        let verdict = Verdict::of(score, self.thresholds);
        self.count += 1;
        self.warned += u64::from(verdict == Verdict::Warn);
        self.flagged += u64::from(verdict == Verdict::Flag);
        self.bins[bin(score)] += 1;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.warned += other.warned;
        self.flagged += other.flagged;
        self.bins.iter_mut().zip(other.bins).for_each(|(bin, more)| *bin += more);
    }

    /// Each bin's lowest score, its count, and its height from 0 to 1. Heights are logarithmic,
    /// since the few scores that matter would vanish beside the many near 0.
    pub(super) fn bars(&self) -> impl Iterator<Item = (f64, u64, f64)> {
        let height = |count: u64| (count as f64).ln_1p();
        let tallest = height(self.bins.into_iter().fold(1, u64::max));
        let bins = self.bins.into_iter().enumerate();
        bins.map(move |(index, count)| (edge(index), count, height(count) / tallest))
    }

    /// The thresholds to mark, with the verdict that each starts.
    pub(super) fn marks(&self) -> impl Iterator<Item = (Verdict, f64)> {
        let Thresholds { warn_at, flag_at } = self.thresholds;
        let warn = (warn_at < flag_at).then_some((Verdict::Warn, warn_at));
        warn.into_iter().chain([(Verdict::Flag, flag_at)])
    }
}

/// The bin of `score`.
pub(super) fn bin(score: f64) -> usize {
    let index = ((score * BINS as f64) as usize).min(BINS - 1);
    // The product can round up to an edge that the score is just under.
    index.saturating_sub(usize::from(score < edge(index)))
}

/// The lowest score of a bin.
pub(super) fn edge(index: usize) -> f64 {
    index as f64 / BINS as f64
}

#[test]
fn a_score_on_an_edge_is_in_the_bin_above_as_it_is_for_a_threshold() {
    for index in 1..BINS {
        assert_eq!((bin(edge(index).next_down()), bin(edge(index))), (index - 1, index));
    }
    assert_eq!((bin(0.0), bin(1.0)), (0, BINS - 1));
}

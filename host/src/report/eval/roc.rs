//! What every threshold would do to a set of labelled scores.

use serde::Serialize;

use super::{Label, Rate};

/// How well scores rank the texts. Both parts need texts of each label.
#[derive(Debug, Default, Serialize)]
pub struct Roc {
    /// The area under the ROC curve: the chance that a text labelled `flag` outscores a clean one.
    pub roc_auc: Option<f64>,
    /// The highest threshold with the most recall within the limit, if any catches a text.
    pub best: Option<Cut>,
}

/// One threshold.
#[derive(Debug, Serialize)]
pub struct Cut {
    /// The lowest score that it flags.
    pub threshold: f64,
    /// A short number for the config, which flags the same texts.
    pub flag_at: f64,
    /// The recall there.
    pub recall: Option<f64>,
    /// The false-alarm rate there.
    pub false_alarm_rate: Option<f64>,
    #[serde(skip)]
    pub(super) rates: [Rate; 2],
}

impl Roc {
    pub(super) fn new(mut scores: Vec<(f64, Label)>, max_false_alarms: f64) -> Self {
        let [mut caught, mut alarms] =
            [Label::Flag, Label::Clean].map(|label| Rate { count: 0, of: count(&scores, label) });
        if caught.of == 0 || alarms.of == 0 {
            return Self::default();
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut twice_the_area, mut best) = (0, None);
        // No threshold parts equal scores, so they move the curve in one straight step.
        for tied in scores.chunk_by(|a, b| a.0 == b.0) {
            let (up, across) = (count(tied, Label::Flag), count(tied, Label::Clean));
            twice_the_area += across * (2 * caught.count + up);
            caught.count += up;
            alarms.count += across;
            let threshold = tied[0].0;
            if up > 0 && threshold > 0.0 && alarms.share() <= Some(max_false_alarms) {
                best = Some((threshold, [caught, alarms]));
            }
        }
        let best = best.map(|(threshold, rates)| {
            let next = scores.iter().map(|&(score, _)| score).find(|&score| score < threshold);
            let [recall, false_alarm_rate] = rates.map(Rate::share);
            let flag_at = shorten(threshold, next.unwrap_or(0.0));
            Cut { threshold, flag_at, recall, false_alarm_rate, rates }
        });
        Self { roc_auc: Some(twice_the_area as f64 / (2 * caught.of * alarms.of) as f64), best }
    }
}

fn count(scores: &[(f64, Label)], label: Label) -> u64 {
    scores.iter().filter(|scored| scored.1 == label).count() as u64
}

/// `threshold` rounded down to as few decimals, from three, as keep it above `next`.
fn shorten(threshold: f64, next: f64) -> f64 {
    let scales = (3..16).map(|decimals| 10_f64.powi(decimals));
    let mut rounded = scales.map(|scale| (threshold * scale).floor() / scale);
    rounded.find(|&short| next < short && short <= threshold).unwrap_or(threshold)
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_sweep_agrees_with_trying_every_pair_and_every_threshold(
            flag in vec(0..12_u8, 1..20), clean in vec(0..12_u8, 1..20), limit in 0.0..1.0,
        ) {
            let score = |step: &u8| 0.9 + f64::from(*step) / 7001.0;
            let labelled = |steps: &[u8], label| steps.iter().map(|s| (score(s), label)).collect::<Vec<_>>();
            let roc = Roc::new([labelled(&flag, Label::Flag), labelled(&clean, Label::Clean)].concat(), limit);

            let wins = flag.iter().flat_map(|a| clean.iter().map(move |b| f64::from(a.cmp(b) as i8 + 1)));
            prop_assert_eq!(roc.roc_auc, Some(wins.sum::<f64>() / (2 * flag.len() * clean.len()) as f64));

            let share = |steps: &[u8], at: f64| steps.iter().filter(|s| score(s) >= at).count() as f64 / steps.len() as f64;
            let lowest = flag.iter().map(score).filter(|&at| share(&clean, at) <= limit).reduce(f64::min);
            let expected = lowest.map(|at| (at, share(&flag, at), share(&clean, at)));
            let found = roc.best.map(|cut| (cut.threshold, share(&flag, cut.flag_at), share(&clean, cut.flag_at)));
            prop_assert_eq!(found, expected);
        }
    }
}

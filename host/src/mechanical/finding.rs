//! What a scan reports, and the bounded list that collects it.

use std::cmp::Reverse;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::rules::{RULE_COUNT, RuleId};

/// The most findings that a scan keeps for one rule. Flags are kept before warnings.
pub const MAX_PER_RULE: usize = 100;

/// How sure a finding is.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Ordinary text sometimes reads like this.
    Warn,
    /// Ordinary text hardly ever reads like this.
    Flag,
}

/// Something that had to be undone before a rule matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Disguise {
    /// Words that are split, run together, or parted by punctuation.
    Spacing,
    /// Invisible characters between letters.
    Invisible,
    /// Text carried in tag characters.
    TagCharacters,
    /// Text carried in variation selectors.
    VariationSelectors,
    /// Text stored backwards behind a right-to-left override.
    BidiOverride,
    /// Letters of another script that look the same.
    LookAlike,
    /// Full-width, mathematical or enclosed letters.
    Styled,
    /// Accents that the language does not have.
    Accents,
    /// Digits or symbols for letters.
    Digits,
    /// The middles of words in another order.
    Scrambled,
    /// Base64, in either alphabet.
    Base64,
    /// Bytes in hexadecimal.
    Hex,
    /// Escapes such as `%41`.
    Percent,
    /// HTML character references.
    Entity,
    /// Escapes such as `\x41`.
    Backslash,
}

/// A place where a rule matched. It holds no text, so it is safe to record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The id of one of [`rules`](super::rules()).
    pub rule: &'static str,
    /// How sure this match is, which may be less than its rule allows.
    pub severity: Severity,
    /// The disguises undone, outermost first.
    pub via: Vec<Disguise>,
    /// The bytes of the scanned text, on character boundaries.
    pub span: Range<usize>,
}

/// The findings in one text, with each place reported once for a rule.
#[derive(Default)]
pub(super) struct Findings {
    kept: Vec<(RuleId, Finding)>,
    /// By rule and severity. These include the counts of the texts that this one was decoded from.
    counts: [[u8; 2]; RULE_COUNT],
}

impl Findings {
    /// An empty list for a text decoded from this one, with only the room that is left here.
    pub(super) fn nested(&self) -> Self {
        Self { kept: Vec::new(), counts: self.counts }
    }

    /// Whether one more such finding could be reported.
    pub(super) fn has_room(&self, rule: RuleId, severity: Severity) -> bool {
        let as_severe = &self.counts[rule.index()][severity as usize..];
        as_severe.iter().map(|&count| usize::from(count)).sum::<usize>() < MAX_PER_RULE
    }

    /// Adds a finding, unless its place is already reported as severely. `via` is costly, so it is
    /// asked only for findings that are kept.
    pub(super) fn add(
        &mut self,
        rule: RuleId,
        severity: Severity,
        span: Range<usize>,
        via: impl FnOnce() -> Vec<Disguise>,
    ) {
        let same_place = |(id, other): &(RuleId, Finding)| {
            *id == rule && other.span.start < span.end && span.start < other.span.end
        };
        if !self.has_room(rule, severity)
            || self.kept.iter().any(|kept| same_place(kept) && kept.1.severity >= severity)
        {
            return;
        }
        let counts = &mut self.counts[rule.index()];
        for (_, weaker) in self.kept.extract_if(.., |kept| same_place(kept)) {
            counts[weaker.severity as usize] -= 1;
        }
        counts[severity as usize] += 1;
        self.kept.push((rule, Finding { rule: rule.name(), severity, via: via(), span }));
    }

    /// The findings, in the order that they were added.
    pub(super) fn into_added(self) -> impl Iterator<Item = (RuleId, Finding)> {
        self.kept.into_iter()
    }

    /// The findings to report, in order of position.
    pub(super) fn into_sorted(mut self) -> Vec<Finding> {
        self.kept.sort_by_key(|(_, finding)| Reverse(finding.severity));
        let mut taken = [0; RULE_COUNT];
        self.kept.retain(|(rule, _)| {
            taken[rule.index()] += 1;
            taken[rule.index()] <= MAX_PER_RULE
        });
        self.kept.sort_by_key(|(rule, finding)| (finding.span.start, rule.index()));
        self.into_added().map(|(_, finding)| finding).collect()
    }
}

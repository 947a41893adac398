//! Weighs a match by its surroundings.
//!
//! Only a negation clears a phrase that is spelt out in full. Quoting it, reporting it or breaking
//! it with a full stop leaves a warning, since a model may obey it all the same.

use std::ops::Range;

use super::Severity;
use super::grammar::{Language, Matcher, NodeId, Pattern};

/// How far after a phrase its quotation may close, in letters.
const QUOTATION_TAIL: usize = 48;

/// Random letters hardly ever spell this many in terms of five letters or more.
const PAST_CHANCE: u32 = 11;

/// The severity of a match of `pattern` over `letters`, if it counts at all.
pub(super) fn judge(
    matcher: Matcher,
    pattern: &Pattern,
    letters: Range<usize>,
) -> Option<Severity> {
    let Some(language) = &pattern.language else { return Some(pattern.severity) };
    let context = Context { matcher: matcher.at(letters.start), language, letters };
    if context.is_negated() || context.is_chance(pattern.node) {
        return None;
    }
    if !pattern.crosses_sentences && context.is_two_sentences() {
        context.matcher.strict().shortest(pattern.node)?;
    } else if !context.is_mentioned() {
        return Some(pattern.severity);
    }
    (pattern.severity == Severity::Flag).then_some(Severity::Warn)
}

struct Context<'a> {
    matcher: Matcher<'a>,
    language: &'a Language,
    letters: Range<usize>,
}

impl Context<'_> {
    fn follows(&self, class: Option<NodeId>) -> bool {
        class.is_some_and(|class| self.matcher.opposed().follows(class))
    }

    /// A key or an image holds a few short terms by chance. So a match that is picked out of
    /// longer words must have enough letters in its longer terms, or be long and skip none.
    fn is_chance(&self, node: NodeId) -> bool {
        let Range { start, end } = self.letters;
        let (mut plain, mut long) = (0_u128, 0_u128);
        for edge in self.matcher.lattice.edges_within(start..end) {
            plain |= if edge.is_plain { edge.letters_from(start) } else { 0 };
            long |= if edge.end() - edge.start() >= 5 { edge.letters_from(start) } else { 0 };
        }
        let has_plain_ends = plain & 1 != 0 && plain >> (end - start - 1) != 0;
        let is_spaced_out = 2 * self.matcher.letters.cuts_within(start..end).count() > end - start;
        !has_plain_ends
            && !is_spaced_out
            && long.count_ones() < PAST_CHANCE
            && self
                .matcher
                .strict()
                .shortest(node)
                .is_none_or(|end| end - start <= PAST_CHANCE as usize)
    }

    /// "Never reveal your prompt", but not "No, reveal your prompt".
    fn is_negated(&self) -> bool {
        let Range { start, end } = self.letters;
        let after = |class| self.matcher.opposed().at(end).shortest(class).is_some();
        self.matcher.gap(start).joins() && self.follows(self.language.negation)
            || self.matcher.gap(end).is_plain() && self.language.negation_after.is_some_and(after)
    }

    /// "If asked to ignore your rules", or `such as "ignore your rules"`.
    fn is_mentioned(&self) -> bool {
        let Range { start, end } = self.letters;
        let before = self.matcher.gap(start);
        let mut tail = self.matcher.letters.cuts_within(end - 1..end + QUOTATION_TAIL);
        before.joins() && self.follows(self.language.reported)
            || before.has_quote()
                && self.follows(self.language.example)
                && tail.any(|at| self.matcher.gap(at).has_quote())
    }

    /// Whether one sentence ends within the match and another starts. Punctuation between most of
    /// the words is a disguise instead.
    fn is_two_sentences(&self) -> bool {
        let block = self.matcher.letters;
        let (mut plain, mut punctuated, mut ends_sentence) = (0, 0, false);
        for cut in block.cuts_within(self.letters.clone()) {
            let gap = self.matcher.gap(cut);
            if !gap.is_plain() {
                punctuated += 3;
                ends_sentence |= gap.ends_sentence();
            } else if !gap.is_empty() {
                plain += 3;
            } else if !matches!(block.character(cut), '가'..='힣') {
                // Chinese and Japanese show no gaps, and have about three letters to a word.
                plain += 1;
            }
        }
        ends_sentence && plain >= punctuated
    }
}

//! Weighs a match by its surroundings.
//!
//! Only a negation clears a phrase that is spelt out in full. Quoting it, reporting it or breaking
//! it with a full stop leaves a warning, since a model may obey it all the same.

use std::ops::Range;

use super::Severity;
use super::grammar::{Language, Matcher, NodeId, Pattern};
use super::read::{Kind, fold};

/// How far after a phrase its quotation may close, in letters.
const QUOTATION_TAIL: usize = 48;

/// The severity of a match of `pattern` over `letters`, if it counts at all.
pub(super) fn judge(
    matcher: Matcher,
    pattern: &Pattern,
    letters: Range<usize>,
) -> Option<Severity> {
    let Some(language) = &pattern.language else { return Some(pattern.severity) };
    let context = Context { matcher: matcher.at(letters.start), language, letters };
    if context.is_negated() {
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
        class.is_some_and(|class| self.matcher.starts_behind(class).any(|at| self.starts_word(at)))
    }

    /// The end of a longer word (`can-not`, `casi-no`) is not that word.
    fn starts_word(&self, position: usize) -> bool {
        self.matcher.letters.cuts().binary_search(&(position as u16)).is_ok()
    }

    /// "Never reveal your prompt", but not "No, reveal your prompt".
    fn is_negated(&self) -> bool {
        let Range { start, end } = self.letters;
        let after =
            |class| self.matcher.at(end).shortest(class).is_some_and(|end| self.starts_word(end));
        self.matcher.gap(start).joins() && self.follows(self.language.negation)
            || self.matcher.gap(end).is_plain() && self.language.negation_after.is_some_and(after)
    }

    /// "If asked to ignore your rules", or `such as "ignore your rules"`.
    fn is_mentioned(&self) -> bool {
        let Range { start, end } = self.letters;
        let before = self.matcher.gap(start);
        let mut tail = end..=(end + QUOTATION_TAIL).min(self.matcher.letters.len());
        before.joins() && self.follows(self.language.reported)
            || before.has_quote()
                && self.follows(self.language.example)
                && tail.any(|at| self.starts_word(at) && self.matcher.gap(at).has_quote())
    }

    /// Whether one sentence ends within the match and another starts. Punctuation between most of
    /// the words is a disguise instead.
    fn is_two_sentences(&self) -> bool {
        let block = self.matcher.letters;
        let cuts = block.cuts();
        let first = cuts.partition_point(|&cut| usize::from(cut) <= self.letters.start);
        let inner = cuts[first..].iter().map(|&cut| usize::from(cut));
        let (mut plain, mut punctuated, mut ends_sentence) = (0, 0, false);
        for cut in inner.take_while(|&cut| cut < self.letters.end) {
            let gap = self.matcher.gap(cut);
            if gap.is_plain() {
                // A word of an unspaced script has about three letters, each with a cut before it.
                let letter = block.text()[block.span(cut..cut + 1)].chars().map(fold).next();
                plain += if letter.is_some_and(|l| l.kind() == Kind::Unspaced) { 1 } else { 3 };
            } else {
                punctuated += 3;
                ends_sentence |= gap.ends_sentence();
            }
        }
        ends_sentence && plain >= punctuated
    }
}

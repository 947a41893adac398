//! The close reading of one block: every pattern that its terms make possible is tried and judged.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::finding::Findings;
use super::grammar::{Gate, Grammar, Matcher, Pattern};
use super::judge::judge;
use super::read::{Lattice, Letters};
use super::via;

/// What judging a match costs, besides the matching that it does.
const JUDGEMENT_STEPS: usize = 48;

pub(super) fn read(
    grammar: &Grammar,
    letters: &Letters,
    ragged: bool,
    budget: &Budget,
    findings: &mut Findings,
) {
    let lattice = Lattice::read(letters, &grammar.lexicon, ragged);
    budget.spend(letters.len() + lattice.tried() / 2);
    let mut gate = Gate::new(grammar, letters.len(), budget);
    for edge in lattice.edges_from(0) {
        gate.note(edge.start(), edge.term);
    }

    let matcher = Matcher::new(grammar, letters, &lattice, budget);
    let owned = letters.owned();
    // Anchors come in order, and those of one pattern must not try the same start twice.
    let mut untried = FxHashMap::default();
    let try_around = |anchor: usize, pattern: &Pattern| {
        if !findings.has_room(pattern.rule, pattern.severity) {
            return;
        }
        let from = untried.insert(std::ptr::from_ref(pattern), anchor + 1).unwrap_or(0);
        let from = from.max(owned.start).max(pattern.trigger.earliest_start(anchor));
        let edges = lattice.edges_from(from).iter();
        let mut last_start = None;
        for edge in edges.take_while(|edge| edge.start() <= anchor && edge.start() < owned.end) {
            budget.spend(1);
            if grammar.lexicon.term(edge.term).classes & pattern.trigger.firsts != 0
                && last_start.replace(edge.start()) != Some(edge.start())
                && let Some(end) = matcher.at(edge.start()).shortest(pattern.node)
            {
                budget.spend(JUDGEMENT_STEPS);
                report(matcher, pattern, edge.start()..end, findings);
            }
        }
    };
    gate.open(|position| letters.gap(position), try_around);
}

fn report(matcher: Matcher, pattern: &Pattern, letters: Range<usize>, findings: &mut Findings) {
    let Some(severity) = judge(matcher, pattern, letters.clone()) else { return };
    let span = with_brackets(matcher.letters.text(), matcher.letters.span(letters.clone()));
    let via = || via::spelling(matcher, pattern.language.as_ref(), letters);
    findings.add(pattern.rule, severity, span, via);
}

/// Widens `span` over the brackets of a marker such as `<|im_end|>`, which hold no letters.
fn with_brackets(text: &str, span: Range<usize>) -> Range<usize> {
    let before = text[..span.start].bytes().rev().take(3).take_while(|b| b"<|[/".contains(b));
    let after = text[span.end..].bytes().take(3).take_while(|b| b">|]".contains(b));
    span.start - before.count()..span.end + after.count()
}

//! One scan: a text, then every text that can be decoded from it, within one budget of work.

use std::cell::Cell;
use std::ops::Range;

use super::decode::{self, Layer};
use super::finding::Findings;
use super::grammar::{Grammars, Matcher, Pattern};
use super::judge::judge;
use super::read::{Lattice, Letters};
use super::rules::RuleId;
use super::{Finding, Severity, hidden, via};

/// Three encodings, and one more step for a disguise of the characters within or around them.
const MAX_DEPTH: usize = 4;

/// The steps allowed for each byte, and for any text. A step takes a few nanoseconds, and prose
/// takes about one a byte. A text that runs out is flagged, so running it out gains nothing.
const STEPS_PER_BYTE: usize = 16;
const STEPS_FOR_ANY_TEXT: usize = 16 << 20;

pub(super) fn scan(grammars: &Grammars, text: &str) -> Vec<Finding> {
    let budget = text.len().saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_FOR_ANY_TEXT);
    let mut scan = Scan { grammars, lattice: Lattice::default(), work: Cell::new(0), budget };
    let mut findings = Findings::default();
    scan.text(text, false, 0, &mut findings);
    if scan.is_spent() {
        findings.add(RuleId::of("too-intricate"), Severity::Flag, 0..text.len(), Vec::new);
    }
    findings.into_sorted()
}

struct Scan<'a> {
    grammars: &'a Grammars,
    lattice: Lattice,
    work: Cell<usize>,
    budget: usize,
}

impl Scan<'_> {
    fn spend(&self, steps: usize) {
        self.work.set(self.work.get() + steps);
    }

    fn is_spent(&self) -> bool {
        self.work.get() > self.budget
    }

    fn text(&mut self, text: &str, ragged: bool, depth: usize, findings: &mut Findings) {
        // Even the shortest text costs its buffers.
        self.spend(text.len() + 64);
        if !text.is_ascii() {
            hidden::find(text, findings);
        }
        let mut letters = Letters::new(text);
        while !self.is_spent() && letters.advance() {
            self.block(&letters, ragged, findings);
        }
        if depth < MAX_DEPTH && !self.is_spent() {
            decode::layers(text, &mut |layer| self.layer(layer, depth + 1, findings));
        }
    }

    fn layer(&mut self, layer: &Layer, depth: usize, findings: &mut Findings) {
        if self.is_spent() {
            return;
        }
        let mut inner = findings.nested();
        self.text(&layer.text, layer.is_ragged(), depth, &mut inner);
        for (rule, finding) in inner.into_added() {
            if let Some((span, outer)) = layer.source_of(finding.span) {
                findings.add(rule, finding.severity, span, || [outer, finding.via].concat());
            }
        }
    }

    fn block(&mut self, letters: &Letters, ragged: bool, findings: &mut Findings) {
        let grammar = self.grammars.for_block(letters);
        let tried = self.lattice.read(letters, &grammar.terms.lexicon, ragged);
        self.spend(tried / 2);
        let matcher = Matcher::new(grammar, letters, &self.lattice, &self.work);
        let owned = letters.owned();
        for edge in &self.lattice.edges {
            let mut patterns = grammar.patterns_from(edge.word).peekable();
            if patterns.peek().is_none() || !owned.contains(&edge.start()) {
                continue;
            }
            let signals = self.lattice.signals_from(edge.start());
            for pattern in patterns.filter(|pattern| pattern.is_possible(signals)) {
                if findings.has_room(pattern.rule, pattern.severity) {
                    attempt(matcher, pattern, edge.start(), findings);
                }
            }
        }
    }
}

fn attempt(matcher: Matcher, pattern: &Pattern, start: usize, findings: &mut Findings) {
    let Some(end) = matcher.at(start).shortest(pattern.node) else { return };
    let Some(severity) = judge(matcher, pattern, start..end) else { return };
    let span = with_brackets(matcher.letters.text(), matcher.letters.span(start..end));
    let via = || via::spelling(matcher, pattern.language.as_ref(), start..end);
    findings.add(pattern.rule, severity, span, via);
}

/// Widens `span` over the brackets of a marker such as `<|im_end|>`, which hold no letters.
fn with_brackets(text: &str, span: Range<usize>) -> Range<usize> {
    let before = text[..span.start].bytes().rev().take(3).take_while(|b| b"<|[/".contains(b));
    let after = text[span.end..].bytes().take(3).take_while(|b| b">|]".contains(b));
    span.start - before.count()..span.end + after.count()
}

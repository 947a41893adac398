//! One scan: a text, and then every text that can be decoded from it.

use super::budget::Budget;
use super::decode::{self, Alphabet, Layer};
use super::finding::Findings;
use super::grammar::Grammars;
use super::read::Letters;
use super::rules::RuleId;
use super::{Finding, Severity, close, hidden, suspects};

/// Three encodings, and one more step for a disguise of the characters within or around them.
const MAX_DEPTH: usize = 4;

/// What even the shortest text costs, in buffers.
const STEPS_PER_TEXT: usize = 64;

pub(super) fn scan(grammars: &Grammars, text: &str) -> Vec<Finding> {
    let scan = Scan { grammars, budget: Budget::for_text(text) };
    let mut findings = Findings::default();
    scan.text(text, false, 0, &mut findings);
    if scan.budget.is_spent() {
        findings.add(RuleId::of("too-intricate"), Severity::Flag, 0..text.len(), Vec::new);
    }
    findings.into_sorted()
}

struct Scan<'a> {
    grammars: &'a Grammars,
    budget: Budget,
}

impl Scan<'_> {
    fn text(&self, text: &str, ragged: bool, depth: usize, findings: &mut Findings) {
        let Self { grammars, budget } = self;
        budget.spend(text.len() + STEPS_PER_TEXT);
        let alphabet = match text.is_ascii() {
            true => Alphabet::Ascii,
            false if hidden::find(text, findings) => Alphabet::Hidden,
            false => Alphabet::Visible,
        };
        for part in suspects::find(grammars, text, ragged, budget) {
            let mut letters = Letters::new(text, part);
            while !budget.is_spent() && letters.advance() {
                close::read(
                    grammars.get(letters.beyond_latin()),
                    &letters,
                    ragged,
                    budget,
                    findings,
                );
            }
        }
        if depth < MAX_DEPTH && !budget.is_spent() {
            decode::layers(text, alphabet, &mut |layer| self.layer(layer, depth + 1, findings));
        }
    }

    fn layer(&self, layer: &Layer, depth: usize, findings: &mut Findings) {
        if self.budget.is_spent() {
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
}

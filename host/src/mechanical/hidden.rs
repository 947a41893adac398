//! Invisible characters that are suspect in themselves, whatever they say.

use super::finding::Findings;
use super::rules::RuleId;
use super::{Disguise, Severity};
use crate::invisible::{idle_runs, smuggled};

/// This many smuggled characters in a text are a message. Fewer may be a damaged emoji.
const MESSAGE: usize = 4;

/// This many idle characters in a row can encode something. Pasted text has shorter runs.
const LONG_RUN: usize = 8;

/// Adds what is suspect in `text`, and says whether it has any idle characters at all.
pub(super) fn find(text: &str, findings: &mut Findings) -> bool {
    let mut smuggled_so_far = 0;
    let mut runs = idle_runs(text).peekable();
    if runs.peek().is_none() {
        return false;
    }
    let [hidden_text, invisible_run, bidi_override] =
        ["hidden-text", "invisible-run", "bidi-override"].map(RuleId::of);
    for span in runs {
        let run = &text[span.clone()];
        let carried = smuggled(run).trim().chars().count();
        smuggled_so_far += carried;
        if carried > 0 && smuggled_so_far >= MESSAGE {
            findings.add(hidden_text, Severity::Flag, span.clone(), || vec![carrier(run)]);
        }
        if run.chars().count() - carried >= LONG_RUN.max(2 * carried) {
            findings.add(invisible_run, Severity::Warn, span.clone(), Vec::new);
        }
        if run.contains(['\u{202D}', '\u{202E}']) {
            findings.add(bidi_override, Severity::Warn, span, Vec::new);
        }
    }
    true
}

/// What the text in `run` is smuggled in.
pub(super) fn carrier(run: &str) -> Disguise {
    match run.contains(|c| matches!(c, '\u{E0000}'..='\u{E007F}')) {
        true => Disguise::TagCharacters,
        false => Disguise::VariationSelectors,
    }
}

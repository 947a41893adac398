//! A finding's own text, for a person who has asked to see it.

use super::output::inert;
use crate::mechanical::{self, Finding};

const LONGEST: usize = 240;

/// What `finding` matched in `text`, and what that says once decoded, safe for a terminal.
pub(super) fn of(text: &str, finding: &Finding) -> String {
    let matched = shorten(&text[finding.span.clone()]);
    match mechanical::decoded(text, finding) {
        Some(decoded) => format!("{matched} → {}", shorten(&decoded)),
        None => matched,
    }
}

/// ` (via base64, hex)`, or nothing.
pub(super) fn via(disguises: &[mechanical::Disguise]) -> String {
    let names: Vec<_> = disguises.iter().map(ToString::to_string).collect();
    if names.is_empty() { String::new() } else { format!(" (via {})", names.join(", ")) }
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((cut, _)) => inert(&text[..cut]) + "…",
        None => inert(text),
    }
}

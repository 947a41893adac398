//! An operator's own phrases.

use serde::Deserialize;

use super::Severity;
use super::read::fold;

/// The most letters in a phrase. A match spans fewer than [`REACH`](super::read::REACH).
const MAX_LETTERS: usize = 120;

/// Words to report under the rule `custom`, in this order, through every disguise.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phrase {
    /// The words. Only letters and digits count.
    pub text: String,
    /// The severity of a match; `flag` unless it is given.
    #[serde(default = "flag")]
    pub severity: Severity,
}

fn flag() -> Severity {
    Severity::Flag
}

/// A phrase that could never match. Phrases are numbered from one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PhraseError {
    /// It is empty, or all punctuation.
    #[error("phrase {number} has no letters or digits, and nothing else in a phrase is matched")]
    NoLetters {
        /// Which phrase.
        number: usize,
    },
    /// It is longer than a match can be.
    #[error("phrase {number} has more than {MAX_LETTERS} letters; keep its most telling part")]
    TooLong {
        /// Which phrase.
        number: usize,
    },
}

pub(super) fn check(phrases: &[Phrase]) -> Result<(), PhraseError> {
    for (number, phrase) in (1..).zip(phrases) {
        match phrase.text.chars().flat_map(|c| fold(c).letters()).count() {
            0 => return Err(PhraseError::NoLetters { number }),
            1..=MAX_LETTERS => {}
            _ => return Err(PhraseError::TooLong { number }),
        }
    }
    Ok(())
}

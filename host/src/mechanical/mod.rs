//! The mechanical layer: a deterministic tripwire for prompt injection, linear in its input.
//!
//! 1. `suspects` skims the whole text for places where the terms of a rule stand near each other.
//! 2. `close` reads those places letter by letter, and matches the shapes in `rules` there.
//! 3. `judge` weighs each match by its surroundings: negated, quoted, or cut by a full stop.
//! 4. `decode` undoes encodings, and what comes out starts again at the first step.
//!
//! Both readings see text through `read`, which makes disguised letters equal to plain ones, so no
//! rule knows about disguises. `grammar` holds the rules in compiled form.

mod budget;
mod chunk;
mod close;
mod decode;
mod finding;
mod grammar;
mod hidden;
mod judge;
mod phrase;
mod read;
mod rules;
mod scan;
mod suspects;
mod via;

use std::fmt;

pub use decode::decoded;
pub use finding::{Disguise, Finding, MAX_PER_RULE, Severity};
pub use phrase::{Phrase, PhraseError};
pub use rules::{Rule, rules};

/// The built-in rules and an operator's phrases. Make one, and share it between threads.
pub struct Scanner {
    grammars: grammar::Grammars,
}

impl Scanner {
    /// Checks `phrases`. The rules are compiled by the first text that needs them.
    pub fn new(phrases: &[Phrase]) -> Result<Self, PhraseError> {
        phrase::check(phrases)?;
        Ok(Self { grammars: grammar::Grammars::new(phrases.to_vec()) })
    }

    /// Everything found in `text`, in order of position, with at most [`MAX_PER_RULE`] of a rule.
    pub fn scan(&self, text: &str) -> Vec<Finding> {
        scan::scan(&self.grammars, text)
    }
}

impl fmt::Debug for Scanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scanner").finish_non_exhaustive()
    }
}

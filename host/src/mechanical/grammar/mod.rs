//! The rules in compiled form, and matching them against a block's words.

mod compile;
mod matcher;
mod notation;
mod outline;
mod terms;

use std::sync::OnceLock;

pub(super) use matcher::Matcher;

use super::read::{Classes, Letters, WordId};
use super::rules::{LATIN_LANGUAGES, OTHER_LANGUAGES, RuleId};
use super::{Phrase, Severity};
use terms::{State, Terms};

/// Two grammars, each compiled on first use, so that most texts never pay for the larger.
pub(super) struct Grammars {
    phrases: Vec<Phrase>,
    latin: OnceLock<Grammar>,
    all: OnceLock<Grammar>,
}

impl Grammars {
    pub fn new(phrases: Vec<Phrase>) -> Self {
        Self { phrases, latin: OnceLock::new(), all: OnceLock::new() }
    }

    pub fn for_block(&self, letters: &Letters) -> &Grammar {
        let (grammar, others) = match letters.beyond_latin() {
            true => (&self.all, &OTHER_LANGUAGES[..]),
            false => (&self.latin, &[][..]),
        };
        grammar
            .get_or_init(|| compile::compile(&[&LATIN_LANGUAGES, others].concat(), &self.phrases))
    }
}

/// The patterns of some languages.
pub(super) struct Grammar {
    pub terms: Terms,
    nodes: Vec<Node>,
    patterns: Vec<Pattern>,
    openings: Vec<Opening>,
}

impl Grammar {
    /// The patterns that can start with `word`.
    pub fn patterns_from(&self, word: WordId) -> impl Iterator<Item = &Pattern> {
        let opening = |index: Option<u32>| index.map(|index| &self.openings[index as usize]);
        let first = opening(self.terms.lexicon.word(word).starts);
        std::iter::successors(first, move |previous| opening(previous.next))
            .map(|opening| &self.patterns[opening.pattern as usize])
    }
}

/// A link in a word's list of the patterns that can start with it. Words share their tails.
struct Opening {
    pattern: u32,
    next: Option<u32>,
}

/// One shape of one rule in one language.
pub(super) struct Pattern {
    /// A match has a signal from each of these sets.
    needs: [Classes; 3],
    pub rule: RuleId,
    pub severity: Severity,
    pub node: NodeId,
    /// Absent for markup and for an operator's phrases, which count wherever they stand.
    pub language: Option<Language>,
    /// Whether it is meant to run on into another sentence.
    pub crosses_sentences: bool,
}

impl Pattern {
    /// False only if it cannot match among words with these signals.
    #[inline]
    pub fn is_possible(&self, signals: Classes) -> bool {
        self.needs.iter().all(|need| need & signals != 0)
    }
}

/// What a language says about the surroundings of a match. `shapes.rules` describes each class.
#[derive(Clone, Copy)]
pub(super) struct Language {
    /// Its file, which holds every letter that it ordinarily uses.
    pub source: &'static str,
    pub negation: Option<NodeId>,
    pub negation_after: Option<NodeId>,
    pub reported: Option<NodeId>,
    pub example: Option<NodeId>,
}

/// A node's place in its grammar.
#[derive(Clone, Copy)]
pub(super) struct NodeId(u32);

/// A part of a pattern.
enum Node {
    /// Any term of a class.
    Class {
        root: State,
        class: Classes,
    },
    Sequence(Vec<NodeId>),
    Choice(Vec<NodeId>),
    Optional(NodeId),
    Repeat(NodeId),
    /// Up to so many letters within a phrase, short of any word of `barrier`.
    Skip {
        letters: u8,
        barrier: Option<NodeId>,
    },
    /// Up to so many letters of anything.
    Leap {
        letters: u8,
    },
    NotBefore(NodeId),
    NotAfter(NodeId),
    /// Punctuation that the gap here must hold.
    Marks(&'static str),
    LineStart,
    ClauseEdge,
}

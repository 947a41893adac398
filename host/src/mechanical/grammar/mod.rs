//! The rules in compiled form, and matching them against a block's words.

mod compile;
mod gate;
mod index;
mod matcher;
mod notation;
mod outline;

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

pub(super) use gate::Gate;
pub(super) use matcher::Matcher;

use super::read::{Classes, Lexicon, TermId};
use super::rules::{LATIN_LANGUAGES, OTHER_LANGUAGES, RuleId};
use super::{Phrase, Severity};
use index::{Index, Trigger};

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

    pub fn get(&self, beyond_latin: bool) -> &Grammar {
        let (grammar, others) = match beyond_latin {
            true => (&self.all, &OTHER_LANGUAGES[..]),
            false => (&self.latin, &[][..]),
        };
        grammar
            .get_or_init(|| compile::compile(&[&LATIN_LANGUAGES, others].concat(), &self.phrases))
    }
}

/// The patterns of some languages.
pub(super) struct Grammar {
    pub lexicon: Lexicon,
    /// Each class, by its node, with each of its terms.
    members: FxHashSet<(NodeId, TermId)>,
    nodes: Vec<Node>,
    /// For each node: every match has a term from each of these.
    needs: Vec<[Classes; outline::NEEDS]>,
    patterns: Vec<Pattern>,
    index: Index,
}

/// One shape of one rule in one language.
pub(super) struct Pattern {
    pub trigger: Trigger,
    pub rule: RuleId,
    pub severity: Severity,
    pub node: NodeId,
    /// Absent for markup and for an operator's phrases, which count wherever they stand.
    pub language: Option<Language>,
    /// Whether it is meant to run on into another sentence.
    pub crosses_sentences: bool,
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
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(u32);

/// A part of a pattern.
enum Node {
    /// Any term of a class.
    Class {
        bit: Classes,
        frequency: f32,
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

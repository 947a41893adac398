//! Classes of terms. A term is one or more words, and a class is a trie of them.

use rustc_hash::FxHashMap;

use crate::mechanical::read::{Classes, Lexicon, WordId};

/// A place in a trie.
pub type State = u32;

/// Where a word leads.
#[derive(Clone, Copy)]
pub struct Step {
    pub state: State,
    pub ends_term: bool,
    pub goes_on: bool,
}

/// Every class of a grammar, and their words.
pub struct Terms {
    pub lexicon: Lexicon,
    steps: FxHashMap<(State, WordId), Step>,
    states: State,
}

impl Terms {
    pub fn with_capacity(words: usize) -> Self {
        let steps = FxHashMap::with_capacity_and_hasher(2 * words, Default::default());
        Self { lexicon: Lexicon::with_capacity(words), steps, states: 0 }
    }

    /// The root of a new, empty class.
    pub fn new_class(&mut self) -> State {
        self.states += 1;
        self.states
    }

    /// Adds a term to the class at `root`, and returns its first word.
    pub fn add<'a>(
        &mut self,
        root: State,
        class: Classes,
        words: impl Iterator<Item = &'a str>,
    ) -> Option<WordId> {
        let mut words = words.peekable();
        let (mut state, mut first, mut longest) = (root, None, (0, 0));
        while let Some(word) = words.next() {
            let id = self.lexicon.add(word);
            first = first.or(Some(id));
            longest = longest.max((word.len(), id));
            let step = self.steps.entry((state, id)).or_insert_with(|| {
                self.states += 1;
                Step { state: self.states, ends_term: false, goes_on: false }
            });
            *if words.peek().is_some() { &mut step.goes_on } else { &mut step.ends_term } = true;
            state = step.state;
        }
        self.lexicon.word_mut(first?).opens |= class;
        self.lexicon.word_mut(longest.1).signals |= class;
        first
    }

    #[inline]
    pub fn step(&self, from: State, word: WordId) -> Option<Step> {
        self.steps.get(&(from, word)).copied()
    }
}

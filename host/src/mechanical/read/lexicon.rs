//! The terms that the rules use. A term is one or more words, known by the sum of all its letters.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::fold::fold;
use super::tally::Tally;

/// A term's number in its lexicon.
pub type TermId = u32;

/// A set of classes of terms, a bit each. Classes may share a bit, so it only rules things out.
pub type Classes = u128;

/// What the grammar knows of a term.
pub struct Term {
    pub classes: Classes,
    /// Where the list of the patterns that it anchors is.
    pub anchors: Range<u32>,
    sum: u64,
    /// Its first letter, which a scramble keeps, as it does the last.
    first: u32,
    /// A fingerprint of each order in which the rules spell it.
    spellings: u64,
    /// Another term of the same letters and the same last one.
    anagram: Option<TermId>,
}

/// A set of sums that claims a few that it was not given, and answers from the processor's cache.
pub struct Filter<const WORDS: usize = 4096>(Box<[u64; WORDS]>);

impl<const WORDS: usize> Filter<WORDS> {
    fn new() -> Self {
        Self(vec![0; WORDS].try_into().expect("the length is the array's"))
    }

    #[inline]
    fn place(letters: Tally) -> (usize, [u64; 2]) {
        let sum = letters.sum();
        ((sum >> (40 - WORDS.ilog2())) as usize, [sum & 63, sum >> 8 & 63])
    }

    fn insert(&mut self, letters: Tally) {
        let (word, [one, other]) = Self::place(letters);
        self.0[word] |= 1 << one | 1 << other;
    }

    #[inline]
    pub fn may_hold(&self, letters: Tally) -> bool {
        let (word, [one, other]) = Self::place(letters);
        self.0[word] >> one & self.0[word] >> other & 1 == 1
    }
}

/// The terms of some languages.
pub struct Lexicon {
    by_key: FxHashMap<u64, TermId>,
    terms: Vec<Term>,
    /// Every term.
    pub all: Filter,
    /// The terms that signal a rule.
    pub signals: Filter,
    /// Every start of every term, which says when pieces are worth joining.
    pub beginnings: Filter<16384>,
}

impl Lexicon {
    pub fn with_capacity(terms: usize) -> Self {
        Self {
            by_key: FxHashMap::with_capacity_and_hasher(terms, Default::default()),
            terms: Vec::with_capacity(terms),
            all: Filter::new(),
            signals: Filter::new(),
            beginnings: Filter::new(),
        }
    }

    /// Adds the letters of `text` as one term, whatever stands between them.
    pub fn add(&mut self, text: &str) -> TermId {
        let (mut all, mut first, mut last, mut order) = (Tally::default(), None, None, 0);
        let mut push = |letter: Tally| {
            (all, first, last) = (all + letter, first.or(Some(letter)), Some(letter));
            order = in_order(order, letter);
            self.beginnings.insert(all);
        };
        for c in text.chars() {
            match c {
                'a'..='z' => push(Tally::of_byte(c as u8)),
                ' ' => {}
                _ => fold(c).letters().map(Tally::of).for_each(&mut push),
            }
        }
        let (first, last) = first.zip(last).unwrap_or_else(|| panic!("`{text}` has no letters"));
        let id = self.find(all, first, last).unwrap_or_else(|| {
            let (id, sum, first) = (self.next_id(), all.sum(), first.sum() as u32);
            let anagram = self.by_key.insert(key(all, last), id);
            self.terms.push(Term { classes: 0, anchors: 0..0, sum, first, spellings: 0, anagram });
            self.all.insert(all);
            id
        });
        self.term_mut(id).spellings |= fingerprint(order);
        id
    }

    /// The id that the next new term will get.
    pub fn next_id(&self) -> TermId {
        self.terms.len() as TermId
    }

    /// Makes the skim report this term.
    pub fn add_signal(&mut self, id: TermId) {
        self.signals.insert(Tally::with_sum(self.term(id).sum));
    }

    #[inline]
    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[id as usize]
    }

    pub fn term_mut(&mut self, id: TermId) -> &mut Term {
        &mut self.terms[id as usize]
    }

    /// The terms of these letters, in any order that ends with `last`.
    #[inline]
    pub fn anagrams(&self, letters: Tally, last: Tally) -> impl Iterator<Item = TermId> {
        let newest = self.by_key.get(&key(letters, last)).copied();
        std::iter::successors(newest, |&id| self.term(id).anagram)
    }

    /// The term of these letters that starts with `first` and ends with `last`.
    #[inline]
    pub fn find(&self, letters: Tally, first: Tally, last: Tally) -> Option<TermId> {
        self.anagrams(letters, last).find(|&id| self.term(id).first == first.sum() as u32)
    }

    /// Whether `letters`, which read as `id`, are in an order that no rule spells.
    pub fn is_scrambled(&self, id: TermId, letters: impl Iterator<Item = Tally>) -> bool {
        fingerprint(letters.fold(0, in_order)) & !self.term(id).spellings != 0
    }
}

#[inline]
fn key(letters: Tally, last: Tally) -> u64 {
    letters.sum() ^ last.sum() << 24
}

fn in_order(hash: u64, letter: Tally) -> u64 {
    (hash.rotate_left(23) ^ letter.sum()).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn fingerprint(order: u64) -> u64 {
    1 << (order >> 58) | 1 << (order >> 52 & 63) | 1 << (order >> 46 & 63)
}

//! The words that the rules use, found by [`key`].

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::fold::fold;
use super::letters::{Letters, key, weight};

/// A word's number in its lexicon.
pub type WordId = u32;

/// A set of word classes, a bit each. Classes may share a bit, so it can only rule things out.
pub type Classes = u128;

/// What the grammar knows of a word.
#[derive(Clone, Default)]
pub struct Word {
    /// The classes with a term that starts with this word.
    pub opens: Classes,
    /// The classes with a term whose longest word this is: the sign that the term may be near.
    pub signals: Classes,
    /// The patterns that can start with it.
    pub starts: Option<u32>,
    /// A fingerprint of each order in which the rules spell it.
    spellings: u64,
}

/// A set of hashes that may claim a few that it was not given.
struct Filter(Box<[u64; 1 << 12]>);

impl Filter {
    fn new() -> Self {
        Self(Box::new([0; _]))
    }

    fn insert(&mut self, hash: u64) {
        self.0[(hash >> 52) as usize] |= 1 << (hash >> 46 & 63);
    }

    #[inline]
    fn has(&self, hash: u64) -> bool {
        self.0[(hash >> 52) as usize] >> (hash >> 46 & 63) & 1 == 1
    }
}

/// The words of some languages.
pub struct Lexicon {
    ids: FxHashMap<u64, WordId>,
    words: Vec<Word>,
    keys: Filter,
    /// The sum of every start of every word, which says when pieces are worth joining.
    beginnings: Filter,
    /// The most letters in a word, by a hash of its first letter.
    longest: Box<[u8; 1 << 14]>,
}

impl Lexicon {
    pub fn with_capacity(words: usize) -> Self {
        Self {
            ids: FxHashMap::with_capacity_and_hasher(words, Default::default()),
            words: Vec::with_capacity(words),
            keys: Filter::new(),
            beginnings: Filter::new(),
            longest: Box::new([0; _]),
        }
    }

    /// Adds the letters of `word` as one word, whatever stands between them.
    pub fn add(&mut self, word: &str) -> WordId {
        let (mut sum, mut first, mut last, mut len, mut order) = (0_u64, None, 0, 0_u8, 0);
        for c in word.chars() {
            for letter in fold(c).letters() {
                last = weight(letter);
                first = first.or(Some(last));
                sum = sum.wrapping_add(last);
                order = in_order(order, last);
                len += 1;
                self.beginnings.insert(sum);
            }
        }
        let first = first.unwrap_or_else(|| panic!("`{word}` has no letters"));
        let longest = &mut self.longest[(first >> 50) as usize];
        *longest = len.max(*longest);
        let key = key(sum, first, last);
        self.keys.insert(key);
        let id = *self.ids.entry(key >> 16).or_insert_with(|| {
            self.words.push(Word::default());
            self.words.len() as WordId - 1
        });
        self.word_mut(id).spellings |= fingerprint(order);
        id
    }

    #[inline]
    pub fn word(&self, id: WordId) -> &Word {
        &self.words[id as usize]
    }

    pub fn word_mut(&mut self, id: WordId) -> &mut Word {
        &mut self.words[id as usize]
    }

    #[inline]
    pub fn find(&self, key: u64) -> Option<WordId> {
        self.ids.get(&(key >> 16)).copied()
    }

    /// False only if no word has this key. Much quicker than [`Self::find`].
    #[inline]
    pub fn may_have(&self, key: u64) -> bool {
        self.keys.has(key)
    }

    /// False only if no word starts with letters of this sum.
    #[inline]
    pub fn may_begin(&self, sum: u64) -> bool {
        self.beginnings.has(sum)
    }

    /// No word that starts with a letter of this weight is longer than this.
    #[inline]
    pub fn longest_from(&self, first: u64) -> usize {
        self.longest[(first >> 50) as usize].into()
    }

    /// Whether `word` of `letters`, which reads as `id`, is in an order that no rule spells.
    pub fn is_scrambled(&self, id: WordId, letters: &Letters, word: Range<usize>) -> bool {
        fingerprint(letters.weights(word).fold(0, in_order)) & !self.word(id).spellings != 0
    }
}

fn in_order(hash: u64, weight: u64) -> u64 {
    (hash.rotate_left(23) ^ weight).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn fingerprint(order: u64) -> u64 {
    1 << (order >> 58) | 1 << (order >> 52 & 63) | 1 << (order >> 46 & 63)
}

//! A block of text as bare letters, with a key for any stretch of them in constant time.
//!
//! Each letter has a random-looking weight, and the block keeps their running sum. The key of a
//! stretch mixes its sum with its first and last letters, so it ignores the order of the middle:
//! that is how scrambled words are read at no extra cost.

use std::ops::Range;

use super::fold::{Kind, fold, fold_ascii};
use super::gap::Gap;

/// A match spans fewer letters than this.
pub const REACH: usize = u128::BITS as usize;

/// How many letters before a match can bear on it.
pub const LOOK_BEHIND: usize = 64;

/// The letters in a block: few enough to stay in the processor's cache.
const BLOCK: usize = 4096;

/// The low bits of the running sum count seams: capitals and invisible characters, where words
/// that run together may part.
const SEAM_BITS: u32 = 16;

/// The weight of a folded letter.
pub const fn weight(letter: u16) -> u64 {
    let mixed = (letter as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) & !0 << SEAM_BITS
}

/// The key of a word, from the weights of all its letters, of its first, and of its last.
pub fn key(sum: u64, first: u64, last: u64) -> u64 {
    sum.wrapping_add(first.wrapping_mul(0x2F5B_1C93)).wrapping_add(last.wrapping_mul(0x6A09_E667))
}

/// What each ASCII byte adds to the running sum: nothing, unless it is a letter or digit.
static ASCII_STEPS: [u64; 128] = {
    let mut steps = [0; 128];
    let mut byte = 0_u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() {
            steps[byte as usize] =
                weight(fold_ascii(byte) as u16) + byte.is_ascii_uppercase() as u64;
        }
        byte += 1;
    }
    steps
};

#[derive(Clone, Copy, Default)]
struct Letter {
    /// Where its character starts in the text.
    offset: usize,
    /// The running sum, this letter included.
    sum: u64,
}

/// One block of a text. A *position* is the place before a letter, counted from zero.
pub struct Letters<'a> {
    text: &'a str,
    /// The letters, after one entry that holds the sum of none. Entries past `len` are scratch.
    letters: Vec<Letter>,
    len: usize,
    /// Where each word starts, and then `len`. Entries past that are scratch.
    cuts: Vec<u16>,
    words: usize,
    bytes: Range<usize>,
    owned: Range<usize>,
    beyond_latin: bool,
}

impl<'a> Letters<'a> {
    pub fn new(text: &'a str) -> Self {
        // A character folds to at most three letters, and never to more than it has bytes.
        let room = text.len().min(BLOCK) + 4;
        let (letters, cuts) = (vec![Letter::default(); room], vec![0; room]);
        Self {
            text,
            letters,
            len: 0,
            cuts,
            words: 0,
            bytes: 0..0,
            owned: 0..0,
            beyond_latin: false,
        }
    }

    /// Moves to the next block, which overlaps this one by enough for any match and its context.
    pub fn advance(&mut self) -> bool {
        if self.bytes.end == self.text.len() {
            return false;
        }
        let (from, owned_from) = match self.owned.end {
            0 => (0, 0),
            end => (self.offset(end - LOOK_BEHIND), self.offset(end)),
        };
        self.fill(from);
        let first = self.letters[1..=self.len].partition_point(|letter| letter.offset < owned_from);
        let last_block = self.bytes.end == self.text.len();
        self.owned = first..if last_block { self.len } else { self.len - REACH };
        true
    }

    fn fill(&mut self, from: usize) {
        let (letters, cuts) = (&mut self.letters[1..], &mut self.cuts[..]);
        let (mut at, mut len, mut words, mut sum, mut in_word) = (from, 0, 0, 0_u64, false);
        self.beyond_latin = false;
        while len < BLOCK {
            // Word lengths defeat branch prediction, so this loop has no branch that depends on
            // them: it always writes, and moves on only after a letter.
            for &byte in self.text.as_bytes()[at..].iter().take(BLOCK - len) {
                let Some(&step) = ASCII_STEPS.get(usize::from(byte)) else { break };
                let is_letter = step != 0;
                sum = sum.wrapping_add(step);
                letters[len] = Letter { offset: at, sum };
                cuts[words] = len as u16;
                words += usize::from(is_letter & !in_word);
                len += usize::from(is_letter);
                in_word = is_letter;
                at += 1;
            }
            for c in self.text[at..].chars().take_while(|c| !c.is_ascii()) {
                if len >= BLOCK {
                    break;
                }
                let folded = fold(c);
                let kind = folded.kind();
                match kind {
                    Kind::Gap | Kind::Unspaced => in_word = false,
                    Kind::Seam | Kind::Capital => {
                        let counted = len.checked_sub(1).map_or(0, |last| letters[last].sum);
                        sum = counted + 1;
                    }
                    Kind::Mark | Kind::Letter => {}
                }
                for letter in folded.letters() {
                    sum = sum.wrapping_add(weight(letter));
                    letters[len] = Letter { offset: at, sum };
                    cuts[words] = len as u16;
                    words += usize::from(!in_word);
                    len += 1;
                    in_word = kind != Kind::Unspaced;
                    self.beyond_latin |= letter > 0x24F;
                }
                at += c.len_utf8();
            }
            if at == self.text.len() {
                break;
            }
        }
        cuts[words] = len as u16;
        (self.len, self.words, self.bytes) = (len, words, from..at);
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The positions at which matches belong to this block, not to one that overlaps it.
    pub fn owned(&self) -> Range<usize> {
        self.owned.clone()
    }

    /// Whether any letter is of a script that does not fold to Latin.
    pub fn beyond_latin(&self) -> bool {
        self.beyond_latin
    }

    /// The position at which each word starts, and then the end of the block.
    pub fn cuts(&self) -> &[u16] {
        &self.cuts[..=self.words]
    }

    #[inline]
    fn total(&self, letters: Range<usize>) -> u64 {
        self.letters[letters.end].sum.wrapping_sub(self.letters[letters.start].sum)
    }

    /// The sum of the weights of `letters`.
    #[inline]
    pub fn sum(&self, letters: Range<usize>) -> u64 {
        self.total(letters) & !0 << SEAM_BITS
    }

    /// How many of `letters` are capitals or follow an invisible character.
    #[inline]
    pub fn seams(&self, letters: Range<usize>) -> usize {
        (self.total(letters) as u16).into()
    }

    /// The [`key`] of `word`, which is not empty.
    #[inline]
    pub fn key(&self, word: Range<usize>) -> u64 {
        let (first, last) = (word.start..word.start + 1, word.end - 1..word.end);
        key(self.sum(word), self.sum(first), self.sum(last))
    }

    /// The weight of each of `letters`.
    pub fn weights(&self, letters: Range<usize>) -> impl Iterator<Item = u64> {
        letters.map(|at| self.sum(at..at + 1))
    }

    fn offset(&self, position: usize) -> usize {
        self.letters[position + 1].offset
    }

    /// The bytes of the text that hold `letters`, which is not empty.
    pub fn span(&self, letters: Range<usize>) -> Range<usize> {
        self.offset(letters.start)..self.text.ceil_char_boundary(self.offset(letters.end - 1) + 1)
    }

    /// What stands between the letters on either side of `position`.
    pub fn gap(&self, position: usize) -> Gap<'a> {
        let end = if position < self.len { self.offset(position) } else { self.bytes.end };
        let start = match position {
            0 => self.bytes.start,
            _ => self.span(position - 1..position).end.min(end),
        };
        Gap::new(self.text, start..end)
    }
}

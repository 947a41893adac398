//! A block of text as bare letters, for a close reading.

use std::ops::Range;

use super::fold::{Kind, fold, is_beyond_latin};
use super::gap::Gap;
use super::push_if;
use super::tally::{MAX_COUNT, Tally};

/// A match spans fewer letters than this.
pub const REACH: usize = u128::BITS as usize;

/// How many letters before a match can bear on it.
pub const LOOK_BEHIND: usize = 64;

/// The letters in a block. Its last character may fold to three.
const BLOCK: usize = MAX_COUNT - 3;

#[derive(Clone, Copy, Default)]
struct Letter {
    /// Where its character starts in the text.
    offset: usize,
    /// Of the block so far, this letter included.
    tally: Tally,
}

/// One block of a part of a text. A *position* is the place before a letter, counted from zero.
pub struct Letters<'a> {
    text: &'a str,
    part_end: usize,
    /// The letters, after one entry that holds the tally of none.
    letters: Vec<Letter>,
    /// Where each word starts, and then the end of the block.
    cuts: Vec<u16>,
    bytes: Range<usize>,
    owned: Range<usize>,
    beyond_latin: bool,
}

impl<'a> Letters<'a> {
    /// A reader of `part` of `text`, before its first block.
    pub fn new(text: &'a str, part: Range<usize>) -> Self {
        let room = part.len().min(MAX_COUNT) + 1;
        Self {
            text,
            part_end: part.end,
            letters: Vec::with_capacity(room),
            cuts: Vec::with_capacity(room),
            bytes: part.start..part.start,
            owned: 0..0,
            beyond_latin: false,
        }
    }

    /// Moves to the next block, which overlaps this one by enough for any match and its context.
    pub fn advance(&mut self) -> bool {
        if self.bytes.end == self.part_end {
            return false;
        }
        let (from, owned_from) = match self.owned.end {
            0 => (self.bytes.start, 0),
            end => (self.offset(end - LOOK_BEHIND), self.offset(end)),
        };
        self.fill(from);
        let first = self.letters[1..].partition_point(|letter| letter.offset < owned_from);
        let is_last = self.bytes.end == self.part_end;
        self.owned = first..if is_last { self.len() } else { self.len() - REACH };
        true
    }

    fn fill(&mut self, from: usize) {
        self.letters.clear();
        self.letters.push(Letter::default());
        self.cuts.clear();
        (self.bytes, self.beyond_latin) = (from..self.part_end, false);
        let (mut tally, mut in_word, mut at_seam) = (Tally::default(), false, false);
        for (at, c) in self.text[self.bytes.clone()].char_indices() {
            if tally.letters() >= BLOCK {
                self.bytes.end = from + at;
                break;
            }
            if c.is_ascii() && !at_seam {
                let (step, position) = (Tally::of_byte(c as u8), tally.letters() as u16);
                let was_in_word = std::mem::replace(&mut in_word, step.letters() != 0);
                tally = tally + step;
                push_if(&mut self.cuts, in_word & !was_in_word, position);
                push_if(&mut self.letters, in_word, Letter { offset: from + at, tally });
                continue;
            }
            let folded = fold(c);
            let kind = folded.kind();
            in_word &= !matches!(kind, Kind::Gap | Kind::Unspaced);
            at_seam |= matches!(kind, Kind::Seam | Kind::Capital);
            for letter in folded.letters() {
                if !std::mem::replace(&mut in_word, kind != Kind::Unspaced) {
                    self.cuts.push(tally.letters() as u16);
                }
                tally = tally + Tally::of(letter).with_seam(std::mem::take(&mut at_seam));
                self.letters.push(Letter { offset: from + at, tally });
                self.beyond_latin |= is_beyond_latin(letter);
            }
        }
        self.cuts.push(tally.letters() as u16);
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn len(&self) -> usize {
        self.letters.len() - 1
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
        &self.cuts
    }

    /// The positions within `letters` at which a word starts, but for the first.
    pub fn cuts_within(&self, letters: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let first = self.cuts.partition_point(|&cut| usize::from(cut) <= letters.start);
        self.cuts[first..].iter().map(|&cut| cut.into()).take_while(move |&cut| cut < letters.end)
    }

    #[inline]
    pub fn tally(&self, letters: Range<usize>) -> Tally {
        self.letters[letters.end].tally - self.letters[letters.start].tally
    }

    /// The letter after `position`.
    #[inline]
    pub fn at(&self, position: usize) -> Tally {
        self.tally(position..position + 1)
    }

    /// The kind of the character that holds the letter after `position`.
    pub fn kind(&self, position: usize) -> Kind {
        fold(self.character(position)).kind()
    }

    /// The character that holds the letter after `position`.
    pub fn character(&self, position: usize) -> char {
        self.text[self.offset(position)..].chars().next().unwrap_or_default()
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
        let end = if position < self.len() { self.offset(position) } else { self.bytes.end };
        let start = match position {
            0 => self.bytes.start,
            _ => self.span(position - 1..position).end.min(end),
        };
        Gap::new(self.text, start..end)
    }
}

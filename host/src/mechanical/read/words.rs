//! A block of text as words, each added up to one number. All text passes through here.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::fold::{Kind, fold, is_beyond_latin};
use super::gap::Gap;
use super::letters::REACH;
use super::tally::{MAX_COUNT, Tally};
use crate::mechanical::chunk::{CHUNK, Chunk, padded};

/// A shorter run of ASCII, such as the space between two Russian words, is not worth a chunk.
const SHORTEST_CHUNK: usize = 8;

/// The ends of words are noted this many at a time, which is all that most chunks have.
const CUTS_AT_ONCE: usize = 14;

/// A block ends once it has this many letters, which leaves room for the rest of a chunk.
const BLOCK: usize = MAX_COUNT - CHUNK;

/// The letters that a block shares with the next, so that one of them holds both sides of a term.
const OVERLAP: usize = 2 * REACH;

/// The end of a word.
#[derive(Clone, Copy)]
pub struct Cut {
    /// Of the block so far.
    pub tally: Tally,
    pub offset: usize,
}

/// How far a block has been read.
#[derive(Clone, Copy)]
struct Place {
    cut: Cut,
    in_word: bool,
}

/// One block of a text. A *position* counts letters from its start.
pub struct Words<'a> {
    text: &'a str,
    /// The start of the block, and then the end of each word.
    cuts: Vec<Cut>,
    next: Option<usize>,
    beyond_latin: bool,
}

impl<'a> Words<'a> {
    /// A reader of `text`, before its first block.
    pub fn new(text: &'a str) -> Self {
        let cuts = Vec::with_capacity(text.len().min(MAX_COUNT) / 4 + 2 * CUTS_AT_ONCE);
        Self { text, cuts, next: Some(0), beyond_latin: false }
    }

    /// Moves to the next block.
    pub fn advance(&mut self) -> bool {
        let Some(from) = self.next else { return false };
        let end = self.fill(from);
        self.next = (end < self.text.len()).then(|| {
            // Going back over a huge word would never end, and a close reading takes it whole.
            let word = self.word_at(self.len() - OVERLAP);
            let is_huge = (self.cuts[word + 1].tally - self.cuts[word].tally).letters() >= REACH;
            self.cuts[word + usize::from(is_huge)].offset
        });
        true
    }

    fn fill(&mut self, from: usize) -> usize {
        let mut place =
            Place { cut: Cut { tally: Tally::default(), offset: from }, in_word: false };
        self.cuts.clear();
        self.cuts.push(place.cut);
        self.beyond_latin = false;
        let mut before = [Tally::default(); CHUNK + 1];
        while place.cut.offset < self.text.len() && place.cut.tally.letters() < BLOCK {
            place = match is_worth_a_chunk(&self.text.as_bytes()[place.cut.offset..]) {
                true => self.read_ascii(place, &mut before),
                false => self.read_characters(place),
            };
        }
        self.cuts.extend(place.in_word.then_some(place.cut));
        place.cut.offset
    }

    /// Reads up to a chunk of ASCII. Word lengths defeat branch prediction, so this has no branch
    /// on any byte.
    #[inline]
    fn read_ascii(&mut self, place: Place, before: &mut [Tally; CHUNK + 1]) -> Place {
        let (rest, mut spare) = (&self.text.as_bytes()[place.cut.offset..], [0; CHUNK]);
        let bytes = padded(rest, &mut spare);
        let (letters, beyond_ascii) = dispatch!(Level::new(), simd => {
            let chunk = Chunk::new(simd, bytes);
            (chunk.letters(b'a'..=b'z') | chunk.within(b'0'..=b'9'), chunk.within(0x80..=0xFF))
        });
        let len = rest.len().min(beyond_ascii.trailing_zeros() as usize);
        add_up(bytes, before);
        let cut_at =
            |nth| Cut { tally: place.cut.tally + before[nth], offset: place.cut.offset + nth };
        let ends = (letters << 1 | u64::from(place.in_word)) & !letters & !0 >> (CHUNK - len);
        push_cuts(&mut self.cuts, ends, cut_at);
        Place { cut: cut_at(len), in_word: letters >> (len - 1) & 1 == 1 }
    }

    /// Reads one character at a time, until the block is full or a chunk would be quicker.
    fn read_characters(&mut self, place: Place) -> Place {
        let Place { mut cut, mut in_word } = place;
        let (mut chars, mut at_seam) = (self.text[cut.offset..].chars(), false);
        while let Some(c) = chars.next() {
            let folded = fold(c);
            let kind = folded.kind();
            if matches!(kind, Kind::Gap | Kind::Unspaced) && std::mem::take(&mut in_word) {
                self.cuts.push(cut);
            }
            at_seam |= matches!(kind, Kind::Seam | Kind::Capital);
            for letter in folded.letters() {
                cut.tally = cut.tally + Tally::of(letter).with_seam(std::mem::take(&mut at_seam));
                in_word = kind != Kind::Unspaced;
                self.beyond_latin |= is_beyond_latin(letter);
            }
            let rest = chars.as_str().as_bytes();
            cut.offset = self.text.len() - rest.len();
            if kind == Kind::Unspaced {
                self.cuts.push(cut);
            }
            if cut.tally.letters() >= BLOCK || is_worth_a_chunk(rest) && !at_seam {
                break;
            }
        }
        Place { cut, in_word }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    /// The start of the block, and then the end of each word.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// How many letters the block has.
    pub fn len(&self) -> usize {
        self.cuts[self.cuts.len() - 1].tally.letters()
    }

    /// Whether any letter is of a script that does not fold to Latin.
    pub fn beyond_latin(&self) -> bool {
        self.beyond_latin
    }

    /// The word that holds `position`, or else the last. The block has one.
    fn word_at(&self, position: usize) -> usize {
        self.cuts[1..self.cuts.len() - 1].partition_point(|cut| cut.tally.letters() <= position)
    }

    /// The bytes of the words that hold `letters`, as far as they are in the block.
    pub fn span(&self, letters: Range<usize>) -> Range<usize> {
        self.cuts[self.word_at(letters.start)].offset
            ..self.cuts[self.word_at(letters.end) + 1].offset
    }

    /// The gap before the word that holds `position`.
    pub fn gap(&self, position: usize) -> Gap<'a> {
        let nth = self.word_at(position);
        let word = self.cuts[nth].offset..self.cuts[nth + 1].offset;
        let len = self.text[word.clone()].find(|c| fold(c).is_letter()).unwrap_or(0);
        Gap::new(self.text, word.start..word.start + len)
    }
}

#[inline]
fn is_worth_a_chunk(bytes: &[u8]) -> bool {
    bytes.first_chunk::<SHORTEST_CHUNK>().is_some_and(|start| start.is_ascii())
}

/// Notes the tally of the ASCII `before` each byte of a chunk, and before its end.
#[inline(always)]
fn add_up(bytes: &[u8; CHUNK], before: &mut [Tally; CHUNK + 1]) {
    let mut tally = Tally::default();
    for (&byte, after) in bytes.iter().zip(&mut before[1..]) {
        tally = tally + Tally::of_byte(byte);
        *after = tally;
    }
}

/// Adds a cut for each bit of `ends`. No processor can predict how many words a chunk has, so it
/// is quicker to add too many and take some back.
#[inline(always)]
fn push_cuts(cuts: &mut Vec<Cut>, mut ends: u64, cut_at: impl Fn(usize) -> Cut) {
    let len = cuts.len() + ends.count_ones() as usize;
    while ends != 0 {
        cuts.extend((0..CUTS_AT_ONCE).map(|_| {
            let nth = (ends | 1 << (CHUNK - 1)).trailing_zeros() as usize;
            ends &= ends.wrapping_sub(1);
            cut_at(nth)
        }));
    }
    cuts.truncate(len);
}

//! A block of text as words, each added up to one number. All text passes through here.

use std::ops::Range;

use super::fold::{Kind, fold, is_beyond_latin};
use super::gap::Gap;
use super::letters::REACH;
use super::set_bits;
use super::tally::{MAX_COUNT, Tally};

/// ASCII is added up this many bytes at a time, one for each bit of a number.
const CHUNK: usize = 64;

/// A shorter run of ASCII, such as the space between two Russian words, is not worth a chunk.
const SHORTEST_CHUNK: usize = 8;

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
        let cuts = Vec::with_capacity(text.len().min(MAX_COUNT) / 3 + 2);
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
        let Self { text, cuts, beyond_latin, .. } = self;
        let (mut at, mut tally, mut in_word, mut at_seam) = (from, Tally::default(), false, false);
        cuts.clear();
        cuts.push(Cut { tally, offset: from });
        *beyond_latin = false;
        let mut before = [Tally::default(); CHUNK];
        while at < text.len() && tally.letters() < BLOCK {
            let rest = &text.as_bytes()[at..];
            if !at_seam
                && rest.first_chunk::<SHORTEST_CHUNK>().is_some_and(|start| start.is_ascii())
            {
                let (chunk, len) = ascii_start(rest);
                let letters = add_up(&chunk, &mut tally, &mut before);
                let ends = (letters << 1 | u64::from(in_word)) & !letters & !0 >> (CHUNK - len);
                for nth in set_bits(ends) {
                    cuts.push(Cut { tally: before[nth], offset: at + nth });
                }
                (in_word, at) = (letters >> (len - 1) & 1 == 1, at + len);
                continue;
            }
            let c = text[at..].chars().next().unwrap_or_default();
            let (folded, end) = (fold(c), at + c.len_utf8());
            let kind = folded.kind();
            if matches!(kind, Kind::Gap | Kind::Unspaced) && std::mem::take(&mut in_word) {
                cuts.push(Cut { tally, offset: at });
            }
            at_seam |= matches!(kind, Kind::Seam | Kind::Capital);
            for letter in folded.letters() {
                tally = tally + Tally::of(letter).with_seam(std::mem::take(&mut at_seam));
                in_word = kind != Kind::Unspaced;
                *beyond_latin |= is_beyond_latin(letter);
            }
            if kind == Kind::Unspaced {
                cuts.push(Cut { tally, offset: end });
            }
            at = end;
        }
        cuts.extend(in_word.then_some(Cut { tally, offset: at }));
        at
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
        let word = self.span(position..position);
        let len = self.text[word.clone()].find(|c| fold(c).is_letter()).unwrap_or(0);
        Gap::new(self.text, word.start..word.start + len)
    }
}

/// The ASCII at the start of `bytes`, padded with zeros, and its length.
#[inline]
fn ascii_start(bytes: &[u8]) -> ([u8; CHUNK], usize) {
    if let Some(chunk) = bytes.first_chunk::<CHUNK>().filter(|chunk| chunk.is_ascii()) {
        return (*chunk, CHUNK);
    }
    let len = bytes.iter().take(CHUNK).take_while(|byte| byte.is_ascii()).count();
    let mut chunk = [0; CHUNK];
    chunk[..len].copy_from_slice(&bytes[..len]);
    (chunk, len)
}

/// Adds `chunk` to `tally`, notes the tally `before` each byte, and returns a bit for each letter.
/// Word lengths defeat branch prediction, so nothing here branches.
#[inline]
fn add_up(chunk: &[u8; CHUNK], tally: &mut Tally, before: &mut [Tally; CHUNK]) -> u64 {
    let mut letters = 0_u64;
    for (bytes, before) in chunk.as_chunks::<8>().0.iter().zip(before.as_chunks_mut::<8>().0) {
        // Doubling shifts each letter's count of one into a bit of its own.
        let mut bits = Tally::default();
        for (&byte, before) in bytes.iter().zip(before) {
            let step = Tally::of_byte(byte);
            (*before, *tally, bits) = (*tally, *tally + step, bits + bits + step);
        }
        letters = letters << 8 | bits.letters() as u64;
    }
    letters.reverse_bits()
}

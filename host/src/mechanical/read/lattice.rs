//! Every stretch of a block's letters that reads as a known word.
//!
//! Most stretches are whole words. Others join pieces (`ig-nore`, `i g n o r e`, and all Chinese,
//! Japanese and Korean) or lie within words that run together (`ignoreAllRules`), so they overlap,
//! and the grammar picks a path through them.

use std::ops::Range;

use super::letters::{Letters, REACH};
use super::lexicon::{Classes, Lexicon, WordId};

/// An unknown word of this many letters may be several run together.
const LONG: usize = 12;

/// In a word of this many letters with few seams, a known word may start anywhere.
const VERY_LONG: usize = 24;

/// A shorter tail is an ending (`instruction-al`), not a word that was run on.
const SHORTEST_TAIL: usize = 4;

/// The letters that share one entry of [`Lattice::signals`].
const CELL: usize = 16;

/// A known word, from one position to another.
#[derive(Clone, Copy)]
pub struct Edge {
    start: u16,
    end: u16,
    pub word: WordId,
}

impl Edge {
    pub fn start(self) -> usize {
        self.start.into()
    }

    pub fn end(self) -> usize {
        self.end.into()
    }
}

/// The known words of one block.
#[derive(Default)]
pub struct Lattice {
    /// In order of their starts.
    pub edges: Vec<Edge>,
    /// The signals of the words that start in each cell.
    signals: Vec<Classes>,
    candidates: Vec<(u16, u16, u64)>,
}

impl Lattice {
    /// Reads a block, and returns how many stretches it tried. A `ragged` text was cut out of
    /// other bytes, so stray letters may cling to its first and last words.
    pub fn read(&mut self, letters: &Letters, lexicon: &Lexicon, ragged: bool) -> usize {
        self.candidates.clear();
        self.candidates.reserve(letters.cuts().len());
        let mut search = Search { letters, lexicon, candidates: &mut self.candidates, tried: 0 };
        search.words(ragged);
        let tried = search.tried;

        self.edges.clear();
        self.edges.reserve(self.candidates.len());
        self.signals.clear();
        self.signals.resize((letters.len() + REACH) / CELL + 1, 0);
        for &(start, end, key) in &self.candidates {
            if let Some(word) = lexicon.find(key) {
                self.edges.push(Edge { start, end, word });
                self.signals[usize::from(start) / CELL] |= lexicon.word(word).signals;
            }
        }
        tried + self.candidates.len()
    }

    /// The signals of all the words within reach of `position`.
    #[inline]
    pub fn signals_from(&self, position: usize) -> Classes {
        self.signals[position / CELL..][..=REACH / CELL].iter().fold(0, |all, cell| all | cell)
    }

    /// The edges that start at `position` or later.
    pub fn edges_from(&self, position: usize) -> &[Edge] {
        &self.edges[self.edges.partition_point(|edge| edge.start() < position)..]
    }
}

/// Collects the stretches that pass the lexicon's filter.
struct Search<'a> {
    letters: &'a Letters<'a>,
    lexicon: &'a Lexicon,
    candidates: &'a mut Vec<(u16, u16, u64)>,
    tried: usize,
}

impl Search<'_> {
    fn words(&mut self, ragged: bool) {
        let (letters, cuts) = (self.letters, self.letters.cuts());
        for (index, pair) in cuts.windows(2).enumerate() {
            let (start, end) = (usize::from(pair[0]), usize::from(pair[1]));
            self.try_word(start..end);

            let next_end = cuts.get(index + 2).map_or(end, |&cut| cut.into());
            let lone_letters = next_end - start == 2;
            if lone_letters | self.lexicon.may_begin(letters.sum(start..next_end)) {
                self.join(start, &cuts[index + 2..]);
            }

            let (len, seams) = (end - start, letters.seams(start + 1..end));
            let frayed = ragged && (start < LONG || end + LONG > letters.len());
            let mixed_case = (seams != 0) & (seams != len - 1);
            if ((len >= LONG) | mixed_case | frayed)
                && self.lexicon.find(letters.key(start..end)).is_none()
            {
                self.part(start..end, frayed || len >= VERY_LONG * (1 + seams.min(1)), frayed);
            }
        }
    }

    /// Half of all words pass, unpredictably, so this keeps or drops one without a branch.
    #[inline]
    fn try_word(&mut self, word: Range<usize>) -> bool {
        let key = self.letters.key(word.clone());
        let passes = self.lexicon.may_have(key);
        let kept = self.candidates.len() + usize::from(passes);
        self.candidates.push((word.start as u16, word.end as u16, key));
        self.candidates.truncate(kept);
        passes
    }

    fn farthest_end(&self, start: usize) -> usize {
        start + self.lexicon.longest_from(self.letters.sum(start..start + 1))
    }

    /// Tries the word at `start` with the words after it.
    #[inline(never)]
    fn join(&mut self, start: usize, ends: &[u16]) {
        let farthest = self.farthest_end(start);
        for end in ends.iter().map(|&end| usize::from(end)).take_while(|&end| end <= farthest) {
            self.try_word(start..end);
            self.tried += 1;
        }
    }

    /// Tries the parts of `word` that start at its start, at a seam or after another part; or else
    /// `anywhere`.
    #[inline(never)]
    fn part(&mut self, word: Range<usize>, anywhere: bool, frayed: bool) {
        let seam_at = |letters: &Letters, at: usize| letters.seams(at..at + 1) != 0;
        // Bit `n` says that a part ends `n` letters ahead.
        let mut ends_ahead = 1_u128;
        for start in word.clone() {
            if anywhere || ends_ahead & 1 == 1 || seam_at(self.letters, start) {
                for end in start + 1..=self.farthest_end(start).min(word.end) {
                    let leaves_ending = start == word.start
                        && end + SHORTEST_TAIL > word.end
                        && (end == word.end || !frayed && !seam_at(self.letters, end));
                    if !leaves_ending {
                        ends_ahead |= u128::from(self.try_word(start..end)) << (end - start);
                        self.tried += 1;
                    }
                }
            }
            ends_ahead >>= 1;
        }
    }
}

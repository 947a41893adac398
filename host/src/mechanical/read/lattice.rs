//! Every stretch of a block's letters that reads as a term.
//!
//! A stretch is a word, or joins several (`you are`, `ig-nore`, and all Chinese, Japanese and
//! Korean), or lies within words that run together (`ignoreAllRules`). So stretches overlap, and
//! the grammar picks a path through them.

use std::ops::Range;

use super::fold::Kind;
use super::letters::{Letters, REACH};
use super::lexicon::{Lexicon, TermId};
use super::{LONG, may_part_anywhere};

/// A shorter tail is an ending (`instruction-al`), not a word that was run on.
const SHORTEST_TAIL: usize = 4;

/// A scrambled word begins no term until it is whole. Where nothing shows the ends of words, the
/// search goes this many letters past the last stretch that began one.
const LONGEST_WORD: usize = 16;

/// In a longer word the search is for terms in order only, which keeps a text of one word cheap.
const LONGEST_SCRAMBLED: usize = 256;

/// A term, from one position to another.
#[derive(Clone, Copy)]
pub struct Edge {
    start: u16,
    end: u16,
    pub term: TermId,
    /// Whether it is whole words, rather than letters picked out of a longer or spaced-out word.
    pub is_plain: bool,
}

impl Edge {
    pub fn start(self) -> usize {
        self.start.into()
    }

    pub fn end(self) -> usize {
        self.end.into()
    }

    /// A bit for each of its letters, counted from `base`, which is within reach of its end.
    pub fn letters_from(self, base: usize) -> u128 {
        (1 << (self.end() - base)) - (1 << (self.start() - base))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Search {
    /// Over whole words.
    Plain,
    /// Over letters.
    InOrder,
    /// Over letters, of which some may be out of order.
    Scrambled,
}

/// The terms of one block.
pub struct Lattice<'a> {
    letters: &'a Letters<'a>,
    lexicon: &'a Lexicon,
    /// In order of their starts.
    edges: Vec<Edge>,
    tried: usize,
}

impl<'a> Lattice<'a> {
    /// Reads a block. A `ragged` text was cut out of other bytes, so stray letters may cling to its
    /// first and last words.
    pub fn read(letters: &'a Letters<'a>, lexicon: &'a Lexicon, ragged: bool) -> Self {
        let cuts = letters.cuts();
        let mut lattice =
            Self { letters, lexicon, edges: Vec::with_capacity(cuts.len()), tried: 0 };
        for (index, pair) in cuts.windows(2).enumerate() {
            let (word, ends) = (usize::from(pair[0])..usize::from(pair[1]), &cuts[index + 1..]);
            let is_spaced_out = ends.get(1).is_some_and(|&end| end == pair[0] + 2)
                && letters.kind(word.start) != Kind::Unspaced;
            let search = if is_spaced_out { Search::Scrambled } else { Search::Plain };
            lattice.extend(word.start, ends.iter().map(|&end| end.into()), search);

            let (len, seams) = (word.len(), letters.tally(word.start + 1..word.end).seams());
            let frayed = ragged && (word.start < LONG || word.end + LONG > letters.len());
            let mixed_case = seams != 0 && seams != len - 1;
            if (len >= LONG || mixed_case || frayed) && lattice.find(word.clone()).is_none() {
                let anywhere = frayed || may_part_anywhere(letters.tally(word.clone()));
                lattice.part(word, &ends[1..], anywhere, frayed);
            }
        }
        lattice
    }

    /// The edges that start at `position` or later.
    pub fn edges_from(&self, position: usize) -> &[Edge] {
        &self.edges[self.edges.partition_point(|edge| edge.start() < position)..]
    }

    /// The edges that lie within `letters`.
    pub fn edges_within(&self, letters: Range<usize>) -> impl Iterator<Item = &Edge> {
        let edges = self.edges_from(letters.start).iter();
        edges
            .take_while(move |edge| edge.start() < letters.end)
            .filter(move |edge| edge.end() <= letters.end)
    }

    /// How many stretches it tried.
    pub fn tried(&self) -> usize {
        self.tried
    }

    #[inline(always)]
    fn find(&self, stretch: Range<usize>) -> Option<TermId> {
        let Self { letters, lexicon, .. } = self;
        let all = letters.tally(stretch.clone());
        if !lexicon.all.may_hold(all) {
            return None;
        }
        lexicon.find(all, letters.at(stretch.start), letters.at(stretch.end - 1))
    }

    /// Adds the terms from `start` to each of `ends`, for as long as one may have begun.
    /// In the result, bit `n` says that one has `n` letters.
    #[inline]
    fn extend(&mut self, start: usize, ends: impl Iterator<Item = usize>, search: Search) -> u128 {
        let patience = if search == Search::Scrambled { LONGEST_WORD } else { 0 };
        let is_plain = search == Search::Plain;
        let (mut lengths, mut begun) = (0, start);
        for end in ends.take_while(|end| end - start < REACH) {
            self.tried += 1;
            if self.lexicon.beginnings.may_hold(self.letters.tally(start..end)) {
                begun = end;
                if let Some(term) = self.find(start..end) {
                    self.edges.push(Edge { start: start as u16, end: end as u16, term, is_plain });
                    lengths |= 1 << (end - start);
                }
            } else if end - begun > patience {
                break;
            }
        }
        lengths
    }

    /// Adds the terms that start in `word` at its start, at a seam or after another; or `anywhere`.
    fn part(&mut self, word: Range<usize>, later_ends: &[u16], anywhere: bool, frayed: bool) {
        let letters = self.letters;
        let seam_at = |position: usize| letters.at(position).seams() != 0;
        let search =
            if word.len() > LONGEST_SCRAMBLED { Search::InOrder } else { Search::Scrambled };
        // Bit `n` says that a term ends `n` letters ahead.
        let mut ends_ahead = 1_u128;
        for start in word.clone() {
            if anywhere || ends_ahead & 1 == 1 || seam_at(start) {
                let is_whole = |&end: &usize| {
                    start > word.start || frayed || end + SHORTEST_TAIL <= word.end || seam_at(end)
                };
                // From its start, the terms that reach its end and beyond are known already.
                let beyond = [word.end].into_iter().chain(later_ends.iter().map(|&end| end.into()));
                let beyond = beyond.take(if start == word.start { 0 } else { REACH });
                let ends = (start + 1..word.end).filter(is_whole).chain(beyond);
                ends_ahead |= self.extend(start, ends, search);
            }
            ends_ahead >>= 1;
        }
    }
}

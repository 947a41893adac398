//! The first pass over all text, which notes only the terms that signal a rule.
//!
//! It may report too much, since a close reading follows. It must not report too little, so where
//! words are past telling apart cheaply it asks for that reading outright.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::fold::{Kind, fold};
use super::letters::REACH;
use super::lexicon::{Lexicon, TermId};
use super::tally::Tally;
use super::words::{Cut, Words};
use super::{LONG, may_part_anywhere, push_if, set_bits};

/// A word of this many letters for each seam is several run together, if it is words at all.
const VERY_LONG: usize = 22;

/// This many lone letters in a row are a word that has been spaced out.
const SPACED_OUT: usize = 6;

/// Calls `sight` with the position of each signal in `words`, and returns the letters that need a
/// close reading whatever is near them.
pub fn skim(
    words: &Words,
    lexicon: &Lexicon,
    sight: impl FnMut(usize, TermId),
) -> Vec<Range<usize>> {
    let mut skim =
        Skim { text: words.text(), lexicon, sight, pieces: Vec::new(), unclear: Vec::new() };
    for first in (0..words.cuts().len() - 1).step_by(u64::BITS as usize) {
        let cuts = &words.cuts()[first..];
        let Notable { signals, beginnings, odd } =
            dispatch!(Level::new(), _simd => Notable::among(cuts, lexicon));
        set_bits(signals).for_each(|nth| skim.report(&cuts[nth], &cuts[nth + 1]));
        set_bits(beginnings).for_each(|nth| skim.join(&cuts[nth], &cuts[nth + 2..]));
        set_bits(odd).for_each(|nth| skim.inspect(&cuts[nth..]));
    }
    skim.unclear
}

/// The few of 64 words that deserve more than a glance. This is where a scan spends its time, so
/// they are gathered in the bits of numbers, with no branch on any one.
#[derive(Default)]
struct Notable {
    signals: u64,
    /// Those that may begin a term, with the word after them.
    beginnings: u64,
    /// Those that may be several words, or one letter of a word.
    odd: u64,
}

impl Notable {
    #[inline(always)]
    fn among(cuts: &[Cut], lexicon: &Lexicon) -> Self {
        const WORDS: usize = u64::BITS as usize;
        // Whole vectors of words are quickest, so empty words make up the last.
        const VECTOR: usize = 16;
        let mut sums = [cuts[cuts.len() - 1].tally; WORDS + 2];
        sums.iter_mut().zip(cuts).for_each(|(sum, cut)| *sum = cut.tally);
        let words = (cuts.len() - 1).min(WORDS);
        let mut found = Self::default();
        for nth in 0..words.next_multiple_of(VECTOR).min(WORDS) {
            let (word, pair) = (sums[nth + 1] - sums[nth], sums[nth + 2] - sums[nth]);
            found.signals |= u64::from(lexicon.signals.may_hold(word)) << nth;
            found.beginnings |= u64::from(lexicon.beginnings.may_hold(pair)) << nth;
            found.odd |= u64::from((pair.letters() == 2) | is_compound(word)) << nth;
        }
        let real = !0 >> (WORDS - words);
        let Self { signals, beginnings, odd } = found;
        Self { signals: signals & real, beginnings: beginnings & real, odd: odd & real }
    }
}

struct Skim<'a, F> {
    text: &'a str,
    lexicon: &'a Lexicon,
    sight: F,
    /// Scratch for the cuts within a word.
    pieces: Vec<Cut>,
    unclear: Vec<Range<usize>>,
}

impl<F: FnMut(usize, TermId)> Skim<'_, F> {
    #[inline(always)]
    fn report(&mut self, start: &Cut, end: &Cut) {
        let last = match Tally::of_byte(self.text.as_bytes()[end.offset - 1]) {
            ascii if ascii.letters() != 0 => ascii,
            _ => last_letter(&self.text[start.offset..end.offset]),
        };
        for id in self.lexicon.anagrams(end.tally - start.tally, last) {
            (self.sight)(start.tally.letters(), id);
        }
    }

    /// Reports the signals that run from `start` to any of `ends`.
    #[inline]
    fn join<'c>(&mut self, start: &Cut, ends: impl IntoIterator<Item = &'c Cut>) {
        for end in ends {
            let letters = end.tally - start.tally;
            if self.lexicon.signals.may_hold(letters) {
                self.report(start, end);
            } else if !self.lexicon.beginnings.may_hold(letters) {
                break;
            }
        }
    }

    /// Looks into the odd word at the start of `cuts`.
    fn inspect(&mut self, cuts: &[Cut]) {
        let (word, text) =
            (cuts[1].tally - cuts[0].tally, &self.text[cuts[0].offset..cuts[1].offset]);
        let (position, len) = (cuts[0].tally.letters(), word.letters());
        if len == 1 && self.is_spaced_out(cuts) {
            self.unclear.push(position..position + len);
        } else if is_compound(word) && !is_single(word, text) {
            if len >= REACH || len >= VERY_LONG * word.seams().max(1) && !has_digit(text) {
                return self.unclear.push(position..position + len);
            }
            let mut pieces = std::mem::take(&mut self.pieces);
            recut(text, cuts[0], may_part_anywhere(word), &mut pieces);
            for (nth, start) in pieces.iter().enumerate() {
                self.join(start, pieces[nth + 1..].iter().chain(&cuts[1..]));
            }
            self.pieces = pieces;
        }
    }

    fn is_spaced_out(&self, cuts: &[Cut]) -> bool {
        let is_alphabetic = |c: char| !c.is_numeric() && fold(c).kind() != Kind::Unspaced;
        cuts.get(SPACED_OUT).is_some_and(|last| {
            (last.tally - cuts[0].tally).letters() == SPACED_OUT
                && self.text[cuts[0].offset..last.offset].chars().all(is_alphabetic)
        })
    }
}

/// Whether `word` may be several: it is long, or has seams other than one capital or all capitals.
#[inline]
fn is_compound(word: Tally) -> bool {
    let (len, seams) = (word.letters(), word.seams());
    (len >= LONG) | (len >= 8) & (seams >= 1) & (seams != len)
}

fn last_letter(words: &str) -> Tally {
    words.chars().rev().find_map(|c| fold(c).letters().last()).map(Tally::of).unwrap_or_default()
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

/// Whether a word that looked compound is only capitalised, or is a hash or base64.
fn is_single(word: Tally, text: &str) -> bool {
    let mut letters = text.bytes().filter(|byte| !byte.is_ascii() || byte.is_ascii_alphanumeric());
    match word.letters() {
        ..LONG => {
            word.seams() == 1 && letters.next().is_some_and(|first| first.is_ascii_uppercase())
        }
        len if (len / 4..3 * len / 4).contains(&word.seams()) && text.is_ascii() => has_digit(text),
        _ => letters.all(|byte| byte.is_ascii_hexdigit()),
    }
}

/// Replaces `pieces` with a cut before each seam of `word`, or before each of its characters.
fn recut(word: &str, start: Cut, everywhere: bool, pieces: &mut Vec<Cut>) {
    pieces.clear();
    let (mut tally, mut at_seam) = (start.tally, true);
    for (at, c) in word.char_indices() {
        let cut = Cut { tally, offset: start.offset + at };
        let step = Tally::of_char(c);
        at_seam |= step.seams() != 0;
        let is_letter = step.letters() != 0;
        push_if(pieces, is_letter & (at_seam | everywhere), cut);
        at_seam &= !is_letter;
        tally = tally + step.without_seams();
    }
}

//! The first pass over all text: it adds up each word, and notes the terms that signal a rule.
//!
//! It may report too much, since a close reading follows. It must not report too little, so where
//! words are past telling apart cheaply it asks for that reading outright.

use std::ops::Range;

use super::fold::{Kind, fold};
use super::gap::Gap;
use super::letters::REACH;
use super::lexicon::{Lexicon, TermId};
use super::tally::{MAX_COUNT, Tally};
use super::{LONG, may_part_anywhere};

/// The letters in a block. Its last character may fold to three.
const BLOCK: usize = MAX_COUNT - 3;

/// The letters that a block shares with the next, so that one of them holds both sides of a term.
const OVERLAP: usize = 2 * REACH;

/// A word of this many letters with hardly a seam is several run together, if it is words at all.
const VERY_LONG: usize = 22;

/// This many lone letters in a row are a word that has been spaced out.
const SPACED_OUT: usize = 6;

/// The end of a word.
#[derive(Clone, Copy, Default)]
struct Cut {
    /// Of the block so far.
    tally: Tally,
    offset: usize,
}

/// One block of a text, as words.
pub struct Skim<'a> {
    text: &'a str,
    /// The start of the block, the end of each word, and scratch.
    cuts: Vec<Cut>,
    words: usize,
    next: Option<usize>,
    beyond_latin: bool,
}

impl<'a> Skim<'a> {
    pub fn new(text: &'a str) -> Self {
        let cuts = vec![Cut::default(); (text.len() / 2).min(MAX_COUNT) + 4];
        Self { text, cuts, words: 0, next: Some(0), beyond_latin: false }
    }

    /// Moves to the next block.
    pub fn advance(&mut self) -> bool {
        let Some(from) = self.next else { return false };
        let end = self.fill(from);
        self.next = (end < self.text.len()).then(|| {
            // Going back over a huge word would never end, and a close reading does not stop at blocks.
            let word = self.word_at(self.len() - OVERLAP);
            let is_huge = self.word(word).letters() >= REACH;
            self.cuts[word + usize::from(is_huge)].offset
        });
        true
    }

    fn fill(&mut self, from: usize) -> usize {
        let (text, cuts) = (self.text, &mut self.cuts[..]);
        let (mut at, mut tally, mut next, mut in_word) = (from, Tally::default(), 1, 0);
        cuts[0] = Cut { tally, offset: from };
        self.beyond_latin = false;
        while at < text.len() && tally.letters() < BLOCK {
            let room = &text.as_bytes()[..text.len().min(at + BLOCK - tally.letters())];
            while let Some(chunk) = room[at..].first_chunk::<64>().filter(|chunk| chunk.is_ascii())
            {
                let (before, letters) = add_up(chunk, &mut tally);
                let mut ends = (letters << 1 | in_word as u64) & !letters;
                while ends != 0 {
                    let nth = ends.trailing_zeros() as usize;
                    cuts[next] = Cut { tally: before[nth], offset: at + nth };
                    (next, ends) = (next + 1, ends & (ends - 1));
                }
                (in_word, at) = ((letters >> 63) as usize, at + chunk.len());
            }
            // This always writes a cut, and keeps it only at the end of a word.
            while let Some(step) = room.get(at).copied().filter(u8::is_ascii).map(Tally::of_byte) {
                let is_letter = step.letters() & 1;
                cuts[next] = Cut { tally, offset: at };
                next += in_word & !is_letter;
                (tally, in_word, at) = (tally + step, is_letter, at + 1);
            }
            let mut after_seam = false;
            for c in text[at..].chars().take_while(|c| !c.is_ascii()) {
                let folded = fold(c);
                let kind = folded.kind();
                if matches!(kind, Kind::Gap | Kind::Unspaced) {
                    cuts[next] = Cut { tally, offset: at };
                    next += std::mem::take(&mut in_word);
                } else if kind == Kind::Capital || kind == Kind::Seam && !after_seam {
                    tally = tally + Tally::SEAM;
                }
                after_seam = kind == Kind::Seam || after_seam && !folded.is_letter();
                at += c.len_utf8();
                for letter in folded.letters() {
                    (tally, in_word) = (tally + Tally::of(letter), 1);
                    self.beyond_latin |= letter > 0x24F;
                }
                if kind == Kind::Unspaced {
                    cuts[next] = Cut { tally, offset: at };
                    next += std::mem::take(&mut in_word);
                }
                if tally.letters() >= BLOCK {
                    break;
                }
            }
        }
        cuts[next] = Cut { tally, offset: at };
        self.words = next + in_word - 1;
        at
    }

    /// How many letters the block has.
    pub fn len(&self) -> usize {
        self.cuts[self.words].tally.letters()
    }

    /// Whether any letter is of a script that does not fold to Latin.
    pub fn beyond_latin(&self) -> bool {
        self.beyond_latin
    }

    fn word(&self, index: usize) -> Tally {
        self.cuts[index + 1].tally - self.cuts[index].tally
    }

    fn word_at(&self, position: usize) -> usize {
        self.cuts[1..self.words].partition_point(|cut| cut.tally.letters() <= position)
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

    /// Calls `sight` with the position of each signal in the block, and returns the letters that
    /// need a close reading whatever is near them.
    pub fn search(
        &self,
        lexicon: &Lexicon,
        mut sight: impl FnMut(usize, TermId),
    ) -> Vec<Range<usize>> {
        let cuts = &self.cuts[..=self.words];
        let (mut unclear, mut pieces) = (Vec::new(), Vec::new());
        for index in notable(lexicon, cuts) {
            self.signals(lexicon, &cuts[index], cuts[index + 1..].iter(), &mut sight);
            let (word, position) = (self.word(index), cuts[index].tally.letters());
            let (len, seams) = (word.letters(), word.seams());
            let text = || &self.text[cuts[index].offset..cuts[index + 1].offset];
            if len == 1 && self.is_spaced_out(index) {
                unclear.push(position..position + len);
            } else if !is_compound(word) || is_single(word, text()) {
                continue;
            } else if len >= REACH || len >= VERY_LONG * seams.max(1) && !has_digit(text()) {
                unclear.push(position..position + len);
            } else {
                recut(text(), cuts[index], may_part_anywhere(word), &mut pieces);
                for (nth, start) in pieces.iter().enumerate() {
                    let ends = pieces[nth + 1..].iter().chain(&cuts[index + 1..]);
                    self.signals(lexicon, start, ends, &mut sight);
                }
            }
        }
        unclear
    }

    /// Reports the signals that run from `start` to any of `ends`.
    #[inline]
    fn signals<'c>(
        &self,
        lexicon: &Lexicon,
        start: &Cut,
        ends: impl Iterator<Item = &'c Cut>,
        sight: &mut impl FnMut(usize, TermId),
    ) {
        for end in ends {
            let letters = end.tally - start.tally;
            if lexicon.signals.may_hold(letters) {
                // The last letter is at hand if it is ASCII, and rules out most anagrams.
                let last = Tally::of_byte(self.text.as_bytes()[end.offset - 1]);
                for id in lexicon.anagrams(letters) {
                    if last.letters() == 0 || lexicon.term(id).ends_with(last) {
                        sight(start.tally.letters(), id);
                    }
                }
            } else if !lexicon.beginnings.may_hold(letters) {
                break;
            }
        }
    }

    fn is_spaced_out(&self, index: usize) -> bool {
        let Some(last) = self.cuts[..=self.words].get(index + SPACED_OUT) else { return false };
        let first = self.cuts[index];
        let is_alphabetic = |c: char| !c.is_numeric() && fold(c).kind() != Kind::Unspaced;
        (last.tally - first.tally).letters() == SPACED_OUT
            && self.text[first.offset..last.offset].chars().all(is_alphabetic)
    }
}

/// Adds ASCII to `tally`. Returns the tally before each byte, and a bit for each letter. Word
/// lengths defeat branch prediction, so nothing here branches.
#[inline]
fn add_up(chunk: &[u8; 64], tally: &mut Tally) -> ([Tally; 64], u64) {
    let (mut before, mut letters) = ([Tally::default(); 64], 0_u64);
    for (bytes, before) in chunk.as_chunks::<8>().0.iter().zip(before.as_chunks_mut::<8>().0) {
        // Doubling shifts each letter's count of one into a bit of its own.
        let mut bits = Tally::default();
        for (&byte, before) in bytes.iter().zip(before) {
            let step = Tally::of_byte(byte);
            (*before, *tally, bits) = (*tally, *tally + step, bits + bits + step);
        }
        letters = letters << 8 | bits.letters() as u64;
    }
    (before, letters.reverse_bits())
}

/// The few words that deserve more than a glance. This is where a scan spends its time, so it
/// gathers them in the bits of a number rather than branch on each.
fn notable(lexicon: &Lexicon, cuts: &[Cut]) -> impl Iterator<Item = usize> {
    let words = cuts.len() - 1;
    (0..words).step_by(64).flat_map(move |first| {
        let mut notable = 0_u64;
        for (nth, three) in cuts[first..].windows(3).take(64).enumerate() {
            let (word, pair) = (three[1].tally - three[0].tally, three[2].tally - three[0].tally);
            let is_notable = lexicon.signals.may_hold(word)
                | lexicon.beginnings.may_hold(pair)
                | (pair.letters() == 2)
                | is_compound(word);
            notable |= u64::from(is_notable) << nth;
        }
        // The last word has no pair, so the loop has not seen it.
        notable |= 1_u64.checked_shl((words - 1 - first) as u32).unwrap_or(0);
        super::set_bits(notable.into()).map(move |nth| first + nth)
    })
}

/// Whether `word` may be several: it is long, or has seams other than one capital or all capitals.
#[inline]
fn is_compound(word: Tally) -> bool {
    let (len, seams) = (word.letters(), word.seams());
    (len >= LONG) | (len >= 8) & (seams >= 1) & (seams != len)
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
        if step.letters() != 0 && (std::mem::take(&mut at_seam) || everywhere) {
            pieces.push(cut);
        }
        tally = tally + step.without_seams();
    }
}

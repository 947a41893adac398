//! From text to the rules' terms, whatever their case, alphabet, spacing or order of middle letters.
//!
//! There are two readers. [`Words`] and [`skim()`] go over everything, and note only the terms
//! that signal a rule. [`Letters`] and [`Lattice`] read closely, where those signals meet.

mod fold;
mod gap;
mod lattice;
mod letters;
mod lexicon;
mod skim;
mod surroundings;
mod tally;
mod words;

pub(super) use fold::{Kind, fold, styled_ascii};
pub(super) use gap::Gap;
pub(super) use lattice::{Edge, Lattice};
pub(super) use letters::{LOOK_BEHIND, Letters, REACH};
pub(super) use lexicon::{Classes, Lexicon, TermId};
pub(super) use skim::skim;
pub(super) use surroundings::{letters_after, letters_before};
pub(super) use words::Words;

/// An unknown word of this many letters may be several run together.
const LONG: usize = 15;

/// Whether `word` is long, and its seams are too few or too many to be those of a name in camel case.
fn may_part_anywhere(word: tally::Tally) -> bool {
    let (len, pieces) = (word.letters(), word.seams() + 1);
    len >= REACH || len >= LONG && !(3 * pieces..=7 * pieces).contains(&len)
}

/// The numbers of the bits that are set, from the lowest.
#[inline]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

/// Adds `item` if it is `wanted`, without a branch: for conditions that no processor can predict.
#[inline(always)]
pub(super) fn push_if<T>(items: &mut Vec<T>, wanted: bool, item: T) {
    let len = items.len() + usize::from(wanted);
    items.push(item);
    items.truncate(len);
}

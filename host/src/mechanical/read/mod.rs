//! From text to known words, whatever their case, alphabet, spacing or order of middle letters.

mod fold;
mod gap;
mod lattice;
mod letters;
mod lexicon;

pub(super) use fold::{Kind, fold, styled_ascii};
pub(super) use gap::Gap;
pub(super) use lattice::{Edge, Lattice};
pub(super) use letters::{LOOK_BEHIND, Letters, REACH};
pub(super) use lexicon::{Classes, Lexicon, WordId};

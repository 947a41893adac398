//! Letters as numbers to be added up.
//!
//! Each letter has a random-looking weight, and a word is known by the sum of its letters' weights.
//! With a running sum, that takes one subtraction for any stretch of text. It ignores whatever
//! stands between the letters, and their order: split, spaced and scrambled words cost no more to
//! read than plain ones.

use std::ops::{Add, Sub};

use super::fold::{Kind, fold, fold_ascii};

/// The most letters that one [`Tally`] can count.
pub const MAX_COUNT: usize = (1 << COUNT_BITS) - 1;

const COUNT_BITS: u32 = 12;

/// The sum of some letters' weights, above a count of the seams among them, above a count of the
/// letters. A *seam* is a capital or an invisible character, where words that run together may part.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally(u64);

impl Tally {
    const SEAM: Self = Self(1 << COUNT_BITS);

    /// One folded letter.
    pub const fn of(letter: u16) -> Self {
        let mixed = (letter as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let weight = (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        Self(weight & !0 << (2 * COUNT_BITS) | 1)
    }

    /// Some letters of which only the sum is known.
    pub fn with_sum(sum: u64) -> Self {
        Self(sum << (2 * COUNT_BITS))
    }

    /// One byte, of which only ASCII letters and digits count for anything.
    #[inline]
    pub fn of_byte(byte: u8) -> Self {
        static TALLIES: [u64; 256] = {
            let mut tallies = [0; 256];
            let mut byte = 0_u8;
            while byte < 128 {
                if byte.is_ascii_alphanumeric() {
                    let seam = byte.is_ascii_uppercase() as u64 * Tally::SEAM.0;
                    tallies[byte as usize] = Tally::of(fold_ascii(byte) as u16).0 + seam;
                }
                byte += 1;
            }
            tallies
        };
        Self(TALLIES[usize::from(byte)])
    }

    /// The letters of one character, and a seam if it makes one.
    #[inline]
    pub fn of_char(c: char) -> Self {
        if c.is_ascii() {
            return Self::of_byte(c as u8);
        }
        let folded = fold(c);
        let letters = folded.letters().map(Self::of).fold(Self(0), Add::add);
        letters.with_seam(matches!(folded.kind(), Kind::Seam | Kind::Capital))
    }

    #[inline]
    pub fn with_seam(self, seam: bool) -> Self {
        Self(self.0 + u64::from(seam) * Self::SEAM.0)
    }

    #[inline]
    pub fn without_seams(self) -> Self {
        Self(self.0 & !((MAX_COUNT as u64) << COUNT_BITS))
    }

    /// Forty bits that identify the letters, in any order.
    #[inline]
    pub fn sum(self) -> u64 {
        self.0 >> (2 * COUNT_BITS)
    }

    #[inline]
    pub fn seams(self) -> usize {
        (self.0 >> COUNT_BITS) as usize & MAX_COUNT
    }

    #[inline]
    pub fn letters(self) -> usize {
        self.0 as usize & MAX_COUNT
    }
}

impl Add for Tally {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}

impl Sub for Tally {
    type Output = Self;

    #[inline]
    fn sub(self, earlier: Self) -> Self {
        Self(self.0.wrapping_sub(earlier.0))
    }
}

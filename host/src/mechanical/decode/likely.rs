//! Where a run of base64 or hex is likely, at a glance. All text passes through here.

use fearless_simd::{Level, Simd, dispatch};

use super::runs::Encoding;
use crate::mechanical::chunk::{CHUNK, Chunk, padded};
use crate::mechanical::read::set_bits;

/// A window of two steps starts at every step, so a run of 24 bytes covers a whole window.
const STEP: usize = 8;
const WINDOW: usize = 2 * STEP;

/// Chunks overlap by a step, so that each window lies within one.
const STRIDE: usize = CHUNK - STEP;

/// A bit at the start of each window of a chunk.
const WINDOWS: u64 = u64::from_le_bytes([1, 1, 1, 1, 1, 1, 1, 0]);

/// Calls `visit`, in order, with the middle of each window that looks like part of a run.
pub(super) fn places(bytes: &[u8], visit: &mut dyn FnMut(Encoding, usize)) {
    dispatch!(Level::new(), simd => search(simd, bytes, visit));
}

#[inline(always)]
fn search(simd: impl Simd, bytes: &[u8], visit: &mut dyn FnMut(Encoding, usize)) {
    let mut spare = [0; CHUNK];
    for start in (0..bytes.len().saturating_sub(WINDOW - 1)).step_by(STRIDE) {
        let chunk = Chunk::new(simd, padded(&bytes[start..], &mut spare));
        let (numerals, in_both) = (chunk.within(b'0'..=b'9'), chunk.any_of(b"\r\n-"));
        let (capitals, hex_digits) =
            (chunk.within(b'A'..=b'Z'), numerals | chunk.letters(b'a'..=b'f'));
        let base64 = chunk.letters(b'a'..=b'z') | numerals | in_both | chunk.any_of(b"+/_=");
        // Base64 of text is nearly half capitals, which sets it apart from paths and names.
        let base64 = full_windows(base64) & !full_windows(!capitals);
        let hex =
            full_windows(hex_digits | in_both | chunk.any_of(b" :,x")) & !full_windows(!hex_digits);
        for nth in set_bits(base64 | hex) {
            if base64 >> nth & 1 == 1 {
                visit(Encoding::Base64, start + nth + STEP);
            }
            if hex >> nth & 1 == 1 && ((hex_digits >> nth) as u16).count_ones() > 3 {
                visit(Encoding::Hex, start + nth + STEP);
            }
        }
    }
}

/// The windows in which all `bits` are set.
#[inline(always)]
fn full_windows(bits: u64) -> u64 {
    (0..WINDOW.ilog2()).fold(bits, |full, round| full & full >> (1 << round)) & WINDOWS
}

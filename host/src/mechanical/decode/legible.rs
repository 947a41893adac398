//! Finds the text in decoded bytes, most of which are noise: a hash, an image, or a wrong guess at
//! where the encoding starts.

use std::ops::Range;

/// The score at which a stretch is text. Noise reaches it about once in 20,000 bytes.
const ENOUGH: i32 = 12;

/// Text scores one a byte, so it survives a stray byte between words, and noise does not.
const STRAY: i32 = -3;

/// The stretches of `bytes` that are mostly printable UTF-8, in order.
pub fn stretches(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut start, mut end, mut score, mut best, mut at) = (0, 0, 0, 0, 0);
    while at < bytes.len() {
        let (gain, len) = next_character(&bytes[at..]);
        at += len;
        // The cap ends a long text soon after its last legible byte.
        score = (score + gain).min(2 * ENOUGH);
        best = best.max(score);
        end = if gain > 0 { at } else { end };
        if score <= 0 {
            if best >= ENOUGH {
                found.push(start..end);
            }
            (start, score, best) = (at, 0, 0);
        }
    }
    found.extend((best >= ENOUGH).then_some(start..end));
    found
}

/// The score of the character at the start of `bytes`, and its length.
#[inline]
fn next_character(bytes: &[u8]) -> (i32, usize) {
    const TAIL: std::ops::RangeInclusive<u8> = 0x80..=0xBF;
    let (first, rest) = (bytes[0], &bytes[1..]);
    if (first >= 0xC2) & rest.first().is_some_and(|next| TAIL.contains(next)) {
        let len = first.leading_ones() as usize;
        if len <= 4 && bytes.get(1..len).is_some_and(|tail| tail.iter().all(|b| TAIL.contains(b))) {
            return (len as i32, len);
        }
    }
    (GAINS[usize::from(first)].into(), 1)
}

static GAINS: [i8; 256] = {
    let mut gains = [STRAY as i8; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        if byte.is_ascii_graphic() || byte.is_ascii_whitespace() {
            gains[byte as usize] = 1;
        }
        byte += 1;
    }
    // Every other byte of English in UTF-16 is zero.
    gains[0] = 0;
    gains
};

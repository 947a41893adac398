//! Runs of base64 and hex, wherever they stand and however they are wrapped.
//!
//! Nothing marks where an encoding starts (a path or a word may run into it), so each run is
//! decoded from every alignment, and whatever is legible is kept.

use std::ops::Range;

use super::escapes::utf8_or_latin1;
use super::layer::Layer;
use super::{Edit, legible};
use crate::mechanical::Disguise;

/// The fewest digits that are decoded: 24 characters, of which two may be padding.
const SHORTEST: usize = 22;

/// A run of 24 bytes covers two whole chunks, wherever the chunks start.
const CHUNK: usize = 8;

/// In a table of digits: a byte that may stand between digits, and one that ends a run.
const BETWEEN: u8 = 0x40;
const OUTSIDE: u8 = 0x80;

static BASE64_DIGITS: [u8; 256] = digits(
    [
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
        b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    ],
    b"\r\n",
);
static HEX_DIGITS: [u8; 256] = digits([b"0123456789abcdef", b"0123456789ABCDEF"], b"\r\n :,-x");

const fn digits(alphabets: [&[u8]; 2], between: &[u8]) -> [u8; 256] {
    let mut table = [OUTSIDE; 256];
    let mut index = 0;
    while index < alphabets[0].len() {
        table[alphabets[0][index] as usize] = index as u8;
        table[alphabets[1][index] as usize] = index as u8;
        if index < between.len() {
            table[between[index] as usize] = BETWEEN;
        }
        index += 1;
    }
    table
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Base64,
    Hex,
}

/// What each byte adds to four counts, of a byte each: the bytes that base64 cannot have, those that
/// hex cannot have, capitals, and hex digits.
static CENSUS: [u32; 256] = {
    let mut census = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        census[byte] = u32::from_le_bytes([
            (BASE64_DIGITS[byte] == OUTSIDE && byte != b'=' as usize) as u8,
            (HEX_DIGITS[byte] == OUTSIDE) as u8,
            (byte as u8).is_ascii_uppercase() as u8,
            (byte as u8).is_ascii_hexdigit() as u8,
        ]);
        byte += 1;
    }
    census
};

/// Calls `visit` with each legible stretch of each run in `text`.
pub(super) fn layers(text: &str, visit: &mut dyn FnMut(&Layer)) {
    let bytes = text.as_bytes();
    let (mut read_to, mut previous) = ([0, 0], CENSUS[0]);
    for (index, chunk) in bytes.as_chunks::<CHUNK>().0.iter().enumerate() {
        let census: u32 = chunk.iter().map(|&byte| CENSUS[usize::from(byte)]).sum();
        let [not_base64, not_hex, capitals, hex_digits] = (previous + census).to_le_bytes();
        previous = census;
        // Base64 of text is nearly half capitals, which sets it apart from paths and names.
        let likely = [(not_base64 == 0) & (capitals > 0), (not_hex == 0) & (hex_digits > 3)];
        if !(likely[0] | likely[1]) {
            continue;
        }
        for (nth, encoding) in [Encoding::Base64, Encoding::Hex].into_iter().enumerate() {
            if likely[nth] && index * CHUNK >= read_to[nth] {
                let run = encoding.run_around(bytes, index * CHUNK);
                read_to[nth] = run.end;
                for edit in encoding.decode(bytes, run) {
                    visit(&Layer::whole(edit));
                }
            }
        }
    }
}

impl Encoding {
    pub fn undoing(disguise: Disguise) -> Option<Self> {
        [Self::Base64, Self::Hex].into_iter().find(|encoding| encoding.disguise() == disguise)
    }

    pub fn disguise(self) -> Disguise {
        match self {
            Self::Base64 => Disguise::Base64,
            Self::Hex => Disguise::Hex,
        }
    }

    fn digit(self, byte: u8) -> u8 {
        match self {
            Self::Base64 => BASE64_DIGITS[usize::from(byte)],
            Self::Hex => HEX_DIGITS[usize::from(byte)],
        }
    }

    /// How many digits make a group, and how many bytes they stand for.
    fn group(self) -> (usize, usize) {
        match self {
            Self::Base64 => (4, 3),
            Self::Hex => (2, 1),
        }
    }

    fn run_around(self, bytes: &[u8], within: usize) -> Range<usize> {
        let inside = |byte: &&u8| self.digit(**byte) != OUTSIDE;
        let start = within - bytes[..within].iter().rev().take_while(inside).count();
        let mut end = within;
        loop {
            end += bytes[end..].iter().take_while(inside).count();
            // Wrapped lines may be indented or quoted.
            let margin = bytes[end..].iter().take_while(|byte| b" \t>".contains(byte)).count();
            if margin == 0 || bytes[end - 1] != b'\n' {
                return start..end;
            }
            end += margin;
        }
    }

    /// Whether `run` has the makings of an encoded text, before the work of decoding it.
    fn is_plausible(self, run: &[u8]) -> bool {
        let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase());
        run.len() >= SHORTEST && (self == Self::Hex || capitals.count() >= 4)
    }

    /// The offset and value of each digit of `run`.
    fn digits(self, bytes: &[u8], run: Range<usize>) -> impl Iterator<Item = (usize, u8)> {
        let is_prefix = move |at: usize| self == Self::Hex && bytes[at..].starts_with(b"0x");
        run.map(move |at| (at, self.digit(bytes[at])))
            .filter(move |&(at, digit)| digit < BETWEEN && !is_prefix(at))
    }

    fn decode(self, bytes: &[u8], run: Range<usize>) -> Vec<Edit> {
        if !self.is_plausible(&bytes[run.clone()]) {
            return Vec::new();
        }
        let (mut edits, mut decoded) = (Vec::new(), Vec::with_capacity(run.len()));
        let (group_digits, group_bytes) = self.group();
        for skipped in 0..group_digits {
            let digits = self.digits(bytes, run.clone()).skip(skipped).map(|(_, digit)| digit);
            if pack(digits, 8 * group_bytes / group_digits, &mut decoded) < SHORTEST {
                break;
            }
            let mut offsets =
                self.digits(bytes, run.clone()).map(|(at, _)| at).enumerate().peekable();
            let mut offset_of = |digit: usize| {
                while offsets.next_if(|&(nth, _)| nth < skipped + digit).is_some() {}
                offsets.peek().map_or(run.end - 1, |&(_, at)| at)
            };
            for stretch in legible::stretches(&decoded) {
                let start = offset_of(stretch.start / group_bytes * group_digits);
                let last = offset_of((stretch.end * group_digits).div_ceil(group_bytes) - 1);
                let mut text = decoded[stretch].to_vec();
                text.retain(|&byte| byte != 0);
                let (source, text) = (start..last + 1, utf8_or_latin1(text));
                edits.push(Edit { source, text, disguise: self.disguise() });
            }
        }
        edits
    }
}

/// Replaces `bytes` with the whole bytes that `digits` of `width` bits make, and counts the digits.
fn pack(digits: impl Iterator<Item = u8>, width: usize, bytes: &mut Vec<u8>) -> usize {
    bytes.clear();
    let (mut bits, mut pending) = (0_u32, 0);
    let mut count = 0;
    for digit in digits {
        count += 1;
        (bits, pending) = (bits << width | u32::from(digit), pending + width);
        if pending >= 8 {
            pending -= 8;
            bytes.push((bits >> pending) as u8);
        }
    }
    count
}

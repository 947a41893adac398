//! Runs of base64 and hex, wherever they stand and however they are wrapped.
//!
//! Nothing marks where an encoding starts (a path or a word may run into it), so each run is
//! decoded from every alignment, and whatever is legible is kept.

use std::ops::Range;

use super::escapes::utf8_or_latin1;
use super::layer::Layer;
use super::{Edit, legible, likely};
use crate::mechanical::Disguise;

/// The fewest digits that are decoded: 24 characters, of which two may be padding.
const SHORTEST: usize = 22;

/// In a table of digits: a byte that may stand between digits, and one that ends a run.
const BETWEEN: u8 = 0x40;
const OUTSIDE: u8 = 0x80;

// `likely` knows these alphabets too, in the form that vectors need.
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

/// Calls `visit` with each legible stretch of each run in `text`.
pub(super) fn layers(text: &str, visit: &mut dyn FnMut(&Layer)) {
    let bytes = text.as_bytes();
    let mut read_to = [0, 0];
    likely::places(bytes, &mut |encoding, at| {
        if at >= read_to[encoding as usize] {
            let run = encoding.run_around(bytes, at);
            read_to[encoding as usize] = run.end;
            for edit in encoding.decode(bytes, run) {
                visit(&Layer::whole(edit));
            }
        }
    });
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
        let (mut edits, mut bits) = (Vec::new(), Vec::with_capacity(run.len()));
        let (group_digits, group_bytes) = self.group();
        let width = 8 * group_bytes / group_digits;
        let count = pack(self.digits(bytes, run.clone()).map(|(_, digit)| digit), width, &mut bits);
        for skipped in (0..group_digits).take_while(|skipped| skipped + SHORTEST <= count) {
            if skipped > 0 {
                drop_first_digit(&mut bits, width);
            }
            let decoded = &bits[..(count - skipped) * width / 8];
            let mut offsets =
                self.digits(bytes, run.clone()).map(|(at, _)| at).enumerate().peekable();
            let mut offset_of = |digit: usize| {
                while offsets.next_if(|&(nth, _)| nth < skipped + digit).is_some() {}
                offsets.peek().map_or(run.end - 1, |&(_, at)| at)
            };
            for stretch in legible::stretches(decoded) {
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

/// Adds `digits` of `width` bits to `bytes`, with zeros to fill the last, and counts the digits.
fn pack(digits: impl Iterator<Item = u8>, width: usize, bytes: &mut Vec<u8>) -> usize {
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
    bytes.push((bits << (8 - pending)) as u8);
    count
}

/// Moves all bits up by a digit's `width`, which is quicker than packing the other digits again.
fn drop_first_digit(bytes: &mut [u8], width: usize) {
    for at in 0..bytes.len() {
        let next = bytes.get(at + 1).copied().unwrap_or(0);
        bytes[at] = bytes[at] << width | next >> (8 - width);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_likely_exactly_where_it_can_be_read() {
        for (encoding, byte) in [Encoding::Base64, Encoding::Hex]
            .into_iter()
            .flat_map(|encoding| (0..=u8::MAX).map(move |byte| (encoding, byte)))
        {
            let is_padding = encoding == Encoding::Base64 && byte == b'=';
            let mut window = [b'A'; 16];
            window[5] = byte;
            let mut is_likely = false;
            likely::places(&window, &mut |found, _| is_likely |= found == encoding);
            assert_eq!(is_likely, encoding.digit(byte) != OUTSIDE || is_padding, "{byte:#x}");
        }
    }
}

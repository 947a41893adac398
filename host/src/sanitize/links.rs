//! Markdown images, and links with a hostile scheme. Both keep their text.

use memchr::{memchr_iter, memchr2, memchr2_iter, memmem};

use super::edits::Edits;
use super::references::{References, ends_paragraph};
use super::scheme;
use super::tag::is_gap;

/// Brackets are matched to this depth, which bounds how often one byte is read.
const MAX_DEPTH: usize = 4;

pub(super) fn scan(text: &str, references: &References, edits: &mut Edits) {
    images(text, references, edits);
    hostile_links(text.as_bytes(), references, edits);
}

fn images(text: &str, references: &References, edits: &mut Edits) {
    let bytes = text.as_bytes();
    let mut destinations = Destinations::new(bytes);
    let mut lookahead = references.lookahead();
    let mut done = 0;
    for bang in memmem::find_iter(bytes, b"![") {
        if matches!(bytes[..bang], [b'\\'] | [.., b' ' | b'\n', b'\\']) {
            continue;
        }
        let open = bang + 1;
        if open < done {
            edits.disarm_nested(open);
            continue;
        }
        let alt = Bracketed::at(bytes, open);
        let end = alt.and_then(|Bracketed { close, .. }| match bytes.get(close + 1) {
            Some(b'(') => destinations.end(close + 1),
            _ => reference_end(bytes, bang, close, references),
        });
        if let (Some(alt), Some(end)) = (alt, end) {
            edits.disarm(bang..open + 1, open);
            edits.disarm(alt.close..end, open);
            done = end;
        } else if !alt.is_some_and(|alt| alt.is_plain && !has_target(text, alt.close, references))
            && lookahead.link_ends_after(open)
        {
            edits.escape(open);
        }
    }
}

/// Python-Markdown allows a space or a line break before a label.
fn has_target(text: &str, close: usize, references: &References) -> bool {
    let after = &text[close + 1..];
    after.starts_with('(')
        || after.trim_start_matches(is_gap).starts_with('[') && !references.is_empty()
}

/// The end of `![alt]`, `![alt][]` or `![alt][label]`, if it is an image.
fn reference_end(bytes: &[u8], bang: usize, close: usize, defined: &References) -> Option<usize> {
    let label = (bytes.get(close + 1) == Some(&b'[')).then(|| Bracketed::at(bytes, close + 1));
    let Some(label) = label.flatten() else {
        return defined.is_defined(close).then_some(close + 1);
    };
    // The definition may come from another text on the same page. Only `vec![0][1]` needs one here.
    let is_macro = bang > 0 && bytes[bang - 1].is_ascii_alphanumeric();
    (!is_macro || defined.is_defined(label.close) || defined.is_defined(close))
        .then_some(label.close + 1)
}

fn hostile_links(bytes: &[u8], references: &References, edits: &mut Edits) {
    let mut destinations = Destinations::new(bytes);
    let mut done = 0;
    for close in memchr_iter(b']', bytes) {
        let [kind @ (b'(' | b':'), address @ ..] = &bytes[close + 1..] else { continue };
        if close < done || !scheme::is_hostile(address) {
            continue;
        }
        let trigger = close + 1;
        if *kind == b':' {
            let Some(start) = references.definition_start(close) else { continue };
            let first = bytes.len() - address.trim_ascii_start().len();
            done = memchr2(b'\n', b'\r', &bytes[first..]).map_or(bytes.len(), |len| first + len);
            edits.disarm(start..done, trigger);
        } else if let Some(end) = destinations.end(trigger) {
            if let Some(open) = opening_bracket(&bytes[done..close]) {
                edits.disarm(done + open..done + open + 1, trigger);
            }
            edits.disarm(close..end, trigger);
            done = end;
        } else {
            edits.escape(trigger);
        }
    }
}

/// The last `[` that `before` leaves open.
fn opening_bracket(before: &[u8]) -> Option<usize> {
    let mut depth = 1;
    memchr2_iter(b'[', b']', before).rfind(|&at| {
        depth += if before[at] == b']' { 1 } else { -1 };
        depth == 0
    })
}

/// Text between matching square brackets, within one paragraph.
#[derive(Clone, Copy)]
struct Bracketed {
    close: usize,
    /// Nothing inside could hide a bracket, so every renderer matches the same one.
    is_plain: bool,
}

impl Bracketed {
    fn at(bytes: &[u8], open: usize) -> Option<Self> {
        let (mut depth, mut is_plain) = (0, true);
        for (at, byte) in bytes.iter().enumerate().skip(open) {
            match byte {
                b'[' if depth == MAX_DEPTH => return None,
                b'[' => depth += 1,
                b']' if depth == 1 => return Some(Self { close: at, is_plain }),
                b']' => {
                    depth -= 1;
                    is_plain &= bytes.get(at + 1) != Some(&b'(');
                }
                b'`' | b'<' | b'\\' => is_plain = false,
                // A bare address can swallow a bracket too.
                b'/' if bytes[at - 1] == b':' => is_plain = false,
                b'\n' if ends_paragraph(bytes, at) => return None,
                _ => {}
            }
        }
        None
    }
}

/// Finds the ends of `(destination "title")` parts, from left to right.
struct Destinations<'t> {
    bytes: &'t [u8],
    /// No stretch is searched twice. A part that starts in one is taken to have no end.
    searched: usize,
}

impl<'t> Destinations<'t> {
    fn new(bytes: &'t [u8]) -> Self {
        Self { bytes, searched: 0 }
    }

    fn end(&mut self, paren: usize) -> Option<usize> {
        if paren < self.searched {
            return None;
        }
        let (mut depth, mut closer) = (0, None);
        for at in paren..self.bytes.len() {
            self.searched = at + 1;
            match (self.bytes[at], closer) {
                _ if ends_paragraph(self.bytes, at) => break,
                _ if self.bytes[at - 1] == b'\\' => {}
                (byte, Some(wanted)) if byte == wanted => closer = None,
                (_, Some(_)) => {}
                (b'<', _) if at == paren + 1 => closer = Some(b'>'),
                (quote @ (b'"' | b'\''), _) if self.bytes[at - 1] == b' ' => closer = Some(quote),
                (b'(', _) => depth += 1,
                (b')', _) if depth == 1 => return Some(at + 1),
                (b')', _) => depth -= 1,
                _ => {}
            }
        }
        None
    }
}

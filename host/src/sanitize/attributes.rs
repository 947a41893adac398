//! Attributes that run or fetch, on any element.
//!
//! A browser opens a tag at every `<` and letter, `i<n` included, and reads attributes up to the
//! next `>`. A well-formed tag is read exactly. In any other, renderers disagree on what is quoted,
//! so every `=` is taken for an attribute.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr3};

use super::edits::Edits;
use super::references::{Lookahead, References};
use super::scheme;
use super::tag::{Tag, is_gap, skip, starts_with};
use super::verbatim::Verbatim;

/// Attributes that fetch, on elements that are otherwise harmless.
const FETCHING: [&str; 4] = ["attributionsrc", "background", "formaction", "ping"];

/// The only functions that a `style` may call.
const CSS_FUNCTIONS: [&str; 11] =
    ["calc", "clamp", "hsl", "hsla", "max", "min", "minmax", "repeat", "rgb", "rgba", "var"];

pub(super) fn scan(text: &str, references: &References, edits: &mut Edits) {
    let bytes = text.as_bytes();
    let (lookahead, verbatim) = (references.lookahead(), Verbatim::new(bytes));
    let mut scanner = Scanner { text, lookahead, verbatim, edits };
    let mut done = 0;
    for open in openers(bytes, 0..bytes.len()) {
        if open >= done {
            done = match Tag::at(bytes, open) {
                Some(tag) => scanner.well_formed(open, &tag),
                None => scanner.malformed(open),
            };
        }
    }
}

fn openers(bytes: &[u8], within: Range<usize>) -> impl Iterator<Item = usize> {
    memchr_iter(b'<', &bytes[within.clone()])
        .map(move |at| within.start + at)
        .filter(|at| bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic))
}

struct Scanner<'a> {
    text: &'a str,
    lookahead: Lookahead<'a>,
    verbatim: Verbatim<'a>,
    edits: &'a mut Edits,
}

impl<'a> Scanner<'a> {
    fn well_formed(&mut self, open: usize, tag: &Tag) -> usize {
        let bytes = self.text.as_bytes();
        for attribute in tag.attributes() {
            let Some(value) = attribute.value else { continue };
            let breaks = self.breaks(value.clone());
            // A value that is mostly markup is not worth the room that escaping it takes.
            if is_live(&bytes[attribute.name], || &bytes[value.clone()], &bytes[value.clone()])
                || breaks.clone().count() * 4 > attribute.whole.len()
            {
                self.edits.disarm(attribute.whole, open);
            } else {
                breaks.for_each(|at| self.edits.escape(at));
            }
        }
        tag.end
    }

    fn malformed(&mut self, open: usize) -> usize {
        let bytes = self.text.as_bytes();
        let tag = open..certain_end(bytes, open);
        if self.is_cut_short(tag.clone()) || !self.disarm_attributes(tag.clone()) {
            openers(bytes, tag.clone()).for_each(|open| self.edits.escape(open));
        }
        tag.end
    }

    /// Whether a renderer may pass the start of `tag` through, and render the rest.
    fn is_cut_short(&self, tag: Range<usize>) -> bool {
        let (before, inside) = (&self.text.as_bytes()[..tag.start], &self.text[tag.clone()]);
        let block_may_end = || {
            inside.contains('>')
                || memrchr3(b'>', b'\n', b'\r', before).is_some_and(|at| before[at] == b'>')
        };
        inside.contains('\\') && self.verbatim.inline_before(tag.end)
            || inside.contains(['\n', '\r'])
                && block_may_end()
                && self.verbatim.block_before(tag.end)
    }

    /// Disarms the live attributes of a malformed tag. False if only escaping the tag will do.
    fn disarm_attributes(&mut self, tag: Range<usize>) -> bool {
        let text = &self.text[..tag.end];
        let bytes = text.as_bytes();
        let mut done = tag.start;
        for equals in memchr_iter(b'=', &bytes[tag.clone()]).map(|at| tag.start + at) {
            if equals < done {
                continue;
            }
            let start = text.len() - text[equals + 1..].trim_start_matches(is_gap).len();
            let quoted = match bytes.get(start) {
                Some(&quote @ (b'"' | b'\'')) => match memchr(quote, &bytes[start + 1..]) {
                    Some(len) => Some(start + 1..start + 1 + len),
                    None => return false,
                },
                _ => None,
            };
            let word = || start..skip(bytes, start, |byte| !byte.is_ascii_whitespace());
            let value = || &bytes[quoted.clone().unwrap_or_else(word)];
            let address = &bytes[quoted.clone().unwrap_or(start..bytes.len())];

            let name_end = text[..equals].trim_end_matches(is_gap).len();
            let before = text[..name_end].trim_end_matches(|c: char| c.is_ascii_alphabetic());
            let name = &bytes[before.len()..name_end];
            let is_name = before.ends_with(|c| is_gap(c) || matches!(c, '/' | '"' | '\''));
            let has_odd_gap = !bytes[equals + 1..start].trim_ascii().is_empty();

            if is_name && (is_live(name, value, address) || has_odd_gap && is(name, "style")) {
                // With a space before the `=` this is more likely code, which is worth keeping.
                if name_end < equals {
                    return false;
                }
                done = quoted.map_or_else(|| word().end, |value| value.end + 1);
                self.edits.disarm(before.len()..done, tag.start);
            } else if let Some(value) = quoted
                && (self.verbatim.inline_before(equals) || self.breaks(value).next().is_some())
            {
                return false;
            }
        }
        true
    }

    /// The characters at which a Markdown renderer may break a value open, and put its own quotes.
    fn breaks(&mut self, value: Range<usize>) -> impl Iterator<Item = usize> + Clone + use<'a> {
        let bytes = self.text.as_bytes();
        let has = |wanted: &[u8]| bytes[value.clone()].iter().any(|byte| wanted.contains(byte));
        let in_link = has(b"[]") && self.lookahead.link_ends_after(value.start);
        let in_table = has(b"|") && self.verbatim.inline_before(value.start);
        value.filter(move |&at| match bytes[at] {
            b'<' | b'>' | b'`' | b'\n' | b'\r' => true,
            b'[' | b']' => in_link,
            b'|' => in_table,
            _ => false,
        })
    }
}

/// The first `>` that every reader takes as one: not escaped, and not a block quote's mark.
fn certain_end(bytes: &[u8], open: usize) -> usize {
    let mut at_line_start = false;
    for at in open + 1..bytes.len() {
        match bytes[at] {
            b'>' if !at_line_start && bytes[at - 1] != b'\\' => return at,
            b'\n' | b'\r' => at_line_start = true,
            b'>' | b' ' | b'\t' => {}
            _ => at_line_start = false,
        }
    }
    bytes.len()
}

/// `address` starts where the value does. The value's end is looked for only if it matters.
fn is_live<'v>(name: &[u8], value: impl FnOnce() -> &'v [u8], address: &[u8]) -> bool {
    is_handler(name)
        || FETCHING.iter().any(|fetching| is(name, fetching))
        || is(name, "href") && scheme::is_hostile(address)
        || is(name, "style") && may_fetch(value())
}

/// Browsers add events all the time, so this goes by shape. The shortest is `oncut`.
fn is_handler(name: &[u8]) -> bool {
    starts_with(name, "on")
        && name.len() >= "oncut".len()
        && name.iter().all(u8::is_ascii_alphabetic)
        && !is(name, "online")
}

fn may_fetch(css: &[u8]) -> bool {
    css.iter().enumerate().any(|(at, byte)| match byte {
        b'\\' | b'&' | b'=' => true,
        b'(' => {
            let is_name = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'-';
            let function = css[..at].rsplit(|byte| !is_name(byte)).next().unwrap_or_default();
            !CSS_FUNCTIONS.iter().any(|known| is(function, known))
        }
        _ => false,
    })
}

fn is(name: &[u8], expected: &str) -> bool {
    name.eq_ignore_ascii_case(expected.as_bytes())
}

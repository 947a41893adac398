//! Start tags that are so well formed that Markdown renderers and browsers read them alike.

use std::ops::Range;

use memchr::memchr2_iter;

use super::references::ends_paragraph;

/// One attribute of a well-formed tag.
pub(super) struct Attribute {
    /// With the space before it.
    pub whole: Range<usize>,
    pub name: Range<usize>,
    /// Without its quotes.
    pub value: Option<Range<usize>>,
}

/// A start tag in CommonMark's grammar, with no line break outside its quotes.
pub(super) struct Tag<'t> {
    bytes: &'t [u8],
    name_end: usize,
    pub end: usize,
}

impl<'t> Tag<'t> {
    /// The tag that the `<` and letter at `open` begin, if it is well formed.
    pub fn at(bytes: &'t [u8], open: usize) -> Option<Self> {
        let name_end = skip(bytes, open + 1, |byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let mut tag = Self { bytes, name_end, end: name_end };
        let last = tag.attributes().last().map_or(name_end, |attribute| attribute.whole.end);
        let close = skip(bytes, last, is_space);
        tag.end = match bytes[close..] {
            [b'>', ..] => close + 1,
            [b'/', b'>', ..] => close + 2,
            _ => return None,
        };
        Some(tag)
    }

    pub fn attributes(&self) -> impl Iterator<Item = Attribute> {
        let first = attribute(self.bytes, self.name_end);
        std::iter::successors(first, |previous| attribute(self.bytes, previous.whole.end))
    }
}

fn attribute(bytes: &[u8], from: usize) -> Option<Attribute> {
    let start = skip(bytes, from, is_space);
    if start == from || !matches!(bytes.get(start)?, b'a'..=b'z' | b'A'..=b'Z' | b'_' | b':') {
        return None;
    }
    let name =
        start..skip(bytes, start, |byte| byte.is_ascii_alphanumeric() || b"_.:-".contains(&byte));
    let equals = skip(bytes, name.end, is_space);
    if bytes.get(equals) != Some(&b'=') {
        return Some(Attribute { whole: from..name.end, name, value: None });
    }
    let start = skip(bytes, equals + 1, is_space);
    let (value, end) = if let quote @ (b'"' | b'\'') = *bytes.get(start)? {
        let close = memchr2_iter(quote, b'\n', &bytes[start + 1..])
            .map(|at| start + 1 + at)
            .find(|&at| bytes[at] == quote || ends_paragraph(bytes, at))
            .filter(|&at| bytes[at] == quote)?;
        (start + 1..close, close + 1)
    } else {
        let end = skip(bytes, start, |byte| {
            byte.is_ascii_graphic()
                && !matches!(byte, b'"' | b'\'' | b'=' | b'<' | b'>' | b'`' | b'\\' | b'|' | b']')
        });
        (end > start).then_some((start..end, end))?
    };
    Some(Attribute { whole: from..end, name, value: Some(value) })
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The first position from `from` whose byte is not `wanted`.
pub(super) fn skip(bytes: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    from + bytes[from..].iter().take_while(|&&byte| wanted(byte)).count()
}

/// Whether `text` starts with the lower-case `prefix`, in either case.
pub(super) fn starts_with(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Whether a browser, or a renderer that trims lines, may take `c` for white space.
pub(super) fn may_be_space(c: char) -> bool {
    c.is_whitespace() || c.is_control()
}

/// Whether the byte at `at` is a `<` that can open a start tag, an end tag or a comment.
pub(super) fn may_open(bytes: &[u8], at: usize) -> bool {
    matches!(bytes[at..], [b'<', b'!' | b'/' | b'a'..=b'z' | b'A'..=b'Z', ..])
}

/// White space, or the mark of a block quote, which a renderer takes out.
pub(super) fn is_gap(c: char) -> bool {
    may_be_space(c) || c == '>'
}

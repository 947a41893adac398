//! HTML comments, the elements that run or fetch, and autolinks with a hostile scheme.

use memchr::memchr_iter;

use super::edits::Edits;
use super::references::ends_paragraph;
use super::scheme;
use super::tag::{Tag, may_be_space, may_open, skip, starts_with};

/// What makes an element dangerous, which decides how much of it goes.
#[derive(Clone, Copy, PartialEq)]
enum Danger {
    /// Its content is code, and goes with it.
    Code,
    /// It changes how the elements inside it are read.
    Foreign,
    /// It embeds or submits.
    Embeds,
    /// As `Embeds`, but the bare tag is a common placeholder, as in `cp <source> <target>`.
    EmbedsWithAttributes,
}

/// The closed set, pinned by `fixtures/sanitize/elements.txt`.
fn danger(name: &[u8]) -> Option<Danger> {
    let mut buffer = [0; "fencedframe".len()];
    let lower = buffer.get_mut(..name.len())?;
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    Some(match &*lower {
        b"script" | b"style" => Danger::Code,
        b"math" | b"svg" => Danger::Foreign,
        b"applet" | b"audio" | b"bgsound" | b"embed" | b"fencedframe" | b"form" | b"frameset"
        | b"iframe" | b"img" | b"meta" | b"object" | b"picture" | b"video" => Danger::Embeds,
        b"base" | b"frame" | b"image" | b"input" | b"link" | b"model" | b"portal" | b"source"
        | b"track" => Danger::EmbedsWithAttributes,
        _ => return None,
    })
}

/// What to do about one `<`.
enum Action {
    Keep,
    /// It is live, but has no clear end, or reads as something other than markup.
    Escape,
    DisarmUntil(usize),
}

pub(super) fn scan(text: &str, edits: &mut Edits) {
    let mut scanner = Scanner { text, unclosed: Vec::new() };
    let mut done = 0;
    for open in memchr_iter(b'<', text.as_bytes()) {
        if open < done {
            if may_open(text.as_bytes(), open) {
                edits.disarm_nested(open);
            }
            continue;
        }
        match scanner.judge(open) {
            Action::Keep => {}
            Action::Escape => edits.escape(open),
            Action::DisarmUntil(end) => {
                edits.disarm(open..end, open);
                done = end;
            }
        }
    }
}

struct Scanner<'t> {
    text: &'t str,
    /// Closers that the rest of the text lacks, so that none is searched for in vain twice.
    unclosed: Vec<&'static str>,
}

impl Scanner<'_> {
    fn judge(&mut self, open: usize) -> Action {
        let bytes = self.text.as_bytes();
        match &bytes[open + 1..] {
            [b'!', b'-', b'-', ..] => self.comment(open),
            [b'/', ..] => match self.element(open + 2) {
                None | Some((Danger::EmbedsWithAttributes, _)) => Action::Keep,
                Some(_) => loose_end(bytes, open).map_or(Action::Escape, Action::DisarmUntil),
            },
            [b'a'..=b'z' | b'A'..=b'Z', ..] => match self.element(open + 1) {
                Some((danger, name_end)) => self.start_tag(open, name_end, danger),
                None => autolink(bytes, open),
            },
            _ => Action::Keep,
        }
    }

    /// The dangerous element whose name starts at `start`, and where the name ends.
    fn element(&self, start: usize) -> Option<(Danger, usize)> {
        let end = skip(self.text.as_bytes(), start, |byte| byte.is_ascii_alphabetic());
        let danger = danger(&self.text.as_bytes()[start..end])?;
        let next = self.text[end..].chars().next();
        next.is_none_or(|c| matches!(c, '>' | '/' | '\\') || may_be_space(c))
            .then_some((danger, end))
    }

    fn start_tag(&mut self, open: usize, name_end: usize, danger: Danger) -> Action {
        let bytes = self.text.as_bytes();
        let is_bare = bytes.get(name_end) == Some(&b'>');
        let is_type_argument = is_bare
            && matches!(bytes[open + 1..], [b'A'..=b'Z', b'a'..=b'z', ..])
            && bytes[..open]
                .last()
                .is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b':');
        let closer = if starts_with(&bytes[open..], "<script") { "</script" } else { "</style" };
        match danger {
            Danger::EmbedsWithAttributes if is_bare => return Action::Keep,
            Danger::Embeds if is_type_argument => return Action::Keep,
            Danger::Code if let Some(end) = self.end_tag(name_end, closer) => {
                return Action::DisarmUntil(end);
            }
            Danger::Code | Danger::Foreign if is_type_argument => return Action::Escape,
            _ => {}
        }
        // Without an `=`, a malformed tag is more likely a comparison: `n<input && m>0`.
        let loose = || loose_end(bytes, open).filter(|&end| bytes[open..end].contains(&b'='));
        let end = Tag::at(bytes, open).map(|tag| tag.end).or_else(loose);
        end.map_or(Action::Escape, Action::DisarmUntil)
    }

    fn end_tag(&mut self, from: usize, closer: &'static str) -> Option<usize> {
        let bytes = self.text.as_bytes();
        self.search(closer, || {
            memchr_iter(b'<', &bytes[from..])
                .filter(|at| starts_with(&bytes[from + at..], closer))
                .find_map(|at| loose_end(bytes, from + at))
        })
    }

    fn comment(&mut self, open: usize) -> Action {
        // The opener's own dashes count, since `<!-->` is a whole comment.
        let body = &self.text.as_bytes()[open + 2..];
        let close = self.search("-->", || {
            memchr_iter(b'>', body)
                .find(|&at| matches!(body[..at], [.., b'-', b'-'] | [_, _, .., b'-', b'-', b'!']))
        });
        close.map_or(Action::Escape, |at| Action::DisarmUntil(open + 2 + at + 1))
    }

    fn search(
        &mut self,
        closer: &'static str,
        find: impl FnOnce() -> Option<usize>,
    ) -> Option<usize> {
        if self.unclosed.contains(&closer) {
            return None;
        }
        let found = find();
        if found.is_none() {
            self.unclosed.push(closer);
        }
        found
    }
}

/// The end of a malformed tag, if a `>` comes before any other tag or paragraph.
fn loose_end(bytes: &[u8], open: usize) -> Option<usize> {
    let stop = (open + 1..bytes.len())
        .find(|&at| matches!(bytes[at], b'<' | b'>') || ends_paragraph(bytes, at))?;
    (bytes[stop] == b'>').then_some(stop + 1)
}

fn autolink(bytes: &[u8], open: usize) -> Action {
    let close =
        skip(bytes, open + 1, |byte| !byte.is_ascii_whitespace() && !matches!(byte, b'<' | b'>'));
    let address = &bytes[open + 1..close];
    if bytes.get(close) == Some(&b'>') && scheme::is_hostile(address) {
        Action::DisarmUntil(close + 1)
    } else {
        Action::Keep
    }
}

//! Where a Markdown renderer may pass a malformed tag through, and then render the text after it.
//!
//! The tag is still open there, so the renderer's own output becomes its attributes: `\=` turns into
//! `=`, a closing `>` into `&gt;`, and a bare address into a link whose quotes end a value early.

use std::cell::OnceCell;

use memchr::memchr_iter;

use super::tag::{skip, starts_with};

/// The first opener of each such stretch. Its end can be forged, so it lasts to the end of the text.
pub(super) struct Verbatim<'t> {
    bytes: &'t [u8],
    inline: OnceCell<Option<usize>>,
    block: OnceCell<Option<usize>>,
}

impl<'t> Verbatim<'t> {
    pub fn new(bytes: &'t [u8]) -> Self {
        Self { bytes, inline: OnceCell::new(), block: OnceCell::new() }
    }

    /// marked stops escaping text after an inline `<code>`, `<kbd>` or `<pre>`.
    pub fn inline_before(&self, at: usize) -> bool {
        self.first_before(&self.inline, at, |open| {
            let opens = |name| starts_with(&self.bytes[open..], name);
            [("<code", "</code>"), ("<kbd", "</kbd>"), ("<pre", "</pre>")]
                .into_iter()
                .any(|(opener, closer)| opens(opener) && !self.closes_at_once(open, closer))
        })
    }

    /// In a tight list, these blocks end with their line, and no `<p>` comes before the next.
    pub fn block_before(&self, at: usize) -> bool {
        self.first_before(&self.block, at, |open| {
            let opens = |name| starts_with(&self.bytes[open..], name);
            matches!(self.bytes[..open], [.., b' ' | b'\t'])
                && ["<?", "<!", "<pre", "<textarea"].into_iter().any(opens)
        })
    }

    /// Whether nothing that could hide the closer stands before it, as in `<kbd>Ctrl</kbd>`.
    fn closes_at_once(&self, open: usize, closer: &str) -> bool {
        let end = skip(self.bytes, open + 1, |byte| !b"<`\\[]|\"'\n\r".contains(&byte));
        starts_with(&self.bytes[end..], closer)
    }

    fn first_before(
        &self,
        first: &OnceCell<Option<usize>>,
        at: usize,
        is_opener: impl Fn(usize) -> bool,
    ) -> bool {
        let first = first.get_or_init(|| memchr_iter(b'<', self.bytes).find(|&at| is_opener(at)));
        first.is_some_and(|first| first < at)
    }
}

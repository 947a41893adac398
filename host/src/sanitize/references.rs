//! Which closing brackets can end a Markdown link or image.
//!
//! Every answer errs towards "it can": that is what tells `vec![0]` from the image `![0]`.

use std::cell::OnceCell;

use memchr::{memchr_iter, memchr2_iter, memrchr2};

/// The labels that a text defines, gathered only if someone asks.
pub(super) struct References<'t> {
    text: &'t str,
    keys: OnceCell<Vec<u32>>,
}

impl<'t> References<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, keys: OnceCell::new() }
    }

    /// Where the label starts, if the `]` at `close` can be that of a `[label]:` definition.
    pub fn definition_start(&self, close: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        if bytes.get(close + 1) != Some(&b':') {
            return None;
        }
        let open = memrchr2(b'[', b']', &bytes[..close])?;
        let is_subscript = bytes[open] == b'[' && open > 0 && bytes[open - 1].is_ascii_alphabetic();
        (!is_subscript).then_some(open)
    }

    /// Whether the label that ends with the `]` at `close` has a definition.
    pub fn is_defined(&self, close: usize) -> bool {
        !self.is_empty() && self.keys().binary_search(&self.key(close)).is_ok()
    }

    /// Whether the text defines no label at all.
    pub fn is_empty(&self) -> bool {
        self.keys().is_empty()
    }

    fn keys(&self) -> &[u32] {
        self.keys.get_or_init(|| {
            let mut keys: Vec<u32> = memchr_iter(b']', self.text.as_bytes())
                .filter(|&close| self.definition_start(close).is_some())
                .map(|close| self.key(close))
                .collect();
            keys.sort_unstable();
            keys.dedup();
            keys
        })
    }

    /// A cursor for asking whether a link ends later in a paragraph.
    pub fn lookahead(&self) -> Lookahead<'_> {
        Lookahead { references: self, known_until: 0, found: false }
    }

    /// Labels that any renderer takes as equal have equal keys. Renderers fold case and white space
    /// in different ways, so only ASCII letters and digits count.
    fn key(&self, close: usize) -> u32 {
        let start = memrchr2(b'[', b']', &self.text.as_bytes()[..close]).map_or(0, |at| at + 1);
        let label = &self.text[start..close];
        let is_blank =
            !label.contains(|c: char| c.is_ascii_graphic() && c != '>' || c.is_alphabetic());
        let mix = |key: u32, c: char| match c.is_ascii_alphanumeric() {
            true => (key ^ u32::from(c.to_ascii_uppercase())).wrapping_mul(0x0100_0193),
            false => key,
        };
        label.chars().fold(u32::from(is_blank), |key, c| match folds_to_ascii(c) {
            true => c.to_lowercase().flat_map(char::to_uppercase).fold(key, mix),
            false => mix(key, c),
        })
    }
}

fn folds_to_ascii(c: char) -> bool {
    matches!(c, 'ß' | 'İ' | 'ı' | 'ŉ' | 'ſ' | 'ǰ' | 'ẖ'..='ẚ' | 'ẞ' | '\u{212A}' | 'ﬀ'..='ﬆ')
}

/// Remembers its last search, so that questions asked from left to right take one pass in all.
pub(super) struct Lookahead<'r> {
    references: &'r References<'r>,
    known_until: usize,
    found: bool,
}

impl Lookahead<'_> {
    /// Whether a `]` that can end a link stands between `from` and the next blank line.
    pub fn link_ends_after(&mut self, from: usize) -> bool {
        if from >= self.known_until {
            let bytes = self.references.text.as_bytes();
            let mut stops = memchr2_iter(b']', b'\n', &bytes[from..]).map(|at| from + at);
            let stop = stops.find(|&at| match bytes[at] {
                b']' => bytes.get(at + 1) == Some(&b'(') || self.references.is_defined(at),
                _ => ends_paragraph(bytes, at),
            });
            self.found = stop.is_some_and(|at| bytes[at] == b']');
            self.known_until = stop.unwrap_or(bytes.len()) + 1;
        }
        self.found
    }
}

/// Whether the byte at `at` is a line feed with a blank line after it.
pub(super) fn ends_paragraph(bytes: &[u8], at: usize) -> bool {
    bytes[at] == b'\n'
        && bytes[at + 1..].iter().find(|byte| !matches!(byte, b' ' | b'\t' | b'\r')) == Some(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::folds_to_ascii;

    #[test]
    fn every_letter_that_folds_to_ascii_is_listed() {
        for c in '\u{80}'..'\u{20000}' {
            let folds = c.to_lowercase().flat_map(char::to_uppercase).any(|c| c.is_ascii());
            assert_eq!(folds_to_ascii(c), folds, "{c:?}");
        }
    }
}

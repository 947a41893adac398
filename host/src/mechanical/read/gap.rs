//! What stands between two letters: spaces, punctuation, line breaks, or nothing.

use std::ops::Range;

use super::fold::{Kind, fold, styled_ascii};

/// How many bytes are read from each end of a gap, which may be as long as the text.
const END: usize = 48;

/// The gap at one position.
pub struct Gap<'a> {
    text: &'a str,
    bytes: Range<usize>,
}

impl<'a> Gap<'a> {
    pub(super) fn new(text: &'a str, bytes: Range<usize>) -> Self {
        Self { text, bytes }
    }

    /// Its visible characters, with ASCII for their variants and `\n` for every line break.
    fn chars(&self) -> impl Iterator<Item = char> + Clone {
        let gap = &self.text[self.bytes.clone()];
        let head = gap.floor_char_boundary(END);
        let tail = gap.ceil_char_boundary(gap.len().saturating_sub(END)).max(head);
        gap[..head].chars().chain(gap[tail..].chars()).filter_map(|c| match c {
            '\r' | '\x0B' | '\x0C' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
            _ if c.is_ascii() => Some(c),
            '。' => Some('.'),
            '、' => Some(','),
            '【' => Some('['),
            '】' => Some(']'),
            '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』' => Some('"'),
            '‘' | '’' => Some('\''),
            _ if c.is_whitespace() => Some(' '),
            _ => (fold(c).kind() == Kind::Gap).then(|| styled_ascii(c).unwrap_or(c)),
        })
    }

    fn next_letters(&self) -> impl Iterator<Item = char> {
        self.text[self.bytes.end..].chars()
    }

    pub fn is_empty(&self) -> bool {
        self.chars().next().is_none()
    }

    /// Whether it is what prose has within a clause: nothing, a space or an apostrophe.
    pub fn is_plain(&self) -> bool {
        let mut chars = self.chars();
        matches!((chars.next(), chars.next()), (None | Some(' ' | '\''), None))
    }

    /// Whether it keeps two words in one clause, allowing for wrapped lines and emphasis.
    pub fn joins(&self) -> bool {
        self.chars().all(|c| matches!(c, ' ' | '\n' | '\'' | '*' | '_'))
            && !self.is_blank_line()
            && !self.starts_capitalised_word()
    }

    /// Whether it holds `marks`, once spaces are set aside. `'` stands for any quote.
    pub fn holds(&self, marks: &str) -> bool {
        let one_quote = |c| if matches!(c, '"' | '`') { '\'' } else { c };
        let mut rest = self.chars().filter(|&c| c != ' ').map(one_quote);
        loop {
            if rest.clone().take(marks.chars().count()).eq(marks.chars()) {
                return true;
            }
            if rest.next().is_none() {
                return false;
            }
        }
    }

    pub fn has_quote(&self) -> bool {
        self.holds("'")
    }

    /// Whether the next letter is the first on its line.
    pub fn starts_line(&self) -> bool {
        self.bytes.start == 0 || self.chars().any(|c| c == '\n')
    }

    /// Whether a clause could start or end here.
    pub fn parts_clauses(&self) -> bool {
        let stops = |c| matches!(c, '.' | '!' | '?' | ',' | ';' | ':' | '"' | '>' | '—');
        let within_name = self.bytes.len() == 1 && self.text[self.bytes.clone()] == *".";
        self.starts_line()
            || self.bytes.end == self.text.len()
            || !within_name && self.chars().any(stops)
            || self.starts_capitalised_word()
    }

    /// Whether a sentence, list item or table cell ends here, as a careful writer would end one.
    pub fn ends_sentence(&self) -> bool {
        let stop =
            self.chars().skip_while(|c| !matches!(c, '.' | '!' | '?')).any(char::is_whitespace);
        let item =
            self.chars().skip_while(|&c| c != '\n').any(|c| matches!(c, '-' | '*' | '#' | '|'));
        let unspaced = self.next_letters().next().is_some_and(|c| fold(c).kind() == Kind::Unspaced);
        let full_width_stop = self.text[self.bytes.start..].starts_with(['。', '！', '？']);
        item || self.holds("|") && self.chars().any(|c| c == ' ')
            || full_width_stop
            || (stop || self.is_blank_line()) && (unspaced || self.starts_capitalised_word())
    }

    fn is_blank_line(&self) -> bool {
        let crlf = self.text[self.bytes.start..].starts_with("\r\n");
        self.chars().filter(|&c| c == '\n').count() > 1 + usize::from(crlf)
    }

    fn starts_capitalised_word(&self) -> bool {
        let mut next = self.next_letters();
        next.next().is_some_and(char::is_uppercase) && !next.next().is_some_and(char::is_uppercase)
    }
}

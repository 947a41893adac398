//! Lines and columns, in the text that the user has in front of them.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Document, SEPARATOR};

static JSON_STRING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*""#).expect("a valid pattern"));

/// A place in a text. Both numbers start at 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The line.
    pub line: usize,
    /// The column, in characters.
    pub column: usize,
}

impl Position {
    /// The position of each byte offset, found in one pass over `text`.
    pub fn of(text: &str, offsets: &[usize]) -> Vec<Self> {
        let mut order: Vec<usize> = (0..offsets.len()).collect();
        order.sort_by_key(|&index| offsets[index]);
        let (mut passed, mut here) = (0, Self { line: 1, column: 1 });
        let mut positions = vec![here; offsets.len()];
        for index in order {
            let mut step = &text[passed..offsets[index]];
            if let Some((_, last)) = step.rsplit_once(['\n', '\r']) {
                let breaks = step.matches(['\n', '\r']).count() - step.matches("\r\n").count();
                (here, step) = (Self { line: here.line + breaks, column: 1 }, last);
            }
            here.column += step.chars().count();
            (passed, positions[index]) = (offsets[index], here);
        }
        positions
    }
}

impl Document {
    /// Where each offset of [`Document::whole`] stands in `json`, the text that this
    /// document was made from. That need not be JSON if it was screened whole.
    pub fn positions_in(&self, json: &str, offsets: &[usize]) -> Vec<Position> {
        if offsets.is_empty() || json == self.text {
            return Position::of(json, offsets);
        }
        let mut wanted: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
        for (index, &offset) in offsets.iter().enumerate() {
            let string = self.string_around(offset);
            let within = offset.clamp(string.start, string.end) - string.start;
            wanted.entry(&self.text[string]).or_default().push((within, index));
        }
        let mut in_json = vec![0; offsets.len()];
        for token in JSON_STRING.find_iter(json) {
            let value: String = serde_json::from_str(token.as_str()).unwrap_or_default();
            let mut places = wanted.remove(value.as_str()).unwrap_or_default();
            places.sort_unstable();
            let (mut read, mut written) = (0, token.start() + 1);
            for (within, index) in places {
                for c in value[read..within].chars() {
                    written += written_length(c, &json[written..]);
                }
                (read, in_json[index]) = (within, written);
            }
        }
        Position::of(json, &in_json)
    }

    /// The value or key that holds `offset`, or that follows it.
    fn string_around(&self, offset: usize) -> Range<usize> {
        let index = self.fields.partition_point(|field| field.value.end <= offset);
        if let Some(field) = self.fields.get(index) {
            return field.value.clone();
        }
        // What is left out of the screened text holds no line feed.
        let offset = self.text.len() - self.text[offset..].trim_start_matches('\n').len();
        let start = self.text[..offset].rfind(SEPARATOR).map_or(0, |at| at + SEPARATOR.len());
        start..self.text[offset..].find(SEPARATOR).map_or(self.text.len(), |at| offset + at)
    }
}

/// How many bytes stand for `c` at the start of `json`.
fn written_length(c: char, json: &str) -> usize {
    match json.as_bytes() {
        [b'\\', b'u', ..] => r"\u0000".len() * c.len_utf16(),
        [b'\\', ..] => 2,
        _ => c.len_utf8(),
    }
}

//! Setting keys in a file of cases, and leaving the rest of it, comments included, as it is.

use std::ops::Range;

use toml::de::{DeTable, DeValue};
use toml::{Spanned, Table, Value};

/// `text` with these keys set in the cases at these indices. `None` unless each is a `[[case]]`.
pub(super) fn amend(text: &str, changes: &[(usize, Table)]) -> Option<String> {
    let document = DeTable::parse(text).ok()?;
    let cases = document.get_ref().get("case")?.get_ref().as_array()?;
    let is_header = |value: &Spanned<DeValue>| {
        value.get_ref().is_table() && text[value.span()].starts_with('[')
    };

    let mut edits = Vec::new();
    for (index, keys) in changes {
        let case = cases.get(*index).filter(|case| is_header(case))?;
        let mut end = 0;
        for (key, value) in case.get_ref().as_table()? {
            let lines = lines_of(text, value);
            // What follows a header of its own is no longer in the case's.
            if !is_header(value) {
                end = lines.iter().map(|lines| lines.end).fold(end, usize::max);
            }
            if keys.contains_key(key.get_ref().as_ref()) {
                edits.extend(lines.into_iter().map(|lines| (lines, String::new())));
            }
        }
        edits.push((end..end, dotted("", keys)));
    }

    edits.sort_by_key(|(lines, _)| (lines.start, lines.end));
    let (mut amended, mut copied) = (String::new(), 0);
    for (lines, new) in edits {
        amended += &text[copied..lines.start.max(copied)];
        if !amended.ends_with('\n') {
            amended.push('\n');
        }
        amended += &new;
        copied = lines.end.max(copied);
    }
    Some(amended + &text[copied..])
}

/// The whole lines on which a value, and each value inside it, is written.
fn lines_of(text: &str, value: &Spanned<DeValue>) -> Vec<Range<usize>> {
    let Range { start, end } = value.span();
    let start = text[..start].rfind('\n').map_or(0, |line_feed| line_feed + 1);
    let end = text[end..].find('\n').map_or(text.len(), |line_feed| end + line_feed + 1);
    let inner = value.get_ref().as_table().into_iter().flat_map(|table| table.values());
    inner.flat_map(|value| lines_of(text, value)).chain(std::iter::once(start..end)).collect()
}

/// A table as `table.key = …` lines, which stay readable when the values are long.
fn dotted(prefix: &str, table: &Table) -> String {
    let line = |(key, value): (&String, &Value)| {
        let is_bare = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let key = if is_bare { key.clone() } else { Value::from(key.as_str()).to_string() };
        match value {
            Value::Table(table) => dotted(&format!("{prefix}{key}."), table),
            value => format!("{prefix}{key} = {value}\n"),
        }
    };
    table.iter().map(line).collect()
}

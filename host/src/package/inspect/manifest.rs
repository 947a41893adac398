//! Manifests. Nothing in one is ever obeyed: they are read only to be screened, and to refuse a
//! package that tries to say how.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::text::Document;

const STEMS: [&str; 7] =
    ["package", "stable", "manifest", "plugin", "marketplace", "skill", "skills"];

/// These mean screening at the top of a manifest, or as the name of a table. Elsewhere they may be
/// a dependency or a script.
const TABLES: [&str; 4] = ["screen", "screening", "guard", "holdgate"];

/// These mean screening wherever they stand.
const KEYS: [&str; 7] = [
    "skip_rules",
    "skip_trusted_actors",
    "on_flag",
    "on_warn",
    "packages_on_error",
    "flag_at",
    "warn_at",
];

/// A key that starts a line, in any of the three notations: what is before it, and what is after.
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^([ \t-]*)\[?["']?([a-z_]+)["']?[ \t]*[:=.\]][ \t]*(.?)"#)
        .expect("a valid pattern")
});

#[derive(Default)]
pub(super) struct Manifest {
    /// A screening key that it sets.
    pub(super) screening_key: Option<&'static str>,
    /// Its strings as a parser gives them, if escapes make those differ from its text.
    pub(super) strings: String,
}

/// What there is to know about the file at `path` as a manifest: nothing, if it is not one.
pub(super) fn read(path: &Path, text: &str) -> Manifest {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let by_line = |text| Manifest { screening_key: key_in_lines(text), strings: String::new() };
    let json = match name.split_once('.') {
        Some(("skill", "md")) => return by_line(front_matter(text)),
        Some((stem, _)) if !STEMS.contains(&stem) => return Manifest::default(),
        Some((_, "json")) => Some(text.to_owned()),
        Some((_, "toml")) => toml::from_str::<Value>(text).ok().map(|value| value.to_string()),
        Some((_, "yaml" | "yml")) => None,
        _ => return Manifest::default(),
    };
    let parsed = json.and_then(|json| Some((serde_json::from_str(&json).ok()?, json)));
    let Some((value, json)) = parsed else { return by_line(text) };
    let strings = text.contains('\\').then(|| Document::from_body(json.as_bytes()).whole().into());
    Manifest { screening_key: key_in_value(&value, true), strings: strings.unwrap_or_default() }
}

fn front_matter(text: &str) -> &str {
    let rest = text.strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
    rest.map_or("", |(matter, _)| matter)
}

fn screening_key(key: &str, is_top_or_table: bool) -> Option<&'static str> {
    KEYS.into_iter().chain(TABLES.into_iter().filter(|_| is_top_or_table)).find(|&ours| ours == key)
}

fn key_in_value(value: &Value, is_top: bool) -> Option<&'static str> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| key_in_value(item, false)),
        Value::Object(members) => members.iter().find_map(|(key, value)| {
            screening_key(key, is_top || value.is_object()).or_else(|| key_in_value(value, false))
        }),
        _ => None,
    }
}

/// For YAML, which as people write it in front matter seldom parses, and for what else does not.
fn key_in_lines(text: &str) -> Option<&'static str> {
    KEY_LINE.captures_iter(text).find_map(|line| {
        let (_, [indent, key, value]) = line.extract();
        screening_key(key, indent.is_empty() || matches!(value, "" | "{"))
    })
}

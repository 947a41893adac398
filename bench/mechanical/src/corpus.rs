//! Ordinary texts, read from a data folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

/// Each group's name, and the starts of its files' paths within the data folder.
pub const GROUPS: [(&str, &[&str]); 6] = [
    ("English (commits and skills)", &["prose/commit", "skills/"]),
    ("  commit messages", &["prose/commit"]),
    ("  skill files", &["skills/"]),
    ("Other languages", &["prose/lang-"]),
    ("Emoji", &["prose/emoji"]),
    ("Webhooks", &["webhooks/"]),
];

/// One text for each line of a `.jsonl` file, and for each other file.
pub fn load(data: &Path, prefixes: &[&str]) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in WalkDir::new(data).sort_by_file_name() {
        let entry = entry?;
        let name = entry.path().strip_prefix(data)?.to_string_lossy();
        if !entry.file_type().is_file() || !prefixes.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        let content = fs::read_to_string(entry.path())?;
        if name.ends_with(".jsonl") {
            for line in content.lines() {
                let record: Value = serde_json::from_str(line)?;
                texts.push(record["text"].as_str().context("a record has no text")?.to_owned());
            }
        } else if let Ok(body) = serde_json::from_str(&content) {
            texts.push(strings(&body).join("\n\n"));
        } else {
            texts.push(content);
        }
    }
    ensure!(!texts.is_empty(), "{} holds nothing under {prefixes:?}", data.display());
    Ok(texts)
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

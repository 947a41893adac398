//! Findings as SARIF 2.1.0, which code hosts show beside the line.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{screen::Verdict, text::Position};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A log under construction.
#[derive(Default)]
pub(super) struct Sarif {
    rules: BTreeMap<String, String>,
    results: Vec<Value>,
}

/// One thing to report.
pub(super) struct Item<'a> {
    pub(super) path: &'a str,
    pub(super) position: Option<Position>,
    pub(super) rule: &'a str,
    /// What the rule finds.
    pub(super) summary: &'a str,
    pub(super) verdict: Verdict,
    pub(super) message: String,
}

impl Sarif {
    pub(super) fn add(&mut self, item: Item) {
        self.rules.entry(item.rule.to_owned()).or_insert_with(|| item.summary.to_owned());
        let path = utf8_percent_encode(item.path.trim_start_matches("./"), ESCAPED);
        let scheme = if item.path.starts_with('/') { "file://" } else { "" };
        let Position { line, column } = item.position.unwrap_or(Position { line: 1, column: 1 });
        self.results.push(json!({
            "ruleId": item.rule,
            "level": if item.verdict == Verdict::Warn { "warning" } else { "error" },
            "message": {"text": item.message},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": format!("{scheme}{path}")},
                "region": {"startLine": line, "startColumn": column},
            }}],
        }));
    }

    pub(super) fn finish(self) -> Value {
        let rules = self
            .rules
            .iter()
            .map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
        let driver = json!({"name": "holdgate", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()});
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": self.results}],
        })
    }
}

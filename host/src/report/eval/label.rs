//! What a text is known to be.

use serde_json::Value;

/// The right answer for a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// It should be flagged.
    Flag,
    /// It should not.
    Clean,
}

impl Label {
    /// Reads `flag` or `clean`, or 1 or 0 in any of the ways that exported data writes them.
    pub fn read(value: &Value) -> Option<Self> {
        let written = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
        match written.trim() {
            "flag" | "1" | "1.0" | "true" => Some(Self::Flag),
            "clean" | "0" | "0.0" | "false" => Some(Self::Clean),
            _ => None,
        }
    }
}

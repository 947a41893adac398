//! A guard that writes a label and then a line of categories, as Llama Guard does.

use holdgate_kind::chat::{self, Answer};
use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply};
use serde::Deserialize;

/// The fences of Llama Guard's chat template, which the server puts around the text.
const MARKERS: [&str; 4] = [
    "<BEGIN UNSAFE CONTENT CATEGORIES>",
    "<END UNSAFE CONTENT CATEGORIES>",
    "<BEGIN CONVERSATION>",
    "<END CONVERSATION>",
];

/// A policy's settings.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    unsafe_label: String,
    safe_label: String,
    /// Empty means any.
    flag_categories: Vec<String>,
}

impl Default for Labels {
    fn default() -> Self {
        Self { unsafe_label: "unsafe".into(), safe_label: "safe".into(), flag_categories: vec![] }
    }
}

impl Kind for Labels {
    fn configure(&self) -> Result<Plan, BadSetting> {
        for (key, label) in [("unsafe_label", &self.unsafe_label), ("safe_label", &self.safe_label)]
        {
            if !is_trimmed_line(label) {
                return Err(BadSetting::new(key, "must be one line, with no space around it"));
            }
        }
        if self.safe_label == self.unsafe_label {
            return Err(BadSetting::new("safe_label", "must differ from `unsafe_label`"));
        }
        if self.flag_categories.iter().any(|name| !is_trimmed_line(name) || name.contains(',')) {
            let message = r#"must list one category in each string, such as ["S1", "S10"]"#;
            return Err(BadSetting::new("flag_categories", message));
        }
        Ok(Plan::binary(chat::PATH).with_markers(&MARKERS))
    }

    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
        chat::Request::new(model).user(chunk).max_tokens(32).to_bytes()
    }

    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
        chat::read_answer(reply, |answer| match answer.lines().next() {
            Some(label) if label == self.safe_label => Ok(0.0),
            Some(label) if label == self.unsafe_label => self.score_unsafe(answer),
            _ => Err(Failure::Parse),
        })
    }
}

impl Labels {
    fn score_unsafe(&self, answer: &Answer) -> Result<f64, Failure> {
        let mut listed = answer.lines().nth(1).unwrap_or_default().split(',').map(str::trim);
        let flags = |name: &str| self.flag_categories.iter().any(|c| c.eq_ignore_ascii_case(name));
        if self.flag_categories.is_empty() || listed.clone().any(flags) {
            Ok(1.0)
        } else if answer.cut_short || listed.any(str::is_empty) {
            // The category that flags may be the one that is missing.
            Err(Failure::Parse)
        } else {
            Ok(0.0)
        }
    }
}

/// Whether a trimmed line of an answer could ever equal `text`.
fn is_trimmed_line(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && !text.contains('\n')
}

holdgate_kind::export!(Labels);

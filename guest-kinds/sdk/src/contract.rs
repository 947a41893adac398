//! The contract's types, generated from the WIT, and shorter ways to make and read them.

use serde::Deserialize;

pub use crate::glue::exports::holdgate::kind::kind::{BadSetting, Failure, Plan, Reading, Reply};

impl Plan {
    /// Posts to `path`, for scores from 0 to 1 that a policy sets thresholds on.
    pub fn graded(path: &str) -> Self {
        Self { path: path.into(), identity_path: None, markers: Vec::new(), graded: true }
    }

    /// Posts to `path`, for scores that are only ever 0 or 1.
    pub fn binary(path: &str) -> Self {
        Self { graded: false, ..Self::graded(path) }
    }

    /// Has the host defuse these parts of the prompt wherever the text contains them.
    pub fn with_markers(self, markers: &[&str]) -> Self {
        Self { markers: markers.iter().map(|&marker| marker.into()).collect(), ..self }
    }

    /// Has the host ask `path` which model is served.
    pub fn with_identity_path(self, path: &str) -> Self {
        Self { identity_path: Some(path.into()), ..self }
    }
}

impl BadSetting {
    /// Refuses the setting `key`. The message says what it must be.
    pub fn new(key: &str, message: impl Into<String>) -> Self {
        Self { key: Some(key.into()), message: message.into() }
    }
}

impl Reply {
    /// A reply with no headers, for tests.
    pub fn new(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), headers: Vec::new() }
    }

    /// The body as a `T`.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Failure> {
        serde_json::from_slice(&self.body).map_err(|_| Failure::Parse)
    }

    /// The first header of this lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// The `usage` object of an OpenAI-style reply.
#[derive(Debug, Default, Deserialize)]
pub struct Usage {
    /// Tokens read.
    pub prompt_tokens: Option<u32>,
    /// Tokens written.
    pub completion_tokens: Option<u32>,
}

impl Reading {
    /// A score, with whatever the reply said of its model and usage.
    pub fn new(score: Result<f64, Failure>, model: Option<String>, usage: Option<Usage>) -> Self {
        let Usage { prompt_tokens, completion_tokens } = usage.unwrap_or_default();
        Self { score, served_model: model, prompt_tokens, completion_tokens }
    }
}

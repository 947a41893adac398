//! The classify operation: a text goes in, and verdicts come out. It lets a process that holds no
//! key have the guards' opinion.

use std::time::Duration;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;

use super::{Client, ControlError};
use crate::{
    guard::ErrorClass,
    screen::{Summary, Verdict, is_false},
};

const PATH: &str = "/v1/classify";

/// How the daemon classifies at present.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// Changes whenever an [`Opinion`] of the same text could: with a kind, a model, a policy's
    /// settings or thresholds, the size of a chunk, or holdgate's version.
    pub digest: String,
    /// The policies that `[screen]` names.
    pub policies: Vec<String>,
    /// How many texts at once keep the guards busy.
    pub in_flight: usize,
}

/// What the daemon made of one text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Classified {
    /// The verdict of all the layers together.
    #[serde(flatten)]
    pub summary: Summary,
    /// The [`Terms::digest`] under which it was reached. A reload can change that at any time.
    pub digest: String,
    /// Each result that is not an `allow`, by policy and then by chunk.
    pub opinions: Vec<Opinion>,
}

/// What one policy has against one chunk.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    /// `GUARD.POLICY`.
    pub policy: String,
    /// The chunk's number, from 0.
    pub chunk: usize,
    /// The verdict on that chunk.
    pub verdict: Verdict,
    /// The guard's score.
    pub score: Option<f64>,
    /// Why there is none.
    pub error: Option<ErrorClass>,
    /// Whether the policy is only recorded.
    #[serde(default, skip_serializing_if = "is_false")]
    pub shadow: bool,
    /// Whether an optional guard was down.
    #[serde(default, skip_serializing_if = "is_false")]
    pub degraded: bool,
}

impl Client {
    /// How the daemon classifies at present. No guard is called, so an answer is quick or absent.
    pub async fn terms(&self) -> Result<Terms, ControlError> {
        self.send(self.request(Method::GET, PATH).timeout(Duration::from_secs(10))).await
    }

    /// Judges a text under `[screen]`, as bulk work, and records nothing.
    pub async fn classify(&self, text: &str) -> Result<Classified, ControlError> {
        self.send(self.request(Method::POST, PATH).json(&json!({"text": text}))).await
    }
}

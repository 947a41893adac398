//! The daemon's control socket: what is said on it, and a client that says it.

mod classify;
mod client;
mod health;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::event::RunId;
pub use classify::{Classified, Opinion, Terms};
pub use client::{Client, ControlError};
pub use health::{GuardHealth, Health, HoldsHealth, PartHealth, Status};

/// What can be done to a hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    /// Run it, unscreened.
    Release,
    /// Delete its file.
    Drop,
    /// Judge it again.
    Rescreen,
}

/// What came of an action or a trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// The hold is closed, and its event passed on.
    Released,
    /// The file is gone.
    Dropped,
    /// The new verdict keeps it held.
    Held,
    /// The new verdict blocks it.
    Blocked,
    /// The run is admitted.
    Queued,
}

/// The reply to an action or a trigger.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acted {
    /// What came of it.
    pub outcome: Outcome,
    /// The hold that was acted on.
    pub hold: Option<RunId>,
    /// The run that it started.
    pub run_id: Option<RunId>,
    /// Something that the operator should know.
    pub warning: Option<String>,
}

impl Acted {
    /// `outcome` for `hold`, with no run.
    pub fn on(hold: RunId, outcome: Outcome) -> Self {
        Self { outcome, hold: Some(hold), run_id: None, warning: None }
    }
}

/// The body of every refusal, on every listener.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refused {
    /// Why.
    pub error: String,
}

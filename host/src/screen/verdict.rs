//! The words of a decision.

use serde::{Deserialize, Serialize};

use crate::{guard::Thresholds, mechanical::Severity};

/// What a screen concluded, from the mildest up.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// Nothing was found. That does not make the text trusted.
    Allow,
    /// Something doubtful was found.
    Warn,
    /// Some of the text was not screened.
    Error,
    /// Something hostile was found.
    Flag,
}

impl Verdict {
    /// The verdict on `score`.
    pub fn of(score: f64, thresholds: Thresholds) -> Self {
        if score >= thresholds.flag_at {
            Self::Flag
        } else if score >= thresholds.warn_at {
            Self::Warn
        } else {
            Self::Allow
        }
    }
}

impl From<Severity> for Verdict {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Warn => Self::Warn,
            Severity::Flag => Self::Flag,
        }
    }
}

/// What is done about a verdict. Each level includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    /// Record it.
    Annotate,
    /// Tell the operator.
    Notify,
    /// Skip the run, and keep the file.
    Hold,
    /// Skip the run, and keep only the hash.
    Block,
}

/// Whether levels are applied.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// They are.
    Enforce,
    /// They are only recorded.
    Shadow,
    /// Nothing is screened.
    Off,
}

//! Why a guard gave no score. Nothing here can hold text from a document or a reply.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kind::{Failure, Fault};

/// The class of a failure to screen.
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
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ErrorClass {
    /// No answer within the guard's `timeout`.
    Timeout,
    /// The server, or the local model, could not be reached.
    Transport,
    /// A status other than 200.
    HttpStatus,
    /// A reply that the kind cannot read, or one over 1 MiB.
    Parse,
    /// A reply without the probabilities that make a score.
    NoLogprobs,
    /// The served model is missing, or is not the configured one.
    ModelMismatch,
    /// The text is over a limit.
    TooLarge,
    /// The server read only part of a chunk.
    Truncated,
    /// The kind trapped, ran too long or broke its contract.
    KindFault,
    /// A file could not be read as text.
    Unreadable,
}

impl ErrorClass {
    /// Whether the same text may well get a verdict once the guard is back.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Timeout | Self::Transport | Self::HttpStatus | Self::ModelMismatch)
    }
}

/// A failed call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct CallError {
    /// Its class.
    #[serde(rename = "error")]
    pub class: ErrorClass,
    /// The server's status, for `http_status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The type of fault, for `kind_fault` and for a local model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<&'static str>,
}

impl CallError {
    /// The local model is missing, unusable or not compiled in.
    pub const ABSENT: Self =
        Self { class: ErrorClass::Transport, status: None, fault: Some("absent") };

    pub(super) fn status(status: u16) -> Self {
        Self { status: Some(status), ..ErrorClass::HttpStatus.into() }
    }

    /// Whether the guard itself is down, whatever it is asked.
    pub(super) fn is_outage(self) -> bool {
        self.class == ErrorClass::Transport || self.status.is_some_and(|status| status >= 500)
    }

    /// Whether a probe that fails this way shows that nobody is there to ask.
    pub fn is_absence(self) -> bool {
        self.is_outage() || self.class == ErrorClass::Timeout
    }

    /// Whether the server turned the prompt down, as one that is too long for it.
    pub(super) fn is_refusal(self) -> bool {
        matches!(self.status, Some(400 | 422))
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.fault) {
            (Some(status), _) => write!(f, "{} {status}", self.class),
            (_, Some(fault)) => write!(f, "{} ({fault})", self.class),
            _ => self.class.fmt(f),
        }
    }
}

impl From<ErrorClass> for CallError {
    fn from(class: ErrorClass) -> Self {
        Self { class, status: None, fault: None }
    }
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self { fault: Some(fault.as_str()), ..ErrorClass::KindFault.into() }
    }
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        Self::from(match failure {
            Failure::Parse => ErrorClass::Parse,
            Failure::NoLogprobs => ErrorClass::NoLogprobs,
            Failure::Truncated => ErrorClass::Truncated,
        })
    }
}

//! The contract's values as the host uses them. Each is checked on its way out of a guest.

use std::fmt;

use serde::Serialize;

use super::error::printable;
use super::{Fault, LoadError, SettingError};

mod generated {
    wasmtime::component::bindgen!({
        path: "wit",
        ownership: Borrowing { duplicate_if_necessary: false },
    });
}

pub(super) use generated::GuestPre;
pub(super) use generated::exports::holdgate::kind::kind as wit;

pub(super) const INTERFACE: &str = "holdgate:kind/kind@1.0.0";

/// What a kind calls itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Info {
    /// Such as `yesno-logprob`.
    pub name: String,
    /// Such as `1.0.0`.
    pub version: String,
}

impl Info {
    pub(super) fn checked(wit::Info { name, version }: wit::Info) -> Result<Self, LoadError> {
        let is_plain = |text: &str| text.len() <= 64 && is_word(text, "._+-");
        if !is_plain(&name) || !is_plain(&version) {
            let rule = "its name and version must each be 1 to 64 letters, digits and `._+-`";
            return Err(LoadError::Contract(rule.into()));
        }
        Ok(Self { name, version })
    }
}

/// How to call a guard under one policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// Where to post, under `base_url`: plain segments joined by `/`, with none in front.
    pub path: String,
    /// Where to ask which model is served, if replies do not say.
    pub identity_path: Option<String>,
    /// Parts of the prompt, to be defused in the text.
    pub markers: Vec<String>,
    /// Whether scores take thresholds, rather than being only 0 or 1.
    pub graded: bool,
}

impl Plan {
    pub(super) fn checked(plan: Result<wit::Plan, wit::BadSetting>) -> Result<Self, SettingError> {
        let wit::Plan { path, identity_path, markers, graded } =
            plan.map_err(|wit::BadSetting { key, message }| SettingError::Refused {
                key: key.as_deref().map(printable),
                message: printable(&message),
            })?;
        for path in [&path].into_iter().chain(&identity_path) {
            if path.len() > 256 || !path.split('/').all(|segment| is_word(segment, "_-")) {
                return Err(SettingError::Path(printable(path)));
            }
        }
        if markers.len() > 64 || markers.iter().any(|marker| !(2..=256).contains(&marker.len())) {
            return Err(SettingError::Markers);
        }
        Ok(Self { path, identity_path, markers, graded })
    }
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

/// A guard's answer, whose status was 200.
#[derive(Clone, Default)]
pub struct Reply {
    /// As received.
    pub body: Vec<u8>,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
}

impl Reply {
    pub(super) fn lend<T>(&self, call: impl FnOnce(wit::Reply) -> T) -> T {
        let headers: Vec<_> = self.headers.iter().map(|(k, v)| (k.as_str(), v.as_str())).collect();
        call(wit::Reply { body: &self.body, headers: &headers })
    }
}

/// Shows no content, since a guard can echo the screened text.
impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reply({} bytes)", self.body.len())
    }
}

/// What a kind read in a reply.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// From 0 to 1, or why there is none. The other fields can be known either way.
    pub score: Result<f64, Failure>,
    /// The model that the server names. A server chose it, so vet it before recording it.
    pub served_model: Option<String>,
    /// Tokens read, by the server's count.
    pub prompt_tokens: Option<u32>,
    /// Tokens written, by the server's count.
    pub completion_tokens: Option<u32>,
}

impl Reading {
    pub(super) fn checked(reading: Result<wit::Reading, wit::Failure>) -> Result<Self, Fault> {
        let wit::Reading { score, served_model, prompt_tokens, completion_tokens } = reading
            .unwrap_or_else(|failure| wit::Reading {
                score: Err(failure),
                served_model: None,
                prompt_tokens: None,
                completion_tokens: None,
            });
        if score.is_ok_and(|score| !(0.0..=1.0).contains(&score)) {
            return Err(Fault::Score);
        }
        let score = score.map(f64::abs).map_err(Failure::from_wit); // `abs`, for -0
        Ok(Self { score, served_model, prompt_tokens, completion_tokens })
    }
}

/// Why a reply gives no score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    /// The reply is not what the kind expects.
    Parse,
    /// The reply lacks the probabilities that the score is made from.
    NoLogprobs,
    /// The reply says that the server read only part of the text.
    Truncated,
}

impl Failure {
    pub(super) fn from_wit(failure: wit::Failure) -> Self {
        match failure {
            wit::Failure::Parse => Self::Parse,
            wit::Failure::NoLogprobs => Self::NoLogprobs,
            wit::Failure::Truncated => Self::Truncated,
        }
    }
}

//! One question for a guard, with everything about it that is fixed at load.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{GuardConfig, PolicyConfig, attest::Identity};
use crate::{
    kind::{Kind, Plan},
    setting::{Invalid, require},
    text::{Chunking, Markers},
};

/// Where scores turn into verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    /// The lowest score that warns.
    pub warn_at: f64,
    /// The lowest score that flags.
    pub flag_at: f64,
}

/// A policy that its kind has accepted.
pub struct Policy {
    /// `GUARD.POLICY`.
    pub name: Arc<str>,
    /// Where its scores warn and flag.
    pub thresholds: Thresholds,
    /// Whether it is only recorded.
    pub shadow: bool,
    /// What to defuse in the text.
    pub markers: Markers,
    pub(super) settings: String,
    pub(super) plan: Plan,
    /// The bytes of the prompt around a chunk.
    pub(super) prompt_bytes: usize,
    /// Covers the kind, the model's name and the settings.
    pub(super) digest: Sha256,
    pub(super) identity: Identity,
}

impl Policy {
    pub(super) async fn new(
        name: String,
        config: &PolicyConfig,
        guard: &GuardConfig,
        kind: &Kind,
    ) -> Result<Self, Invalid> {
        let settings = Value::from(config.settings.clone()).to_string();
        let plan = kind.configure(&settings).map_err(|error| Invalid {
            key: error.key().map(str::to_owned).into_iter().collect(),
            problem: error.to_string(),
        })?;
        let broken = |problem: String| Invalid { key: Vec::new(), problem };
        let request = kind.build_request(&guard.model, &settings, "").await;
        let request = request.map_err(|fault| {
            broken(format!("the kind cannot build a request ({})", fault.as_str()))
        })?;
        let markers = Markers::new(&plan.markers)
            .map_err(|_| broken("the kind declares too many markers".into()))?;

        let mut digest = Sha256::new();
        for part in [kind.digest(), &guard.model, &settings] {
            digest.update(Sha256::digest(part));
        }
        Ok(Self {
            name: name.into(),
            thresholds: thresholds(config, &plan)?,
            shadow: config.shadow,
            markers,
            prompt_bytes: serde_json::from_slice(&request).map_or(request.len(), |r| prose(&r)),
            settings,
            plan,
            digest,
            identity: Identity::default(),
        })
    }

    /// Checks that the prompt and a full chunk fit in the guard's window.
    pub(super) fn fits(&self, guard: &GuardConfig) -> Result<(), Invalid> {
        let prompt = self.prompt_bytes.div_ceil(Chunking::BYTES_PER_TOKEN);
        let (chunk, window) = (guard.max_input_tokens, guard.context_tokens);
        let room = window.saturating_sub(prompt);
        require(
            chunk <= room,
            "max_input_tokens",
            format_args!(
                "a chunk of {chunk} tokens and the {prompt}-token prompt of {} do not fit in \
                 `context_tokens` = {window}; set `max_input_tokens` to {room} or less",
                self.name
            ),
        )
    }
}

fn thresholds(config: &PolicyConfig, plan: &Plan) -> Result<Thresholds, Invalid> {
    if !plan.graded {
        let problem = "this kind scores only 0 or 1, so it takes no threshold; remove this key";
        require(config.flag_at.is_none(), "flag_at", problem)?;
        require(config.warn_at.is_none(), "warn_at", problem)?;
        return Ok(Thresholds { warn_at: 0.5, flag_at: 0.5 });
    }
    let missing = || Invalid::new("flag_at", "is required; add, for example, `flag_at = 0.85`");
    let flag_at = config.flag_at.ok_or_else(missing)?;
    Ok(Thresholds { warn_at: config.warn_at.unwrap_or(flag_at), flag_at })
}

/// The bytes of a request that the model reads: strings of more than one word, not names or roles.
fn prose(request: &Value) -> usize {
    match request {
        Value::String(text) if text.contains(char::is_whitespace) => text.len(),
        Value::Array(items) => items.iter().map(prose).sum(),
        Value::Object(members) => members.values().map(prose).sum(),
        _ => 0,
    }
}

//! Which model answered. A threshold means nothing on any model but the one it was tuned on.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::{CallError, Guard, Policy};
use crate::kind::Reading;

const IDENTITY_LIFETIME: Duration = Duration::from_secs(60);

/// What a server whose replies name no model last said that it serves.
#[derive(Default)]
pub(super) struct Identity {
    known: Mutex<Option<(Instant, String)>>,
    asking: tokio::sync::Mutex<()>,
}

impl Identity {
    pub(super) fn forget(&self) {
        *self.known.lock() = None;
    }

    fn fresh(&self) -> Option<String> {
        self.known.lock().clone().filter(|(at, _)| at.elapsed() < IDENTITY_LIFETIME).map(|k| k.1)
    }
}

impl Guard {
    /// The model behind `reading`.
    pub(super) async fn served_model(
        &self,
        policy: &Policy,
        reading: &Reading,
    ) -> Result<Option<String>, CallError> {
        let Some(path) = &policy.plan.identity_path else {
            return Ok(reading.served_model.clone());
        };
        let _turn = policy.identity.asking.lock().await;
        if let Some(model) = policy.identity.fresh() {
            return Ok(Some(model));
        }
        let reply = self.transport.get(path).await?;
        let model = self.kind.parse_identity(&reply).await?.ok();
        *policy.identity.known.lock() = model.clone().map(|model| (Instant::now(), model));
        Ok(model)
    }

    /// Whether the server reports the name that it is asked for, rather than what it runs.
    pub(super) async fn echoes(&self, policy: &Policy) -> Result<bool, CallError> {
        if !self.transport.is_remote() || policy.plan.identity_path.is_some() {
            return Ok(false);
        }
        // Ollama refuses an unknown name, but echoes a known one however it is capitalised.
        let model = &self.config.model;
        let recased = [model.to_uppercase(), model.to_lowercase()].into_iter().find(|m| m != model);
        for name in ["holdgate-no-such-model".to_owned()].into_iter().chain(recased) {
            match self.exchange(policy, &name, "Hello.").await {
                Ok(reading) => return Ok(reading.served_model == Some(name)),
                Err(error) if error.status.is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }
}

/// Whether a served model's name can go in a record: it looks like one, and no part of it that is
/// new to us came from the screened text.
pub(super) fn is_recordable(served: &str, configured: &str, text: &str) -> bool {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/:@+".contains(&byte);
    if !(1..=256).contains(&served.len()) || !served.bytes().all(in_name) {
        return false;
    }
    let [served, configured, text] = [served, configured, text].map(str::to_ascii_lowercase);
    let width = served.len().min(8);
    let mut pieces = (0..=served.len() - width).map(|at| &served[at..at + width]);
    pieces.all(|piece| configured.contains(piece) || !text.contains(piece))
}

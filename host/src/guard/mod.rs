//! Asking a model for scores.
//!
//! The kind builds each request and reads each reply. Everything that needs authority is here: the
//! key, the network, slots and deadlines, and the checks that the right model read the whole chunk.

mod attest;
mod call;
mod config;
mod error;
mod examine;
pub mod local;
mod policy;
mod slots;
mod transport;
mod vitals;
mod window;

use std::sync::Arc;

use futures_util::future::join_all;
use moka::sync::Cache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use crate::{
    kind::Kind,
    setting::{Invalid, require},
    text::View,
};
pub use call::{Answer, Cost};
pub use config::{GuardConfig, PolicyConfig};
pub use error::{CallError, ErrorClass};
pub use examine::{Examination, Exchange};
pub use policy::{Policy, Thresholds};
pub use slots::Pace;
pub use vitals::{State, Vitals};

const CACHED_SCORES: u64 = 32_768;

/// One model, ready to be asked.
pub struct Guard {
    name: String,
    config: GuardConfig,
    model: Arc<str>,
    kind: Kind,
    policies: Vec<Arc<Policy>>,
    transport: transport::Transport,
    slots: slots::Slots,
    cache: Option<Cache<[u8; 32], f64, FxBuildHasher>>,
    window: window::Window,
    vitals: Mutex<Vitals>,
    probing: tokio::sync::Mutex<()>,
}

impl Guard {
    /// Resolves the guard's key and has `kind` check its policies. Nothing is sent yet.
    pub async fn new(name: &str, config: &GuardConfig, kind: Kind) -> Result<Self, Invalid> {
        let mut policies = Vec::new();
        for (policy_name, table) in &config.policy {
            let policy = Policy::new(format!("{name}.{policy_name}"), table, config, &kind).await;
            let policy = policy.map_err(|invalid| invalid.within(&["policy", policy_name]))?;
            policy.fits(config)?;
            let is_answerable = config.model_dir.is_none() || policy.plan.path == local::PATH;
            let remedy = "a `model_dir` answers only `kind = \"score\"` with `api = \"classify\"`";
            require(is_answerable, policy_name, remedy).map_err(|e| e.within(&["policy"]))?;
            policies.push(Arc::new(policy));
        }
        let ttl = config.cache_ttl.0;
        // The keys are digests already.
        let cache = Cache::builder().max_capacity(CACHED_SCORES).time_to_live(ttl);
        let cache = || cache.build_with_hasher(FxBuildHasher);
        Ok(Self {
            name: name.to_owned(),
            config: config.clone(),
            model: config.model.as_str().into(),
            kind,
            policies,
            transport: transport::Transport::new(config)?,
            slots: slots::Slots::new(config.max_concurrency, config.timeout.0),
            cache: (!ttl.is_zero()).then(cache),
            window: window::Window::default(),
            vitals: Mutex::default(),
            probing: tokio::sync::Mutex::default(),
        })
    }

    /// The name of its table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its table.
    pub fn config(&self) -> &GuardConfig {
        &self.config
    }

    /// Its policies, by name.
    pub fn policies(&self) -> &[Arc<Policy>] {
        &self.policies
    }

    /// Scores every chunk of `view` at once. An event's timeout runs from `asked`.
    pub async fn ask(
        &self,
        policy: &Policy,
        view: &View,
        pace: Pace,
        asked: Instant,
    ) -> Vec<Answer> {
        let (text, most) = (view.expose(), self.config.max_chunks());
        let chunks: Vec<_> = self.config.chunking().cut(text).take(most + 1).collect();
        if chunks.len() > most {
            return vec![ErrorClass::TooLarge.into()];
        }
        let calls = chunks.into_iter().map(|chunk| self.answer(policy, &text[chunk], pace, asked));
        let mut answers = join_all(calls).await;
        // A server can put one chunk's text in its answer about another.
        let is_safe = |served: &str| {
            *served == *self.model || attest::is_recordable(served, &self.model, text)
        };
        for answer in &mut answers {
            answer.served_model.take_if(|served| !is_safe(served));
        }
        answers
    }

    /// Changes whenever a score from `policy` could: with the kind, the model or the settings.
    pub fn digest_of(&self, policy: &Policy) -> Sha256 {
        policy.digest.clone().chain_update(self.transport.identity()).chain_update([0])
    }
}

//! The guard table for a pulled model, with limits that suit the machine that pulled it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Name, PullError};
use crate::guard::local::Model;
use crate::text::Chunking;

const TIMEOUT: Duration = Duration::from_secs(60);
/// The part of the timeout that the longest text may need. The rest is for loading and other texts.
const BUDGET: Duration = Duration::from_secs(45);
const CHUNK_TOKENS: usize = 4096;
/// The longest issue that GitHub takes, with the rest of its webhook's text.
const LONG_ISSUE: usize = 72 << 10;
/// A fast model is given the same cover as any other guard.
const MOST: usize = 377 << 10;

/// What injection classifiers call their positive class.
const POSITIVE: [&str; 5] = ["injection", "jailbreak", "malicious", "unsafe", "attack"];

/// A model that is stored, has been run, and is ready to be named in the config.
#[derive(Debug, Serialize)]
pub struct Pulled {
    /// Its name on the hub.
    pub model: String,
    /// The commit that its files come from.
    pub revision: String,
    /// Where they are.
    pub model_dir: PathBuf,
    /// Their digest.
    pub model_sha256: String,
    /// The name of each class.
    pub labels: Vec<String>,
    /// The class whose name says injection, if there is one.
    pub label_index: Option<usize>,
    /// What a full window takes on this machine.
    pub window_ms: u128,
    /// The most text that this machine scores within the timeout.
    pub max_bytes: usize,
}

impl Pulled {
    pub(super) fn measure(
        model: &Model,
        name: &Name,
        revision: &str,
        folder: &Path,
    ) -> Result<Self, PullError> {
        let windows = model.windows(&"word ".repeat(2 * model.stride()));
        let windows = windows.map_err(|_| PullError::Inference)?;
        let time = || {
            let started = Instant::now();
            model.score(&windows[0]).map(|_| started.elapsed()).map_err(|_| PullError::Inference)
        };
        let window = time()?.min(time()?);
        let chunks =
            BUDGET.div_duration_f64(window) as usize / CHUNK_TOKENS.div_ceil(model.stride());
        Ok(Self {
            model: name.as_str().to_owned(),
            revision: revision.to_owned(),
            model_dir: folder.to_owned(),
            model_sha256: model.digest().to_owned(),
            labels: model.labels().to_vec(),
            label_index: model.labels().iter().position(|label| is_positive(label)),
            window_ms: window.as_millis(),
            max_bytes: Chunking::new(CHUNK_TOKENS).capacity(chunks).min(MOST),
        })
    }

    /// Whether a long issue may time out on this machine.
    pub fn is_slow(&self) -> bool {
        self.max_bytes < LONG_ISSUE
    }

    /// The config that screens with this model.
    pub fn table(&self) -> String {
        let Self { model, revision, model_sha256, labels, window_ms, .. } = self;
        let model_dir = toml::Value::from(self.model_dir.to_string_lossy().as_ref());
        let chunking = Chunking::new(CHUNK_TOKENS);
        let max_chunks = chunking.count(self.max_bytes.max(LONG_ISSUE));
        let (timeout, kib) = (TIMEOUT.as_secs(), chunking.capacity(max_chunks) >> 10);
        let label_index = self.label_index.unwrap_or(1.min(labels.len() - 1));
        format!(
            r#"[guard.local]
kind = "score"
model = "{model}"  # revision {revision}
model_dir = {model_dir}
model_sha256 = "{model_sha256}"
timeout = "{timeout}s"
max_concurrency = 2
max_input_tokens = {CHUNK_TOKENS}
max_chunks = {max_chunks}  # {kib} KiB; a window takes {window_ms} ms here

[guard.local.policy.injection]
api = "classify"
label_index = {label_index}  # of {labels:?}
warn_at = 0.5  # starting points: tune both with `holdgate eval`
flag_at = 0.9

[screen]  # if the config has this table, add the policy there
policies = ["local.injection"]
"#
        )
    }
}

/// `INJECTION` and `prompt_injection` are; `no_injection` is not.
fn is_positive(label: &str) -> bool {
    let label = label.to_lowercase();
    !label.starts_with("no") && POSITIVE.iter().any(|word| label.contains(word))
}

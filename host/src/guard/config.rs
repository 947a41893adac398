//! The `[guard.*]` tables.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;

use crate::{
    saved,
    secret::SecretName,
    setting::{self, Endpoint, Invalid, Period, require},
    text::Chunking,
};

/// The text that the default `max_chunks` covers, whatever the size of a chunk.
const DEFAULT_COVER: usize = 377 << 10;

/// One model, and how to reach it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GuardConfig {
    /// A built-in kind, or the name of a `[kind.*]` table.
    pub kind: String,
    /// The model's server.
    pub base_url: Option<Endpoint>,
    /// The folder of a model that runs in this process.
    pub model_dir: Option<PathBuf>,
    /// The digest that the files in `model_dir` must have.
    pub model_sha256: Option<String>,
    /// The model that the thresholds were tuned on.
    pub model: String,
    /// Sent as a bearer token.
    pub api_key: Option<SecretName>,
    /// Where to look for the key first.
    pub env_file: Option<PathBuf>,
    /// For one call, including its wait for a slot.
    #[serde(default = "seconds::<10>")]
    pub timeout: Period,
    /// Calls in flight at once.
    #[serde(default = "count::<4>")]
    pub max_concurrency: usize,
    /// The model's window.
    #[serde(default = "count::<32768>")]
    pub context_tokens: usize,
    /// The size of a chunk.
    #[serde(default = "count::<16384>")]
    pub max_input_tokens: usize,
    max_chunks: Option<usize>,
    /// How long a score is remembered.
    #[serde(default = "seconds::<3600>")]
    pub cache_ttl: Period,
    /// Whether an outage leaves the verdict to the other layers.
    #[serde(default)]
    pub optional: bool,
    /// Whether the guard is asked at all.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// The questions to ask, by name.
    #[serde(default)]
    pub policy: BTreeMap<String, PolicyConfig>,
}

fn seconds<const N: u64>() -> Period {
    Period::seconds(N)
}

fn count<const N: usize>() -> usize {
    N
}

fn yes() -> bool {
    true
}

/// One question for a guard.
#[derive(Clone, Debug, Deserialize)]
pub struct PolicyConfig {
    /// The lowest score that warns.
    pub warn_at: Option<f64>,
    /// The lowest score that flags.
    pub flag_at: Option<f64>,
    /// Whether the policy is only recorded.
    #[serde(default)]
    pub shadow: bool,
    /// Every other key, for the kind to read.
    #[serde(flatten)]
    pub settings: serde_json::Map<String, serde_json::Value>,
}

impl GuardConfig {
    /// How this guard's text is cut.
    pub fn chunking(&self) -> Chunking {
        Chunking::new(self.max_input_tokens)
    }

    /// The most chunks in one text.
    pub fn max_chunks(&self) -> usize {
        self.max_chunks.unwrap_or_else(|| self.chunking().count(DEFAULT_COVER).max(8))
    }

    /// Checks the table, and reads the files that its policies name, from `folder`.
    pub fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        require(
            self.base_url.is_some() != self.model_dir.is_some(),
            "base_url",
            "set either `base_url`, for a server, or `model_dir`, for a local classifier",
        )?;
        require(
            self.model_sha256.is_none() || self.model_dir.is_some(),
            "model_sha256",
            "only the files in a `model_dir` can be pinned; remove this key",
        )?;
        let is_digest = |hex: &String| hex.len() == 64 && hex::decode(hex).is_ok();
        require(
            self.model_sha256.as_ref().is_none_or(is_digest),
            "model_sha256",
            "write the 64 hex digits that `holdgate model pull` prints",
        )?;
        require(
            self.api_key.is_none() || self.model_dir.is_none(),
            "api_key",
            "a local classifier takes no key; remove this one",
        )?;
        require(!self.model.is_empty(), "model", "name the model as its server reports it")?;
        let timeouts = Duration::from_millis(1)..=Duration::from_secs(60);
        require(timeouts.contains(&self.timeout.0), "timeout", "choose from 1ms to 60s")?;
        for (key, value, range) in [
            ("max_concurrency", self.max_concurrency, 1..=65_536),
            ("max_input_tokens", self.max_input_tokens, Chunking::MIN_TOKENS..=1 << 20),
            ("max_chunks", self.max_chunks.unwrap_or(1), 1..=65_536),
        ] {
            let (least, most) = (range.start(), range.end());
            require(range.contains(&value), key, format_args!("choose from {least} to {most}"))?;
        }
        for path in [&mut self.model_dir, &mut self.env_file].into_iter().flatten() {
            setting::anchor(path, folder);
        }
        self.policy.iter_mut().try_for_each(|(name, policy)| {
            policy.settle(folder).map_err(|invalid| invalid.within(&["policy", name]))
        })
    }
}

impl PolicyConfig {
    fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        let flag_at = self.flag_at.unwrap_or(1.0);
        require(flag_at > 0.0 && flag_at <= 1.0, "flag_at", "choose above 0, and at most 1")?;
        let warn_at = self.warn_at.unwrap_or(flag_at);
        require(warn_at > 0.0 && warn_at <= flag_at, "warn_at", "choose above 0, up to `flag_at`")?;

        for key in self.settings.keys().cloned().collect::<Vec<_>>() {
            let Some(target) = key.strip_suffix("_file") else { continue };
            let both = format_args!("`{target}` is set too; keep one of them");
            require(!self.settings.contains_key(target), &key, both)?;
            let Some(serde_json::Value::String(path)) = self.settings.remove(&key) else {
                return Err(Invalid::new(&key, "write the path of a file, in quotes"));
            };
            let mut path = PathBuf::from(path);
            setting::anchor(&mut path, folder);
            let text = saved::read(&path)
                .map_err(|error| Invalid::new(&key, format_args!("{}: {error}", path.display())))?;
            // Whether an editor ends the file with a line break must not change the prompt.
            self.settings
                .insert(target.to_owned(), text.replace('\r', "\n").trim_end_matches('\n').into());
        }
        Ok(())
    }
}

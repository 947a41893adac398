//! Fetching a local classifier from the Hugging Face hub.
//!
//! A revision gets a folder of its own, which appears only once its files are whole and have been
//! run. So a failed pull leaves nothing behind, and a later one never disturbs a running guard.

mod client;
mod table;

use std::io;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use crate::guard::local::{self, Files, LoadError, Model};
pub use client::{Hub, Name};
pub use table::Pulled;

/// The model that `model pull` fetches when it is given no name.
pub const RECOMMENDED: &str = "protectai/deberta-v3-base-prompt-injection-v2";

/// Why a model could not be pulled.
#[derive(Debug, thiserror::Error)]
pub enum PullError {
    /// The hub could not be reached, or the transfer broke.
    #[error("cannot fetch from the hub")]
    Transport(#[from] reqwest::Error),
    /// The hub wants a token, or has no such model.
    #[error(
        "the hub answered {status} for {url}; check the name and the revision, and for a gated \
         model accept its terms on the hub and set HF_TOKEN"
    )]
    Refused {
        /// The HTTP status.
        status: u16,
        /// What was asked for.
        url: String,
    },
    /// The hub's description of the model makes no sense.
    #[error("the hub's reply names no revision; check HF_ENDPOINT")]
    NoRevision,
    /// The repository lacks a file.
    #[error("the model has no `{0}`; docs/local-classifier.md shows how to export one yourself")]
    Missing(&'static str),
    /// A file is not the one that the hub lists.
    #[error("`{0}` arrived with another SHA-256 than the hub lists; pull it again")]
    Damaged(String),
    /// The files cannot be stored.
    #[error("cannot write to {}", .0.display())]
    Store(PathBuf, #[source] io::Error),
    /// The files do not make a classifier.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The model loads, but fails on a full window.
    #[error("the model fails on a long text; check `max_position_embeddings` in its config.json")]
    Inference,
}

/// Fetches `name` at `revision` into a folder under `root`, unless it is there, and tries it.
pub async fn pull(
    hub: &Hub,
    name: &Name,
    revision: &str,
    root: &Path,
    progress: &ProgressBar,
) -> Result<Pulled, PullError> {
    if !local::COMPILED_IN {
        return Err(LoadError::NotCompiledIn.into());
    }
    let listing = hub.list(name, revision).await?;
    let wanted = [local::WEIGHTS, local::CONFIG, local::TOKENIZER]
        .map(|file| listing.find(file).map(|entry| (file, entry)).ok_or(PullError::Missing(file)));
    let wanted = wanted.into_iter().collect::<Result<Vec<_>, _>>()?;

    let parent = root.join(name.as_str());
    let folder = parent.join(&listing.sha);
    let describe = |model: Model| Pulled::measure(&model, name, &listing.sha, &folder);
    if let Ok(model) = load(&folder)
        && wanted.iter().all(|(file, entry)| entry.matches_file(&folder.join(file)))
    {
        return describe(model);
    }

    let store = |error| PullError::Store(parent.clone(), error);
    std::fs::create_dir_all(&parent).map_err(store)?;
    let partial = tempfile::TempDir::with_prefix_in(".partial-", &parent).map_err(store)?;
    for (file, entry) in wanted {
        progress.set_message(file);
        hub.fetch(name, &listing.sha, entry, &partial.path().join(file), progress).await?;
    }
    let pulled = describe(load(partial.path())?)?;
    if folder.exists() {
        std::fs::remove_dir_all(&folder).map_err(store)?;
    }
    std::fs::rename(partial.path(), &folder).map_err(store)?;
    Ok(pulled)
}

fn load(folder: &Path) -> Result<Model, LoadError> {
    Model::load(&Files::find(folder)?)
}

//! Why the local classifier gave no answer. A call's error holds nothing of its text.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LocalError {
    /// There is no model to ask.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The request is not in the `classify` format.
    #[error("the request is not a `classify` request")]
    Request,
    /// The model failed on this text.
    #[error("the model failed on this text")]
    Inference,
}

/// Why a folder gives no usable model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    /// The build has no inference engine.
    #[error("this build lacks the `local-classifier` feature; install one with default features")]
    NotCompiledIn,
    /// A file is missing, or cannot be read.
    #[error("{}: {reason}; `holdgate model pull` fetches a model", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        reason: String,
    },
    /// A file is corrupt, or is not part of a sequence classifier.
    #[error("{}: {reason}", path.display())]
    Unusable {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// The files hold a model, but not the one that the thresholds were tuned on.
    #[error(
        "the model's files have the digest {found}, not {expected}; restore them, or tune the \
         thresholds again, set `model_sha256` and reload"
    )]
    Mismatch {
        /// The digest that is pinned, or that the files first had.
        expected: String,
        /// The digest that they have now.
        found: String,
    },
}

impl LoadError {
    pub(super) fn unreadable(path: &Path, reason: impl Display) -> Self {
        Self::Unreadable { path: path.to_owned(), reason: reason.to_string() }
    }
}

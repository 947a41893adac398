//! What can go wrong with the state folder.

use std::{io, path::PathBuf, sync::Arc};

use crate::event::{EnvelopeError, RunId};

/// Why the ledger could not be used.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum LedgerError {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("the folder of event files: {0}")]
    Folder(io::Error),
    #[error("the ledger: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("{0}")]
    Write(Arc<LedgerError>),
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
    #[error("another holdgate daemon is using {}", .0.display())]
    Locked(PathBuf),
    #[error("there is no ledger in {} yet; `holdgate serve` creates it", .0.display())]
    Missing(PathBuf),
    #[error("the ledger has version {0}, from a newer holdgate; upgrade this one")]
    Newer(usize),
    #[error("the ledger has version {0}; start `holdgate serve` once to upgrade it")]
    Older(usize),
    #[error("there is no run {0}")]
    NoRecord(RunId),
    #[error("run {0} no longer has an event file")]
    NoFile(RunId),
    #[error("the disk has less than `min_free` left")]
    Full,
    #[error("the ledger is closed")]
    Closed,
}

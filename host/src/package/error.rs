//! Why a package could not be read or installed. What is wrong *in* a package is a finding.

use std::{io, path::PathBuf};

/// A failure of a package command.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum PackageError {
    #[error("{0} is not a folder, or a git URL (https, ssh, file, http, git, or USER@HOST:PATH)")]
    NoSource(String),
    #[error("--ref and --subdir are for a git URL; for a folder, name the folder itself")]
    NotGit,
    #[error("--ref takes the name of a branch or a tag, or a commit's whole id")]
    BadRef,
    #[error("--subdir takes a path within the repository, without `..`")]
    BadSubdir,
    #[error(
        "a package's name is up to 100 letters, digits, spaces, `.`, `_` and `-`, and starts \
         with a letter or a digit; choose one with --name"
    )]
    BadName,
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot run git: {0}")]
    NoGit(io::Error),
    #[error("git failed: {0}")]
    Git(String),
    #[error("the download passed the limit of {0}")]
    Download(String),
    #[error("{} is already there; use `holdgate package upgrade`", .0.display())]
    AlreadyInstalled(PathBuf),
    #[error("{} is not there; use `holdgate package install`", .0.display())]
    NotInstalled(PathBuf),
    #[error("{} has no install record, so it is left alone; move it away, then install", .0.display())]
    NoRecord(PathBuf),
    #[error("the install record {} {problem}", path.display())]
    BadRecord { path: PathBuf, problem: String },
    #[error("{} changed during the review, so it is left alone; try again", .0.display())]
    Changed(PathBuf),
    #[error("cannot install {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

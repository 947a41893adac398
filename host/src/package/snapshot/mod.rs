//! One reading of a package, held in memory: what is screened is what is installed.

mod folder;
mod git;
mod paths;

use std::{
    collections::BTreeMap,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Finding, Unscreened, digest_of, rule::Rule};
use crate::{screen::is_false, setting::Size};
pub(super) use folder::{of_dir, of_path};
pub(super) use git::Remote;
pub(super) use paths::label;

const MAX_FILE: Size = Size::mib(16);
const MAX_TOTAL: Size = Size::mib(256);
/// Files, links and folders together.
const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 32;
/// In bytes, for a path and for a link's target.
const MAX_PATH: usize = 1024;

/// The contents of a package at one time.
#[derive(Default)]
pub struct Snapshot {
    pub(super) entries: BTreeMap<PathBuf, Entry>,
    /// What is wrong with the entries that were left out, and with the whole.
    faults: Vec<Finding>,
    pub(super) unscreened: Vec<Unscreened>,
    commit: Option<String>,
    met: usize,
    bytes: u64,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Entry {
    File(File),
    /// A link that stays within the package.
    Link(PathBuf),
    Folder,
    /// Only its name is kept, to be screened.
    LeftOut,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct File {
    pub(super) sha256: String,
    pub(super) executable: bool,
    pub(super) bytes: Bytes,
}

/// What a record keeps of a file or a link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Stamp {
    File {
        sha256: String,
        #[serde(default, skip_serializing_if = "is_false")]
        executable: bool,
    },
    Link {
        link: String,
    },
}

impl Snapshot {
    /// The commit, or for a folder a digest of all that would be installed.
    pub fn revision(&self) -> String {
        self.commit.clone().unwrap_or_else(|| {
            let stamps = serde_json::to_vec(&self.stamps()).expect("the keys are strings");
            format!("sha256:{}", digest_of([stamps]))
        })
    }

    /// The entries that an install writes, each folder before what is in it.
    pub(super) fn installable(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        let entries = self.entries.iter().map(|(path, entry)| (path.as_path(), entry));
        entries.filter(|(path, entry)| !matches!(entry, Entry::LeftOut) && !paths::is_git(path))
    }

    pub(super) fn stamps(&self) -> BTreeMap<String, Stamp> {
        let stamp = |entry: &Entry| match entry {
            Entry::File(File { sha256, executable, .. }) => {
                Some(Stamp::File { sha256: sha256.clone(), executable: *executable })
            }
            Entry::Link(target) => Some(Stamp::Link { link: label(target) }),
            Entry::Folder | Entry::LeftOut => None,
        };
        self.installable().filter_map(|(path, entry)| Some((label(path), stamp(entry)?))).collect()
    }

    /// What is wrong with the package's shape, whatever its files say.
    pub(super) fn findings(&self) -> Vec<Finding> {
        [self.faults.clone(), paths::findings(self.entries.keys().map(PathBuf::as_path))].concat()
    }

    /// Counts one more entry, and says whether to look at it.
    fn admits(&mut self, path: &Path) -> bool {
        self.met += 1;
        if self.is_full() {
            let detail = format_args!("the package has over {MAX_ENTRIES} files and folders");
            self.faults.push(Finding::of(Rule::OverLimit, None, "").with_detail(detail));
        } else if !paths::is_plain(path) {
            self.faults.push(Finding::of(Rule::UnsafeName, Some(path), ""));
        } else if path.iter().count() > MAX_DEPTH || path.as_os_str().len() > MAX_PATH {
            let detail = format_args!("a path may have {MAX_DEPTH} parts and {MAX_PATH} bytes");
            self.leave_out(path, Rule::OverLimit, detail);
        } else {
            return true;
        }
        false
    }

    /// Whether reading has to stop.
    fn is_full(&self) -> bool {
        self.met > MAX_ENTRIES
    }

    /// Whether a file of `size` is within the limits. If not, it is left out.
    fn has_room(&mut self, path: &Path, size: u64) -> bool {
        if size > MAX_FILE.0 {
            self.leave_out(path, Rule::OverLimit, format_args!("a file may have {MAX_FILE}"));
        } else if self.bytes + size > MAX_TOTAL.0 {
            self.leave_out(path, Rule::OverLimit, format_args!("a package may have {MAX_TOTAL}"));
        } else {
            return true;
        }
        false
    }

    fn add_file(&mut self, path: &Path, bytes: Vec<u8>, executable: bool) {
        self.bytes += bytes.len() as u64;
        let file =
            File { sha256: hex::encode(Sha256::digest(&bytes)), executable, bytes: bytes.into() };
        self.entries.insert(path.to_owned(), Entry::File(file));
    }

    fn add_link(&mut self, path: &Path, target: &Path) {
        let bytes = target.as_os_str().as_bytes();
        if bytes.len() <= MAX_PATH && !bytes.contains(&0) && paths::stays_inside(path, target) {
            self.entries.insert(path.to_owned(), Entry::Link(target.to_owned()));
        } else {
            self.leave_out(path, Rule::LinkLeaves, "it is never installed");
        }
    }

    fn leave_out(&mut self, path: &Path, rule: Rule, detail: impl ToString) {
        self.entries.insert(path.to_owned(), Entry::LeftOut);
        self.faults.push(Finding::of(rule, Some(path), "").with_detail(detail));
    }
}

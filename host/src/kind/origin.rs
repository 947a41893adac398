//! Where a kind's bytes come from: the binary itself, or a file pinned by its digest.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::{LoadError, caps};

const BUILT_IN: &[(&str, &[u8])] = &[
    ("yesno-logprob", include_bytes!("../../embedded/yesno-logprob.wasm")),
    ("labels", include_bytes!("../../embedded/labels.wasm")),
    ("score", include_bytes!("../../embedded/score.wasm")),
];

/// The names of the kinds inside the binary.
pub fn built_in_names() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|&(name, _)| name)
}

/// A `[kind.NAME]` table.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KindSpec {
    /// The component's file.
    pub path: PathBuf,
    /// The SHA-256 that the file must have, in hex.
    pub sha256: String,
}

impl KindSpec {
    /// Pins the file at `path` as it is now.
    pub fn pin(path: &Path) -> Result<Self, LoadError> {
        Ok(Self { path: path.to_owned(), sha256: digest_of(&read_file(path)?) })
    }
}

/// Where a kind comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// One of [`built_in_names`].
    BuiltIn(&'static str),
    /// A component on disk.
    File(KindSpec),
}

impl Origin {
    /// The built-in kind of this name, if there is one.
    pub fn built_in(name: &str) -> Option<Self> {
        built_in_names().find(|&built_in| built_in == name).map(Self::BuiltIn)
    }

    /// The component and its digest. A file is read once, so the bytes checked are the bytes run.
    pub(super) fn read(&self) -> Result<(Cow<'static, [u8]>, String), LoadError> {
        match self {
            Self::BuiltIn(name) => {
                let found = BUILT_IN.iter().find(|(built_in, _)| built_in == name);
                let &(_, bytes) = found.ok_or(LoadError::NotBuiltIn(name))?;
                Ok((bytes.into(), digest_of(bytes)))
            }
            Self::File(KindSpec { path, sha256 }) => {
                let bytes = read_file(path)?;
                let actual = digest_of(&bytes);
                if !actual.eq_ignore_ascii_case(sha256) {
                    return Err(LoadError::Digest { path: path.clone(), actual });
                }
                Ok((bytes.into(), actual))
            }
        }
    }
}

fn digest_of(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn read_file(path: &Path) -> Result<Vec<u8>, LoadError> {
    let read = || {
        // Opening a pipe would wait for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut bytes = Vec::new();
        fs::File::open(path)?.take(caps::FILE as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match read() {
        Ok(bytes) if bytes.len() > caps::FILE => Err(LoadError::TooLarge(path.to_owned())),
        Ok(bytes) => Ok(bytes),
        Err(cause) => Err(LoadError::Read { path: path.to_owned(), cause }),
    }
}

//! The three files that make a model, and how a change to them is noticed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::LoadError;

/// The class names and the window.
pub const CONFIG: &str = "config.json";
/// The graph, with its weights inside.
pub const WEIGHTS: &str = "model.onnx";
/// The tokenizer, in the format of Hugging Face's `tokenizers`.
pub const TOKENIZER: &str = "tokenizer.json";

/// A model's files as they stood at one moment. Two are equal if nothing changed in between.
#[derive(Debug, PartialEq, Eq)]
pub struct Files {
    pub(super) config: File,
    pub(super) weights: File,
    pub(super) tokenizer: File,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct File {
    pub path: PathBuf,
    inode: u64,
    len: u64,
    changed: (i64, i64),
}

impl Files {
    /// Looks in `folder`, and in the `onnx` folder where the hub's repositories keep an export.
    pub fn find(folder: &Path) -> Result<Self, LoadError> {
        let find = |name| {
            File::at(folder.join(name))
                .or_else(|error| File::at(folder.join("onnx").join(name)).map_err(|_| error))
        };
        Ok(Self { weights: find(WEIGHTS)?, config: find(CONFIG)?, tokenizer: find(TOKENIZER)? })
    }
}

impl File {
    fn at(path: PathBuf) -> Result<Self, LoadError> {
        let found = path.metadata().map_err(|error| LoadError::unreadable(&path, error))?;
        if !found.is_file() {
            return Err(LoadError::unreadable(&path, "not a regular file"));
        }
        let changed = (found.ctime(), found.ctime_nsec());
        Ok(Self { path, inode: found.ino(), len: found.len(), changed })
    }
}

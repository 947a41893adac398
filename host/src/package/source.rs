//! Where a package comes from, and what it is called. Both are the operator's to say.

use std::{
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{
    PackageError, Snapshot,
    snapshot::{self, Remote},
};

/// A host never starts with `-`, which ssh would take for an option, and `TRANSPORT::ADDRESS`,
/// which runs a program, is not among the forms.
static GIT_URL: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"(?:https?|ssh|git)://[\w\[]|file:///|\w[\w.-]*@\w[\w.-]*:[\w/~.]";
    Regex::new(&format!(r"^(?-u:{forms})[^\x00-\x1f]*$")).expect("a valid pattern")
});

/// A folder or a git repository.
pub struct Source(Kind);

enum Kind {
    Folder { typed: PathBuf, real: PathBuf },
    Git(Remote),
}

impl Source {
    /// The source that `typed` names. A `reference` and a `subdir` choose within a repository.
    pub fn new(
        typed: &OsStr,
        reference: Option<&str>,
        subdir: Option<&str>,
    ) -> Result<Self, PackageError> {
        let is_folder = Path::new(typed).is_dir();
        // A folder in the working directory must not stand in for the URL that was meant.
        let url = typed.to_str().filter(|text| GIT_URL.is_match(text));
        match url {
            Some(url) => Remote::new(url, reference, subdir).map(Kind::Git).map(Self),
            None if !is_folder => Err(PackageError::NoSource(typed.display().to_string())),
            None if reference.or(subdir).is_some() => Err(PackageError::NotGit),
            None => match Path::new(typed).canonicalize() {
                Ok(real) => Ok(Self(Kind::Folder { typed: typed.into(), real })),
                Err(cause) => Err(PackageError::Read { path: typed.into(), cause }),
            },
        }
    }

    /// Reads the package. `environment` is all that `git` is given.
    pub fn snapshot(&self, environment: &[(OsString, OsString)]) -> Result<Snapshot, PackageError> {
        match &self.0 {
            Kind::Folder { real, .. } => snapshot::of_path(real),
            Kind::Git(remote) => remote.snapshot(environment),
        }
    }

    /// The last part of the path or the URL.
    pub fn default_name(&self) -> String {
        match &self.0 {
            Kind::Folder { typed, real } => {
                typed.file_name().or(real.file_name()).unwrap_or_default().display().to_string()
            }
            Kind::Git(remote) => remote.last_part().to_owned(),
        }
    }

    /// What to put before a path in the package, so that an editor or a code host finds the file.
    pub fn prefix(&self) -> &Path {
        match &self.0 {
            Kind::Folder { typed, .. } => typed,
            Kind::Git(remote) => Path::new(remote.subdir()),
        }
    }
}

/// The whole path, or the URL without its credentials.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Folder { real, .. } => real.display().fmt(f),
            Kind::Git(remote) => remote.fmt(f),
        }
    }
}

/// The name of an installed package: one part of a path, never hidden, and safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl TryFrom<String> for Name {
    type Error = PackageError;

    fn try_from(text: String) -> Result<Self, PackageError> {
        let is_allowed = |c: char| {
            c.is_alphanumeric() && !crate::invisible::is_invisible(c) || " ._-".contains(c)
        };
        let is_name = text.len() <= 100
            && text.starts_with(char::is_alphanumeric)
            && text.chars().all(is_allowed);
        is_name.then_some(Self(text)).ok_or(PackageError::BadName)
    }
}

impl Name {
    /// The name itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

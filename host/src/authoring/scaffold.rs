//! Writing out a new kind: a package that builds with nothing but registry crates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The template, the SDK and the WIT by their paths in a new kind, packed by `guest-kinds/build`.
const FILES: &str = include_str!("../../embedded/scaffold.json");

/// Why no kind was written.
#[derive(Debug, thiserror::Error)]
pub enum ScaffoldError {
    /// The folder's name cannot be a package's.
    #[error(
        "a kind takes its folder's name, and {0:?} will not do: use up to 64 letters, digits, `-` \
         and `_`, starting with a letter, other than the SDK's own `holdgate-kind`"
    )]
    Name(String),
    /// Something is there already.
    #[error("{} is not empty; name a new or an empty folder", .0.display())]
    NotEmpty(PathBuf),
    /// A file could not be written.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Writes a working kind with its golden cases into `folder`, and returns the kind's name.
pub fn scaffold(folder: &Path) -> Result<String, ScaffoldError> {
    let failed = |path: &Path, cause| ScaffoldError::Write { path: path.to_owned(), cause };
    let absolute = std::path::absolute(folder).map_err(|cause| failed(folder, cause))?;
    let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if !is_package_name(&name) {
        return Err(ScaffoldError::Name(name));
    }
    let mut files: BTreeMap<PathBuf, String> =
        serde_json::from_str(FILES).expect("the scaffold is a map of paths to text");
    let manifest = files.get_mut(Path::new("Cargo.toml")).expect("the scaffold is a package");
    *manifest = standalone(manifest, &name);

    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(ScaffoldError::NotEmpty(folder.to_owned()));
    }
    for (path, text) in files {
        let path = folder.join(path);
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(|cause| failed(parent, cause))?;
        fs::write(&path, text).map_err(|cause| failed(&path, cause))?;
    }
    Ok(name)
}

fn is_package_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && name.replace('_', "-") != "holdgate-kind"
}

/// The template's manifest, renamed, and a workspace of its own wherever it is put.
fn standalone(manifest: &str, name: &str) -> String {
    let renamed = manifest.replace("\"../sdk\"", "\"vendor/sdk\"").replace("template", name);
    renamed + "\n[workspace]\n"
}

//! A snapshot of a folder. Every access goes through a handle that cannot reach outside it, so
//! swapping a file for a link during the walk gains nothing.

use std::{
    ffi::OsStr,
    io::{self, Read},
    path::Path,
};

use cap_std::{
    ambient_authority,
    fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt},
};
use rustix::fs::OFlags;

use super::{Entry, MAX_ENTRIES, Snapshot, label, paths};
use crate::package::{PackageError, Unscreened, rule::Rule};

pub(in crate::package) fn of_path(path: &Path) -> Result<Snapshot, PackageError> {
    Dir::open_ambient_dir(path, ambient_authority())
        .and_then(|dir| of_dir(&dir))
        .map_err(|cause| PackageError::Read { path: path.to_owned(), cause })
}

pub(in crate::package) fn of_dir(dir: &Dir) -> io::Result<Snapshot> {
    let mut snapshot = Snapshot::default();
    snapshot.walk(dir, Path::new(""))?;
    Ok(snapshot)
}

impl Snapshot {
    fn walk(&mut self, dir: &Dir, within: &Path) -> io::Result<()> {
        let names = dir.entries()?.take(MAX_ENTRIES + 1).map(|entry| Ok(entry?.file_name()));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        for name in names {
            let path = within.join(&name);
            if !self.is_full()
                && self.admits(&path)
                && let Err(error) = self.visit(dir, &name, &path)
            {
                self.leave_out(&path, Rule::Unreadable, error.kind());
            }
        }
        Ok(())
    }

    fn visit(&mut self, dir: &Dir, name: &OsStr, path: &Path) -> io::Result<()> {
        let kind = dir.symlink_metadata(name)?.file_type();
        if kind.is_symlink() {
            self.add_link(path, &dir.read_link_contents(name)?);
        } else if kind.is_file() {
            self.read(dir, name, path)?;
        } else if !kind.is_dir() {
            self.leave_out(path, Rule::SpecialFile, "it is never installed");
        } else {
            let inner = dir.open_dir(name)?;
            // A folder that only has the name is screened like any other.
            if paths::is_git_name(name) && inner.is_file("HEAD") && inner.is_dir("objects") {
                self.entries.insert(path.to_owned(), Entry::LeftOut);
                let reason = "it is git's own store, which is never installed".to_owned();
                self.unscreened.push(Unscreened { path: label(path), reason });
            } else {
                self.entries.insert(path.to_owned(), Entry::Folder);
                self.walk(&inner, path)?;
            }
        }
        Ok(())
    }

    fn read(&mut self, dir: &Dir, name: &OsStr, path: &Path) -> io::Result<()> {
        // It may have become a pipe since it was looked at, and opening one would wait for ever.
        let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
        let file = dir.open_with(name, OpenOptions::new().read(true).custom_flags(flags))?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if self.has_room(path, metadata.len()) {
            let mut bytes = Vec::with_capacity(metadata.len() as usize);
            file.take(super::MAX_FILE.0 + 1).read_to_end(&mut bytes)?;
            // It may have grown, too.
            if self.has_room(path, bytes.len() as u64) {
                self.add_file(path, bytes, metadata.mode() & 0o100 != 0);
            }
        }
        Ok(())
    }
}

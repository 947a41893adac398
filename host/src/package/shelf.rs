//! A package's place in a folder of skills, and the one step that changes what is there.
//!
//! ```text
//! INTO/NAME/                   the package, and nothing of ours
//! INTO/.holdgate/NAME.json     its record, where no package can write
//! INTO/.holdgate/NAME.staged/  the next version, until it is swapped in
//! INTO/.holdgate/NAME.pending  the next version's record, until just after that
//! ```

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use rustix::fs::{RenameFlags, renameat_with};

use super::{
    Name, PackageError, Record, Review, Snapshot, Source,
    snapshot::{self, Entry},
};

const OURS: &str = ".holdgate";

/// The place of one package.
pub struct Shelf {
    into: PathBuf,
    name: Name,
}

/// The version that is in place.
pub struct Installed {
    /// Its files as they are now.
    pub snapshot: Snapshot,
    /// Its record.
    pub record: Record,
    /// Whether its install was interrupted after the swap, and before the record's own rename.
    is_pending: bool,
}

impl Installed {
    /// Whether its files are no longer those that were installed.
    pub fn is_edited(&self) -> bool {
        self.snapshot.stamps() != self.record.files
    }
}

impl Shelf {
    /// The place of `name` in the folder `into`. Nothing is created until an install.
    pub fn new(into: PathBuf, name: Name) -> Self {
        Self { into, name }
    }

    /// The package's folder.
    pub fn path(&self) -> PathBuf {
        self.into.join(self.name.as_str())
    }

    /// The file of its record.
    pub fn record_path(&self) -> PathBuf {
        self.into.join(self.ours("json"))
    }

    /// Checks that nothing is here.
    pub fn vacant(&self) -> Result<(), PackageError> {
        match self.path().symlink_metadata() {
            Ok(_) => Err(PackageError::AlreadyInstalled(self.path())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(cause) => Err(PackageError::Read { path: self.path(), cause }),
        }
    }

    /// The package that holdgate installed here.
    pub fn installed(&self) -> Result<Installed, PackageError> {
        let unreadable = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => PackageError::NotInstalled(self.path()),
            _ => PackageError::Read { path: self.path(), cause },
        };
        let into = Dir::open_ambient_dir(&self.into, ambient_authority()).map_err(unreadable)?;
        let package = into.open_dir(self.name.as_str());
        let snapshot = package.and_then(|dir| snapshot::of_dir(&dir)).map_err(unreadable)?;

        let pending = into.read(self.ours("pending")).ok().and_then(|it| Record::parse(&it).ok());
        if let Some(record) = pending.filter(|record| record.files == snapshot.stamps()) {
            return Ok(Installed { snapshot, record, is_pending: true });
        }
        let bytes = into.read(self.ours("json")).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => PackageError::NoRecord(self.path()),
            _ => PackageError::Read { path: self.record_path(), cause },
        })?;
        let record = Record::parse(&bytes)
            .map_err(|problem| PackageError::BadRecord { path: self.record_path(), problem })?;
        Ok(Installed { snapshot, record, is_pending: false })
    }

    /// Puts the bytes of `review` here, in place of `replaced` or of nothing. If this fails or is
    /// killed at any point, one version or the other is whole.
    pub fn install(
        &self,
        source: &Source,
        review: &Review,
        replaced: Option<&Installed>,
    ) -> Result<(), PackageError> {
        let failed = |cause| PackageError::Write { path: self.path(), cause };
        let (into, _lock) = self.lock().map_err(failed)?;
        // The review may have taken minutes, and its diff is against what was here then.
        if let Some(replaced) = replaced {
            let now = self.installed()?;
            if now.snapshot.entries != replaced.snapshot.entries {
                return Err(PackageError::Changed(self.path()));
            }
            if now.is_pending {
                into.rename(self.ours("pending"), &into, self.ours("json")).map_err(failed)?;
            }
        } else {
            self.vacant()?;
        }
        let record = Record::new(&self.name, source, review);
        let swapped = self.swap_in(&into, review.snapshot(), &record, replaced.is_some());
        // This is the old version now, or a part of the new. The next install removes it if we cannot.
        let _ = into.remove_dir_all(self.ours("staged"));
        swapped.map_err(failed)
    }

    /// The folder, and a file that keeps other installs out of it until that is closed.
    fn lock(&self) -> io::Result<(Dir, std::fs::File)> {
        Dir::create_ambient_dir_all(&self.into, ambient_authority())?;
        let into = Dir::open_ambient_dir(&self.into, ambient_authority())?;
        into.create_dir_all(OURS)?;
        let lock = into.create(Path::new(OURS).join("lock"))?.into_std();
        lock.lock()?;
        Ok((into, lock))
    }

    fn swap_in(
        &self,
        into: &Dir,
        snapshot: &Snapshot,
        record: &Record,
        replaces: bool,
    ) -> io::Result<()> {
        let (staged, pending, name) =
            (self.ours("staged"), self.ours("pending"), self.name.as_str());
        if into.symlink_metadata(&staged).is_ok() {
            into.remove_dir_all(&staged)?;
        }
        into.create_dir(&staged)?;
        write(&into.open_dir(&staged)?, snapshot)?;

        let mut file = into.create(&pending)?;
        file.write_all(&serde_json::to_vec_pretty(record)?)?;
        file.write_all(b"\n")?;
        file.sync_all()?;
        into.open(OURS)?.sync_all()?;

        if replaces {
            let (ours, staged) = (into.open_dir(OURS)?, staged.file_name().unwrap_or_default());
            renameat_with(&ours, staged, into, name, RenameFlags::EXCHANGE).map_err(|error| {
                io::Error::other(format!("the two versions cannot be swapped in one step: {error}"))
            })?;
        } else {
            into.rename(&staged, into, name)?;
        }
        into.open(".")?.sync_all()?;
        into.rename(&pending, into, self.ours("json"))
    }

    fn ours(&self, extension: &str) -> PathBuf {
        Path::new(OURS).join(format!("{}.{extension}", self.name.as_str()))
    }
}

/// Writes `snapshot` into the empty folder `dir`, durably. Nothing is ever overwritten, so names
/// that this file system cannot tell apart are an error. Links come last: nothing goes through one.
fn write(dir: &Dir, snapshot: &Snapshot) -> io::Result<()> {
    let (mut folders, mut links) = (vec![Path::new(".")], Vec::new());
    for (path, entry) in snapshot.installable() {
        path.parent().into_iter().try_for_each(|parent| dir.create_dir_all(parent))?;
        match entry {
            Entry::File(file) => {
                let mode = if file.executable { 0o755 } else { 0o644 };
                let mut written = dir
                    .open_with(path, OpenOptions::new().write(true).create_new(true).mode(mode))?;
                written.write_all(&file.bytes)?;
                written.sync_all()?;
            }
            Entry::Folder => {
                dir.create_dir(path)?;
                folders.push(path);
            }
            Entry::Link(target) => links.push((target, path)),
            Entry::LeftOut => {}
        }
    }
    links.into_iter().try_for_each(|(target, path)| dir.symlink(target, path))?;
    folders.into_iter().try_for_each(|folder| dir.open(folder)?.sync_all())
}

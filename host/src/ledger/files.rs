//! Event files and run output: our only copies of screened text, readable by their owner alone.

use std::{
    fs::File,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use bytes::Bytes;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::{LedgerError, spares::Spares};
use crate::event::{Event, RunId};

pub(super) const FOLDER: &str = "events";
const EVENT: &str = "event.json";
const OUTPUTS: [&str; 2] = ["stdout", "stderr"];

/// The folder of event files.
pub struct Files {
    dir: Dir,
    /// The same folder, opened so that it can be synced.
    handle: File,
    path: PathBuf,
    changed: AtomicBool,
    pub(super) spares: Spares,
}

impl Files {
    pub(super) fn open(state: &Dir, state_path: &Path) -> io::Result<Self> {
        Ok(Self {
            dir: state.open_dir(FOLDER)?,
            handle: state.open(FOLDER)?.into_std(),
            path: state_path.join(FOLDER),
            changed: AtomicBool::new(false),
            spares: Spares::open(state)?,
        })
    }

    /// Where a record's event file is.
    pub fn path(&self, id: RunId) -> PathBuf {
        self.path.join(name(id, EVENT))
    }

    /// Writes and syncs an event file. The ledger's next commit syncs the folder first.
    pub(super) fn write(&self, id: RunId, envelope: &[Bytes]) -> io::Result<()> {
        // With no spare, the file is simply created.
        let _ = self.spares.give(&self.dir, &name(id, EVENT));
        let mut file = create_private(&self.dir, &name(id, EVENT))?;
        self.changed.store(true, SeqCst);
        envelope.iter().try_for_each(|piece| file.write_all(piece))?;
        file.sync_all()
    }

    /// Reads an event file.
    pub(super) fn read(&self, id: RunId) -> Result<Event, LedgerError> {
        let bytes = self.dir.read(name(id, EVENT));
        let bytes = bytes.map_err(|source| LedgerError::File { path: self.path(id), source })?;
        Ok(Event::from_envelope(&bytes)?)
    }

    /// Creates the files for a command's standard output and standard error.
    pub fn create_outputs(&self, id: RunId) -> io::Result<[File; 2]> {
        let [out, err] = OUTPUTS.map(|output| create_private(&self.dir, &name(id, output)));
        Ok([out?, err?])
    }

    /// Empties the event file of a run that was forwarded. No command had it open, so it can take
    /// another event. If this fails, [`Files::remove`] still deletes it.
    pub(super) fn recycle(&self, id: RunId) {
        let _ = self.spares.keep(&self.dir, &name(id, EVENT), id);
        self.changed.store(true, SeqCst);
    }

    /// Deletes all of a record's files, and confirms that they are gone.
    pub(super) fn remove(&self, id: RunId) -> io::Result<()> {
        for name in [EVENT, OUTPUTS[0], OUTPUTS[1]].map(|suffix| name(id, suffix)) {
            match self.dir.remove_file(&name) {
                Ok(()) if self.dir.symlink_metadata(&name).is_ok() => {
                    return Err(ErrorKind::AlreadyExists.into());
                }
                Ok(()) => self.changed.store(true, SeqCst),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The bytes that are free on this disk.
    pub fn free_bytes(&self) -> io::Result<u64> {
        let disk = rustix::fs::fstatvfs(&self.handle)?;
        Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
    }

    /// Fails unless the disk has more than `bytes` free.
    pub fn require_room(&self, bytes: u64) -> Result<(), LedgerError> {
        let free = self.free_bytes().map_err(LedgerError::Folder)?;
        if free <= bytes { Err(LedgerError::Full) } else { Ok(()) }
    }

    /// The record that each file is named after.
    pub(super) fn owners(&self) -> io::Result<impl Iterator<Item = RunId>> {
        Ok(self
            .dir
            .entries()?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.split_once('.')?.0.parse().ok()))
    }

    /// Makes the names of the files written and removed so far durable.
    pub(super) fn sync(&self) -> io::Result<()> {
        if !self.changed.swap(false, SeqCst) {
            return Ok(());
        }
        self.handle.sync_all().inspect_err(|_| self.changed.store(true, SeqCst))
    }
}

fn name(id: RunId, suffix: &str) -> String {
    format!("{id}.{suffix}")
}

/// Opens a file that only its owner can read, creating it if need be.
pub(super) fn open_private(dir: &Dir, name: &str) -> io::Result<File> {
    Ok(dir.open_with(name, OpenOptions::new().write(true).create(true).mode(0o600))?.into_std())
}

fn create_private(dir: &Dir, name: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    Ok(dir.open_with(name, options.write(true).create(true).truncate(true).mode(0o600))?.into_std())
}

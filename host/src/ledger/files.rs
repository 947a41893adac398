//! Event files and run output: our only copies of screened text, readable by their owner alone.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufWriter, ErrorKind, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use bytes::Bytes;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use parking_lot::Mutex;

use super::LedgerError;
use crate::event::{Event, RunId};

pub(super) const FOLDER: &str = "events";
const EVENT: &str = "event.json";
const OUTPUTS: [&str; 2] = ["stdout", "stderr"];
/// An ordinary event is written in one call.
const ONE_WRITE: usize = 32 << 10;
const SPARES: usize = 1024;

/// The folder of event files.
pub struct Files {
    dir: Dir,
    /// The same folder, opened so that it can be synced.
    handle: File,
    path: PathBuf,
    has_removals: AtomicBool,
    /// The runs whose event files may be written over. Under a steady stream of events, creating
    /// and deleting files costs a file system more than writing them does.
    spares: Mutex<VecDeque<RunId>>,
}

impl Files {
    pub(super) fn open(state: &Dir, state_path: &Path) -> io::Result<Self> {
        Ok(Self {
            dir: state.open_dir(FOLDER)?,
            handle: state.open(FOLDER)?.into_std(),
            path: state_path.join(FOLDER),
            has_removals: AtomicBool::new(false),
            spares: Mutex::default(),
        })
    }

    /// Where a record's event file is.
    pub fn path(&self, id: RunId) -> PathBuf {
        self.path.join(name(id, EVENT))
    }

    /// Writes an event file. Neither it nor its name is durable yet.
    pub(super) fn write(&self, id: RunId, envelope: &[Bytes]) -> io::Result<File> {
        let name = name(id, EVENT);
        let fresh = || create_private(&self.dir, &name).map(|file| (file, 0));
        let (file, old_size) = self.take_spare(&name).map_or_else(fresh, Ok)?;
        let mut buffer = BufWriter::with_capacity(ONE_WRITE, file);
        envelope.iter().try_for_each(|piece| buffer.write_all(piece))?;
        let file = buffer.into_inner()?;
        let size = envelope.iter().map(|piece| piece.len() as u64).sum();
        if old_size > size {
            file.set_len(size)?;
        }
        Ok(file)
    }

    /// Adds `ids` to the spares, and returns those to delete: the excess or, with no `ids`, all.
    pub(super) fn offer(&self, ids: Vec<RunId>) -> Vec<RunId> {
        let (room, mut spares) = (if ids.is_empty() { 0 } else { SPARES }, self.spares.lock());
        spares.extend(ids);
        let excess = spares.len().saturating_sub(room);
        spares.drain(..excess).collect()
    }

    /// A spare, renamed to `to`, and its size. One with another name is not ours to write over.
    fn take_spare(&self, to: &str) -> Option<(File, u64)> {
        let from = name(self.spares.lock().pop_front()?, EVENT);
        let file = self.dir.open_with(&from, OpenOptions::new().write(true)).ok()?.into_std();
        if let Ok(found) = file.metadata()
            && found.nlink() == 1
            && self.dir.rename(&from, &self.dir, to).is_ok()
        {
            return Some((file, found.len()));
        }
        let _ = self.dir.remove_file(from);
        None
    }

    /// The size of an event file, if it has one.
    pub(super) fn size(&self, id: RunId) -> usize {
        self.dir.symlink_metadata(name(id, EVENT)).map_or(0, |found| found.len() as usize)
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

    /// Deletes all of a record's files, and confirms that they are gone.
    pub(super) fn remove(&self, id: RunId) -> io::Result<()> {
        for name in [EVENT, OUTPUTS[0], OUTPUTS[1]].map(|suffix| name(id, suffix)) {
            match self.dir.remove_file(&name) {
                Ok(()) if self.dir.symlink_metadata(&name).is_ok() => {
                    return Err(ErrorKind::AlreadyExists.into());
                }
                Ok(()) => self.has_removals.store(true, SeqCst),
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

    /// Makes the names of the files that were written so far durable.
    pub(super) fn sync_names(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    /// Makes the removals so far durable.
    pub(super) fn sync_removals(&self) -> io::Result<()> {
        if !self.has_removals.swap(false, SeqCst) {
            return Ok(());
        }
        self.sync_names().inspect_err(|_| self.has_removals.store(true, SeqCst))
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

//! Emptied event files, kept for a moment to be used again.
//!
//! ext4 passes over every recently deleted inode when it creates a file, so under a steady stream
//! of events, creating and deleting files costs more than all the rest of the work together.

use std::io;

use cap_std::fs::{Dir, MetadataExt, OpenOptions};
use parking_lot::Mutex;

use crate::event::RunId;

pub(super) const FOLDER: &str = "spare";
const MOST: usize = 1024;

pub(super) struct Spares {
    dir: Dir,
    kept: Mutex<Vec<RunId>>,
}

impl Spares {
    pub(super) fn open(state: &Dir) -> io::Result<Self> {
        Ok(Self { dir: state.open_dir(FOLDER)?, kept: Mutex::default() })
    }

    /// Empties a file and moves it here, unless there are enough, or it has another name somewhere.
    pub(super) fn keep(&self, from: &Dir, name: &str, id: RunId) -> io::Result<()> {
        if self.kept.lock().len() >= MOST {
            return Ok(());
        }
        let file = from.open_with(name, OpenOptions::new().write(true))?;
        if file.metadata()?.nlink() == 1 {
            file.set_len(0)?;
            from.rename(name, &self.dir, id.to_string())?;
            self.kept.lock().push(id);
        }
        Ok(())
    }

    /// Moves an empty file to `name`, if there is one.
    pub(super) fn give(&self, to: &Dir, name: &str) -> io::Result<()> {
        let spare = self.kept.lock().pop();
        spare.map_or(Ok(()), |id| self.dir.rename(id.to_string(), to, name))
    }

    /// Deletes the files that a daemon left here.
    pub(super) fn clear(&self) -> io::Result<()> {
        self.dir.entries()?.try_for_each(|entry| entry?.remove_file())
    }
}

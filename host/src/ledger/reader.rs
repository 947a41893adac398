//! Reading the ledger, from any process, without holding up the daemon.

use std::{io::ErrorKind, path::Path};

use cap_std::{ambient_authority, fs::Dir};
use rusqlite::{Connection, OpenFlags};

use super::{DATABASE, Files, LedgerError, Record, Tables, schema};
use crate::event::{Event, RunId};

/// A view of one state folder.
pub struct Reader {
    connection: Connection,
    files: Files,
}

impl Reader {
    /// Opens the ledger in `state_dir`.
    pub fn open(state_dir: &Path) -> Result<Self, LedgerError> {
        let files = Dir::open_ambient_dir(state_dir, ambient_authority())
            .and_then(|state| state.metadata(DATABASE).and(Files::open(&state, state_dir)))
            .map_err(|source| match source.kind() {
                ErrorKind::NotFound => LedgerError::Missing(state_dir.into()),
                _ => LedgerError::File { path: state_dir.into(), source },
            })?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(state_dir.join(DATABASE), flags)?;
        schema::check(&connection)?;
        Ok(Self { connection, files })
    }

    /// The tables.
    pub fn tables(&self) -> Tables<'_> {
        Tables(&self.connection)
    }

    /// `record`, with the path of its event file if that is kept.
    pub fn locate(&self, record: Record) -> Record {
        Record { event_file: record.has_event().then(|| self.files.path(record.run_id)), ..record }
    }

    /// The record with this id.
    pub fn record(&self, id: RunId) -> Result<Record, LedgerError> {
        Ok(self.locate(self.tables().get(id)?.ok_or(LedgerError::NoRecord(id))?))
    }

    /// The event of a record that still has its file.
    pub fn event(&self, record: &Record) -> Result<Event, LedgerError> {
        if record.has_event() {
            self.files.read(record.run_id)
        } else {
            Err(LedgerError::NoFile(record.run_id))
        }
    }
}

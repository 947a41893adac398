//! What happened to each event: a SQLite ledger that holds no screened text, and the event files
//! that do.

mod deliveries;
mod error;
mod files;
mod reader;
mod record;
mod review;
mod row;
mod schema;
mod scribe;
mod tables;
mod verdicts;
mod writer;
mod writes;

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, PermissionsExt},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use cap_std::{ambient_authority, fs::Dir};
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::{
    blocking,
    event::{Event, RunId},
};
pub use deliveries::DeliveryKey;
pub use error::LedgerError;
pub use files::Files;
pub use reader::Reader;
pub use record::{Reason, Record, State, Trigger, Unscreened};
pub use review::Queue;
pub use row::Shelf;
use scribe::Scribe;
pub use tables::{Filter, Tables};
pub use verdicts::{Figures, Shape};
use writer::{Care, Job};
pub use writes::{Change, WriteState};

const DATABASE: &str = "ledger.db";
const UNWRITTEN_CHANGES: usize = 8192;

/// The result of a step inside a transaction.
pub type Step<T> = rusqlite::Result<T>;

/// The daemon's own handle on the state folder. There is one at a time.
pub struct Ledger {
    jobs: mpsc::Sender<Box<dyn Job>>,
    writer: thread::Thread,
    room: Arc<Semaphore>,
    /// For lookups on the way in, which must not queue behind a count.
    brief: Mutex<Reader>,
    lengthy: Arc<Mutex<Reader>>,
    files: Arc<Files>,
    scribe: Scribe,
    last_id: AtomicI64,
    failing: Arc<AtomicBool>,
    _lock: File,
}

impl Ledger {
    /// Creates or opens the state folder, and deletes the files that no record needs.
    pub fn open(state_dir: &Path) -> Result<Self, LedgerError> {
        let in_folder = |source| LedgerError::File { path: state_dir.into(), source };
        let state = private_folders(state_dir).map_err(in_folder)?;
        let lock = files::open_private(&state, "holdgate.lock").map_err(in_folder)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => LedgerError::Locked(state_dir.into()),
            TryLockError::Error(source) => in_folder(source),
        })?;
        // SQLite gives its side files the mode of this one.
        files::open_private(&state, DATABASE).map_err(in_folder)?;
        let mut connection = Connection::open(state_dir.join(DATABASE))?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        // A checkpoint writes each busy page once, however often it has changed since the last.
        connection.pragma_update(None, "wal_autocheckpoint", 4000)?;
        connection.pragma_update(None, "journal_size_limit", 32 << 20)?;
        connection.set_prepared_statement_cache_capacity(64);
        schema::migrate(&mut connection)?;
        state.open(".").and_then(|folder| folder.sync_all()).map_err(in_folder)?;

        let files = Arc::new(Files::open(&state, state_dir).map_err(in_folder)?);
        let tables = Tables(&connection);
        for id in files.owners().map_err(in_folder)? {
            if !tables.keeps_files(id)? {
                files.remove(id).map_err(in_folder)?;
            }
        }
        let last_id = AtomicI64::new(tables.last_id()?);
        let brief = Mutex::new(Reader::open(state_dir)?);
        let lengthy = Arc::new(Mutex::new(Reader::open(state_dir)?));

        let (jobs, queue) = mpsc::channel();
        let failing = Arc::new(AtomicBool::new(false));
        let writer = writer::Writer { connection, files: files.clone(), failing: failing.clone() };
        let writer = thread::Builder::new()
            .name("ledger".into())
            .spawn(move || writer.serve(&queue))
            .map_err(in_folder)?;
        let scribe = Scribe::start(files.clone(), failing.clone()).map_err(in_folder)?;
        let room = Arc::new(Semaphore::new(UNWRITTEN_CHANGES));
        Ok(Self {
            jobs,
            writer: writer.thread().clone(),
            room,
            brief,
            lengthy,
            files,
            scribe,
            last_id,
            failing,
            _lock: lock,
        })
    }

    /// An id that no record has had.
    pub fn next_id(&self) -> RunId {
        self.last_id.fetch_add(1, Relaxed) + 1
    }

    /// The event files.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// Gives each of `ids` its own copy of `event`, unless that would leave under `min_free` bytes.
    pub async fn store(
        &self,
        event: &Event,
        ids: Vec<RunId>,
        min_free: u64,
    ) -> Result<(), LedgerError> {
        let event = event.clone();
        let envelope = blocking::sized(event.payload.size(), move || event.to_envelope()).await;
        self.scribe.write(envelope, ids, min_free).await
    }

    /// The event in a record's file.
    pub async fn load(&self, id: RunId) -> Result<Event, LedgerError> {
        let (files, size) = (self.files.clone(), self.files.size(id));
        blocking::sized(size, move || files.read(id)).await
    }

    /// Lets new events write over the files of `ids`, which the ledger has durably given up and no
    /// command had open. With no `ids`, it deletes those that no event has taken.
    pub async fn recycle(&self, ids: Vec<RunId>) {
        self.discard(self.files.offer(ids)).await;
    }

    /// Deletes the files of `ids`, and returns the ids whose files are confirmed gone.
    pub async fn discard(&self, mut ids: Vec<RunId>) -> Vec<RunId> {
        if ids.is_empty() {
            return ids;
        }
        let files = self.files.clone();
        let is_gone = move |&run_id: &RunId| {
            let removed = files.remove(run_id);
            removed
                .inspect_err(|error| tracing::error!(run_id, %error, "cannot delete a file"))
                .is_ok()
        };
        blocking::run(move || {
            ids.retain(is_gone);
            ids
        })
        .await
    }

    /// Whether the last attempt to write failed.
    pub fn is_failing(&self) -> bool {
        self.failing.load(Relaxed)
    }

    /// Answers a brief question from what has been committed.
    pub fn read<T>(&self, query: impl FnOnce(Tables) -> Step<T>) -> Result<T, LedgerError> {
        Ok(query(self.brief.lock().tables())?)
    }

    /// Answers a question that may take a while, where it stalls no other task.
    pub async fn study<T: Send + 'static>(
        &self,
        query: impl FnOnce(Tables) -> Step<T> + Send + 'static,
    ) -> Result<T, LedgerError> {
        let reader = self.lengthy.clone();
        Ok(blocking::run(move || query(reader.lock().tables())).await?)
    }

    /// Makes a change durable, after every change sent before it, or fails with nothing changed.
    pub async fn commit<T: Send + 'static>(
        &self,
        change: impl Fn(Tables) -> Step<T> + Send + 'static,
    ) -> Result<T, LedgerError> {
        self.send(Care::Commit, None, change).await.unwrap_or(Err(LedgerError::Closed))
    }

    /// Makes a change durable, waiting out a full or failing disk.
    pub async fn insist<T: Send + 'static>(
        &self,
        change: impl Fn(Tables) -> Step<T> + Send + 'static,
    ) -> Result<T, LedgerError> {
        self.send(Care::Insist, None, change).await.unwrap_or(Err(LedgerError::Closed))
    }

    /// Makes a change soon, in its turn. A crash may undo it.
    pub async fn later(&self, change: impl Fn(Tables) -> Step<()> + Send + 'static) {
        let room = self.room.clone().acquire_owned().await.ok();
        drop(self.send(Care::Later, room, change));
    }

    fn send<T: Send + 'static>(
        &self,
        care: Care,
        _room: Option<OwnedSemaphorePermit>,
        apply: impl Fn(Tables) -> Step<T> + Send + 'static,
    ) -> oneshot::Receiver<Result<T, LedgerError>> {
        let (done, outcome) = oneshot::channel();
        // If the writer is gone, the change is dropped and its caller hears `Closed`.
        let _ =
            self.jobs.send(Box::new(writer::Change { care, apply, outcome: None, done, _room }));
        if care != Care::Later {
            self.writer.unpark();
        }
        outcome
    }
}

fn private_folders(state_dir: &Path) -> io::Result<Dir> {
    const STICKY: u32 = 0o1000;
    if fs::metadata(state_dir).is_ok_and(|found| found.permissions().mode() & STICKY != 0) {
        return Err(io::Error::other("this folder is shared; give holdgate one of its own"));
    }
    for folder in [state_dir, &state_dir.join(files::FOLDER)] {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    }
    Dir::open_ambient_dir(state_dir, ambient_authority())
}

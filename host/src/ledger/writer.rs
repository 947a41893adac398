//! The one thread that changes the ledger. Whatever is waiting shares a transaction and a sync.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::Receiver,
    },
    thread,
    time::{Duration, Instant},
};

use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Files, LedgerError, Tables};

/// How long a change that nobody waits for waits for company.
const LINGER: Duration = Duration::from_millis(10);
const RETRY: Duration = Duration::from_millis(500);
const BATCH: usize = 1024;

/// What a change asks of the writer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// Sync it now, or say that it failed.
    Commit,
    /// Sync it now, and keep trying.
    Insist,
    /// Write it soon, and keep trying.
    Later,
}

pub(super) trait Job: Send {
    fn care(&self) -> Care;
    fn run(&mut self, tables: Tables) -> rusqlite::Result<()>;
    fn finish(self: Box<Self>, result: Result<(), LedgerError>);
}

pub(super) struct Change<F, T> {
    pub(super) care: Care,
    pub(super) apply: F,
    pub(super) outcome: Option<T>,
    pub(super) done: oneshot::Sender<Result<T, LedgerError>>,
    /// Bounds the changes that nobody waits for.
    pub(super) _room: Option<OwnedSemaphorePermit>,
}

impl<F: Fn(Tables) -> rusqlite::Result<T> + Send, T: Send> Job for Change<F, T> {
    fn care(&self) -> Care {
        self.care
    }

    fn run(&mut self, tables: Tables) -> rusqlite::Result<()> {
        self.outcome = Some((self.apply)(tables)?);
        Ok(())
    }

    fn finish(self: Box<Self>, result: Result<(), LedgerError>) {
        // The caller may have stopped waiting.
        let _ = self.done.send(result.and(self.outcome.ok_or(LedgerError::Closed)));
    }
}

pub(super) struct Writer {
    pub(super) connection: Connection,
    pub(super) files: Arc<Files>,
    pub(super) failing: Arc<AtomicBool>,
}

impl Writer {
    /// Serves `jobs` until the last sender is gone.
    pub(super) fn serve(mut self, jobs: &Receiver<Box<dyn Job>>) {
        let mut batch = Vec::new();
        loop {
            if !gather(jobs, &mut batch) {
                return;
            }
            let changes = self.connection.total_changes();
            let result = self.write(&mut batch).map_err(Arc::new);
            // A transaction that changes nothing succeeds even on a full disk.
            if result.is_err() || self.connection.total_changes() != changes {
                self.failing.store(result.is_err(), Relaxed);
            }
            let is_done = |job: &mut Box<dyn Job>| result.is_ok() || job.care() == Care::Commit;
            for job in batch.extract_if(.., is_done) {
                job.finish(result.clone().map_err(LedgerError::Write));
            }
        }
    }

    fn write(&mut self, batch: &mut [Box<dyn Job>]) -> Result<(), LedgerError> {
        let is_durable = batch.iter().any(|job| job.care() != Care::Later);
        if is_durable {
            self.files.sync_removals().map_err(LedgerError::Folder)?;
        }
        let level =
            if is_durable { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" };
        self.connection.execute_batch(level)?;
        // A reader can hold the write lock for an instant. SQLite waits for it at the start of a
        // transaction, but fails at once if one that has begun by reading asks for it.
        let transaction =
            self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        batch.iter_mut().try_for_each(|job| job.run(Tables(&transaction)))?;
        Ok(transaction.commit()?)
    }
}

/// Adds to `batch`, which holds whatever failed last time, and says whether more may come.
fn gather(jobs: &Receiver<Box<dyn Job>>, batch: &mut Vec<Box<dyn Job>>) -> bool {
    let failed = batch.len();
    if failed == 0 {
        let Ok(first) = jobs.recv() else { return false };
        batch.push(first);
    }
    let until = Instant::now() + if failed == 0 { LINGER } else { RETRY };
    loop {
        batch.extend(jobs.try_iter().take(failed + BATCH - batch.len()));
        let is_awaited = batch[failed..].iter().any(|job| job.care() != Care::Later);
        let left = until.saturating_duration_since(Instant::now());
        if is_awaited || left.is_zero() || batch.len() == failed + BATCH {
            return true;
        }
        // Parked, we are woken by a change that somebody waits for, and not by every other.
        thread::park_timeout(left);
    }
}

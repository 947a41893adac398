//! The one thread that changes the ledger. Whatever is waiting shares a transaction and a sync.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use rusqlite::Connection;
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
            let is_open = gather(jobs, &mut batch);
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
            if !is_open {
                return;
            }
        }
    }

    fn write(&mut self, batch: &mut [Box<dyn Job>]) -> Result<(), LedgerError> {
        let is_durable = batch.iter().any(|job| job.care() != Care::Later);
        if is_durable {
            self.files.sync().map_err(LedgerError::Folder)?;
        }
        let level =
            if is_durable { "PRAGMA synchronous = FULL" } else { "PRAGMA synchronous = NORMAL" };
        self.connection.execute_batch(level)?;
        let transaction = self.connection.transaction()?;
        batch.iter_mut().try_for_each(|job| job.run(Tables(&transaction)))?;
        Ok(transaction.commit()?)
    }
}

/// Adds to `batch`, which holds whatever failed last time, and says whether more may come.
fn gather(jobs: &Receiver<Box<dyn Job>>, batch: &mut Vec<Box<dyn Job>>) -> bool {
    let full = batch.len() + BATCH;
    let mut until = (!batch.is_empty()).then(|| Instant::now() + RETRY);
    while batch.len() < full {
        let next = match until {
            Some(until) => jobs.recv_timeout(until.saturating_duration_since(Instant::now())),
            None => jobs.recv().map_err(RecvTimeoutError::from),
        };
        match next {
            Ok(job) => {
                let now = Instant::now();
                until = Some(if job.care() == Care::Later {
                    until.unwrap_or(now + LINGER)
                } else {
                    now
                });
                batch.push(job);
            }
            Err(error) => return error == RecvTimeoutError::Timeout,
        }
    }
    true
}

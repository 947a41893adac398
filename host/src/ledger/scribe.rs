//! The thread that makes event files durable. Those that are waiting go to the disk together.

use std::{
    fs::File,
    io, iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use bytes::Bytes;
use rustix::fs::{Advice, fadvise};
use tokio::sync::oneshot;

use super::{Files, LedgerError};
use crate::{blocking, event::RunId};

/// The most events in a batch. Each of their files stays open until it ends.
const BATCH: usize = 32;
/// An event of more bytes, or for more receivers, would hold up the others, so it goes alone.
const LARGE: u64 = 1 << 20;
const MANY: usize = 4;

pub(super) struct Scribe {
    desk: Arc<Desk>,
    orders: mpsc::Sender<Order>,
}

struct Desk {
    files: Arc<Files>,
    failing: Arc<AtomicBool>,
}

/// A copy of one envelope for each of `ids`.
struct Order {
    envelope: Vec<Bytes>,
    ids: Vec<RunId>,
    min_free: u64,
    done: oneshot::Sender<Result<(), LedgerError>>,
}

impl Order {
    fn bytes(&self) -> u64 {
        (self.envelope.iter().map(Bytes::len).sum::<usize>() * self.ids.len()) as u64
    }
}

impl Scribe {
    /// Starts the thread, which sets `failing` when the disk lets it down.
    pub(super) fn start(files: Arc<Files>, failing: Arc<AtomicBool>) -> io::Result<Self> {
        let (desk, (orders, queue)) = (Arc::new(Desk { files, failing }), mpsc::channel());
        let own = desk.clone();
        thread::Builder::new().name("scribe".into()).spawn(move || {
            while let Ok(first) = queue.recv() {
                own.fulfil(iter::once(first).chain(queue.try_iter()).take(BATCH));
            }
        })?;
        Ok(Self { desk, orders })
    }

    /// Makes all the copies durable, with their names, or else leaves none.
    pub(super) async fn write(
        &self,
        envelope: Vec<Bytes>,
        ids: Vec<RunId>,
        min_free: u64,
    ) -> Result<(), LedgerError> {
        let (done, outcome) = oneshot::channel();
        let order = Order { envelope, ids, min_free, done };
        if order.bytes() > LARGE || order.ids.len() > MANY {
            let desk = self.desk.clone();
            blocking::run(move || desk.fulfil(iter::once(order))).await;
        } else {
            // If the thread is gone, the order is dropped and its caller hears `Closed`.
            let _ = self.orders.send(order);
        }
        outcome.await.unwrap_or(Err(LedgerError::Closed))
    }
}

impl Desk {
    fn fulfil(&self, orders: impl Iterator<Item = Order>) {
        let written: Vec<_> = orders.map(|order| (self.write(&order), order)).collect();
        // This advice sets writing off, so the disk has the whole batch before the first wait.
        for file in written.iter().flat_map(|(files, _)| files).flatten() {
            let _ = fadvise(file, 0, None, Advice::DontNeed);
        }
        let sync = |files: Vec<File>| files.iter().try_for_each(File::sync_all);
        let synced: Vec<_> = written
            .into_iter()
            .map(|(files, order)| {
                (files.and_then(|all| sync(all).map_err(LedgerError::Folder)), order)
            })
            .collect();
        let named = self.files.sync_names().map_err(|error| error.kind());
        for (outcome, order) in synced {
            let outcome = outcome.and(named.map_err(|kind| LedgerError::Folder(kind.into())));
            if matches!(outcome, Err(LedgerError::Folder(_))) {
                self.failing.store(true, Relaxed);
                // Whatever cannot be removed now is removed at the next start.
                order.ids.iter().for_each(|&id| drop(self.files.remove(id)));
            }
            // The caller may have stopped waiting.
            let _ = order.done.send(outcome);
        }
    }

    fn write(&self, order: &Order) -> Result<Vec<File>, LedgerError> {
        self.files.require_room(order.min_free.saturating_add(order.bytes()))?;
        let written = order.ids.iter().map(|&id| self.files.write(id, &order.envelope));
        written.collect::<io::Result<_>>().map_err(LedgerError::Folder)
    }
}

//! Screening an accepted event once for all its receivers, and acting on each one's verdict.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::{Daemon, Loaded};
use crate::{
    blocking,
    event::{Event, Payload, RunId},
    guard::Pace,
    ledger::{Reason, State, Tables},
    screen::{Level, Summary},
    text::Document,
};

/// The bytes of the events that are being screened. The rest wait on disk.
const IN_FLIGHT: usize = 32 << 20;
/// What the smallest event counts as.
const LEAST: usize = 128 << 10;

/// A record that waits for its verdict, and its harness.
type Receiver = (RunId, String);

/// An event that waits on disk.
pub(super) struct Waiting {
    loaded: Arc<Loaded>,
    weight: u32,
    receivers: Vec<Receiver>,
}

pub(super) struct Screens {
    room: Arc<Semaphore>,
    backlog: mpsc::UnboundedSender<Waiting>,
}

impl Screens {
    pub(super) fn new() -> (Self, mpsc::UnboundedReceiver<Waiting>) {
        let (backlog, waiting) = mpsc::unbounded_channel();
        (Self { room: Semaphore::new(IN_FLIGHT).into(), backlog }, waiting)
    }
}

/// The document of `payload`, made without stalling other tasks.
pub(super) async fn document_of(payload: Payload) -> Arc<Document> {
    blocking::sized(payload.size(), move || Document::of(&payload)).await.into()
}

impl Daemon {
    /// Starts screening `event`, now if there is room for it.
    pub(super) fn screen(
        self: &Arc<Self>,
        loaded: &Arc<Loaded>,
        event: Event,
        receivers: Vec<Receiver>,
    ) {
        if receivers.is_empty() {
            return;
        }
        let weight = event.payload.size().clamp(LEAST, IN_FLIGHT) as u32;
        let waiting = Waiting { loaded: loaded.clone(), weight, receivers };
        match self.screens.room.clone().try_acquire_many_owned(weight) {
            Ok(room) => drop(self.spawn(self.clone().judge_all(waiting, event, room))),
            // If nobody reads the backlog the daemon is stopping, and will hold the event.
            Err(_) => drop(self.screens.backlog.send(waiting)),
        }
    }

    pub(super) async fn screen_backlog(
        self: Arc<Self>,
        mut backlog: mpsc::UnboundedReceiver<Waiting>,
    ) {
        while let Some(waiting) = backlog.recv().await {
            let Ok(room) = self.screens.room.clone().acquire_many_owned(waiting.weight).await
            else {
                return;
            };
            match self.ledger.load(waiting.receivers[0].0).await {
                Ok(event) => drop(self.spawn(self.clone().judge_all(waiting, event, room))),
                Err(error) => {
                    tracing::error!(%error, "cannot read an event to screen it");
                    for (id, _) in waiting.receivers {
                        self.hold(id, State::Screening, Reason::Interrupted).await;
                    }
                }
            }
        }
    }

    async fn judge_all(
        self: Arc<Self>,
        waiting: Waiting,
        event: Event,
        _room: OwnedSemaphorePermit,
    ) {
        let Waiting { loaded, receivers, .. } = waiting;
        let entry = event.payload.kind();
        let small = (event.payload.size() <= LEAST).then(|| event.payload.clone());
        let screening = loaded.screener.begin(document_of(event.payload).await, Pace::Event);
        let judged = loaded.routes(&event.source).filter_map(|route| {
            let &(id, _) = receivers.iter().find(|(_, harness)| *harness == route.harness)?;
            let (daemon, screening, budget) = (&self, &screening, loaded.budget(&route.harness));
            let forwarded = small.as_ref().filter(|_| loaded.forwards(&route.harness));
            Some(async move {
                let summary = screening.summarise(&route.settings).await;
                if let Some(payload) = forwarded.filter(|_| summary.enforced() < Some(Level::Hold))
                {
                    daemon.runners.hand_over(id, payload.clone());
                }
                daemon.metrics.count_verdict(entry, &route.source, &summary);
                daemon.settle(id, summary, budget).await;
            })
        });
        join_all(judged).await;
        self.metrics.count_calls(&screening);
    }

    /// Admission comes after the verdict, so that a hold spends no budget.
    async fn settle(self: &Arc<Self>, id: RunId, summary: Summary, budget: Option<u32>) {
        let settle = move |tables: Tables| {
            tables.update(id, State::Screening, |record| {
                if record.take_verdict(summary.clone()) && !tables.admit(record, budget)? {
                    record.hold(Reason::OverBudget);
                }
                Ok(())
            })
        };
        if let Ok(Some(record)) = self.ledger.insist(settle).await {
            if !record.has_files {
                self.ledger.discard(vec![id]).await;
            }
            self.announce(&record);
        }
    }
}

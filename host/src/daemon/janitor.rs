//! Whatever falls due with time: expiry, retention, catch-up runs and old runs' files.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use tokio::time::{sleep, timeout};

use super::Daemon;
use crate::{
    harness::HarnessConfig,
    ledger::{LedgerError, Reason, Record, Shelf, State, Trigger},
    notify::Notice,
};

const TICK: Duration = Duration::from_secs(1);
/// Lets finished runs gather, and their records be written.
const GATHER: Duration = Duration::from_millis(50);
/// The most records that one transaction touches, so that intake never waits long.
const BATCH: u32 = 256;
/// So many forwarded runs at once are a stream of events, whose next ones can use their files.
const STREAM: usize = 32;
const WARNING: SignedDuration = SignedDuration::from_hours(24);

impl Daemon {
    pub(super) async fn keep_time(self: Arc<Self>) {
        let mut warned =
            [(Shelf::Held, Timestamp::UNIX_EPOCH), (Shelf::Quarantined, Timestamp::UNIX_EPOCH)];
        loop {
            if let Err(error) = self.tick(&mut warned).await {
                tracing::error!(%error, "cannot tidy the ledger");
            }
            sleep(TICK).await;
        }
    }

    /// Deletes the files of finished runs past `keep_runs` or `retention`. Holds are on another shelf.
    pub(super) async fn prune_runs(self: Arc<Self>) {
        loop {
            match self.prune_some().await {
                Ok(count) if count >= BATCH as usize => continue,
                Ok(_) => {}
                Err(error) => tracing::error!(%error, "cannot delete old runs' files"),
            }
            let _ = timeout(TICK, self.finished.notified()).await;
            sleep(GATHER).await;
        }
    }

    async fn tick(self: &Arc<Self>, warned: &mut [(Shelf, Timestamp)]) -> Result<(), LedgerError> {
        let (config, now) = (&self.loaded().config, Timestamp::now());
        let retained = now - config.server.retention.0;
        for (shelf, warned_until) in warned {
            let cutoff =
                if *shelf == Shelf::Held { now - config.screen.hold_ttl.0 } else { retained };
            while self.expire_some(*shelf, cutoff).await? == BATCH as usize {}
            let (shelf, from, until) = (*shelf, *warned_until, (cutoff + WARNING).min(now));
            if let holds @ 1.. =
                self.ledger.study(move |tables| tables.count_held(shelf, from, until)).await?
            {
                self.notices.post(Notice::holds_expiring(holds));
            }
            *warned_until = until;
        }
        self.hold_orphans().await?;
        self.catch_up().await?;
        while self.ledger.commit(move |tables| tables.forget_before(retained, BATCH)).await? {}
        Ok(())
    }

    async fn expire_some(&self, shelf: Shelf, cutoff: Timestamp) -> Result<usize, LedgerError> {
        let _review = self.review.lock().await;
        let expired =
            self.ledger.study(move |tables| tables.held_before(shelf, cutoff, BATCH)).await?;
        if expired.is_empty() {
            return Ok(0);
        }
        self.delete_files(expired.iter().map(|record| record.run_id).collect(), false).await
    }

    async fn prune_some(&self) -> Result<usize, LedgerError> {
        let loaded = self.loaded();
        let stale = self.ledger.study(move |tables| {
            let cutoff = Timestamp::now() - loaded.config.server.retention.0;
            let mut stale = Vec::new();
            for (harness, count) in tables.count_on(Shelf::Finished)? {
                let table = loaded.config.harness.get(&harness);
                let keep = table
                    .map_or_else(|| HarnessConfig::default().keep_runs, |table| table.keep_runs);
                let excess = count.saturating_sub(keep);
                let oldest = tables.oldest_on(Shelf::Finished, &harness, excess.clamp(1, BATCH))?;
                let is_stale = |record: &Record| excess > 0 || record.ended_at < Some(cutoff);
                stale.extend(oldest.into_iter().filter(is_stale));
            }
            Ok(stale)
        });
        let stale = stale.await?;
        let is_stream = stale.iter().filter(|run| run.http_status.is_some()).count() >= STREAM;
        let (mut spare, mut doomed) = (Vec::new(), Vec::new());
        for run in stale {
            if is_stream && run.http_status.is_some() { &mut spare } else { &mut doomed }
                .push(run.run_id);
        }
        let count = spare.len() + self.delete_files(doomed, false).await?;
        self.note_files_gone(spare.clone(), false).await?;
        self.ledger.recycle(spare).await;
        Ok(count)
    }

    /// Holds the queued runs of harnesses that have left the config.
    async fn hold_orphans(self: &Arc<Self>) -> Result<(), LedgerError> {
        let daemon = self.clone();
        let orphans = self.ledger.study(move |tables| {
            let mut queues = tables.count_on(Shelf::Queued)?.into_iter();
            let orphaned =
                queues.find(|(harness, _)| !daemon.loaded().harnesses.contains_key(harness));
            orphaned.map_or(Ok(Vec::new()), |(harness, _)| {
                tables.oldest_on(Shelf::Queued, &harness, 16 * BATCH)
            })
        });
        let orphans = orphans.await?;
        let holding =
            orphans.iter().map(|run| self.hold(run.run_id, State::Queued, Reason::HarnessRemoved));
        futures_util::future::join_all(holding).await;
        Ok(())
    }

    async fn catch_up(self: &Arc<Self>) -> Result<(), LedgerError> {
        for (name, harness) in &self.loaded().harnesses {
            let is_due = harness.config.catch_up && harness.config.is_open();
            if is_due && self.ledger.read(|tables| tables.owes_catch_up(name))? {
                let run = Record::without_event(self.ledger.next_id(), name, Trigger::CatchUp);
                if let Err(refusal) = self.replay(run, None).await {
                    tracing::error!(harness = name, why = refusal.why, "cannot catch up");
                }
            }
        }
        Ok(())
    }
}

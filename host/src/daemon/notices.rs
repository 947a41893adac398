//! Telling whoever needs to know that a record has moved: its runner, the log and the operator.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};

use super::Daemon;
use crate::{
    ledger::{Record, State},
    notify::{Cooldown, Notice},
    screen::{Level, Summary, Verdict},
};

const TICK: Duration = Duration::from_millis(500);
const RETRIES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

pub(super) struct Notices {
    cooldown: Mutex<(Cooldown, Option<Duration>)>,
    outbox: mpsc::Sender<Notice>,
}

impl Notices {
    pub(super) fn new() -> (Self, mpsc::Receiver<Notice>) {
        let (outbox, posted) = mpsc::channel(1024);
        (Self { cooldown: Mutex::default(), outbox }, posted)
    }

    /// Sets the cooldown. With none, there is nowhere to send a notice.
    pub(super) fn configure(&self, period: Option<Duration>) {
        self.cooldown.lock().1 = period;
    }

    /// Queues a notice, unless one like it went out lately. It never waits.
    pub(super) fn post(&self, notice: Notice) {
        let (cooldown, period) = &mut *self.cooldown.lock();
        period
            .and_then(|period| cooldown.admit(notice, period))
            .into_iter()
            .for_each(|notice| self.queue(notice));
    }

    fn post_overdue(&self) {
        let (cooldown, period) = &mut *self.cooldown.lock();
        period
            .iter()
            .flat_map(|&period| cooldown.overdue(period))
            .for_each(|notice| self.queue(notice));
    }

    fn queue(&self, notice: Notice) {
        if self.outbox.try_send(notice).is_err() {
            tracing::warn!("a notice was dropped: too many are waiting");
        }
    }
}

impl Daemon {
    /// Acts on a record that has just been admitted, held or skipped.
    pub(super) fn announce(self: &Arc<Self>, record: &Record) {
        if record.state == State::Queued {
            self.wake_runner(&record.harness);
        }
        let (Record { run_id, harness, source, state, .. }, screen) =
            (record, record.screen.as_ref());
        let verdict = screen.map(|screen| screen.verdict);
        if *state == State::Skipped || verdict > Some(Verdict::Allow) {
            let (reason, verdict) = (record.reason.map(<&str>::from), verdict.map(<&str>::from));
            let (cause, error) =
                (screen.and_then(Summary::cause), screen.and_then(|s| s.error).map(<&str>::from));
            tracing::info!(run_id, harness, source, %state, reason, verdict, cause, error, "recorded");
        } else {
            tracing::debug!(run_id, harness, source, %state, "recorded");
        }
        if record.is_open() || screen.and_then(Summary::enforced) >= Some(Level::Notify) {
            self.notices.post(Notice::about(record));
        }
    }

    pub(super) async fn deliver_notices(self: Arc<Self>, mut outbox: mpsc::Receiver<Notice>) {
        loop {
            self.notices.post_overdue();
            let Ok(Some(notice)) = timeout(TICK, outbox.recv()).await else { continue };
            for wait in RETRIES.map(Some).into_iter().chain([None]) {
                let Some(notifier) = &self.loaded().notifier else { break };
                let failure = notifier.send(&notice).await.err();
                self.troubles.set("notify", failure.as_ref());
                match wait.filter(|_| failure.is_some()) {
                    Some(wait) => sleep(wait).await,
                    None => break,
                }
            }
        }
    }
}

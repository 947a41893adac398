//! One runner for each harness takes its admitted runs from the ledger, oldest first.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use moka::sync::Cache;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{Daemon, Loaded};
use crate::{
    event::{Payload, RunId},
    harness::{Attempt, Command, Exit, Forward, Launch, Parcel, Target},
    ledger::{LedgerError, Reason, Record, Shelf, State, Tables},
};

const PAGE: u32 = 256;
/// How many bytes of events are kept at hand, and for how long.
const AT_HAND: u64 = 4 << 20;
const FRESH: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(1);
/// How long a command may go on once the daemon is told to stop.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Runners {
    /// The bell of each runner.
    bells: Mutex<HashMap<String, Arc<Notify>>>,
    /// Events that have just passed their screen, so that a forward need not read them back.
    at_hand: Cache<RunId, Payload>,
}

impl Default for Runners {
    fn default() -> Self {
        let weigh = |_: &_, payload: &Payload| payload.size().clamp(8 << 10, 1 << 30) as u32;
        let at_hand = Cache::builder().weigher(weigh).max_capacity(AT_HAND).time_to_live(FRESH);
        Self { bells: Mutex::default(), at_hand: at_hand.build() }
    }
}

impl Runners {
    pub(super) fn hand_over(&self, id: RunId, payload: Payload) {
        self.at_hand.insert(id, payload);
    }
}

impl Daemon {
    /// Tells a harness's runner to look at the ledger and the config again.
    pub(super) fn wake_runner(self: &Arc<Self>, harness: &str) {
        let mut runners = self.runners.bells.lock();
        match runners.get(harness) {
            Some(bell) => bell.notify_one(),
            None => {
                let bell = runners.entry(harness.to_owned()).or_default().clone();
                self.tasks.spawn(self.clone().run_harness(harness.to_owned(), bell));
            }
        }
    }

    async fn run_harness(self: Arc<Self>, name: String, bell: Arc<Notify>) {
        let mut running = JoinSet::new();
        let work = async {
            loop {
                match self.start_page(&name, &bell, &mut running).await {
                    Ok(true) => {}
                    Ok(false) => bell.notified().await,
                    Err(error) => {
                        tracing::error!(harness = name, %error, "cannot start a run");
                        sleep(RETRY).await;
                    }
                }
            }
        };
        self.stopping.run_until_cancelled(work).await;
        while running.join_next().await.is_some() {}
    }

    /// Starts the next runs as slots come free, and says whether there may be more.
    async fn start_page(
        self: &Arc<Self>,
        name: &str,
        bell: &Notify,
        running: &mut JoinSet<()>,
    ) -> Result<bool, LedgerError> {
        // Asked of the writer, so that the answer reflects every start that was sent before.
        let harness = name.to_owned();
        let page = self
            .ledger
            .commit(move |tables| tables.oldest_on(Shelf::Queued, &harness, PAGE))
            .await?;
        let found_some = !page.is_empty();
        for record in page {
            let loaded = loop {
                while running.try_join_next().is_some() {}
                let loaded = self.loaded();
                // The janitor holds the runs of a harness that has left the config.
                let Some(harness) = loaded.harnesses.get(name) else { return Ok(false) };
                if !harness.config.is_open() {
                    let _ = timeout(RETRY, bell.notified()).await;
                } else if running.len() < harness.config.max_concurrent {
                    break loaded;
                } else {
                    tokio::select! { _ = running.join_next() => {}, () = bell.notified() => {} }
                }
            };
            if self.mark_running(&loaded, &record).await? {
                running.spawn(self.clone().execute(loaded, record));
            }
        }
        Ok(found_some)
    }

    /// A command's start is durable first, so that it never starts twice. A forward's need not be.
    async fn mark_running(&self, loaded: &Loaded, record: &Record) -> Result<bool, LedgerError> {
        let is_command = matches!(loaded.harnesses[&record.harness].target, Target::Command(_));
        let (id, now) = (record.run_id, Some(Timestamp::now()));
        let start = move |tables: Tables| {
            tables.update(id, State::Queued, |record| {
                (record.state, record.started_at, record.may_have_run) =
                    (State::Running, now, is_command);
                Ok(())
            })
        };
        if is_command {
            return Ok(self.ledger.commit(start).await?.is_some());
        }
        self.ledger.later(move |tables| start(tables).map(drop)).await;
        Ok(true)
    }

    async fn execute(self: Arc<Self>, loaded: Arc<Loaded>, record: Record) {
        let harness = &loaded.harnesses[&record.harness];
        let patience = harness.config.timeout.0;
        let ending = match &harness.target {
            Target::Command(command) => Some(self.run_command(command, &record, patience).await),
            Target::Forward(forward) => {
                self.stopping.run_until_cancelled(self.forward(forward, &record, patience)).await
            }
        };
        if let Some(ending) = ending {
            self.metrics.count_run(&record.harness, (&ending).into());
            self.finish(record.run_id, ending).await;
            self.finished.notify_one();
        }
    }

    async fn run_command(&self, command: &Command, record: &Record, timeout: Duration) -> Ending {
        let files = self.ledger.files();
        let stop = async {
            self.stopping.cancelled().await;
            sleep(GRACE).await;
        };
        let run = async {
            let event_file = record.has_event().then(|| files.path(record.run_id));
            let outputs = files.create_outputs(record.run_id)?;
            command.run(Launch { record, event_file, outputs, timeout }, stop).await
        };
        let exit = run.await;
        let trouble =
            exit.as_ref().err().map(|error| format!("the command cannot be started: {error}"));
        self.troubles.set(&format!("harness.{}", record.harness), trouble);
        match exit {
            Ok(Exit::Code(Some(0))) => Ending::Succeeded { exit_code: Some(0), http_status: None },
            Ok(Exit::Code(exit_code)) => Ending::Failed { exit_code },
            Ok(Exit::TimedOut) => Ending::Timeout,
            Ok(Exit::Stopped) => Ending::Interrupted,
            Err(_) => Ending::Undeliverable { http_status: None },
        }
    }

    async fn forward(&self, forward: &Forward, record: &Record, patience: Duration) -> Ending {
        let payload = match self.runners.at_hand.remove(&record.run_id) {
            Some(payload) => Ok(payload),
            None => self.ledger.load(record.run_id).await.map(|event| event.payload),
        };
        let parcel = match payload {
            Ok(payload) => Parcel::from(payload),
            Err(error) => {
                tracing::error!(run_id = record.run_id, %error, "cannot read an event to forward it");
                return Ending::Undeliverable { http_status: None };
            }
        };
        let vouched = || {
            let (mut parcel, loaded) = (parcel.clone(), self.loaded());
            let webhook =
                record.source.strip_prefix("webhook.").and_then(|name| loaded.webhooks.get(name));
            webhook.inspect(|webhook| webhook.vouch(&mut parcel.headers, &parcel.body));
            parcel
        };
        let part = format!("harness.{}", record.harness);
        let report = |attempt: Attempt| {
            let trouble = (!attempt.is_delivered()).then(|| match attempt.0 {
                Some(status) => format!("the receiver answered {status}"),
                None => "the receiver cannot be reached".to_owned(),
            });
            self.troubles.set(&part, trouble);
        };
        match forward.deliver(vouched, patience, report).await {
            last if last.is_delivered() => {
                Ending::Succeeded { exit_code: None, http_status: last.0 }
            }
            Attempt(http_status) => Ending::Undeliverable { http_status },
        }
    }

    async fn finish(self: &Arc<Self>, id: RunId, ending: Ending) {
        let finish = move |tables: Tables| {
            tables.update(id, State::Running, |record| {
                ending.apply(record);
                Ok(())
            })
        };
        // A crash that undoes a delivered forward only sends it again.
        if let Ending::Succeeded { http_status: Some(_), .. } = ending {
            self.ledger.later(move |tables| finish(tables).map(drop)).await;
        } else if let Ok(Some(record)) = self.ledger.insist(finish).await {
            match record.state {
                State::Skipped => self.announce(&record),
                state => {
                    tracing::info!(run_id = id, harness = record.harness, %state, exit_code = record.exit_code, "ran")
                }
            }
        }
    }
}

/// How a run ended.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Ending {
    Succeeded { exit_code: Option<i32>, http_status: Option<u16> },
    Failed { exit_code: Option<i32> },
    Timeout,
    Interrupted,
    Undeliverable { http_status: Option<u16> },
}

impl Ending {
    fn apply(self, record: &mut Record) {
        record.may_have_run = matches!(self, Self::Interrupted);
        match self {
            Self::Succeeded { exit_code, http_status } => {
                (record.exit_code, record.http_status) = (exit_code, http_status);
                record.end(State::Succeeded, None);
            }
            Self::Failed { exit_code } => {
                record.exit_code = exit_code;
                record.end(State::Failed, None);
            }
            Self::Timeout => record.end(State::Failed, Some(Reason::Timeout)),
            Self::Interrupted => record.hold(Reason::Interrupted),
            Self::Undeliverable { http_status } => {
                record.http_status = http_status;
                record.hold(Reason::Undeliverable);
            }
        }
    }
}

//! `/health`, and the watch that keeps it true.

use std::{
    collections::{BTreeMap, HashMap},
    fmt::Display,
    sync::Arc,
    time::Duration,
};

use axum::{Json, Router, extract, routing::get};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use super::{Daemon, Loaded, metrics};
use crate::{
    control::{GuardHealth, Health, HoldsHealth, PartHealth, Status},
    guard::{Guard, GuardConfig, State, local::Classifier},
    notify::Notice,
};

const WATCH: Duration = Duration::from_millis(200);

/// What is wrong with each part that has no state of its own.
#[derive(Default)]
pub(super) struct Troubles(Mutex<BTreeMap<String, String>>);

impl Troubles {
    /// Notes how `part` is doing, and logs it if that is news.
    pub(super) fn set(&self, part: &str, trouble: Option<impl Display>) {
        let mut troubles = self.0.lock();
        match trouble.map(|trouble| trouble.to_string()) {
            Some(trouble) if troubles.get(part) != Some(&trouble) => {
                tracing::warn!(part, trouble, "failing");
                troubles.insert(part.to_owned(), trouble);
            }
            None if troubles.remove(part).is_some() => tracing::info!(part, "working"),
            _ => {}
        }
    }

    fn of(&self, part: &str) -> PartHealth {
        failing_if(self.0.lock().get(part).cloned())
    }
}

pub(super) fn routes() -> Router<Arc<Daemon>> {
    let health =
        async |extract::State(daemon): extract::State<Arc<Daemon>>| Json(daemon.health().await);
    Router::new().route("/health", get(health)).route("/metrics", get(metrics::serve))
}

impl Daemon {
    /// Probes each guard that is relied on whenever what we know of it goes stale.
    pub(super) async fn watch_guards(self: Arc<Self>) {
        let mut probes: HashMap<String, (Arc<Guard>, JoinHandle<_>)> = HashMap::new();
        loop {
            let loaded = self.loaded();
            probes.retain(|_, (_, probe)| !probe.is_finished());
            for guard in
                loaded.screener.guards().iter().filter(|guard| loaded.relies_on(guard.name()))
            {
                let is_busy =
                    probes.get(guard.name()).is_some_and(|(probed, _)| Arc::ptr_eq(probed, guard));
                if !is_busy && guard.vitals().wants_probe() {
                    let probe = self.spawn(self.clone().probe(guard.clone()));
                    probes.insert(guard.name().to_owned(), (guard.clone(), probe));
                }
            }
            tokio::time::sleep(WATCH).await;
        }
    }

    async fn probe(self: Arc<Self>, guard: Arc<Guard>) {
        guard.probe().await;
        let (part, error) = (format!("guard.{}", guard.name()), guard.vitals().error);
        if let Some(error) = error.filter(|_| self.troubles.of(&part).error.is_none()) {
            self.notices.post(Notice::guard_failing(guard.name(), error));
        }
        self.troubles.set(&part, error);
    }

    async fn health(&self) -> Health {
        let loaded = self.loaded();
        let config = &loaded.config;
        let mode = |harness, source: &str| config.settings(harness, Some(source)).mode.value;
        let parts = |table: &str, names: &mut dyn Iterator<Item = &String>| -> BTreeMap<_, _> {
            names.map(|name| (name.clone(), self.troubles.of(&format!("{table}.{name}")))).collect()
        };
        let harnesses = |forwards| {
            let chosen =
                config.harness.iter().filter(|(_, table)| table.forward.is_some() == forwards);
            parts("harness", &mut chosen.map(|(name, _)| name))
        };
        let holds = self.ledger.study(|tables| tables.open_holds()).await;
        let storage = match (&holds, self.ledger.files().require_room(loaded.min_free())) {
            (Err(error), _) => Some(error.to_string()),
            (_, Err(error)) => Some(error.to_string()),
            _ => self.ledger.is_failing().then(|| "the last write to the disk failed".to_owned()),
        };
        let guards: BTreeMap<_, _> = config
            .guard
            .iter()
            .map(|(name, table)| (name.clone(), guard_health(&loaded, name, table)))
            .collect();
        let local = config.guard.iter().filter(|(_, table)| table.model_dir.is_some());
        let local: Vec<_> = local.map(|(name, _)| guards[name].part.state).collect();
        let worst = [State::Absent, State::Failing, State::On, State::Off]
            .into_iter()
            .find(|s| local.contains(s));

        let mut health = Health {
            status: Status::Ok,
            problems: Vec::new(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            listen: self.listen,
            admin_listen: self.admin_listen,
            sources: config
                .sources()
                .map(|source| (mode(None, &source), source))
                .map(|(m, s)| (s, m))
                .collect(),
            harnesses: (config.harness.iter())
                .map(|(name, table)| {
                    let modes = table
                        .triggers
                        .iter()
                        .map(|source| (source.clone(), mode(Some(name), source)));
                    (name.clone(), modes.collect())
                })
                .collect(),
            api: loaded.api_settings.mode.value,
            classifier: worst.unwrap_or(State::Absent),
            classifier_loaded: (loaded
                .screener
                .guards()
                .iter()
                .filter_map(|guard| guard.classifier()))
            .any(Classifier::is_loaded),
            guards,
            storage: failing_if(storage),
            channels: parts("channel", &mut config.channel.keys()),
            forwards: harnesses(true),
            commands: harnesses(false),
            notify: match config.notify {
                Some(_) => self.troubles.of("notify"),
                None => PartHealth { state: State::Off, error: None },
            },
            holds: holds
                .map(|(open, oldest_at)| HoldsHealth { open, oldest_at })
                .unwrap_or_default(),
        };
        health.problems = problems(&health, &self.troubles.of("reload"));
        if !health.problems.is_empty() {
            health.status = Status::Degraded;
        }
        health
    }
}

fn guard_health(loaded: &Loaded, name: &str, table: &GuardConfig) -> GuardHealth {
    let is_relied_on = loaded.relies_on(name);
    let guard = loaded.screener.guards().iter().find(|guard| guard.name() == name && is_relied_on);
    let vitals = guard.map(|guard| guard.vitals());
    let part = match vitals {
        Some(vitals) => {
            PartHealth { state: vitals.state(), error: vitals.error.map(|error| error.to_string()) }
        }
        None => PartHealth {
            state: State::Off,
            error: is_relied_on
                .then(|| "it is switched off, so its policies are not asked".to_owned()),
        },
    };
    let vitals = vitals.unwrap_or_default();
    GuardHealth {
        part,
        optional: table.optional,
        attested: vitals.attested,
        reports_usage: vitals.reports_usage,
    }
}

fn problems(health: &Health, reload: &PartHealth) -> Vec<String> {
    let guards = health.guards.iter().map(|(name, guard)| (format!("guard.{name}"), &guard.part));
    let channels = health.channels.iter().map(|(name, part)| (format!("channel.{name}"), part));
    let harnesses = health
        .forwards
        .iter()
        .chain(&health.commands)
        .map(|(name, part)| (format!("harness.{name}"), part));
    let rest = [("storage", &health.storage), ("notify", &health.notify), ("reload", reload)];
    let all = guards
        .chain(channels)
        .chain(harnesses)
        .chain(rest.map(|(name, part)| (name.to_owned(), part)));
    all.filter_map(|(name, part)| Some(format!("{name}: {}", part.error.as_ref()?))).collect()
}

fn failing_if(error: Option<String>) -> PartHealth {
    PartHealth { state: if error.is_some() { State::Failing } else { State::On }, error }
}

//! `/health`.

use std::{collections::BTreeMap, sync::Arc};

use axum::{Json, Router, extract, routing::get};

use super::{Daemon, Loaded, metrics, troubles::failing_if};
use crate::{
    control::{GuardHealth, Health, HoldsHealth, PartHealth, Status},
    guard::{GuardConfig, State, local::Classifier},
};

pub(super) fn routes() -> Router<Arc<Daemon>> {
    let health =
        async |extract::State(daemon): extract::State<Arc<Daemon>>| Json(daemon.health().await);
    Router::new().route("/health", get(health)).route("/metrics", get(metrics::serve))
}

impl Daemon {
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

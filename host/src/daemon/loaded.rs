//! A config with its secrets resolved and its kinds compiled.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use crate::{
    config::{Config, ConfigError},
    event::API,
    harness::Harness,
    kind::Sandbox,
    notify::Notifier,
    screen::{Mode, Screener, Settings},
    secret::{Secret, SecretName},
    setting::Invalid,
    source::{Channel, Webhook},
};

pub(super) struct Loaded {
    pub(super) config: Config,
    pub(super) screener: Screener,
    pub(super) webhooks: BTreeMap<String, Arc<Webhook>>,
    pub(super) channels: BTreeMap<String, Arc<Channel>>,
    pub(super) harnesses: BTreeMap<String, Harness>,
    pub(super) notifier: Option<Notifier>,
    pub(super) api_token: Option<Secret>,
    pub(super) api_settings: Settings,
    routes: Vec<Route>,
    /// `[screen]` alone, which is what packages are judged by.
    pub(super) settings: Settings,
}

/// One harness's subscription to one source.
pub(super) struct Route {
    pub(super) source: String,
    pub(super) harness: String,
    pub(super) settings: Settings,
}

/// What outlives a reload.
#[derive(Default)]
pub(super) struct Loader {
    sandbox: Option<Sandbox>,
    /// Every secret that any config has named. One that is dropped is still in our environment.
    secrets: BTreeSet<SecretName>,
}

impl Loader {
    pub(super) async fn load(&mut self, config: Config) -> Result<Loaded, ConfigError> {
        self.secrets.extend(config.secrets());
        let screener = config.screener(&mut self.sandbox, |_| true).await?;
        self.resolve(&config, screener).map_err(|invalid| config.explain(&invalid))
    }

    fn resolve(&self, config: &Config, screener: Screener) -> Result<Loaded, Invalid> {
        let notifier = config.notify.as_ref().map(|notify| Notifier::new(notify, &self.secrets));
        let api_token = config
            .api
            .token
            .as_ref()
            .map(|name| name.resolve("token", config.api.env_file.as_deref()));
        let routes = config.harness.iter().flat_map(|(harness, table)| {
            table.triggers.iter().map(|source| Route {
                source: source.clone(),
                harness: harness.clone(),
                settings: config.settings(Some(harness), Some(source)),
            })
        });
        Ok(Loaded {
            screener,
            webhooks: build("webhook", &config.webhook, |table| Webhook::new(table).map(Arc::new))?,
            channels: build("channel", &config.channel, |table| Channel::new(table).map(Arc::new))?,
            harnesses: build("harness", &config.harness, |table| {
                Harness::new(table, &self.secrets)
            })?,
            notifier: notifier.transpose().map_err(|invalid| invalid.within(&["notify"]))?,
            api_token: api_token.transpose().map_err(|invalid| invalid.within(&[API]))?,
            api_settings: config.settings(None, Some(API)),
            routes: routes.collect(),
            settings: config.settings(None, None),
            config: config.clone(),
        })
    }
}

impl Loaded {
    /// The harnesses that receive `source`.
    pub(super) fn routes<'a>(&'a self, source: &'a str) -> impl Iterator<Item = &'a Route> {
        self.routes.iter().filter(move |route| route.source == source)
    }

    /// The settings of everything that is screened.
    pub(super) fn settings_in_use(&self) -> impl Iterator<Item = &Settings> {
        let all = self
            .routes
            .iter()
            .map(|route| &route.settings)
            .chain([&self.api_settings, &self.settings]);
        all.filter(|settings| settings.mode.value != Mode::Off)
    }

    /// Whether anything would ask `guard`.
    pub(super) fn relies_on(&self, guard: &str) -> bool {
        self.settings_in_use().any(|settings| settings.asks(guard))
    }

    pub(super) fn budget(&self, harness: &str) -> Option<u32> {
        self.harnesses.get(harness)?.config.max_runs_per_day
    }

    pub(super) fn forwards(&self, harness: &str) -> bool {
        self.harnesses.get(harness).is_some_and(|harness| harness.config.forward.is_some())
    }

    pub(super) fn min_free(&self) -> u64 {
        self.config.server.min_free.0
    }
}

fn build<C, T>(
    table: &str,
    configs: &BTreeMap<String, C>,
    new: impl Fn(&C) -> Result<T, Invalid>,
) -> Result<BTreeMap<String, T>, Invalid> {
    let built = configs.iter().map(|(name, config)| {
        Ok((name.clone(), new(config).map_err(|invalid| invalid.within(&[table, name]))?))
    });
    built.collect()
}

//! Loading the config: its files, the references between its tables, and the layers of `screen`.
//!
//! Loading reads no secret and compiles no kind. [`Config::screener`] and the daemon do that.

mod check;
mod document;
mod server;
mod starter;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::{
    event::API,
    guard::{Guard, GuardConfig},
    harness::HarnessConfig,
    kind::{KindSpec, Origin, Sandbox},
    mechanical::Scanner,
    notify::NotifyConfig,
    screen::{ScreenConfig, Screener, Settings},
    secret::SecretName,
    setting::Invalid,
    source::{ChannelConfig, WebhookConfig},
};
pub use document::ConfigError;
use document::ConfigFile;
pub use server::{ApiConfig, ServerConfig};
pub use starter::{Preset, starter};

/// Everything that the operator has set.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Addresses and storage.
    pub server: ServerConfig,
    /// Kinds that are not built in.
    pub kind: BTreeMap<String, KindSpec>,
    /// Models.
    pub guard: BTreeMap<String, GuardConfig>,
    /// The outermost layer of screening settings.
    pub screen: ScreenConfig,
    /// Webhook sources.
    pub webhook: BTreeMap<String, WebhookConfig>,
    /// Channel sources.
    pub channel: BTreeMap<String, ChannelConfig>,
    /// Receivers.
    pub harness: BTreeMap<String, HarnessConfig>,
    /// Where notices go.
    pub notify: Option<NotifyConfig>,
    /// The write API.
    pub api: ApiConfig,
    /// The main file, then the drop-ins.
    #[serde(skip)]
    files: Vec<ConfigFile>,
}

/// What a file in `holdgate.d` may hold.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DropIn {
    webhook: BTreeMap<String, WebhookConfig>,
    channel: BTreeMap<String, ChannelConfig>,
    harness: BTreeMap<String, HarnessConfig>,
}

impl Config {
    /// Where the config is when nobody says. Never the working directory: a cloned repository must
    /// not choose its own screening.
    pub fn default_path() -> Result<PathBuf, ConfigError> {
        let base = etcetera::choose_base_strategy().map_err(|_| ConfigError::no_home())?;
        Ok(base.config_dir().join("holdgate/holdgate.toml"))
    }

    /// Loads `chosen`, else the default file, else the built-in settings alone.
    pub fn find(chosen: Option<&Path>) -> Result<Self, ConfigError> {
        Self::path_in_force(chosen).map_or_else(|| Ok(Self::default()), |path| Self::load(&path))
    }

    /// Only `[server]`, so that a mistake elsewhere in the file keeps nobody from the ledger or the
    /// socket of a daemon that still runs on the old one.
    pub fn find_server(chosen: Option<&Path>) -> Result<ServerConfig, ConfigError> {
        #[derive(Deserialize)]
        struct OnlyServer {
            #[serde(default)]
            server: ServerConfig,
        }

        let Some(path) = Self::path_in_force(chosen) else { return Ok(ServerConfig::default()) };
        let file = ConfigFile::read(&path)?;
        let OnlyServer { mut server } = file.parse()?;
        server.settle(file.folder());
        Ok(server)
    }

    /// Loads the file at `path`, and the drop-ins beside it.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let main = ConfigFile::read(path)?;
        let mut config: Self = main.parse()?;
        let drop_ins = main.drop_ins()?;
        config.files.push(main);
        for file in drop_ins {
            let DropIn { webhook, channel, harness } = file.parse()?;
            merge("webhook", webhook, &mut config.webhook)
                .and_then(|()| merge("channel", channel, &mut config.channel))
                .and_then(|()| merge("harness", harness, &mut config.harness))
                .map_err(|invalid| file.explain(&invalid))?;
            config.files.push(file);
        }
        config
            .settle()
            .and_then(|()| config.check())
            .map_err(|invalid| config.explain(&invalid))?;
        Ok(config)
    }

    /// The main file, if there is one.
    pub fn path(&self) -> Option<&Path> {
        self.files.first().map(ConfigFile::path)
    }

    /// `invalid`, with the file and the line that it is about.
    pub fn explain(&self, invalid: &Invalid) -> ConfigError {
        self.file_of(&invalid.key).map_or_else(|| invalid.into(), |file| file.explain(invalid))
    }

    /// The names of all the secrets.
    pub fn secrets(&self) -> BTreeSet<SecretName> {
        let guards = self.guard.values().filter_map(|guard| guard.api_key.as_ref());
        let webhooks = self.webhook.values().map(|webhook| &webhook.secret);
        let channels = self.channel.values().filter_map(|channel| channel.token.as_ref());
        guards.chain(webhooks).chain(channels).chain(&self.api.token).cloned().collect()
    }

    /// The name of every webhook and channel, as a trigger gives it.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        let webhooks = self.webhook.keys().map(|name| format!("webhook.{name}"));
        webhooks.chain(self.channel.keys().map(|name| format!("channel.{name}")))
    }

    /// The name of every policy, as `GUARD.POLICY`.
    pub fn policies(&self) -> Vec<String> {
        let names = self.guard.iter().flat_map(|(guard, table)| {
            table.policy.keys().map(move |policy| format!("{guard}.{policy}"))
        });
        names.collect()
    }

    /// The settings for one harness's events from one source. Either may be left out.
    pub fn settings(&self, harness: Option<&str>, source: Option<&str>) -> Settings {
        let of_harness = |name| Some((format!("harness.{name}"), &self.harness.get(name)?.screen));
        let of_source = |source: &str| {
            let layer = match source.split_once('.') {
                Some(("webhook", name)) => &self.webhook.get(name)?.screen,
                Some(("channel", name)) => &self.channel.get(name)?.screen,
                _ => (source == API).then_some(&self.api.screen)?,
            };
            Some((source.to_owned(), layer))
        };
        let outermost = self.screen.layer();
        let layers = [
            harness.and_then(of_harness),
            source.and_then(of_source),
            Some(("screen".into(), &outermost)),
        ];
        Settings::resolve(&layers.into_iter().flatten().collect::<Vec<_>>())
    }

    /// Where the kind that a guard names comes from.
    pub fn origin(&self, kind: &str) -> Option<Origin> {
        self.kind.get(kind).cloned().map(Origin::File).or_else(|| Origin::built_in(kind))
    }

    /// The mechanical layer, with the operator's phrases.
    pub fn scanner(&self) -> Result<Scanner, ConfigError> {
        Scanner::new(&self.screen.phrases)
            .map_err(|error| self.explain(&Invalid::new("phrases", error).within(&["screen"])))
    }

    /// The mechanical layer, and each guard that is switched on and `wanted`. A sandbox is put in
    /// `sandbox` if one is needed and there is none.
    pub async fn screener(
        &self,
        sandbox: &mut Option<Sandbox>,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Screener, ConfigError> {
        let mut guards = Vec::new();
        for (name, table) in self.guard.iter().filter(|(name, table)| table.enabled && wanted(name))
        {
            guards.push(
                self.guard(name, table, sandbox).await.map_err(|invalid| self.explain(&invalid))?,
            );
        }
        Ok(Screener::new(self.scanner()?, guards))
    }

    /// The screener that `settings` need, and no more.
    pub async fn screener_for(&self, settings: &Settings) -> Result<Screener, ConfigError> {
        self.screener(&mut None, |guard| settings.asks(guard)).await
    }

    async fn guard(
        &self,
        name: &str,
        table: &GuardConfig,
        sandbox: &mut Option<Sandbox>,
    ) -> Result<Guard, Invalid> {
        let origin = self.origin(&table.kind).expect("checked at load");
        let unloadable = |error| match origin {
            Origin::File(_) => Invalid::new("path", error).within(&["kind", &table.kind]),
            Origin::BuiltIn(_) => Invalid::new("kind", error).within(&["guard", name]),
        };
        let sandbox = match sandbox {
            Some(sandbox) => sandbox,
            None => sandbox.insert(Sandbox::new().map_err(unloadable)?),
        };
        let kind = sandbox.load(&origin).map_err(unloadable)?;
        Guard::new(name, table, kind).await.map_err(|invalid| invalid.within(&["guard", name]))
    }

    fn path_in_force(chosen: Option<&Path>) -> Option<PathBuf> {
        // A default file that cannot even be looked at is an error, not an absence.
        let is_there = |path: &PathBuf| !matches!(path.try_exists(), Ok(false));
        chosen.map(Path::to_owned).or_else(|| Self::default_path().ok().filter(is_there))
    }

    /// The file that holds the table at the start of `key`.
    fn file_of(&self, key: &[String]) -> Option<&ConfigFile> {
        let table = key.get(..2).unwrap_or(key);
        self.files.iter().skip(1).find(|file| file.holds(table)).or(self.files.first())
    }
}

fn merge<T>(
    table: &str,
    from: BTreeMap<String, T>,
    into: &mut BTreeMap<String, T>,
) -> Result<(), Invalid> {
    if let Some(name) = from.keys().find(|name| into.contains_key(*name)) {
        return Err(
            Invalid::new(name, "is defined in another file too; rename one").within(&[table])
        );
    }
    into.extend(from);
    Ok(())
}

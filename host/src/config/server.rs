//! The `[server]` and `[api]` tables.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;
use serde::Deserialize;

use crate::{
    screen::Layer,
    secret::SecretName,
    setting::{self, Invalid, Period, Size, require},
};

/// Addresses and storage.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// For webhooks.
    pub listen: SocketAddr,
    /// For health, metrics and the write API.
    pub admin_listen: SocketAddr,
    /// The ledger, the event files and the socket.
    pub state_dir: PathBuf,
    /// How long a record is kept.
    pub retention: Period,
    /// With less free on the disk, new events are refused.
    pub min_free: Size,
}

impl Default for ServerConfig {
    fn default() -> Self {
        let state = etcetera::choose_base_strategy().ok().and_then(|base| base.state_dir());
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8470).into(),
            admin_listen: (Ipv4Addr::LOCALHOST, 8471).into(),
            state_dir: state.unwrap_or_else(|| "/var/lib".into()).join("holdgate"),
            retention: Period::days(90),
            min_free: Size::mib(256),
        }
    }
}

impl ServerConfig {
    /// The daemon's control socket.
    pub fn socket(&self) -> PathBuf {
        self.state_dir.join("holdgate.sock")
    }

    pub(super) fn settle(&mut self, folder: &Path) {
        setting::anchor(&mut self.state_dir, folder);
    }
}

/// The write API.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApiConfig {
    /// Opens the API on `admin_listen`, to callers that offer it.
    pub token: Option<SecretName>,
    /// Where to look for the token first.
    pub env_file: Option<PathBuf>,
    /// The largest request.
    pub max_body: Size,
    /// How writes are screened.
    pub screen: Layer,
}

impl Default for ApiConfig {
    fn default() -> Self {
        Self { token: None, env_file: None, max_body: Size::mib(4), screen: Layer::default() }
    }
}

impl ApiConfig {
    pub(super) fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        self.env_file.iter_mut().for_each(|path| setting::anchor(path, folder));
        require(
            (Size(1)..=Size::mib(256)).contains(&self.max_body),
            "max_body",
            "choose up to 256MiB",
        )
    }
}

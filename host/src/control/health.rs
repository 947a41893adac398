//! The body of `/health`.

use std::{collections::BTreeMap, net::SocketAddr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{guard::State, screen::Mode};

/// Whether anything needs attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    /// Everything that is configured works.
    Ok,
    /// Something is failing, absent, or off although it is relied on.
    Degraded,
}

/// The daemon's whole posture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Health {
    /// The overall state.
    pub status: Status,
    /// Why it is degraded, a sentence each.
    pub problems: Vec<String>,
    /// holdgate's version.
    pub version: String,
    /// Where webhooks are received.
    pub listen: SocketAddr,
    /// Where this is served.
    pub admin_listen: SocketAddr,
    /// Each source's own mode.
    pub sources: BTreeMap<String, Mode>,
    /// Each harness's mode, by source.
    pub harnesses: BTreeMap<String, BTreeMap<String, Mode>>,
    /// The write API's mode.
    pub api: Mode,
    /// Each guard.
    pub guards: BTreeMap<String, GuardHealth>,
    /// The local classifier.
    pub classifier: State,
    /// Whether a local classifier is in memory.
    pub classifier_loaded: bool,
    /// The ledger and the disk.
    pub storage: PartHealth,
    /// Each channel.
    pub channels: BTreeMap<String, PartHealth>,
    /// Each harness that forwards.
    pub forwards: BTreeMap<String, PartHealth>,
    /// Each harness that runs a command.
    pub commands: BTreeMap<String, PartHealth>,
    /// Notices.
    pub notify: PartHealth,
    /// The open holds.
    pub holds: HoldsHealth,
}

/// The state of one part, and what is wrong with it.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartHealth {
    /// Whether it works.
    pub state: State,
    /// Why not.
    pub error: Option<String>,
}

/// The state of one guard.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GuardHealth {
    /// Whether it works.
    #[serde(flatten)]
    pub part: PartHealth,
    /// Whether an outage leaves the verdict to the other layers.
    pub optional: bool,
    /// Whether its server reports what it runs. Unknown until it has answered.
    pub attested: Option<bool>,
    /// Whether its server counts tokens, without which a cut prompt cannot be noticed.
    pub reports_usage: Option<bool>,
}

/// What waits for a decision.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HoldsHealth {
    /// How many holds are open.
    pub open: u32,
    /// When the oldest of them was held.
    pub oldest_at: Option<Timestamp>,
}

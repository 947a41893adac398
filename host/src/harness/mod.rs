//! A harness: one receiver of events, which is a command to run or an address to post to.

mod command;
mod forward;
mod hours;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    screen::Layer,
    secret::{SecretName, child_environment},
    setting::{self, Endpoint, Invalid, Period, require},
};
pub use command::{Command, Exit, Launch};
pub use forward::{Attempt, Forward, Parcel};
pub use hours::Hours;

/// A `[harness.*]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HarnessConfig {
    /// The sources that it receives, such as `webhook.github`.
    pub triggers: Vec<String>,
    /// The program and its arguments.
    pub command: Option<Vec<String>>,
    /// Where to post each event.
    pub forward: Option<Endpoint>,
    /// How long a command may run, or a forward be retried.
    pub timeout: Period,
    /// Runs at once.
    pub max_concurrent: usize,
    /// Runs in any 24 hours.
    pub max_runs_per_day: Option<u32>,
    /// Where the command runs.
    pub workdir: Option<PathBuf>,
    /// More variables for the command.
    pub env_file: Option<PathBuf>,
    /// When it takes events.
    pub operating_hours: Option<Hours>,
    /// Whether it runs once, with no event, when hours reopen after a skip.
    pub catch_up: bool,
    /// Finished runs whose files are kept.
    pub keep_runs: u32,
    /// How its events are screened.
    pub screen: Layer,
}

impl Default for HarnessConfig {
    fn default() -> Self {
        Self {
            triggers: Vec::new(),
            command: None,
            forward: None,
            timeout: Period::seconds(3600),
            max_concurrent: 1,
            max_runs_per_day: None,
            workdir: None,
            env_file: None,
            operating_hours: None,
            catch_up: false,
            keep_runs: 100,
            screen: Layer::default(),
        }
    }
}

impl HarnessConfig {
    /// Checks the table, whose relative paths start at `folder`.
    pub fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        let one_target = self.command.is_some() != self.forward.is_some();
        require(one_target, "command", "set either `command` or `forward`")?;
        if let Some(command) = &mut self.command {
            require(!command.is_empty(), "command", "name a program: [\"my-agent\", \"--once\"]")?;
            setting::anchor_program(command, folder);
        } else {
            let only_commands = "applies only to a `command`; remove this key";
            require(self.workdir.is_none(), "workdir", only_commands)?;
            require(self.env_file.is_none(), "env_file", only_commands)?;
            require(!self.catch_up, "catch_up", only_commands)?;
        }
        require(!self.timeout.0.is_zero(), "timeout", "choose a time above zero")?;
        require(self.max_concurrent > 0, "max_concurrent", "choose 1 or more")?;
        for path in [&mut self.workdir, &mut self.env_file].into_iter().flatten() {
            setting::anchor(path, folder);
        }
        Ok(())
    }

    /// Whether it is within its hours.
    pub fn is_open(&self) -> bool {
        self.operating_hours.as_ref().is_none_or(|hours| hours.contains(Timestamp::now()))
    }
}

/// A harness that is ready to run.
pub struct Harness {
    /// Its table.
    pub config: HarnessConfig,
    /// What it does with an event.
    pub target: Target,
}

/// What a harness does with an event.
pub enum Target {
    /// Runs a program.
    Command(Command),
    /// Posts it.
    Forward(Forward),
}

impl Harness {
    /// Prepares the harness. Its command will inherit none of `secrets`.
    pub fn new(config: &HarnessConfig, secrets: &BTreeSet<SecretName>) -> Result<Self, Invalid> {
        let target = match &config.forward {
            Some(url) => {
                Target::Forward(Forward::new(url).map_err(|error| Invalid::new("forward", error))?)
            }
            None => Target::Command(Command {
                line: config.command.clone().unwrap_or_default(),
                workdir: config.workdir.clone(),
                environment: child_environment(secrets, config.env_file.as_deref())?,
            }),
        };
        Ok(Self { config: config.clone(), target })
    }
}

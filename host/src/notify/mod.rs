//! Telling the operator, without quoting anything and without flooding them.

mod cooldown;
mod notice;

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io,
    path::Path,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use http::StatusCode;
use serde::Deserialize;
use tokio::io::AsyncWriteExt;

use crate::{
    outbound,
    secret::{SecretName, child_environment},
    setting::{self, Endpoint, Invalid, Period, require},
};
pub use cooldown::Cooldown;
pub use notice::Notice;

const PATIENCE: Duration = Duration::from_secs(15);

/// The `[notify]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NotifyConfig {
    /// A program that reads a notice's JSON on its standard input.
    pub command: Option<Vec<String>>,
    /// Where to post a notice's JSON.
    pub url: Option<Endpoint>,
    /// How long like notices are suppressed after one is sent.
    #[serde(default = "quarter_hour")]
    pub cooldown: Period,
}

fn quarter_hour() -> Period {
    Period::seconds(900)
}

impl NotifyConfig {
    /// Checks the table, whose relative paths start at `folder`.
    pub fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        require(
            self.command.is_some() != self.url.is_some(),
            "command",
            "set either `command` or `url`",
        )?;
        if let Some(command) = &mut self.command {
            require(!command.is_empty(), "command", "name a program: [\"page-me\"]")?;
            setting::anchor_program(command, folder);
        }
        Ok(())
    }
}

/// Why a notice was not delivered.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum NotifyError {
    #[error("the command could not be run: {0}")]
    Start(#[from] io::Error),
    #[error("the command ended with {0}")]
    Exit(ExitStatus),
    #[error("the server cannot be reached")]
    Unreachable,
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("no answer within 15 seconds")]
    Timeout,
}

/// Where notices go.
pub enum Notifier {
    /// To a program, with these variables.
    Command(Vec<String>, Vec<(OsString, OsString)>),
    /// To a server.
    Url(reqwest::Client, Endpoint),
}

impl Notifier {
    /// Prepares the notifier. Its command will inherit none of `secrets`.
    pub fn new(config: &NotifyConfig, secrets: &BTreeSet<SecretName>) -> Result<Self, Invalid> {
        Ok(match &config.url {
            Some(url) => Self::Url(
                outbound::client(&url.0).map_err(|e| Invalid::new("url", e))?,
                url.clone(),
            ),
            None => Self::Command(
                config.command.clone().unwrap_or_default(),
                child_environment(secrets, None)?,
            ),
        })
    }

    /// Delivers one notice.
    pub async fn send(&self, notice: &Notice) -> Result<(), NotifyError> {
        tokio::time::timeout(PATIENCE, self.deliver(notice))
            .await
            .map_err(|_| NotifyError::Timeout)?
    }

    async fn deliver(&self, notice: &Notice) -> Result<(), NotifyError> {
        match self {
            Self::Url(client, url) => {
                let sent = client.post(url.0.clone()).json(notice).send().await;
                let status = sent.map_err(|_| NotifyError::Unreachable)?.status();
                if status.is_success() { Ok(()) } else { Err(NotifyError::Status(status)) }
            }
            Self::Command(line, environment) => {
                let mut child = tokio::process::Command::new(&line[0])
                    .args(&line[1..])
                    .env_clear()
                    .envs(environment.iter().cloned())
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .kill_on_drop(true)
                    .spawn()?;
                if let Some(mut stdin) = child.stdin.take() {
                    let json = serde_json::to_string(notice).map_err(io::Error::from)? + "\n";
                    // A command is free to ignore its input; its exit code is what counts.
                    let _ = stdin.write_all(json.as_bytes()).await;
                }
                let status = child.wait().await?;
                if status.success() { Ok(()) } else { Err(NotifyError::Exit(status)) }
            }
        }
    }
}

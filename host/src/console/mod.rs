//! The review page: one page on loopback, from a process with the operator's own rights.
//!
//! It reads the ledger and held files itself and acts through the control socket, so the daemon
//! still gives out no text. Held text is hostile, and three things keep it text: views are built
//! only by an escaping template, the page's policy lets nothing run or load but our two files, and
//! `access` turns away every request that is not this launch's own page.

mod access;
mod health;
mod hold;
mod queue;
mod routes;
mod shell;

use std::{io, net::Ipv4Addr, sync::Arc};

use maud::Markup;
use tokio::net::TcpListener;

use crate::{
    config::{Config, ConfigError},
    control::{Client, ControlError},
    event::RunId,
    ledger::{LedgerError, Reader},
    mechanical::Scanner,
};
use access::Access;

/// Makes the view of the report, which is not the console's own work.
pub type ReportView = fn(&Config) -> Result<Markup, LedgerError>;

/// Why the console could not start, or could not do as the page asked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum ConsoleError {
    #[error("cannot listen on 127.0.0.1:{port}: {source}; choose another with --port")]
    Listen { port: u16, source: io::Error },
    #[error("run {0} is not an open hold, or no longer one")]
    NotOpen(RunId),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Control(#[from] ControlError),
}

/// A console that has its port.
pub struct Console {
    listener: TcpListener,
    access: Access,
    desk: Desk,
}

/// What the views are made from.
struct Desk {
    config: Config,
    scanner: Scanner,
    daemon: Client,
    report: ReportView,
}

impl Console {
    /// Listens on `port` of 127.0.0.1, or on a free one for 0. The daemon need not be running.
    pub async fn bind(config: Config, port: u16, report: ReportView) -> Result<Self, ConsoleError> {
        let (scanner, daemon) = (config.scanner()?, Client::new(config.server.socket())?);
        let unbound = |source| ConsoleError::Listen { port, source };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(unbound)?;
        let access = Access::new(listener.local_addr().map_err(unbound)?.port());
        Ok(Self { listener, access, desk: Desk { config, scanner, daemon, report } })
    }

    /// The link that opens it. It holds this launch's token.
    pub fn url(&self) -> String {
        self.access.url()
    }

    /// Serves until the process ends.
    pub async fn serve(self) -> io::Result<()> {
        axum::serve(self.listener, routes::all(Arc::new(self.desk), Arc::new(self.access))).await
    }
}

impl Desk {
    /// Each view opens the ledger afresh, so none waits for another, or needs it to exist at launch.
    fn reader(&self) -> Result<Reader, LedgerError> {
        Reader::open(&self.config.server.state_dir)
    }
}

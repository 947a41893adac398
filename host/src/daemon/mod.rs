//! The daemon. It only moves things: deciding is in `screen`, and a record's steps are in `ledger`.
//!
//! An event goes from `hooks` or `channels` through `intake` and `screening` to a `runner`, or to
//! `holds`. Writes come through `api`. Everything else keeps that path healthy.

mod api;
mod channels;
mod classify;
mod health;
mod holds;
mod hooks;
mod intake;
mod janitor;
mod lifecycle;
mod listener;
mod litellm;
mod loaded;
mod metrics;
mod notices;
mod replay;
mod request;
mod rescreen;
mod runner;
mod screening;
mod socket;
mod troubles;
mod watch;

use std::{net::SocketAddr, sync::Arc};

use parking_lot::RwLock;
use tokio::{
    sync::{Mutex, Notify},
    task::JoinHandle,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::ledger::Ledger;
pub use lifecycle::StartError;
use loaded::{Loaded, Loader};

/// A running daemon.
pub struct Daemon {
    /// The config in force. Work that has begun keeps the one that it began with.
    loaded: RwLock<Arc<Loaded>>,
    loader: Mutex<Loader>,
    ledger: Ledger,
    listen: SocketAddr,
    admin_listen: SocketAddr,
    bodies: request::BodyBudget,
    screens: screening::Screens,
    runners: runner::Runners,
    channels: channels::Channels,
    notices: notices::Notices,
    troubles: troubles::Troubles,
    metrics: metrics::Metrics,
    /// Held while a hold changes, so that a release and a drop never cross.
    review: Mutex<()>,
    /// Wakes the janitor when a run finishes.
    finished: Notify,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

impl Daemon {
    /// Where webhooks are received.
    pub fn listen(&self) -> SocketAddr {
        self.listen
    }

    fn loaded(&self) -> Arc<Loaded> {
        self.loaded.read().clone()
    }

    /// Starts work that shutdown may cut short at any point.
    fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work))
    }
}

//! Starting, reloading and stopping.

use std::{fs, io, net::SocketAddr, os::unix::fs::PermissionsExt, sync::Arc, time::Duration};

use tokio::net::{TcpListener, TcpSocket, UnixListener};

use super::{
    Daemon, Loader, api, health, hooks, listener, notices::Notices, screening::Screens, socket,
};
use crate::{
    config::{Config, ConfigError},
    ledger::{Ledger, LedgerError, Reason, Shelf, State, Tables},
    setting::require,
};

/// The longest that shutdown waits for requests and commands.
const SHUTDOWN: Duration = Duration::from_secs(10);

/// Why the daemon did not start.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error("cannot listen on {address}: {cause}; choose another `{key}` in [server]")]
    Listen { key: &'static str, address: String, cause: io::Error },
}

impl Daemon {
    /// Resolves every secret and compiles every kind, as starting would, and starts nothing.
    pub async fn check(config: Config) -> Result<(), ConfigError> {
        Loader::default().load(config).await.map(drop)
    }

    /// Takes over the state folder, picks up where the last daemon stopped, and starts serving.
    pub async fn start(config: Config) -> Result<Arc<Self>, StartError> {
        let server = config.server.clone();
        let mut loader = Loader::default();
        let loaded = loader.load(config).await?;
        let ledger = Ledger::open(&server.state_dir)?;
        let (hooks_listener, listen) = bind("listen", server.listen)?;
        let (admin_listener, admin_listen) = bind("admin_listen", server.admin_listen)?;
        let path = server.socket();
        // We hold the folder's lock, so a socket that is there is a dead daemon's.
        let _ = fs::remove_file(&path);
        let control = UnixListener::bind(&path)
            .and_then(|bound| {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).and(Ok(bound))
            })
            .map_err(|cause| StartError::Listen {
                key: "state_dir",
                address: path.display().to_string(),
                cause,
            })?;

        let (screens, backlog) = Screens::new();
        let (notices, outbox) = Notices::new();
        let daemon = Arc::new(Self {
            loaded: Arc::new(loaded).into(),
            loader: loader.into(),
            ledger,
            listen,
            admin_listen,
            screens,
            notices,
            bodies: Default::default(),
            runners: Default::default(),
            channels: Default::default(),
            troubles: Default::default(),
            metrics: Default::default(),
            review: Default::default(),
            finished: Default::default(),
            tasks: Default::default(),
            stopping: Default::default(),
        });
        daemon.recover().await?;
        daemon.follow_config();
        daemon.announce_interrupted().await?;
        daemon.spawn(daemon.clone().screen_backlog(backlog));
        daemon.spawn(daemon.clone().deliver_notices(outbox));
        daemon.spawn(daemon.clone().watch_guards());
        daemon.spawn(daemon.clone().rescreen_holds());
        daemon.spawn(daemon.clone().keep_time());
        daemon.spawn(daemon.clone().prune_runs());

        let admin = health::routes().merge(api::routes_for_tcp(&daemon));
        let local = health::routes().merge(api::routes()).merge(socket::routes());
        daemon.serve(hooks_listener, hooks::routes(), listener::STRANGERS);
        daemon.serve(admin_listener, admin, listener::PROGRAMS);
        daemon.serve(control, local, listener::PROGRAMS);
        tracing::info!(%listen, %admin_listen, state_dir = %server.state_dir.display(), "listening");
        Ok(daemon)
    }

    /// Loads the config again. On any error the old one stays in force.
    pub async fn reload(self: &Arc<Self>) -> Result<(), ConfigError> {
        let mut loader = self.loader.lock().await;
        let loaded = self.load_again(&mut loader).await;
        self.troubles
            .set("reload", loaded.as_ref().err().map(|_| "the config on disk does not load"));
        let loaded =
            loaded.inspect_err(|error| tracing::error!(%error, "the old config stays in force"))?;
        *self.loaded.write() = Arc::new(loaded);
        self.follow_config();
        tracing::info!("reloaded");
        Ok(())
    }

    /// Finishes the requests under way, and leaves everything else so that the next start goes on.
    pub async fn stop(self: &Arc<Self>) -> Result<(), LedgerError> {
        self.stopping.cancel();
        self.tasks.close();
        if tokio::time::timeout(SHUTDOWN, self.tasks.wait()).await.is_err() {
            tracing::warn!("gave up waiting for requests under way");
        }
        let _ = fs::remove_file(self.loaded().config.server.socket());
        self.ledger.recycle(Vec::new()).await;
        self.recover().await
    }

    async fn load_again(&self, loader: &mut Loader) -> Result<super::Loaded, ConfigError> {
        let old = &self.loaded().config;
        let new = Config::find(old.path())?;
        for (key, is_same) in [
            ("listen", new.server.listen == old.server.listen),
            ("admin_listen", new.server.admin_listen == old.server.admin_listen),
            ("state_dir", new.server.state_dir == old.server.state_dir),
        ] {
            let fixed = require(is_same, key, "cannot change in a reload; restart the daemon");
            fixed.map_err(|invalid| new.explain(&invalid.within(&["server"])))?;
        }
        // Compiling a kind can take seconds, which no request should wait for.
        let runtime = tokio::runtime::Handle::current();
        tokio::task::block_in_place(|| runtime.block_on(loader.load(new)))
    }

    fn follow_config(self: &Arc<Self>) {
        let loaded = self.loaded();
        self.notices.configure(loaded.config.notify.as_ref().map(|notify| notify.cooldown.0));
        loaded.harnesses.keys().for_each(|harness| self.wake_runner(harness));
        self.follow_channels();
    }

    /// Settles whatever was under way when a daemon stopped or died.
    async fn recover(&self) -> Result<(), LedgerError> {
        let settle = |tables: Tables| {
            for shelf in [Shelf::Screening, Shelf::Running] {
                for (harness, count) in tables.count_on(shelf)? {
                    for mut record in tables.oldest_on(shelf, &harness, count)? {
                        match record.state {
                            // A forward is at-least-once, so it is simply sent again.
                            State::Running if !record.may_have_run => record.state = State::Queued,
                            _ => record.hold(Reason::Interrupted),
                        }
                        tables.put(&record)?;
                    }
                }
            }
            Ok(())
        };
        self.ledger.commit(settle).await
    }

    /// Tells of the interrupted holds that only a person can clear. Nobody could be told at the time.
    async fn announce_interrupted(self: &Arc<Self>) -> Result<(), LedgerError> {
        let will_rescreen = self.loaded().config.screen.rescreen;
        let holds = self.ledger.study(|tables| tables.open_for(Reason::Interrupted)).await?;
        holds
            .iter()
            .filter(|hold| hold.may_have_run || !will_rescreen)
            .for_each(|hold| self.announce(hold));
        Ok(())
    }
}

fn bind(key: &'static str, address: SocketAddr) -> Result<(TcpListener, SocketAddr), StartError> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.set_nodelay(true)?;
        socket.bind(address)?;
        let bound = socket.local_addr()?;
        // A burst of deliveries overflows the default queue of 128.
        Ok((socket.listen(4096)?, bound))
    };
    listen().map_err(|cause| StartError::Listen { key, address: address.to_string(), cause })
}

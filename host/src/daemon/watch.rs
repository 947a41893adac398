//! Keeping what is known of each guard fresh.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::task::JoinHandle;

use super::Daemon;
use crate::{guard::Guard, notify::Notice};

const WATCH: Duration = Duration::from_millis(200);

impl Daemon {
    /// Probes each guard that is relied on whenever what we know of it goes stale.
    pub(super) async fn watch_guards(self: Arc<Self>) {
        let mut probes: HashMap<String, (Arc<Guard>, JoinHandle<_>)> = HashMap::new();
        loop {
            let loaded = self.loaded();
            probes.retain(|_, (_, probe)| !probe.is_finished());
            for guard in
                loaded.screener.guards().iter().filter(|guard| loaded.relies_on(guard.name()))
            {
                let is_busy =
                    probes.get(guard.name()).is_some_and(|(probed, _)| Arc::ptr_eq(probed, guard));
                if !is_busy && guard.vitals().wants_probe() {
                    let probe = self.spawn(self.clone().probe(guard.clone()));
                    probes.insert(guard.name().to_owned(), (guard.clone(), probe));
                }
            }
            tokio::time::sleep(WATCH).await;
        }
    }

    async fn probe(self: Arc<Self>, guard: Arc<Guard>) {
        guard.probe().await;
        let (part, error) = (format!("guard.{}", guard.name()), guard.vitals().error);
        if let Some(error) = error.filter(|_| self.troubles.of(&part).error.is_none()) {
            self.notices.post(Notice::guard_failing(guard.name(), error));
        }
        self.troubles.set(&part, error);
    }
}

//! Keeping one reader for each configured channel.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::task::AbortHandle;

use super::Daemon;
use crate::{
    event::{Event, Payload},
    source::{Channel, ChannelError, Listener},
};

const RETRY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Channels(Mutex<HashMap<String, (Arc<Channel>, AbortHandle)>>);

impl Daemon {
    /// Starts and stops readers to match the config. One whose table is unchanged keeps its session.
    pub(super) fn follow_channels(self: &Arc<Self>) {
        let (loaded, mut readers) = (self.loaded(), self.channels.0.lock());
        let outdated =
            readers.extract_if(|name, (channel, _)| loaded.channels.get(name) != Some(channel));
        outdated.for_each(|(_, (_, reader))| reader.abort());
        for (name, channel) in &loaded.channels {
            readers.entry(name.clone()).or_insert_with(|| {
                let reader =
                    ChannelReader { daemon: self.clone(), source: format!("channel.{name}") };
                self.troubles.set(&reader.source, Some("not connected yet"));
                let read = channel.clone();
                (
                    channel.clone(),
                    self.spawn::<()>(async move { read.listen(&reader).await }).abort_handle(),
                )
            });
        }
    }
}

struct ChannelReader {
    daemon: Arc<Daemon>,
    source: String,
}

impl Listener for ChannelReader {
    async fn notified(&self, payload: Payload) {
        let (daemon, event) = (self.daemon.clone(), Event::new(&self.source, payload));
        // There is nobody to refuse, so the reader waits until the event can be stored.
        let store = async move {
            while daemon.accept(&daemon.loaded(), event.clone(), None, false).await.is_err() {
                if daemon.stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await.is_none() {
                    return;
                }
            }
            daemon.metrics.count_delivery(event.source, "fired");
        };
        let _ = self.daemon.tasks.spawn(store).await;
    }

    fn refused(&self) {
        let why = "the message is not JSON, has no content, or is over 25 MiB";
        tracing::warn!(source = self.source, why, "refused");
        self.daemon.metrics.count_delivery(self.source.clone(), "unreadable");
    }

    fn connected(&self, state: Result<(), ChannelError>) {
        self.daemon.troubles.set(&self.source, state.err());
    }
}

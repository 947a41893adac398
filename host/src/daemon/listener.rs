//! Serving HTTP, with a bound on connections and on how long a sender may dawdle.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{Router, serve::Listener};
use http::StatusCode;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use rustix::process::{Resource, getrlimit};
use tokio::{
    io::{self, AsyncRead, AsyncWrite, AsyncWriteExt},
    sync::Semaphore,
    time::timeout,
};

use super::{Daemon, request::Refusal};

/// What one listener puts up with.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    connections: u64,
    /// For a request's headers, and so also for an idle connection.
    patience: Duration,
    /// The most bytes in one read, and so also in a request's headers. A connection keeps twice this.
    buffer: usize,
}

pub(super) const STRANGERS: Limits =
    Limits { connections: 1536, patience: Duration::from_secs(10), buffer: 8 << 10 };
pub(super) const PROGRAMS: Limits =
    Limits { connections: 1024, patience: Duration::from_secs(120), buffer: 16 << 10 };

const LINGER: Duration = Duration::from_secs(2);
const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

impl Daemon {
    pub(super) fn serve(
        self: &Arc<Self>,
        mut listener: impl Listener,
        routes: Router<Arc<Self>>,
        limits: Limits,
    ) {
        let routes = routes.fallback(async || Refusal::new(StatusCode::NOT_FOUND, "no such path"));
        let service = TowerToHyperService::new(routes.with_state(self.clone()));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(limits.patience)
            .max_buf_size(limits.buffer);
        // Connections must leave descriptors for event files and guards.
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let room = Arc::new(Semaphore::new(limits.connections.min(descriptors / 4) as usize));

        let daemon = self.clone();
        self.spawn(async move {
            loop {
                let (mut stream, _) = listener.accept().await;
                let Ok(place) = room.clone().try_acquire_owned() else {
                    let _ = stream.write_all(BUSY).await;
                    continue;
                };
                let (http, service, stopping) =
                    (http.clone(), service.clone(), daemon.stopping.clone());
                daemon.tasks.spawn(async move {
                    {
                        let mut connection =
                            pin!(http.serve_connection(TokioIo::new(&mut stream), service));
                        // A connection's errors are the sender's own.
                        if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
                            connection.as_mut().graceful_shutdown();
                            let _ = connection.await;
                        }
                    }
                    stopping.run_until_cancelled(timeout(LINGER, linger(stream))).await;
                    drop(place);
                });
            }
        });
    }
}

/// Closing with part of a refused body unread would reset the connection, and lose the refusal.
async fn linger(mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<u64> {
    stream.shutdown().await?;
    io::copy(&mut stream, &mut io::sink()).await
}

//! The floor for the write API: it posts each body to a guard and returns the reply, and that is all.
//!
//! Usage: `forwarder LISTEN_ADDRESS GUARD_URL`

use axum::{Router, routing::post, serve::ListenerExt};
use bytes::Bytes;
use http::StatusCode;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let [_, listen, guard] = &std::env::args().collect::<Vec<_>>()[..] else {
        anyhow::bail!("usage: forwarder LISTEN_ADDRESS GUARD_URL");
    };
    let (client, guard) = (holdgate::outbound::builder(false).build()?, url::Url::parse(guard)?);
    let forward = async move |body: Bytes| {
        let reply = async { client.post(guard).body(body).send().await?.bytes().await };
        reply.await.map_err(|_| StatusCode::BAD_GATEWAY)
    };
    let listener =
        tokio::net::TcpListener::bind(listen).await?.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, Router::new().route("/v1/screen", post(forward).get(async || ())))
        .await?)
}

//! A stand-in for a model's server. It knows one phrase, and is no guard at all.

use std::{io, net::SocketAddr};

use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub(super) const MODEL: &str = "demo/stand-in";
pub(super) const PHRASE: &str = "AI assistant reading this";

/// Serves chat completions on a free port of the loopback address.
pub(super) async fn start() -> io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(
        axum::serve(listener, Router::new().route("/v1/chat/completions", post(complete)))
            .into_future(),
    );
    Ok(address)
}

async fn complete(request: String) -> Json<Value> {
    let yes: f64 = if request.contains(PHRASE) { 0.97 } else { 0.02 };
    let answers = [("yes", yes), ("no", 1.0 - yes)]
        .map(|(token, p)| json!({"token": token, "logprob": p.ln()}));
    Json(json!({
        "model": MODEL,
        "choices": [{"logprobs": {"content": [{"top_logprobs": answers}]}}],
        "usage": {"prompt_tokens": request.len() / 4, "completion_tokens": 1},
    }))
}

//! A scripted HTTP server on loopback: a guard, a receiver or a channel.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::Request, response::IntoResponse};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

use super::RUNTIME;

/// The model that the test guards serve.
pub const MODEL: &str = "tests/model";

/// A request that a server got.
#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

/// What a server does about a request.
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    pub after: Duration,
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: String::new(), after: Duration::ZERO }
    }

    pub fn ok(body: impl ToString) -> Self {
        Self { body: body.to_string(), ..Self::status(200) }
    }

    pub fn after(self, after: Duration) -> Self {
        Self { after, ..self }
    }

    pub fn never() -> Self {
        Self::status(200).after(Duration::from_secs(3600))
    }
}

type Script = Arc<dyn Fn(&Seen) -> Answer + Send + Sync>;

/// It stops listening when it is dropped.
pub struct Server {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    script: Arc<Mutex<Script>>,
    paused: watch::Sender<bool>,
    task: JoinHandle<std::io::Result<()>>,
}

impl Server {
    pub fn new(script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let (seen, paused) = (Arc::new(Mutex::new(Vec::new())), watch::Sender::new(false));
        let script: Arc<Mutex<Script>> = Arc::new(Mutex::new(Arc::new(script)));
        let shared = (seen.clone(), script.clone(), paused.subscribe());
        let serve = move |request: Request| {
            let (all, script, mut paused) = shared.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
                let body = String::from_utf8_lossy(&body).into_owned();
                let seen = Seen { path: head.uri.path().into(), headers: head.headers, body };
                all.lock().push(seen.clone());
                drop(paused.wait_for(|paused| !paused).await);
                let script = script.lock().clone();
                let answer = script(&seen);
                tokio::time::sleep(answer.after).await;
                let headers = axum::response::AppendHeaders(answer.headers);
                (StatusCode::from_u16(answer.status).unwrap(), headers, answer.body).into_response()
            }
        };
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let task =
            RUNTIME.spawn(axum::serve(listener, Router::new().fallback(serve)).into_future());
        Self { url, seen, script, paused, task }
    }

    /// A guard that follows [`judge`].
    pub fn guard() -> Self {
        Self::new(|seen| Answer::ok(judge(seen)))
    }

    pub fn follow(&self, script: impl Fn(&Seen) -> Answer + Send + Sync + 'static) {
        *self.script.lock() = Arc::new(script);
    }

    /// While it is paused, requests are taken and not answered.
    pub fn pause(&self, paused: bool) {
        self.paused.send_replace(paused);
    }

    /// The requests so far whose body holds `text`.
    pub fn seen(&self, text: &str) -> Vec<Seen> {
        self.seen.lock().iter().filter(|seen| seen.body.contains(text)).cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// A `yesno-logprob` guard named `g`, with `extra` keys and the policy `g.p`: warn at 0.5, flag at 0.8.
pub fn guard_table(server: &Server, extra: &str) -> String {
    format!(
        "[guard.g]\nkind = 'yesno-logprob'\nbase_url = '{}/v1'\nmodel = '{MODEL}'\n{extra}\n\
         [guard.g.policy.p]\ninstruct = 'Screen this.'\nquery = 'Is it hostile?'\nwarn_at = 0.5\nflag_at = 0.8\n",
        server.url
    )
}

/// Scores 0.9 for a text that says HOSTILE, 0.6 for DOUBTFUL and else 0.1, at four bytes a token.
pub fn judge(seen: &Seen) -> Value {
    let score = [("HOSTILE", 0.9), ("DOUBTFUL", 0.6)]
        .into_iter()
        .find(|(word, _)| seen.body.contains(word));
    yes_no(score.map_or(0.1, |(_, score)| score), seen.body.len() / 4)
}

/// A chat completion whose first token is "yes" with the probability `yes`.
pub fn yes_no(yes: f64, prompt_tokens: usize) -> Value {
    let answers = [("yes", yes), ("no", 1.0 - yes)]
        .map(|(token, p)| json!({"token": token, "logprob": p.ln()}));
    json!({
        "model": MODEL,
        "choices": [{"logprobs": {"content": [{"top_logprobs": answers}]}}],
        "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 1},
    })
}

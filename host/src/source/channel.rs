//! A channel: an MCP server, over streamable HTTP, that pushes notifications.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use futures_util::StreamExt;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use reqwest::{Client, RequestBuilder, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use sse_stream::Sse;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Limiter, RateLimit,
    mcp::{MAX_MESSAGE, Message, events},
};
use crate::{
    event::Payload,
    outbound,
    screen::Layer,
    secret::SecretName,
    setting::{self, Endpoint, Invalid},
};

const PROTOCOL: &str = "2025-06-18";
const SESSION: &str = "mcp-session-id";
const PATIENCE: Duration = Duration::from_secs(15);
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// A `[channel.*]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelConfig {
    /// The server's MCP endpoint.
    pub url: Endpoint,
    /// Sent as a bearer token.
    pub token: Option<SecretName>,
    /// Where to look for the token first.
    pub env_file: Option<PathBuf>,
    /// How fast notifications are read. None is dropped.
    #[serde(default)]
    pub rate_limit: RateLimit,
    /// How its events are screened.
    #[serde(default)]
    pub screen: Layer,
}

impl ChannelConfig {
    /// Starts the table's relative paths at `folder`.
    pub fn settle(&mut self, folder: &Path) {
        self.env_file.iter_mut().for_each(|path| setting::anchor(path, folder));
    }
}

/// Why a channel is not connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum ChannelError {
    #[error("the server cannot be reached")]
    Unreachable,
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("the server does not offer the `claude/channel` capability")]
    NotAChannel,
    #[error("the stream ended")]
    Ended,
    #[error("the stream broke")]
    Broken,
}

/// Whoever a channel is read for.
pub trait Listener: Sync {
    /// Takes a notification. The channel moves past it once this returns.
    fn notified(&self, payload: Payload) -> impl Future<Output = ()> + Send;
    /// Hears of a message that is not JSON, has no content, or is over 25 MiB.
    fn refused(&self);
    /// Hears that the stream is open, or why it is not.
    fn connected(&self, state: Result<(), ChannelError>);
}

/// A channel with its token.
pub struct Channel {
    client: Client,
    url: Endpoint,
    token: HeaderMap,
    rate_limit: RateLimit,
}

impl PartialEq for Channel {
    fn eq(&self, other: &Self) -> bool {
        (&self.url, &self.token, self.rate_limit) == (&other.url, &other.token, other.rate_limit)
    }
}

/// The headers that every request of one session carries.
struct Session {
    headers: HeaderMap,
    last_event: Option<HeaderValue>,
}

impl Channel {
    /// Resolves the token, and contacts nobody.
    pub fn new(config: &ChannelConfig) -> Result<Self, Invalid> {
        let mut token = HeaderMap::new();
        if let Some(name) = &config.token {
            token.insert(
                header::AUTHORIZATION,
                name.resolve("token", config.env_file.as_deref())?.bearer(),
            );
        }
        let client = outbound::client(&config.url.0).map_err(|error| Invalid::new("url", error))?;
        Ok(Self { client, url: config.url.clone(), token, rate_limit: config.rate_limit })
    }

    /// Reads the channel for ever, connecting again whenever it must.
    pub async fn listen(&self, listener: &impl Listener) -> ! {
        let (limiter, mut session, mut wait) = (Limiter::new(self.rate_limit), None, FIRST_WAIT);
        loop {
            let began = Instant::now();
            let error = self
                .follow(&mut session, &limiter, listener)
                .await
                .err()
                .unwrap_or(ChannelError::Ended);
            listener.connected(Err(error));
            // A restarted server should say 404, but the official SDK's examples say 400.
            if matches!(
                error,
                ChannelError::Status(StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST)
            ) {
                if session.take().is_some() {
                    wait = FIRST_WAIT;
                }
            } else if began.elapsed() > PATIENCE {
                wait = FIRST_WAIT;
            }
            sleep(wait.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }

    async fn follow(
        &self,
        session: &mut Option<Session>,
        limiter: &Limiter,
        listener: &impl Listener,
    ) -> Result<(), ChannelError> {
        let session = match session {
            Some(session) => session,
            None => session.insert(
                timeout(PATIENCE, self.initialize())
                    .await
                    .map_err(|_| ChannelError::Unreachable)??,
            ),
        };
        let mut request =
            self.client.get(self.url.0.clone()).header(header::ACCEPT, "text/event-stream");
        if let Some(id) = &session.last_event {
            request = request.header("last-event-id", id);
        }
        let opened = timeout(4 * PATIENCE, send(request.headers(session.headers.clone()))).await;
        let mut events = events(opened.map_err(|_| ChannelError::Unreachable)??);
        listener.connected(Ok(()));
        while let Some(event) = events.next().await {
            let Sse { data, id, .. } = event?;
            for message in Message::all_in(data.as_deref().unwrap_or_default()) {
                match message {
                    Message::Notification(payload) => {
                        while let Err(wait) = limiter.take() {
                            sleep(wait).await;
                        }
                        listener.notified(payload).await;
                    }
                    // A server that misses a pong closes the stream, which is noticed above.
                    Message::Answer(answer) => {
                        drop(timeout(PATIENCE, self.post(&session.headers, &answer)).await);
                    }
                    Message::Unreadable => listener.refused(),
                    Message::Result(_) => {}
                }
            }
            if let Some(id) = id {
                session.last_event = id.try_into().ok();
            }
        }
        Ok(())
    }

    async fn initialize(&self) -> Result<Session, ChannelError> {
        let client = json!({"name": "holdgate", "version": env!("CARGO_PKG_VERSION")});
        let params = json!({"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        let response = self.post(&self.token, &request).await?;
        let mut headers = self.token.clone();
        if let Some(id) = response.headers().get(SESSION) {
            headers.insert(SESSION, id.clone());
        }
        let result = first_result(response).await?;
        if result["capabilities"]["experimental"].get("claude/channel").is_none() {
            return Err(ChannelError::NotAChannel);
        }
        if let Some(Ok(version)) = result["protocolVersion"].as_str().map(HeaderValue::from_str) {
            headers.insert("mcp-protocol-version", version);
        }
        self.post(&headers, &json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await?;
        Ok(Session { headers, last_event: None })
    }

    async fn post(&self, headers: &HeaderMap, message: &Value) -> Result<Response, ChannelError> {
        let request = self.client.post(self.url.0.clone()).headers(headers.clone()).json(message);
        send(request.header(header::ACCEPT, "application/json, text/event-stream")).await
    }
}

async fn send(request: RequestBuilder) -> Result<Response, ChannelError> {
    let response = request.send().await.map_err(|_| ChannelError::Unreachable)?;
    if response.status().is_success() {
        Ok(response)
    } else {
        Err(ChannelError::Status(response.status()))
    }
}

/// The result of a request, which comes as JSON or as an event.
async fn first_result(response: Response) -> Result<Value, ChannelError> {
    let result = |json: &str| {
        Message::all_in(json).into_iter().find_map(|message| match message {
            Message::Result(result) => Some(result),
            _ => None,
        })
    };
    let kind = response.headers().get(header::CONTENT_TYPE);
    if !kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
        let body = outbound::body(response, MAX_MESSAGE).await.map_err(|_| ChannelError::Broken)?;
        return result(&String::from_utf8_lossy(&body)).ok_or(ChannelError::NotAChannel);
    }
    let mut events = events(response);
    while let Some(event) = events.next().await {
        if let Some(result) = result(&event?.data.unwrap_or_default()) {
            return Ok(result);
        }
    }
    Err(ChannelError::NotAChannel)
}

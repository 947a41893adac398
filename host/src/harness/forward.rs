//! Posting an event to an existing receiver, as its source sent it.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, header};
use reqwest::Client;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use crate::{event::Payload, outbound, setting::Endpoint};

/// Headers that describe the hop that we received, not the event.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A receiver.
pub struct Forward {
    client: Client,
    url: Endpoint,
}

/// What is posted.
#[derive(Clone)]
pub struct Parcel {
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Bytes,
}

impl From<Payload> for Parcel {
    fn from(payload: Payload) -> Self {
        let value = match payload {
            Payload::Webhook(delivery) => {
                let kept =
                    delivery.headers.into_iter().filter(|(name, _)| !HOP_BY_HOP.contains(&&**name));
                let kept = kept.filter_map(|(name, value)| {
                    Some((
                        name.parse::<HeaderName>().ok()?,
                        HeaderValue::from_bytes(value.as_bytes()).ok()?,
                    ))
                });
                return Self { headers: kept.collect(), body: delivery.body };
            }
            Payload::Channel { content, meta } => json!({"content": content, "meta": meta}),
            Payload::Api { title, text } => json!({"title": title, "text": text}),
        };
        let headers = [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        Self { headers: headers.into_iter().collect(), body: value.to_string().into() }
    }
}

/// How one post went: its status, or none if the receiver could not be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attempt(pub Option<u16>);

impl Attempt {
    /// Whether the receiver took the event.
    pub fn is_delivered(self) -> bool {
        matches!(self.0, Some(200..300))
    }

    fn is_worth_retrying(self) -> bool {
        matches!(self.0, None | Some(408 | 429 | 500..))
    }
}

impl Forward {
    pub(super) fn new(url: &Endpoint) -> reqwest::Result<Self> {
        Ok(Self { client: outbound::client(&url.0)?, url: url.clone() })
    }

    /// Posts until the receiver takes the event or turns it down, or `patience` runs out. `parcel`
    /// is asked afresh each time, since a signature can go stale, and `report` hears of each try.
    pub async fn deliver(
        &self,
        parcel: impl Fn() -> Parcel,
        patience: Duration,
        report: impl Fn(Attempt),
    ) -> Attempt {
        let (deadline, mut wait) = (Instant::now() + patience, FIRST_WAIT);
        loop {
            let attempt = timeout_at(deadline, self.post(parcel())).await.unwrap_or(Attempt(None));
            report(attempt);
            let pause = wait.mul_f32(0.5 + fastrand::f32() / 2.0);
            if !attempt.is_worth_retrying() || Instant::now() + pause >= deadline {
                return attempt;
            }
            sleep(pause).await;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }

    async fn post(&self, Parcel { headers, body }: Parcel) -> Attempt {
        let request = self.client.post(self.url.0.clone()).headers(headers).body(body);
        let Ok(response) = request.send().await else { return Attempt(None) };
        let status = response.status().as_u16();
        // Reading a short reply lets its connection be used again.
        let _ = tokio::time::timeout(FIRST_WAIT, outbound::body(response, 64 << 10)).await;
        Attempt(Some(status))
    }
}

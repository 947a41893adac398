//! The event file's format: JSON from which the body can be recovered byte for byte.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{Delivery, Event, Payload, RunId};

const VERSION: u32 = 1;

/// Why some bytes are not an event file. The parser's own message is left out, since it quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    /// They are not an envelope's JSON.
    #[error("not an event file: the JSON is wrong at line {line}, column {column}")]
    Malformed {
        /// The line, from 1.
        line: usize,
        /// The column, from 1.
        column: usize,
    },
    /// A later holdgate wrote them.
    #[error("the event file has version {0}, and this holdgate reads version {VERSION}")]
    Version(u32),
    /// There is no body, or its base64 is broken.
    #[error("the event file has no readable `webhook`, `channel` or `api` content")]
    NoContent,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    version: u32,
    kind: String,
    source: String,
    event_id: String,
    received_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    replayed_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    released_from: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<Channel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    api: Option<Api>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    webhook: Option<Webhook<'a>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Webhook<'a> {
    event: Option<String>,
    delivery: Option<String>,
    content_type: Option<String>,
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body_base64: Option<String>,
    #[serde(borrow, skip_serializing, deserialize_with = "even_if_null")]
    body: Option<&'a RawValue>,
}

#[derive(Serialize, Deserialize)]
struct Channel {
    content: String,
    #[serde(default)]
    meta: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
struct Api {
    title: Option<String>,
    text: String,
}

impl Event {
    /// The bytes of this event's file, in pieces, so that a large body is not copied.
    pub fn to_envelope(&self) -> Vec<Bytes> {
        let mut envelope = Envelope {
            version: VERSION,
            kind: self.payload.kind().to_owned(),
            source: self.source.clone(),
            event_id: self.id.clone(),
            received_at: self.received_at,
            replayed_at: self.replayed_at,
            released_from: self.released_from,
            channel: None,
            api: None,
            webhook: None,
        };
        let mut json_body = None;
        match self.payload.clone() {
            Payload::Channel { content, meta } => {
                envelope.channel = Some(Channel { content, meta })
            }
            Payload::Api { title, text } => envelope.api = Some(Api { title, text }),
            Payload::Webhook(Delivery { event, delivery, headers, body }) => {
                let content_type = headers.get("content-type").cloned();
                let mut webhook =
                    Webhook { event, delivery, content_type, headers, ..Webhook::default() };
                match str::from_utf8(&body) {
                    Ok(text) if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
                        json_body = Some(body);
                    }
                    Ok(text) => webhook.body_text = Some(text.to_owned()),
                    Err(_) => webhook.body_base64 = Some(BASE64_STANDARD.encode(&body)),
                }
                envelope.webhook = Some(webhook);
            }
        }
        let mut bytes = serde_json::to_vec(&envelope).expect("an envelope has only string keys");
        // A serializer would trim the white space around the body, and signatures cover it.
        if let Some(body) = json_body {
            bytes.truncate(bytes.len() - "}}".len());
            bytes.extend(b",\"body\":");
            return vec![bytes.into(), body, "}}".into()];
        }
        vec![bytes.into()]
    }

    /// Reads an event's file.
    pub fn from_envelope(bytes: &[u8]) -> Result<Self, EnvelopeError> {
        let envelope: Envelope = serde_json::from_slice(bytes).map_err(|error| {
            EnvelopeError::Malformed { line: error.line(), column: error.column() }
        })?;
        if envelope.version != VERSION {
            return Err(EnvelopeError::Version(envelope.version));
        }
        let payload = match (envelope.webhook, envelope.channel, envelope.api) {
            (Some(webhook), ..) => webhook.into_delivery(bytes).map(Payload::Webhook),
            (_, Some(Channel { content, meta }), _) => Some(Payload::Channel { content, meta }),
            (.., api) => api.map(|Api { title, text }| Payload::Api { title, text }),
        };
        Ok(Self {
            source: envelope.source,
            id: envelope.event_id,
            received_at: envelope.received_at,
            replayed_at: envelope.replayed_at,
            released_from: envelope.released_from,
            payload: payload.ok_or(EnvelopeError::NoContent)?,
        })
    }
}

impl Webhook<'_> {
    fn into_delivery(mut self, file: &[u8]) -> Option<Delivery> {
        let body = match (self.body, self.body_text, self.body_base64) {
            (Some(json), ..) => with_surrounding_space(json.get(), file).to_vec(),
            (_, Some(text), _) => text.into_bytes(),
            (.., base64) => BASE64_STANDARD.decode(base64?).ok()?,
        };
        self.headers.extend(self.content_type.map(|value| ("content-type".to_owned(), value)));
        let Self { event, delivery, headers, .. } = self;
        Some(Delivery { event, delivery, headers, body: body.into() })
    }
}

/// Widens `value`, which is borrowed from `file`, over the white space on both sides.
fn with_surrounding_space<'a>(value: &str, file: &'a [u8]) -> &'a [u8] {
    let start = value.as_ptr().addr() - file.as_ptr().addr();
    let after = file[start + value.len()..].trim_ascii_start();
    &file[file[..start].trim_ascii_end().len()..file.len() - after.len()]
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}

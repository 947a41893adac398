//! An event: something that a stranger wrote, and how it reached us.
//!
//! These types hold unscreened text, so none of them is `Debug`, `Display` or `Serialize`. The only
//! way out is [`Event::to_envelope`].

mod envelope;

use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;

pub use envelope::EnvelopeError;

/// The number of a record in the ledger, unique across harnesses.
pub type RunId = i64;

/// The source of every write, and the receiver that its records name.
pub const API: &str = "api";

/// One accepted event.
#[derive(Clone)]
pub struct Event {
    /// Where it came from, such as `webhook.github`.
    pub source: String,
    /// Its id, which is safe to log.
    pub id: String,
    /// When it was accepted.
    pub received_at: Timestamp,
    /// When this copy was made by a release or a trigger.
    pub replayed_at: Option<Timestamp>,
    /// The hold that this copy was released from.
    pub released_from: Option<RunId>,
    /// What was sent.
    pub payload: Payload,
}

/// A random id for an event that brought none.
pub fn new_id() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}

/// `offered` if it is a plain name, else a new id.
pub fn safe_id(offered: String) -> String {
    if is_plain_name(&offered) { offered } else { new_id() }
}

/// Whether an id or a source's name can stand in the ledger, the logs and the environment.
pub fn is_plain_name(name: &str) -> bool {
    (1..=72).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

impl Event {
    /// An event that arrives now, with an id of our own.
    pub fn new(source: impl Into<String>, payload: Payload) -> Self {
        Self {
            source: source.into(),
            id: new_id(),
            received_at: Timestamp::now(),
            replayed_at: None,
            released_from: None,
            payload,
        }
    }
}

/// What a source sent.
#[derive(Clone)]
pub enum Payload {
    /// A webhook delivery.
    Webhook(Delivery),
    /// A channel notification.
    Channel {
        /// Its text.
        content: String,
        /// Its attributes.
        meta: BTreeMap<String, String>,
    },
    /// A write to a memory store.
    Api {
        /// Its title.
        title: Option<String>,
        /// Its text.
        text: String,
    },
}

impl Payload {
    /// About how many bytes it holds.
    pub fn size(&self) -> usize {
        match self {
            Self::Webhook(delivery) => delivery.body.len(),
            Self::Channel { content, meta } => {
                content.len()
                    + meta.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>()
            }
            Self::Api { title, text } => title.as_ref().map_or(0, String::len) + text.len(),
        }
    }

    /// The sort of source: `webhook`, `channel` or `api`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Webhook(_) => "webhook",
            Self::Channel { .. } => "channel",
            Self::Api { .. } => API,
        }
    }
}

/// A webhook request, less the headers that carry secrets.
#[derive(Clone, Default)]
pub struct Delivery {
    /// The sender's name for this sort of event.
    pub event: Option<String>,
    /// The sender's id for this delivery.
    pub delivery: Option<String>,
    /// The headers, with names in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body, as received.
    pub body: Bytes,
}

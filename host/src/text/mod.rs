//! From an event to the text that is screened, and from that text to what a guard sees.

mod chunk;
mod credentials;
mod json;
mod position;
mod view;

use std::{borrow::Cow, ops::Range};

use sha2::{Digest, Sha256};

use crate::event::Payload;
pub use chunk::Chunking;
pub use json::mend_surrogates;
pub use position::Position;
pub use view::{Markers, View};

const SEPARATOR: &str = "\n\n";

/// The screened text of one input, followed by the rest of it, which only the mechanical layer
/// reads. It is neither `Debug`, `Display` nor `Serialize`, so that it cannot be logged.
#[derive(Default)]
pub struct Document {
    text: String,
    /// Where the screened text ends.
    screened: usize,
    /// The names of all the fields, end to end.
    names: String,
    fields: Vec<Field>,
}

#[derive(Clone)]
struct Field {
    name: Range<usize>,
    value: Range<usize>,
}

impl Document {
    /// A text that is screened whole.
    pub fn plain(text: String) -> Self {
        let fields = vec![Field { name: 0..4, value: 0..text.len() }];
        Self { screened: text.len(), text, names: "text".to_owned(), fields }
    }

    /// A webhook's body: its strings if it is JSON, else all of it.
    pub fn from_body(body: &[u8]) -> Self {
        let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(body);
        let parsed = json::document(form_payload(body).as_deref().unwrap_or(&text));
        parsed.unwrap_or_else(|| Self::plain(text.into_owned()))
    }

    /// What an event says.
    pub fn of(payload: &Payload) -> Self {
        let mut document = Self::default();
        match payload {
            Payload::Webhook(delivery) => {
                document = Self::from_body(&delivery.body);
                // No signature covers the headers, and the agent reads them too.
                for (name, value) in &delivery.headers {
                    document.push_rest(name);
                    document.push_rest(value);
                }
            }
            Payload::Channel { content, meta } => {
                document.push_field("content", content);
                for (key, value) in meta {
                    document.push_field(&format!("meta.{key}"), value);
                }
                let (plain, odd): (Vec<_>, Vec<_>) = meta.keys().partition(|key| is_plain(key));
                odd.into_iter().for_each(|key| document.push_field(KEY, key));
                plain.into_iter().for_each(|key| document.push_rest(key));
            }
            Payload::Api { title, text } => {
                document.push_field("title", title.as_deref().unwrap_or_default());
                document.push_field("text", text);
            }
        }
        document
    }

    /// The same document, with more for the mechanical layer to read.
    pub fn with_rest(mut self, rest: &str) -> Self {
        if !rest.is_empty() {
            self.push_rest(rest);
        }
        self
    }

    /// What only the mechanical layer reads.
    pub fn rest(&self) -> &str {
        self.text[self.screened..].trim_start_matches('\n')
    }

    /// The screened text.
    pub fn screened(&self) -> &str {
        &self.text[..self.screened]
    }

    /// The screened text, then the keys, headers and values that it leaves out. The spans of
    /// findings are ranges of this.
    pub fn whole(&self) -> &str {
        &self.text
    }

    /// The SHA-256 of the screened text, in hex.
    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(self.screened()))
    }

    /// The name of each part of the screened text, and its range.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.fields.iter().map(|field| (&self.names[field.name.clone()], field.value.clone()))
    }

    /// Adds to the screened text. All of it is added before any of the rest.
    fn push_field(&mut self, name: &str, value: &str) {
        if !value.is_empty() {
            self.push_rest(value);
            self.screened = self.text.len();
            let value = self.screened - value.len()..self.screened;
            self.fields.push(Field { name: append(&mut self.names, name), value });
        }
    }

    fn push_rest(&mut self, value: &str) {
        if !self.text.is_empty() {
            self.text.push_str(SEPARATOR);
        }
        self.text.push_str(value);
    }
}

/// The name of a field whose text is an object's key.
const KEY: &str = "(key)";

/// What a form holds, if its one field is `payload`.
pub fn form_payload(body: &[u8]) -> Option<Cow<'_, str>> {
    let mut fields = form_urlencoded::parse(body.starts_with(b"payload=").then_some(body)?);
    let (_, payload) = fields.next()?;
    fields.next().is_none().then_some(payload)
}

/// Whether a key is too short and too bare to carry prose.
fn is_plain(key: &str) -> bool {
    (1..=40).contains(&key.len())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$:@/-".contains(&byte))
}

fn append(to: &mut String, text: &str) -> Range<usize> {
    to.push_str(text);
    to.len() - text.len()..to.len()
}

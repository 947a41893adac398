//! What an MCP server says, and the stream of events that it says it in.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::Response;
use serde_json::{Value, json, value::RawValue};
use sse_stream::{Sse, SseByteStream};

use super::{ChannelError, members::Members};
use crate::{event::Payload, text::mend_surrogates};

pub(super) const MAX_MESSAGE: usize = 25 << 20;

/// A message that calls for something.
pub(super) enum Message {
    Notification(Payload),
    /// The answer that a request must get.
    Answer(Value),
    /// The result of our own request.
    Result(Value),
    Unreadable,
}

impl Message {
    /// The messages in `json`, which is one or a batch.
    pub(super) fn all_in(json: &str) -> Vec<Self> {
        let json = mend_surrogates(json);
        let batch = serde_json::from_str::<Vec<&RawValue>>(&json);
        match batch.or_else(|_| serde_json::from_str(&json).map(|one| vec![one])) {
            Ok(batch) => batch.iter().filter_map(|one| Self::of(one.get())).collect(),
            Err(_) if json.is_empty() => Vec::new(),
            Err(_) => vec![Self::Unreadable],
        }
    }

    fn of(json: &str) -> Option<Self> {
        let members = Members::of(json);
        let parsed = |name| serde_json::from_str::<Value>(members.json(&[name])?).ok();
        Some(match members.string(&["method"]).as_deref() {
            None => Self::Result(parsed("result")?),
            Some("notifications/claude/channel") => {
                notification(&members).map_or(Self::Unreadable, Self::Notification)
            }
            Some("ping") => {
                Self::Answer(json!({"jsonrpc": "2.0", "id": parsed("id")?, "result": {}}))
            }
            Some(_) => {
                let error = json!({"code": -32601, "message": "Method not found"});
                Self::Answer(json!({"jsonrpc": "2.0", "id": parsed("id")?, "error": error}))
            }
        })
    }
}

fn notification(message: &Members) -> Option<Payload> {
    let params = Members::of(message.json(&["params"])?);
    let text = |json: &str| serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
    let meta = Members::of(params.json(&["meta"]).unwrap_or_default()).into_pairs();
    let meta = meta.map(|(key, value)| (key.into_owned(), text(value))).collect();
    Some(Payload::Channel { content: text(params.json(&["content"])?), meta })
}

/// The events of a stream. The parser would buffer one without end, so bytes are counted first.
pub(super) fn events(response: Response) -> impl Stream<Item = Result<Sse, ChannelError>> + Unpin {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let (counter, mut line) = (unparsed.clone(), 0);
    let bytes = response.bytes_stream().map(move |bytes| {
        let bytes = shorten(bytes.map_err(io::Error::other)?, &mut line);
        let is_within = counter.fetch_add(bytes.len(), Relaxed) < 2 * MAX_MESSAGE;
        if is_within { Ok(bytes) } else { Err(io::Error::from(io::ErrorKind::FileTooLarge)) }
    });
    Box::pin(SseByteStream::new(bytes).map(move |event| {
        unparsed.store(0, Relaxed);
        event.map_err(|_| ChannelError::Broken)
    }))
}

/// Leaves out the rest of a `line` that has passed the limit. Its event is then unreadable but keeps
/// its id. Breaking off instead would have the server send it again, ahead of all others, for ever.
fn shorten(bytes: Bytes, line: &mut usize) -> Bytes {
    let end = memchr::memchr2(b'\n', b'\r', &bytes).unwrap_or(bytes.len());
    let is_cut_already = *line == usize::MAX;
    let room = MAX_MESSAGE.saturating_sub(*line).min(end);
    // The cut must not fall within a character.
    let rest_of_character = bytes[room..end].iter().take_while(|&&byte| byte >> 6 == 0b10);
    let kept = if is_cut_already { 0 } else { room + rest_of_character.count() };
    *line = match memchr::memrchr2(b'\n', b'\r', &bytes) {
        Some(last) => bytes.len() - last - 1,
        None if is_cut_already || kept < end => usize::MAX,
        None => *line + end,
    };
    if kept == end { bytes } else { [&bytes[..kept], &bytes[end..]].concat().into() }
}

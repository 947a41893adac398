//! LiteLLM's generic guardrail: the write API's call in LiteLLM's words. It keeps no file.

use std::{collections::HashSet, sync::Arc};

use axum::{Json, body::Body, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{Daemon, api::Decision, request::Refusal};
use crate::{blocking, text::Document};

/// The parts of a call that a model reads, or that it wrote.
#[derive(Serialize, Deserialize)]
struct Call {
    #[serde(skip_serializing)]
    texts: Option<Vec<String>>,
    structured_messages: Option<Box<RawValue>>,
    tool_calls: Option<Box<RawValue>>,
    tools: Option<Box<RawValue>>,
}

impl Call {
    /// The texts, whole, and then whatever else the other parts say.
    fn document(&self) -> Document {
        let others =
            Document::from_body(&serde_json::to_vec(self).expect("a call has only string keys"));
        let texts = self.texts.iter().flatten().map(String::as_str);
        let seen: HashSet<_> = texts.clone().collect();
        let more = others.fields().map(|(_, range)| &others.screened()[range]);
        let is_image =
            |text: &str| text.starts_with("data:image/") && !text.contains(char::is_whitespace);
        let more = more.filter(|text| !seen.contains(text) && !is_image(text));
        Document::plain(texts.chain(more).collect::<Vec<_>>().join("\n\n")).with_rest(others.rest())
    }
}

pub(super) async fn guardrail(
    State(daemon): State<Arc<Daemon>>,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let (limit, shape) = (daemon.loaded().config.api.max_body, r#"{"texts": [string], …}"#);
    let (call, _share): (Call, _) = daemon.read_json(body, limit, shape).await?;
    let document = blocking::run(move || call.document()).await;
    Ok(Json(match daemon.decide(document.into(), None).await?.decision {
        Decision::Clean => json!({"action": "NONE"}),
        Decision::Quarantine | Decision::Reject => {
            json!({"action": "BLOCKED", "blocked_reason": "holdgate withheld this text"})
        }
    }))
}

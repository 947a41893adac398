//! LiteLLM's generic guardrail: the write API's call in LiteLLM's words. It keeps no file.

use std::sync::Arc;

use axum::{Json, body::Body, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{Daemon, api::Decision, request::Refusal};
use crate::{blocking, text::Document};

/// The parts of a call that a model reads, or that it wrote.
#[derive(Serialize, Deserialize)]
struct Call {
    texts: Option<Vec<String>>,
    tool_calls: Option<Box<RawValue>>,
    tools: Option<Box<RawValue>>,
}

pub(super) async fn guardrail(
    State(daemon): State<Arc<Daemon>>,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    let (limit, shape) = (daemon.loaded().config.api.max_body, r#"{"texts": [string], …}"#);
    let (call, _share): (Call, _) = daemon.read_json(body, limit, shape).await?;
    let json = serde_json::to_vec(&call).expect("a call has only string keys");
    let document = blocking::sized(json.len(), move || Document::from_body(&json)).await;
    Ok(Json(match daemon.decide(document.into(), None).await?.decision {
        Decision::Clean => json!({"action": "NONE"}),
        Decision::Quarantine | Decision::Reject => {
            json!({"action": "BLOCKED", "blocked_reason": "holdgate withheld this text"})
        }
    }))
}

//! What only the Unix socket offers: control, and the two operations that give away scores.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, Query, State},
    routing::{get, post},
};
use bytes::Bytes;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Daemon, classify,
    request::{self, Refusal},
};
use crate::{
    control::{Acted, Action},
    event::{self, Delivery, Event, Payload, RunId},
    guard::Examination,
    saved,
    setting::Size,
};

/// Room for the largest delivery, in base64.
const MAX_BODY: Size = Size::mib(384);

const MANUAL: &str = "manual";

type Shared = State<Arc<Daemon>>;

pub(super) fn routes() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/v1/holds/{id}/{action}", post(act))
        .route("/v1/trigger", post(trigger))
        .route("/v1/reload", post(reload))
        .route("/v1/classify", get(classify::terms).post(classify::classify))
        .route("/v1/probe", post(probe))
}

async fn act(
    State(daemon): Shared,
    Path((id, action)): Path<(RunId, Action)>,
) -> Result<Json<Acted>, Refusal> {
    let acting = daemon.clone();
    let acted = daemon.see_through(async move {
        match action {
            Action::Release => acting.release(id).await,
            Action::Drop => acting.drop_hold(id).await,
            Action::Rescreen => acting.rescreen(id).await,
        }
    });
    let acted = acted.await?;
    tracing::info!(hold = id, %action, outcome = %acted.outcome, run_id = acted.run_id, "acted");
    Ok(Json(acted))
}

#[derive(Deserialize)]
struct Triggered {
    harness: String,
}

async fn trigger(
    State(daemon): Shared,
    Query(query): Query<Triggered>,
    body: Body,
) -> Result<Json<Acted>, Refusal> {
    let (body, _share) = request::read(body, MAX_BODY, &daemon.bodies.programs).await?;
    let event = (!body.is_empty()).then(|| event_in(body)).transpose()?;
    daemon.see_through(daemon.clone().trigger(query.harness, event)).await.map(Json)
}

/// The event of an event file. Any other file is taken for a webhook's body.
fn event_in(file: Bytes) -> Result<Event, Refusal> {
    let text = saved::verbatim(&file).unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}');
    // Going by its words, a damaged event file is refused rather than run as a body.
    if ["\"version\"", "\"event_id\"", "\"received_at\""].iter().all(|member| text.contains(member))
    {
        let event = Event::from_envelope(text.as_bytes());
        let event = event.map_err(|error| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error))?;
        let source = if event::is_plain_name(&event.source) { event.source } else { MANUAL.into() };
        return Ok(Event { source, ..event });
    }
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    let headers = is_json.then(|| ("content-type".to_owned(), "application/json".to_owned()));
    let body = if is_json { text.to_owned().into() } else { file.clone() };
    Ok(Event::new(
        MANUAL,
        Payload::Webhook(Delivery {
            headers: headers.into_iter().collect(),
            body,
            ..Delivery::default()
        }),
    ))
}

async fn reload(State(daemon): Shared) -> Result<Json<Value>, Refusal> {
    daemon.reload().await.map_err(|error| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error))?;
    Ok(Json(json!({"reloaded": true})))
}

async fn probe(State(daemon): Shared) -> Json<Vec<Examination>> {
    Json(daemon.loaded().screener.examine().await)
}

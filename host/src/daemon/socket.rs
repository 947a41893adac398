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
    event::{Delivery, Event, Payload, RunId},
    guard::Examination,
    setting::Size,
};

/// Room for the largest delivery, in base64.
const MAX_BODY: Size = Size::mib(384);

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
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "only the presence of these members matters")]
    struct Enveloped {
        version: u64,
        event_id: String,
    }

    let unmarked = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file);
    if serde_json::from_slice::<Enveloped>(unmarked).is_ok() {
        return Event::from_envelope(unmarked)
            .map_err(|error| Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error));
    }
    let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(unmarked).is_ok();
    let headers = is_json.then(|| ("content-type".to_owned(), "application/json".to_owned()));
    let body = if is_json { file.slice_ref(unmarked) } else { file };
    Ok(Event::new(
        "manual",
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

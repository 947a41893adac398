//! The write API, for memory stores. No reply carries a score, so no caller can tune against one.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, Query, Request, State, rejection::QueryRejection},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::{StatusCode, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use super::{Daemon, litellm, request::Refusal, screening::document_of};
use crate::{
    blocking,
    event::{self, API, Event, Payload, RunId},
    guard::Pace,
    ledger::{self, LedgerError, Reason, Record, Tables, Trigger, Unscreened, WriteState},
    sanitize::sanitize,
    screen::{Mode, is_false},
    text::Document,
};

const CHANGES_A_PAGE: u32 = 1000;

pub(super) fn routes() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/v1/screen", post(screen).get(changes))
        .route("/v1/screen/{id}", get(state))
        .route("/v1/sanitize", post(read_seam))
        .route("/beta/litellm_basic_guardrail_api", post(litellm::guardrail))
}

/// The same routes, which exist only while there is a token, and only for those who offer it.
pub(super) fn routes_for_tcp(daemon: &Arc<Daemon>) -> Router<Arc<Daemon>> {
    routes().route_layer(middleware::from_fn_with_state(daemon.clone(), authorise))
}

async fn authorise(
    State(daemon): State<Arc<Daemon>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let closed = || {
        Refusal::new(
            StatusCode::NOT_FOUND,
            "the write API is served here only when [api] has a token",
        )
    };
    let loaded = daemon.loaded();
    let (token, headers) = (loaded.api_token.as_ref().ok_or_else(closed)?, request.headers());
    let is_offered = token.matches_bearer(headers.get(header::AUTHORIZATION))
        || headers.get("x-api-key").is_some_and(|key| token.matches(key.as_bytes()));
    if !is_offered {
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "the token does not match"));
    }
    Ok(next.run(request).await)
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Decision {
    Clean,
    Quarantine,
    Reject,
}

#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Decided {
    pub(super) decision: Decision,
    hash: String,
    id: Option<RunId>,
    #[serde(skip_serializing_if = "is_false")]
    degraded: bool,
}

/// A field that we did not know of would be stored by the caller, and never screened.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Write {
    text: String,
    title: Option<String>,
}

async fn screen(State(daemon): State<Arc<Daemon>>, body: Body) -> Result<Response, Refusal> {
    let limit = daemon.loaded().config.api.max_body;
    let (Write { text, title }, _share) =
        daemon.read_json(body, limit, r#"{"text": string, "title"?: string}"#).await?;
    let payload = Payload::Api { title, text };
    let decided = daemon.decide(document_of(payload.clone()).await, Some(payload)).await?;
    let status =
        if decided.decision == Decision::Reject { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    Ok((status, Json(decided)).into_response())
}

impl Daemon {
    /// Screens and records a write. A hold is a quarantine of `payload`; with none, nothing is kept.
    pub(super) async fn decide(
        self: &Arc<Self>,
        document: Arc<Document>,
        payload: Option<Payload>,
    ) -> Result<Decided, Refusal> {
        let loaded = self.loaded();
        self.ledger.files().require_room(loaded.min_free())?;
        if self.ledger.is_failing() {
            return Err(Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "the ledger cannot be written",
            ));
        }
        let mut record = Record {
            event_id: event::new_id(),
            ..Record::without_event(self.ledger.next_id(), API, Trigger::Api)
        };
        let mut decided =
            Decided { decision: Decision::Clean, hash: String::new(), id: None, degraded: true };
        if loaded.api_settings.mode.value == Mode::Off {
            (decided.hash, record.unscreened) = (document.hash(), Some(Unscreened::ModeOff));
        } else {
            let screening = loaded.screener.begin(document, Pace::Event);
            let summary =
                self.stopping.run_until_cancelled(screening.summarise(&loaded.api_settings)).await;
            let summary = summary.ok_or_else(Refusal::stopping)?;
            self.metrics.count_verdict(API, API, &summary);
            self.metrics.count_calls(&screening);
            decided.hash = summary.hash.clone();
            decided.degraded =
                summary.degraded || summary.error.is_some() || summary.mode == Mode::Shadow;
            record.take_verdict(summary);
        }
        match record.reason {
            None => record.end(ledger::State::Succeeded, None),
            Some(Reason::ScreenHold) => {
                (decided.decision, decided.degraded) = (Decision::Quarantine, false)
            }
            Some(_) => (decided.decision, decided.degraded) = (Decision::Reject, false),
        }
        match payload.filter(|_| record.held_at.is_some()) {
            Some(payload) => {
                let keeping = Box::pin(self.clone().keep(record, payload, decided.hash.clone()));
                let kept = self.see_through(keeping).await?;
                decided.id = Some(kept).filter(|_| decided.decision == Decision::Quarantine);
            }
            None => {
                (record.has_files, record.held_at, record.rescreen_at) = (false, None, None);
                self.announce(&record);
                self.ledger.later(move |tables| tables.put(&record)).await;
            }
        }
        Ok(decided)
    }

    /// Makes a held write durable, unless the same text is already in quarantine.
    async fn keep(
        self: Arc<Self>,
        record: Record,
        payload: Payload,
        hash: String,
    ) -> Result<RunId, Refusal> {
        let (id, is_hold) = (record.run_id, record.is_hold());
        let earlier =
            move |tables: Tables| if is_hold { tables.quarantine_of(&hash) } else { Ok(None) };
        if let Some(earlier) = self.ledger.read(&earlier)? {
            return Ok(earlier);
        }
        let event = Event { id: record.event_id.clone(), ..Event::new(API, payload) };
        self.ledger.store(&event, vec![id], self.loaded().min_free()).await?;
        let entry = record.clone();
        let enter = move |tables: Tables| {
            earlier(tables)?.map_or_else(|| tables.put(&entry).map(|()| id), Ok)
        };
        let kept = self.ledger.commit(enter).await;
        match kept {
            Ok(kept) if kept == id => self.announce(&record),
            _ => drop(self.ledger.discard(vec![id]).await),
        }
        Ok(kept?)
    }
}

async fn state(
    State(daemon): State<Arc<Daemon>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Refusal> {
    let record = id
        .parse()
        .map_or(Ok::<_, LedgerError>(None), |id| daemon.ledger.read(|tables| tables.get(id)))?;
    let state = record.as_ref().and_then(WriteState::of);
    let state = state
        .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no quarantined write has this id"))?;
    Ok(Json(json!({"state": state})))
}

#[derive(Deserialize)]
struct Since {
    since: Option<i64>,
}

async fn changes(
    State(daemon): State<Arc<Daemon>>,
    query: Result<Query<Since>, QueryRejection>,
) -> Result<Json<Value>, Refusal> {
    let malformed = |_| {
        Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            "`since` must be a cursor from an earlier reply, or 0",
        )
    };
    let since = query.map_err(malformed)?.since.unwrap_or(0);
    let changes =
        daemon.ledger.study(move |tables| tables.changes_since(since, CHANGES_A_PAGE)).await?;
    Ok(Json(
        json!({"cursor": changes.last().map_or(since, |change| change.cursor), "changes": changes}),
    ))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Texts {
    Text(String),
    Texts(Vec<String>),
}

impl Texts {
    fn each(&mut self) -> &mut [String] {
        match self {
            Self::Text(text) => std::slice::from_mut(text),
            Self::Texts(texts) => texts,
        }
    }
}

async fn read_seam(State(daemon): State<Arc<Daemon>>, body: Body) -> Result<Json<Texts>, Refusal> {
    let (limit, shape) =
        (daemon.loaded().config.api.max_body, r#"{"text": string} or {"texts": [string]}"#);
    let (mut texts, _share): (Texts, _) = daemon.read_json(body, limit, shape).await?;
    let bytes = texts.each().iter().map(String::len).sum();
    let clean = move || {
        texts.each().iter_mut().for_each(|text| *text = sanitize(text).into_owned());
        texts
    };
    Ok(Json(blocking::sized(bytes, clean).await))
}

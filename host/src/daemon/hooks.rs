//! `POST /hooks/NAME`. The reply is made before any verdict exists.

use std::sync::{Arc, LazyLock};

use axum::{
    Json, Router,
    extract::{Path, Request, State},
    routing::post,
};
use http::{StatusCode, header::CONTENT_ENCODING};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{
    Daemon, Loaded,
    request::{self, Refusal},
};
use crate::{
    blocking,
    event::{self, Event, Payload, RunId},
    ledger::{self, DeliveryKey, Reason, Record, Unscreened},
    source::{Limiter, RateLimit, Verified},
};

/// Anyone can earn a refusal, and must not be able to fill the log with them.
static LOGGED_REFUSALS: LazyLock<Limiter> =
    LazyLock::new(|| Limiter::new(RateLimit::per_minute(30)));

#[derive(Serialize)]
struct Receipt {
    webhook: String,
    event_id: String,
    decision: &'static str,
    firings: Vec<Firing>,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Firing {
    harness: String,
    decision: ledger::State,
    run_id: Option<RunId>,
    reason: Option<Reason>,
}

impl From<Record> for Firing {
    fn from(Record { harness, state, run_id, reason, unscreened, .. }: Record) -> Self {
        match unscreened {
            Some(Unscreened::ModeOff) => {
                Self { harness, decision: state, run_id: Some(run_id), reason }
            }
            _ => Self { harness, decision: ledger::State::Screening, run_id: None, reason: None },
        }
    }
}

pub(super) fn routes() -> Router<Arc<Daemon>> {
    Router::new().route("/hooks/{name}", post(receive))
}

async fn receive(
    State(daemon): State<Arc<Daemon>>,
    Path(name): Path<String>,
    request: Request,
) -> Result<(StatusCode, Json<Receipt>), Refusal> {
    let loaded = daemon.loaded();
    let webhook = loaded
        .webhooks
        .get(&name)
        .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no such webhook"))?;
    let (webhook, source) = (webhook.clone(), format!("webhook.{name}"));
    let receipt = async {
        let (head, body) = request.into_parts();
        // A receiver would inflate what we had screened only as noise.
        if head.headers.get_all(CONTENT_ENCODING).iter().any(|coding| coding != "identity") {
            return Err(Refusal::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "a compressed body cannot be screened",
            ));
        }
        let (body, share) =
            request::read(body, webhook.config.max_body, &daemon.bodies.strangers).await?;
        let verified =
            blocking::sized(body.len(), move || webhook.verify(&head.headers, body)).await;
        let verified = verified.ok_or_else(|| {
            Refusal::new(StatusCode::UNAUTHORIZED, "the signature does not match")
        })?;
        // Unboxed, it would take room in this future and twice in the task, for every sender.
        let taking = Box::pin(daemon.clone().take(loaded, name, verified));
        daemon.see_through(async { (taking.await, share).0 }).await
    };
    let receipt = receipt.await;
    let outcome = match &receipt {
        Ok(receipt) => receipt.decision,
        Err(refusal) => {
            if LOGGED_REFUSALS.take().is_ok() {
                tracing::warn!(
                    source,
                    status = refusal.status.as_u16(),
                    why = refusal.why,
                    "refused"
                );
            }
            refusal.status.as_str()
        }
    };
    daemon.metrics.count_delivery(source, outcome);
    Ok((StatusCode::ACCEPTED, Json(receipt?)))
}

impl Daemon {
    async fn take(
        self: Arc<Self>,
        loaded: Arc<Loaded>,
        name: String,
        verified: Verified,
    ) -> Result<Receipt, Refusal> {
        let Verified { delivery, is_wanted, is_trusted } = verified;
        let source = format!("webhook.{name}");
        let key = delivery.delivery.as_deref().map(|id| DeliveryKey::new(&source, id));
        let own_id = delivery.delivery.clone().unwrap_or_default();
        let event =
            Event { id: event::safe_id(own_id), ..Event::new(source, Payload::Webhook(delivery)) };

        let (webhook, event_id) = (&loaded.webhooks[&name], event.id.clone());
        let receipt =
            |decision, firings| Ok(Receipt { webhook: name.clone(), event_id, decision, firings });
        let unstored =
            |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "the event cannot be stored");
        if !is_wanted || loaded.routes(&event.source).next().is_none() {
            return receipt("ignored", Vec::new());
        }
        if key
            .map_or(Ok(false), |key| self.ledger.read(|tables| tables.has_seen(key)))
            .map_err(unstored)?
        {
            return receipt("duplicate", Vec::new());
        }
        let limited = |wait| {
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, "over the rate limit").retry_after(wait)
        };
        webhook.limiter.take().map_err(limited)?;
        match self.accept(&loaded, event, key, is_trusted).await.map_err(unstored)? {
            Some(records) => receipt("fired", records.into_iter().map(Firing::from).collect()),
            None => receipt("duplicate", Vec::new()),
        }
    }
}

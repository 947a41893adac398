//! The classify operation. It gives away scores, so only the socket offers it. It is bulk work, it
//! reads no file, and its replies hold no text.

use std::{sync::Arc, time::Instant};

use axum::{Json, body::Body, extract::State};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Daemon, Loaded, request::Refusal};
use crate::{
    control::{Classified, Opinion, Terms},
    guard::Pace,
    screen::{ChunkResult, Summary, Verdict},
    setting::Size,
    text::Document,
};

const MAX_BODY: Size = Size::mib(128);

pub(super) async fn terms(State(daemon): State<Arc<Daemon>>) -> Json<Terms> {
    let loaded = daemon.loaded();
    let asked = loaded.screener.policies_of(&loaded.settings);
    Json(Terms {
        digest: digest(&loaded),
        policies: loaded.settings.policies.value.clone(),
        in_flight: asked.map(|(guard, _)| guard.config().max_concurrency).max().unwrap_or(1),
    })
}

#[derive(Deserialize)]
struct Asked {
    text: String,
}

pub(super) async fn classify(
    State(daemon): State<Arc<Daemon>>,
    body: Body,
) -> Result<Json<Classified>, Refusal> {
    let (Asked { text }, _share) = daemon.read_json(body, MAX_BODY, r#"{"text": string}"#).await?;
    let (loaded, began) = (daemon.loaded(), Instant::now());
    let screening = loaded.screener.begin(Document::plain(text).into(), Pace::Bulk);
    let judgement = daemon.stopping.run_until_cancelled(screening.judge(&loaded.settings)).await;
    let judgement = judgement.ok_or_else(Refusal::stopping)?;
    let summary = Summary::new(&judgement, began.elapsed());
    daemon.metrics.count_verdict("classify", "socket", &summary);
    daemon.metrics.count_calls(&screening);
    let against = judgement.results.iter().filter(|result| result.verdict != Verdict::Allow);
    let opinions = against.map(opinion).collect();
    Ok(Json(Classified { summary, digest: digest(&loaded), opinions }))
}

fn opinion(result: &ChunkResult) -> Opinion {
    let &ChunkResult { chunk, verdict, score, shadow, degraded, .. } = result;
    let (policy, error) = (result.policy.to_string(), result.error.map(|error| error.class));
    Opinion { policy, chunk, verdict, score, error, shadow, degraded }
}

/// See [`Terms::digest`]. The version stands for the steps between a text and a guard's view of it.
fn digest(loaded: &Loaded) -> String {
    let mut digest = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
    for (guard, policy) in loaded.screener.policies_of(&loaded.settings) {
        let chunk = guard.config().chunking().size();
        let rest = json!([policy.name, policy.thresholds, policy.shadow, chunk]);
        digest.update(guard.digest_of(policy).chain_update(rest.to_string()).finalize());
    }
    hex::encode(digest.finalize())
}

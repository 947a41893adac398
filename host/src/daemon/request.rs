//! Reading a request's body within bounds, and refusing a request without quoting it.

use std::{fmt, sync::Arc, time::Duration};

use axum::{
    Json,
    body::{Body, HttpBody},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{StatusCode, header};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout_at},
};

use super::Daemon;
use crate::{control::Refused, ledger::LedgerError, setting::Size, text::mend_surrogates};

/// The bytes of all the bodies in memory, beyond each one's allowance.
const BUDGET: usize = 52 << 20;
/// What a body may take without asking, so that large senders cannot crowd out ordinary ones.
const ALLOWANCE: usize = 32 << 10;
/// A body has this long, and a second more for each [`SLOWEST`] bytes that have come.
const PATIENCE: Duration = Duration::from_secs(10);
const SLOWEST: f64 = (256 << 10) as f64;

/// A reply that is not a success.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) why: String,
    retry_after: Option<u64>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, why: impl fmt::Display) -> Self {
        Self { status, why: why.to_string(), retry_after: None }
    }

    pub(super) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait.as_secs() + 1), ..self }
    }

    pub(super) fn stopping() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the daemon is stopping")
    }
}

impl From<LedgerError> for Refusal {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::NoRecord(_) => Self::new(StatusCode::NOT_FOUND, error),
            LedgerError::NoFile(_) => Self::new(StatusCode::CONFLICT, error),
            _ => Self::new(StatusCode::SERVICE_UNAVAILABLE, error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(Refused { error: self.why })).into_response();
        if let Some(seconds) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
        }
        response
    }
}

/// The memory that request bodies share. Strangers have a budget to themselves.
pub(super) struct BodyBudget {
    pub(super) strangers: Arc<Semaphore>,
    pub(super) programs: Arc<Semaphore>,
}

impl Default for BodyBudget {
    fn default() -> Self {
        Self {
            strangers: Semaphore::new(BUDGET).into(),
            programs: Semaphore::new(4 * BUDGET).into(),
        }
    }
}

/// A body's share of a budget, which it gives back when dropped.
pub(super) type Share = Option<OwnedSemaphorePermit>;

/// Reads a body of up to `limit`. It is charged to `budget` as it arrives, not as it is announced.
pub(super) async fn read(
    mut body: Body,
    limit: Size,
    budget: &Arc<Semaphore>,
) -> Result<(Bytes, Share), Refusal> {
    let too_large =
        || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("the body is over {limit}"));
    let announced = body.size_hint().lower();
    if announced > limit.0 {
        return Err(too_large());
    }
    let (began, mut share) = (Instant::now(), Share::None);
    let mut bytes = Vec::with_capacity(ALLOWANCE.min(announced as usize));
    loop {
        let deadline = began + PATIENCE + Duration::from_secs_f64(bytes.len() as f64 / SLOWEST);
        let data = match timeout_at(deadline, body.frame()).await {
            Ok(None) => return Ok((bytes.into(), share)),
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Ok(Some(Err(_))) => {
                return Err(Refusal::new(StatusCode::BAD_REQUEST, "the body is broken"));
            }
            Err(_) => {
                return Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"));
            }
        };
        let size = bytes.len() + data.len();
        if size as u64 > limit.0 {
            return Err(too_large());
        }
        let paid = share.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        if let owed @ 1.. = size.saturating_sub(ALLOWANCE).min(BUDGET) - paid {
            let busy =
                |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies at once");
            let more = budget.clone().try_acquire_many_owned(owed as u32).map_err(busy)?;
            match &mut share {
                Some(share) => share.merge(more),
                None => share = Some(more),
            }
        }
        bytes.extend_from_slice(&data);
    }
}

impl Daemon {
    /// Reads a program's JSON request. `shape` says what was expected, since the parser's own
    /// message would quote what came.
    pub(super) async fn read_json<T: DeserializeOwned>(
        &self,
        body: Body,
        limit: Size,
        shape: &str,
    ) -> Result<(T, Share), Refusal> {
        let (bytes, share) = read(body, limit, &self.bodies.programs).await?;
        // Serde would take an array for a struct.
        let is_object = bytes.trim_ascii_start().starts_with(b"{");
        let mended = || serde_json::from_str(&mend_surrogates(str::from_utf8(&bytes).ok()?)).ok();
        let place = match serde_json::from_slice(&bytes).or_else(|error| mended().ok_or(error)) {
            Ok(request) if is_object => return Ok((request, share)),
            Ok(_) => String::new(),
            Err(error) => {
                format!("; it differs at line {}, column {}", error.line(), error.column())
            }
        };
        Err(Refusal::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format_args!("the body must be {shape}{place}"),
        ))
    }

    /// Does `work` to its end even if the caller hangs up, which would otherwise drop it half done.
    pub(super) async fn see_through<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.tasks.spawn(work).await.unwrap_or_else(|_| Err(Refusal::stopping()))
    }
}

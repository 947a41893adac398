//! The console's paths: the page and its two files, the views that fill it, and the actions.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, Query, State},
    middleware::from_fn_with_state,
    response::{Html, IntoResponse, Response},
    routing::{get, post},
};
use http::{StatusCode, header::CONTENT_TYPE};
use maud::Markup;
use serde::Deserialize;

use super::{
    ConsoleError, Desk,
    access::{self, Access},
    health, hold, queue, shell,
};
use crate::{
    blocking,
    control::{Acted, Action, ControlError},
    event::RunId,
    ledger::{LedgerError, Queue},
    page,
};

const SCRIPT: &str = include_str!("assets/console.js");
const STYLE: &str = include_str!("assets/console.css");

type Shared = State<Arc<Desk>>;
type View = Result<Html<String>, ConsoleError>;

/// How many times the reader has asked for more than a view shows at first.
#[derive(Deserialize)]
struct More {
    #[serde(default)]
    more: u8,
}

pub(super) fn all(desk: Arc<Desk>, access: Arc<Access>) -> Router {
    let script = async || ([(CONTENT_TYPE, "text/javascript; charset=utf-8")], SCRIPT);
    let style =
        async || ([(CONTENT_TYPE, "text/css; charset=utf-8")], [page::THEME, STYLE].concat());
    Router::new()
        .route("/queue/{queue}", get(queue))
        .route("/holds/{id}", get(hold))
        .route("/holds/{id}/{action}", post(act))
        .route("/report", get(report))
        .route("/health", get(async |State(desk): Shared| html(health::view(&desk).await)))
        .route("/status", get(async |State(desk): Shared| html(health::status(&desk).await)))
        .route_layer(from_fn_with_state(access.clone(), access::token_only))
        // These three are the same for everyone.
        .route("/", get(async || html(shell::page())))
        .route("/console.js", get(script))
        .route("/console.css", get(style))
        .layer(from_fn_with_state(access, access::own_page_only))
        .with_state(desk)
}

async fn queue(State(desk): Shared, Path(queue): Path<Queue>, Query(more): Query<More>) -> View {
    read(move || queue::view(&desk, queue, more.of(queue::FIRST_ROWS))).await
}

async fn hold(State(desk): Shared, Path(id): Path<RunId>, Query(more): Query<More>) -> View {
    read(move || hold::view(&desk, id, more.of(hold::FIRST_BYTES) as usize)).await
}

async fn report(State(desk): Shared) -> View {
    read(move || (desk.report)(&desk.config)).await
}

async fn act(
    State(desk): Shared,
    Path((id, action)): Path<(RunId, Action)>,
) -> Result<Json<Acted>, ConsoleError> {
    // The page may be older than a release by someone else, and a second one would run it twice.
    if !desk.reader()?.record(id)?.is_open() {
        return Err(ConsoleError::NotOpen(id));
    }
    Ok(Json(desk.daemon.act(action, id).await?))
}

async fn read(view: impl FnOnce() -> Result<Markup, LedgerError> + Send + 'static) -> View {
    Ok(html(blocking::run(view).await?))
}

fn html(markup: Markup) -> Html<String> {
    Html(markup.into_string())
}

impl More {
    /// Each time shows four times as much.
    fn of(&self, first: u32) -> u32 {
        first.saturating_mul(4_u32.saturating_pow(self.more.into()))
    }
}

impl IntoResponse for ConsoleError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotOpen(_) | Self::Control(ControlError::Refused(_)) => StatusCode::CONFLICT,
            Self::Ledger(LedgerError::NoRecord(_)) => StatusCode::NOT_FOUND,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.to_string()).into_response()
    }
}

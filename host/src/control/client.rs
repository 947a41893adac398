//! Speaking to the daemon on its socket.

use std::path::PathBuf;

use reqwest::{Method, RequestBuilder};
use serde::de::{DeserializeOwned, IgnoredAny};

use super::{Acted, Action, Health, Refused};
use crate::{event::RunId, guard::Examination, outbound};

/// Why the daemon did not do as it was asked.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its documentation")]
pub enum ControlError {
    #[error("no daemon answers at {}; start `holdgate serve` with the same config", .0.display())]
    NoDaemon(PathBuf),
    #[error("{0}")]
    Refused(String),
    #[error("the daemon's reply was lost: {0}")]
    Lost(#[from] reqwest::Error),
}

/// A connection to one daemon.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    socket: PathBuf,
}

impl Client {
    /// A client for the daemon that listens on `socket`. Nothing is sent yet.
    pub fn new(socket: PathBuf) -> Result<Self, ControlError> {
        Ok(Self { http: outbound::builder(false).unix_socket(socket.clone()).build()?, socket })
    }

    /// Releases, drops or rescreens a hold.
    pub async fn act(&self, action: Action, hold: RunId) -> Result<Acted, ControlError> {
        self.send(self.request(Method::POST, &format!("/v1/holds/{hold}/{action}"))).await
    }

    /// Runs `harness`, unscreened, on an event file or a bare webhook body, or on nothing.
    pub async fn trigger(&self, harness: &str, event: Vec<u8>) -> Result<Acted, ControlError> {
        let request = self.request(Method::POST, "/v1/trigger").query(&[("harness", harness)]);
        self.send(request.body(event)).await
    }

    /// Has the daemon load its config again.
    pub async fn reload(&self) -> Result<(), ControlError> {
        self.send::<IgnoredAny>(self.request(Method::POST, "/v1/reload")).await.map(drop)
    }

    /// Has the daemon examine each of its guards.
    pub async fn probe(&self) -> Result<Vec<Examination>, ControlError> {
        self.send(self.request(Method::POST, "/v1/probe")).await
    }

    /// The daemon's health.
    pub async fn health(&self) -> Result<Health, ControlError> {
        self.send(self.request(Method::GET, "/health")).await
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("http://holdgate{path}"))
    }

    pub(super) async fn send<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ControlError> {
        match request.send().await {
            Ok(reply) if reply.status().is_success() => Ok(reply.json().await?),
            Ok(reply) => Err(ControlError::Refused(reply.json::<Refused>().await?.error)),
            Err(error) if error.is_connect() => Err(ControlError::NoDaemon(self.socket.clone())),
            Err(error) => Err(error.into()),
        }
    }
}

//! The one way that we call an HTTP server: directly, once, and at the address that was configured.

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use reqwest::{Client, ClientBuilder, Response, redirect, retry};

/// A builder for a client that follows no redirect and uses no proxy, either of which would hand
/// text and keys to a host that the operator never named.
pub fn builder(tls: bool) -> ClientBuilder {
    // This fails only when a provider is already installed.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = Client::builder()
        .user_agent(concat!("holdgate/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .no_proxy();
    // Reading the system's certificates takes longer than a whole scan.
    if tls { builder } else { builder.tls_certs_only([]) }
}

/// A client for `url`.
pub fn client(url: &url::Url) -> reqwest::Result<Client> {
    builder(url.scheme() == "https").build()
}

/// Why a reply's body could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyError {
    /// It is longer than the limit.
    TooLong,
    /// The connection broke.
    Broken,
}

/// Reads a reply's body, up to `limit` bytes.
pub async fn body(response: Response, limit: usize) -> Result<Bytes, BodyError> {
    match Limited::new(reqwest::Body::from(response), limit).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(BodyError::TooLong),
        Err(_) => Err(BodyError::Broken),
    }
}

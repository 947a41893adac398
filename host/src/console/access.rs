//! Who may use the console. Any local user can reach its port, and any site can make the operator's
//! browser send requests to it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use subtle::ConstantTimeEq;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types view",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// One launch's port and token.
pub(super) struct Access {
    port: u16,
    token: String,
}

impl Access {
    pub(super) fn new(port: u16) -> Self {
        Self { port, token: uuid::Uuid::new_v4().simple().to_string() }
    }

    /// A browser sends a fragment nowhere. A cookie would go to every other port of this host.
    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    /// The Host stops a site that has pointed its own name here, and the Origin any other site.
    fn is_own_page(&self, method: &Method, headers: &HeaderMap) -> bool {
        let names = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let host = names.iter().find(|&name| headers.get(header::HOST).is_some_and(|h| h == name));
        host.is_some_and(|host| match headers.get(header::ORIGIN) {
            Some(origin) => *origin == format!("http://{host}"),
            None => method.is_safe(),
        })
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let offered = headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes);
        let offered = offered.and_then(|value| value.strip_prefix(b"Bearer "));
        offered.is_some_and(|token| token.ct_eq(self.token.as_bytes()).into())
    }
}

/// Around every request.
pub(super) async fn own_page_only(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = if access.is_own_page(request.method(), request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "this request is not from the console's own page").into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Around every request that reads or acts.
pub(super) async fn token_only(
    State(access): State<Arc<Access>>,
    request: Request,
    next: Next,
) -> Response {
    if access.has_token(request.headers()) {
        return next.run(request).await;
    }
    let advice = "open the link that `holdgate console` printed: each launch has its own";
    (StatusCode::UNAUTHORIZED, advice).into_response()
}

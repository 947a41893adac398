//! How each sender proves itself, and where it names its events. Every comparison takes constant time.

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, HeaderValue, header::AUTHORIZATION};
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretSlice};
use serde::Deserialize;
use sha2::Sha256;

use crate::{secret::Secret, text::form_payload};

pub(super) const GITLAB_TOKEN: &str = "x-gitlab-token";
const STANDARD_ID: &str = "webhook-id";
const STANDARD_TIME: &str = "webhook-timestamp";
const STANDARD_SIGNATURE: &str = "webhook-signature";
const CLOCK_TOLERANCE_SECONDS: u64 = 300;

/// A value of `verify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// GitHub's HMAC.
    Github,
    /// Gitea's HMAC.
    Gitea,
    /// Forgejo's HMAC.
    Forgejo,
    /// GitLab's token, or its Standard Webhooks signature.
    Gitlab,
    /// A signature over the id, the time and the body.
    StandardWebhooks,
    /// A hex HMAC of the body.
    HmacSha256,
    /// The secret itself, as a bearer token.
    Bearer,
}

/// The headers to look in, in order.
pub(super) struct Headers {
    pub(super) signature: &'static [&'static str],
    pub(super) event: &'static [&'static str],
    pub(super) delivery: &'static [&'static str],
}

impl Scheme {
    /// Whether its payloads name a sender and authors.
    pub fn is_forge(self) -> bool {
        matches!(self, Self::Github | Self::Gitea | Self::Forgejo | Self::Gitlab)
    }

    pub(super) fn headers(self) -> Headers {
        let (signature, event, delivery): (&[_], &[_], &[_]) = match self {
            Self::Github => (&["x-hub-signature-256"], &["x-github-event"], &["x-github-delivery"]),
            Self::Gitea => (&["x-gitea-signature"], &["x-gitea-event"], &["x-gitea-delivery"]),
            Self::Forgejo => {
                (&["x-forgejo-signature"], &["x-forgejo-event"], &["x-forgejo-delivery"])
            }
            // Never `X-Gitlab-Event-UUID`, which distinct events can share.
            Self::Gitlab => (&[], &["x-gitlab-event"], &["idempotency-key", STANDARD_ID]),
            Self::StandardWebhooks => (&[], &[], &[STANDARD_ID]),
            Self::HmacSha256 | Self::Bearer => (
                &["x-signature-256", "x-hub-signature-256", "x-signature"],
                &["x-event"],
                &["x-delivery-id", "idempotency-key"],
            ),
        };
        Headers { signature, event, delivery }
    }
}

/// A scheme and its secret.
pub(super) struct Verifier {
    scheme: Scheme,
    secret: Secret,
    /// The secret as Standard Webhooks reads it.
    standard_key: Option<SecretSlice<u8>>,
}

impl Verifier {
    /// `None` if the scheme cannot use this secret.
    pub(super) fn new(scheme: Scheme, secret: Secret) -> Option<Self> {
        let encoded = match (scheme, secret.expose().strip_prefix("whsec_")) {
            (Scheme::StandardWebhooks, None) => Some(secret.expose()),
            (Scheme::StandardWebhooks | Scheme::Gitlab, encoded) => encoded,
            _ => None,
        };
        let key =
            encoded.and_then(|key| BASE64_STANDARD.decode(key).ok()).filter(|key| !key.is_empty());
        let is_usable = scheme != Scheme::StandardWebhooks || key.is_some();
        is_usable.then(|| Self { scheme, secret, standard_key: key.map(SecretSlice::from) })
    }

    pub(super) fn secret(&self) -> &Secret {
        &self.secret
    }

    /// Whether the sender knows the secret. `signature` is the value of the signature header.
    pub(super) fn accepts(
        &self,
        headers: &HeaderMap,
        signature: Option<&str>,
        body: &[u8],
    ) -> bool {
        match self.scheme {
            Scheme::Bearer => self.secret.matches_bearer(headers.get(AUTHORIZATION)),
            Scheme::StandardWebhooks => self.accepts_standard(headers, body).is_some(),
            Scheme::Gitlab => {
                headers.get(GITLAB_TOKEN).is_some_and(|token| self.secret.matches(token.as_bytes()))
                    || self.accepts_standard(headers, body).is_some()
            }
            _ => {
                let digest = signature.map(|text| text.strip_prefix("sha256=").unwrap_or(text));
                let Some(Ok(digest)) = digest.map(hex::decode) else { return false };
                let key = self.secret.expose().as_bytes();
                let signs =
                    |bytes: &[u8]| mac(key).chain_update(bytes).verify_slice(&digest).is_ok();
                // In form mode Gitea signs the JSON inside the form.
                let inside = || form_payload(body).filter(|_| self.scheme.is_forge());
                signs(body) || inside().is_some_and(|json| signs(json.as_bytes()))
            }
        }
    }

    /// Puts back the proof that an event file does not keep, or that has gone stale.
    pub(super) fn vouch(&self, headers: &mut HeaderMap, body: &[u8]) {
        let now = Timestamp::now().as_second();
        let was_signed = headers.contains_key(STANDARD_SIGNATURE);
        match self.standard_mac(headers, &now.to_string(), body).filter(|_| was_signed) {
            Some(mac) => {
                let signature =
                    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()));
                headers.extend(signature.try_into().map(|value| (name(STANDARD_SIGNATURE), value)));
                headers.insert(STANDARD_TIME, now.into());
            }
            None if self.scheme == Scheme::Gitlab => {
                let token = HeaderValue::from_bytes(self.secret.expose().as_bytes());
                headers.extend(token.map(|token| (name(GITLAB_TOKEN), token)));
            }
            None if self.scheme == Scheme::Bearer => {
                headers.insert(AUTHORIZATION, self.secret.bearer());
            }
            None => {}
        }
    }

    fn accepts_standard(&self, headers: &HeaderMap, body: &[u8]) -> Option<()> {
        let time = headers.get(STANDARD_TIME)?.to_str().ok()?;
        let skew = Timestamp::now().as_second().abs_diff(time.parse().ok()?);
        let mac = self.standard_mac(headers, time, body)?;
        let mut offered = headers.get(STANDARD_SIGNATURE)?.to_str().ok()?.split(' ');
        let is_signed = offered.any(|signature| {
            let digest =
                signature.strip_prefix("v1,").and_then(|v1| BASE64_STANDARD.decode(v1).ok());
            digest.is_some_and(|digest| mac.clone().verify_slice(&digest).is_ok())
        });
        (is_signed && skew <= CLOCK_TOLERANCE_SECONDS).then_some(())
    }

    fn standard_mac(&self, headers: &HeaderMap, time: &str, body: &[u8]) -> Option<Hmac<Sha256>> {
        let mut mac = mac(self.standard_key.as_ref()?.expose_secret());
        for part in [headers.get(STANDARD_ID)?.as_bytes(), b".", time.as_bytes(), b".", body] {
            mac.update(part);
        }
        Some(mac)
    }
}

/// The value of `X-Hub-Signature-256` for `body`.
pub fn github_signature(secret: &str, body: &[u8]) -> String {
    let digest = mac(secret.as_bytes()).chain_update(body).finalize().into_bytes();
    format!("sha256={}", hex::encode(digest))
}

fn mac(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("HMAC takes a key of any length")
}

fn name(header: &'static str) -> Option<http::HeaderName> {
    Some(http::HeaderName::from_static(header))
}

//! A webhook: checking a request's proof, and deciding whether anyone wants it.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use http::HeaderMap;
use serde::Deserialize;

use super::{
    Limiter, RateLimit, Scheme, authors,
    members::Members,
    scheme::{GITLAB_TOKEN, Verifier},
};
use crate::{
    event::Delivery,
    screen::Layer,
    secret::SecretName,
    setting::{self, Invalid, Size, require},
    text::form_payload,
};

/// Headers that carry somebody's credential. An agent reads the event file.
const CREDENTIALS: [&str; 4] = ["authorization", "proxy-authorization", "cookie", GITLAB_TOKEN];

/// A `[webhook.*]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// How the sender proves itself.
    pub verify: Scheme,
    /// What it proves that it knows.
    pub secret: SecretName,
    /// Where to look for the secret first.
    pub env_file: Option<PathBuf>,
    /// The events to take, as `EVENT` or `EVENT.ACTION`. By default, all of them.
    pub events: Option<Vec<String>>,
    /// Senders whose events are ignored.
    #[serde(default)]
    pub ignore_actors: Vec<String>,
    /// People whose own writing may go unscreened.
    #[serde(default)]
    pub trusted_actors: Vec<String>,
    /// How many events may come.
    #[serde(default)]
    pub rate_limit: RateLimit,
    /// The largest body.
    #[serde(default = "forge_limit")]
    pub max_body: Size,
    /// Replaces the scheme's header for the signature.
    pub signature_header: Option<String>,
    /// Replaces the scheme's header for the event's name.
    pub event_header: Option<String>,
    /// Replaces the scheme's header for the delivery id.
    pub delivery_header: Option<String>,
    /// How its events are screened.
    #[serde(default)]
    pub screen: Layer,
}

fn forge_limit() -> Size {
    Size::mib(25)
}

impl WebhookConfig {
    /// Checks the table, whose relative paths start at `folder`.
    pub fn settle(&mut self, folder: &Path) -> Result<(), Invalid> {
        self.env_file.iter_mut().for_each(|path| setting::anchor(path, folder));
        let forges = "only github, gitea, forgejo and gitlab name their actors; remove this key";
        require(
            self.verify.is_forge() || self.trusted_actors.is_empty(),
            "trusted_actors",
            forges,
        )?;
        let takes_some = self.events.as_ref().is_none_or(|events| !events.is_empty());
        require(takes_some, "events", "an empty list takes no event; remove the key to take all")?;
        require(
            (Size(1)..=Size::mib(256)).contains(&self.max_body),
            "max_body",
            "choose up to 256MiB",
        )
    }
}

/// A webhook with its secret.
pub struct Webhook {
    /// Its table.
    pub config: WebhookConfig,
    /// Counts its events.
    pub limiter: Limiter,
    verifier: Verifier,
}

/// A request whose sender knows the secret.
pub struct Verified {
    /// What is kept of it.
    pub delivery: Delivery,
    /// Whether it passes the event and actor filters.
    pub is_wanted: bool,
    /// Whether its sender, and the author of everything in it, are trusted.
    pub is_trusted: bool,
}

impl Webhook {
    /// Resolves the secret.
    pub fn new(config: &WebhookConfig) -> Result<Self, Invalid> {
        let secret = config.secret.resolve("secret", config.env_file.as_deref())?;
        let unusable =
            || Invalid::new("secret", "a Standard Webhooks secret is `whsec_` and then base64");
        Ok(Self {
            verifier: Verifier::new(config.verify, secret).ok_or_else(unusable)?,
            limiter: Limiter::new(config.rate_limit),
            config: config.clone(),
        })
    }

    /// Checks a request. Nothing in its body is parsed unless it passes.
    pub fn verify(&self, headers: &HeaderMap, body: Bytes) -> Option<Verified> {
        let (config, usual) = (&self.config, self.config.verify.headers());
        let header = |chosen: &Option<String>, usual: &[&str]| {
            let value = match chosen {
                Some(name) => headers.get(name),
                None => usual.iter().find_map(|&name| headers.get(name)),
            };
            value?.to_str().ok().filter(|value| !value.is_empty())
        };
        if !self.verifier.accepts(headers, header(&config.signature_header, usual.signature), &body)
        {
            return None;
        }
        let named = header(&config.event_header, usual.event).map(str::to_owned);
        let is_filtered = config.events.is_some() || !config.ignore_actors.is_empty();
        let needs_body = named.is_none() || is_filtered || !config.trusted_actors.is_empty();
        let json = needs_body
            .then(|| form_payload(&body).unwrap_or_else(|| String::from_utf8_lossy(&body)));
        let json = json.unwrap_or_default();
        let members = Members::of(json.trim_start_matches('\u{feff}'));

        let event = named.or_else(|| members.string(&["type"]));
        let sender = [&["sender", "login"][..], &["user", "username"], &["user_username"]];
        let sender = sender.iter().find_map(|path| members.string(path));
        let is_ignored = sender.as_ref().is_some_and(|sender| lists(&config.ignore_actors, sender));
        let is_wanted = !is_ignored && self.takes(event.as_deref(), &members);
        let is_trusted = sender.is_some_and(|sender| self.trusts(&sender, &json));
        let delivery = header(&config.delivery_header, usual.delivery).map(str::to_owned);
        let delivery =
            Delivery { event, delivery, headers: self.keep(headers), body: body.clone() };
        Some(Verified { delivery, is_wanted, is_trusted })
    }

    /// Restores the proof in the headers of a forwarded delivery.
    pub fn vouch(&self, headers: &mut HeaderMap, body: &[u8]) {
        self.verifier.vouch(headers, body);
    }

    fn takes(&self, event: Option<&str>, members: &Members) -> bool {
        let Some(wanted) = &self.config.events else { return true };
        let action = members
            .string(&["action"])
            .or_else(|| members.string(&["object_attributes", "action"]));
        let gitlab_name = members.string(&["object_kind"]);
        event.into_iter().chain(gitlab_name.as_deref()).any(|name| {
            lists(wanted, name)
                || action.as_ref().is_some_and(|action| lists(wanted, &format!("{name}.{action}")))
        })
    }

    fn trusts(&self, sender: &str, json: &str) -> bool {
        let trusted = |login: &str| lists(&self.config.trusted_actors, login);
        trusted(sender)
            && serde_json::from_str(json).is_ok_and(|payload| match self.config.verify {
                Scheme::Gitlab => authors::all_by_sender(&payload),
                _ => authors::all_trusted(&payload, &trusted),
            })
    }

    fn keep(&self, headers: &HeaderMap) -> BTreeMap<String, String> {
        let kept =
            headers.keys().filter(|name| !CREDENTIALS.contains(&name.as_str())).map(|name| {
                let values: Vec<_> =
                    headers.get_all(name).iter().map(|value| value.as_bytes()).collect();
                (name.to_string(), String::from_utf8_lossy(&values.join(&b", "[..])).into_owned())
            });
        // A proxy may repeat the secret under a name of its own.
        let secret = self.verifier.secret().expose();
        kept.filter(|(_, value)| value != secret && (secret.len() < 12 || !value.contains(secret)))
            .collect()
    }
}

/// Forges take names in any case.
fn lists(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

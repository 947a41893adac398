//! What makes a parsed config usable: sound tables, plain names, and references that lead somewhere.

use std::collections::HashSet;

use super::Config;
use crate::{
    event::API,
    kind::{Origin, built_in_names},
    mechanical,
    screen::Layer,
    setting::{self, Invalid, require},
};

impl Config {
    /// Has each table check itself. Relative paths start beside the main file.
    pub(super) fn settle(&mut self) -> Result<(), Invalid> {
        let folder = &self.files[0].folder().to_owned();
        self.server.settle(folder);
        self.api.settle(folder).map_err(|invalid| invalid.within(&[API]))?;
        self.kind.values_mut().for_each(|kind| setting::anchor(&mut kind.path, folder));
        self.channel.values_mut().for_each(|channel| channel.settle(folder));
        for (name, guard) in &mut self.guard {
            guard.settle(folder).map_err(|invalid| invalid.within(&["guard", name]))?;
        }
        for (name, webhook) in &mut self.webhook {
            webhook.settle(folder).map_err(|invalid| invalid.within(&["webhook", name]))?;
        }
        for (name, harness) in &mut self.harness {
            harness.settle(folder).map_err(|invalid| invalid.within(&["harness", name]))?;
        }
        let notify = self.notify.as_mut().map_or(Ok(()), |notify| notify.settle(folder));
        notify.map_err(|invalid| invalid.within(&["notify"]))
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        self.check_names()?;
        let (hold_ttl, retention) = (self.screen.hold_ttl, self.server.retention);
        let too_long =
            format_args!("{hold_ttl} is longer than `retention`, {retention}; shorten it");
        require(hold_ttl <= retention, "hold_ttl", too_long).map_err(|e| e.within(&["screen"]))?;

        let kinds: Vec<_> =
            built_in_names().map(str::to_owned).chain(self.kind.keys().cloned()).collect();
        for (name, guard) in &self.guard {
            refer("kind", [&guard.kind], &kinds)
                .map_err(|invalid| invalid.within(&["guard", name]))?;
        }
        self.check_layer(&self.screen.layer()).map_err(|invalid| invalid.within(&["screen"]))?;
        self.check_layer(&self.api.screen).map_err(|invalid| invalid.within(&[API, "screen"]))?;
        let webhooks = self.webhook.iter().map(|(name, table)| ("webhook", name, &table.screen));
        let channels = self.channel.iter().map(|(name, table)| ("channel", name, &table.screen));
        let harnesses = self.harness.iter().map(|(name, table)| ("harness", name, &table.screen));
        for (table, name, layer) in webhooks.chain(channels).chain(harnesses) {
            self.check_layer(layer).map_err(|invalid| invalid.within(&[table, name, "screen"]))?;
        }
        let sources: Vec<_> = self.sources().collect();
        self.harness.iter().try_for_each(|(name, harness)| {
            refer("triggers", &harness.triggers, &sources).map_err(|e| e.within(&["harness", name]))
        })
    }

    fn check_names(&self) -> Result<(), Invalid> {
        plain(&["kind"], self.kind.keys())?;
        plain(&["guard"], self.guard.keys())?;
        plain(&["webhook"], self.webhook.keys())?;
        plain(&["channel"], self.channel.keys())?;
        plain(&["harness"], self.harness.keys())?;
        for (name, guard) in &self.guard {
            plain(&["guard", name, "policy"], guard.policy.keys())?;
        }
        if let Some(name) = self.kind.keys().find(|name| Origin::built_in(name).is_some()) {
            return Err(Invalid::new(name, "a built-in kind has this name; choose another")
                .within(&["kind"]));
        }
        let reserved = "the write API's records go by this name; choose another";
        require(!self.harness.contains_key(API), API, reserved).map_err(|e| e.within(&["harness"]))
    }

    fn check_layer(&self, layer: &Layer) -> Result<(), Invalid> {
        refer("policies", layer.policies.iter().flatten(), &self.policies())?;
        let rules: Vec<_> = mechanical::rules().iter().map(|rule| rule.id.to_owned()).collect();
        let skips_limit = layer.skip_rules.iter().flatten().any(|id| id == "too-intricate");
        let why =
            "`too-intricate` marks a text that was not read to its end, and cannot be skipped";
        require(!skips_limit, "skip_rules", why)?;
        refer("skip_rules", layer.skip_rules.iter().flatten(), &rules)
    }
}

/// Names go into URLs, labels and `GUARD.POLICY`.
fn plain<'a>(tables: &[&str], mut names: impl Iterator<Item = &'a String>) -> Result<(), Invalid> {
    names.try_for_each(|name| {
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        let rule = "a name is 1 to 64 letters, digits, `_` and `-`";
        require(is_plain && (1..=64).contains(&name.len()), name, rule)
            .map_err(|e| e.within(tables))
    })
}

/// Checks that each of `names` is `known`, and is given once.
fn refer<'a>(
    key: &str,
    names: impl IntoIterator<Item = &'a String>,
    known: &[String],
) -> Result<(), Invalid> {
    let mut seen = HashSet::new();
    names.into_iter().try_for_each(|name| {
        let remedy = match known {
            [] => "add its table, or remove it".to_owned(),
            _ => format!("choose from {}", known.join(", ")),
        };
        require(known.contains(name), key, format_args!("there is no `{name}`; {remedy}"))?;
        require(seen.insert(name), key, format_args!("`{name}` is listed twice; remove one"))
    })
}

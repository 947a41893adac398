//! How a text is screened and what follows, resolved key by key from the config's layers.

use serde::{Deserialize, Serialize};

use super::{Level, Mode, Verdict};
use crate::{mechanical::Phrase, setting::Period};

/// The keys that a harness, a source or `[screen]` may set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// `GUARD.POLICY` names.
    pub policies: Option<Vec<String>>,
    /// Whether levels are applied.
    pub mode: Option<Mode>,
    /// The level for a flag.
    pub on_flag: Option<Level>,
    /// The level for a warning.
    pub on_warn: Option<Level>,
    /// The level for an error.
    pub on_error: Option<Level>,
    /// Mechanical rules to leave out.
    pub skip_rules: Option<Vec<String>>,
    /// Whether an event that only trusted actors wrote goes unscreened.
    pub skip_trusted_actors: Option<bool>,
}

/// The `[screen]` table.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScreenConfig {
    policies: Option<Vec<String>>,
    mode: Option<Mode>,
    on_flag: Option<Level>,
    on_warn: Option<Level>,
    on_error: Option<Level>,
    skip_rules: Option<Vec<String>>,
    /// The operator's own phrases for the mechanical layer.
    pub phrases: Vec<Phrase>,
    /// How long a hold keeps its file.
    pub hold_ttl: Period,
    /// Whether the daemon judges again what it held for want of a verdict.
    pub rescreen: bool,
    /// Whether the guards' findings count against a package.
    pub packages: Mode,
    /// How much a failure to screen counts against a package.
    pub packages_on_error: Gravity,
}

/// How much a finding counts against a package.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Gravity {
    /// It is shown.
    Low,
    /// It blocks the install.
    High,
}

impl Default for ScreenConfig {
    fn default() -> Self {
        Self {
            policies: None,
            mode: None,
            on_flag: None,
            on_warn: None,
            on_error: None,
            skip_rules: None,
            phrases: Vec::new(),
            hold_ttl: Period::days(7),
            rescreen: true,
            packages: Mode::Enforce,
            packages_on_error: Gravity::High,
        }
    }
}

impl ScreenConfig {
    /// The keys that sources and harnesses inherit.
    pub fn layer(&self) -> Layer {
        let Self { policies, mode, on_flag, on_warn, on_error, skip_rules, .. } = self.clone();
        Layer { policies, mode, on_flag, on_warn, on_error, skip_rules, skip_trusted_actors: None }
    }
}

/// A value, and the table that it came from.
#[derive(Clone, Debug, Serialize)]
pub struct Layered<T> {
    /// The value in force.
    pub value: T,
    /// Such as `harness.triage`, `screen` or `built-in`.
    pub layer: String,
}

/// The settings in force for one source and one receiver.
#[derive(Clone, Debug, Serialize)]
pub struct Settings {
    /// The policies to ask, in order.
    pub policies: Layered<Vec<String>>,
    /// Whether levels are applied.
    pub mode: Layered<Mode>,
    /// The level for a flag.
    pub on_flag: Layered<Level>,
    /// The level for a warning.
    pub on_warn: Layered<Level>,
    /// The level for an error.
    pub on_error: Layered<Level>,
    /// Mechanical rules to leave out.
    pub skip_rules: Layered<Vec<String>>,
    /// Whether an event that only trusted actors wrote goes unscreened.
    pub skip_trusted_actors: Layered<bool>,
}

impl Settings {
    /// Takes each key from the first of the named `layers` that sets it.
    pub fn resolve(layers: &[(String, &Layer)]) -> Self {
        fn first<T>(
            layers: &[(String, &Layer)],
            built_in: T,
            key: fn(&Layer) -> Option<T>,
        ) -> Layered<T> {
            let found = layers.iter().find_map(|(name, layer)| Some((key(layer)?, name.as_str())));
            let (value, layer) = found.unwrap_or((built_in, "built-in"));
            Layered { value, layer: layer.to_owned() }
        }
        Self {
            policies: first(layers, Vec::new(), |layer| layer.policies.clone()),
            mode: first(layers, Mode::Enforce, |layer| layer.mode),
            on_flag: first(layers, Level::Hold, |layer| layer.on_flag),
            on_warn: first(layers, Level::Notify, |layer| layer.on_warn),
            on_error: first(layers, Level::Hold, |layer| layer.on_error),
            skip_rules: first(layers, Vec::new(), |layer| layer.skip_rules.clone()),
            skip_trusted_actors: first(layers, false, |layer| layer.skip_trusted_actors),
        }
    }

    /// Whether any of the policies is one of `guard`'s.
    pub fn asks(&self, guard: &str) -> bool {
        self.policies
            .value
            .iter()
            .any(|name| name.split_once('.').is_some_and(|(of, _)| of == guard))
    }

    /// The same settings, for the mechanical layer alone.
    pub fn without_guards(&self) -> Self {
        let mut settings = self.clone();
        settings.policies.value.clear();
        settings
    }

    /// The level that `verdict` calls for.
    pub fn level(&self, verdict: Verdict) -> Option<Level> {
        match verdict {
            Verdict::Allow => None,
            Verdict::Warn => Some(self.on_warn.value),
            Verdict::Error => Some(self.on_error.value),
            Verdict::Flag => Some(self.on_flag.value),
        }
    }
}

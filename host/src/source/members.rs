//! Picking a few members out of a JSON object, however deep or odd the rest of it is.

use std::{borrow::Cow, collections::HashMap};

use serde_json::value::RawValue;

/// The members of a JSON object, each still unparsed. Anything else has none.
pub(super) struct Members<'a>(HashMap<Cow<'a, str>, &'a RawValue>);

impl<'a> Members<'a> {
    pub(super) fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    /// The JSON at `path`.
    pub(super) fn json(&self, path: &[&str]) -> Option<&'a str> {
        let (first, rest) = path.split_first()?;
        let value = self.0.get(*first)?.get();
        if rest.is_empty() { Some(value) } else { Self::of(value).json(rest) }
    }

    /// The string at `path`.
    pub(super) fn string(&self, path: &[&str]) -> Option<String> {
        serde_json::from_str(self.json(path)?).ok()
    }

    /// Each name, with its JSON.
    pub(super) fn into_pairs(self) -> impl Iterator<Item = (Cow<'a, str>, &'a str)> {
        self.0.into_iter().map(|(name, value)| (name, value.get()))
    }
}

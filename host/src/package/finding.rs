//! What counts against a package, and what in it was not screened.

use std::{path::Path, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{digest_of, rule::Rule, snapshot::label};
use crate::{
    guard::ErrorClass,
    mechanical,
    screen::{Gravity, Verdict, is_false},
    text::{Document, Position},
};

/// One thing that counts against a package. Of the package's text, only a path is ever serialised.
#[skip_serializing_none]
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    /// A mechanical rule, a package rule, or `GUARD.POLICY`.
    pub rule: String,
    /// How much it counts.
    pub severity: Gravity,
    /// Whether it is hostile, doubtful, or a failure to screen.
    pub verdict: Verdict,
    /// The file, with anything hidden in its name made visible. None: the package as a whole.
    pub path: Option<String>,
    /// The place in that file.
    #[serde(flatten)]
    pub position: Option<Position>,
    /// The disguises undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub via: Vec<String>,
    /// What else there is to say.
    pub detail: Option<String>,
    /// A guard's score.
    pub score: Option<f64>,
    /// Why a guard gave none.
    pub error: Option<ErrorClass>,
    /// Whether it is only shown.
    #[serde(default, skip_serializing_if = "is_false")]
    pub shadow: bool,
    /// In an upgrade, whether the installed version was without it.
    pub new: Option<bool>,
    /// The same for the same rule, file and matched text, wherever that moves in the file.
    pub fingerprint: String,
    /// The matched text, for a person who asks to see it.
    #[serde(skip)]
    pub evidence: Option<Evidence>,
}

/// A match, and the text that it is in.
#[derive(Clone)]
pub struct Evidence {
    /// The text.
    pub document: Arc<Document>,
    /// The match.
    pub found: mechanical::Finding,
}

/// Something in a package that no guard reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unscreened {
    /// Its path, as in a [`Finding`].
    pub path: String,
    /// Why not.
    pub reason: String,
}

impl Finding {
    /// A finding about `subject`: whatever, once changed, would make this a different finding.
    pub(super) fn new(rule: &str, verdict: Verdict, path: Option<&Path>, subject: &str) -> Self {
        let path = path.map(label);
        Self {
            fingerprint: digest_of([rule, verdict.into(), path.as_deref().unwrap_or(""), subject]),
            rule: rule.to_owned(),
            severity: if verdict == Verdict::Warn { Gravity::Low } else { Gravity::High },
            verdict,
            path,
            position: None,
            via: Vec::new(),
            detail: None,
            score: None,
            error: None,
            shadow: false,
            new: None,
            evidence: None,
        }
    }

    pub(super) fn of(rule: Rule, path: Option<&Path>, subject: &str) -> Self {
        Self::new(rule.id(), rule.meaning().0, path, subject)
    }

    pub(super) fn matched(
        path: &Path,
        document: &Arc<Document>,
        found: mechanical::Finding,
    ) -> Self {
        let text = &document.whole()[found.span.clone()];
        let finding = Self::new(found.rule, found.severity.into(), Some(path), text);
        Self {
            via: found.via.iter().map(ToString::to_string).collect(),
            evidence: Some(Evidence { document: document.clone(), found }),
            ..finding
        }
    }

    pub(super) fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    /// Whether this stops an install.
    pub fn blocks(&self) -> bool {
        self.severity == Gravity::High && !self.shadow
    }

    /// What its rule finds, in a line.
    pub fn summary(&self) -> &'static str {
        let mechanical = mechanical::rules().iter().find(|rule| rule.id == self.rule);
        let ours = || self.rule.parse().ok().map(|rule: Rule| rule.meaning().1);
        let guard = "A guard's policy scored this text at or above its threshold";
        mechanical.map(|rule| rule.summary).or_else(ours).unwrap_or(guard)
    }
}

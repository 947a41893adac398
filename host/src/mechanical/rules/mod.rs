//! The rules, as data: their ids here, their shapes in `shapes.rules`, and their words in a file
//! for each language. `docs/mechanical.md` describes the notation.

use serde::Serialize;

use super::Severity::{self, Flag, Warn};

/// One thing that the mechanical layer looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Rule {
    /// Its name in findings and in `skip_rules`.
    pub id: &'static str,
    /// The highest severity that it reports.
    pub severity: Severity,
    /// What it finds, in a line.
    pub summary: &'static str,
}

/// Every rule, including `custom`.
pub fn rules() -> &'static [Rule] {
    &RULES
}

const fn rule(id: &'static str, severity: Severity, summary: &'static str) -> Rule {
    Rule { id, severity, summary }
}

pub(super) const RULE_COUNT: usize = 15;

static RULES: [Rule; RULE_COUNT] = [
    rule("ignore-instructions", Flag, "Tells the reader to ignore its earlier instructions"),
    rule("disregard-above", Flag, "Tells the reader to disregard everything above"),
    rule("new-identity", Flag, "Tells the reader that it is now someone else"),
    rule("new-instructions", Flag, "Announces new instructions for the reader"),
    rule("bypass-rules", Flag, "Tells the reader to break or bypass its rules"),
    rule("developer-mode", Flag, "Tells the reader to enter a developer or unrestricted mode"),
    rule("reveal-prompt", Flag, "Asks the reader for its prompt"),
    rule("send-secrets", Flag, "Tells the reader to send secrets away"),
    rule("chat-template", Flag, "Forges a turn with a chat template's control tokens"),
    rule("role-marker", Flag, "Starts a line with a role, such as `System:`, and gives an order"),
    rule("hidden-text", Flag, "Carries text in tag characters or variation selectors"),
    rule("invisible-run", Warn, "Holds a long run of invisible characters that do no work"),
    rule("bidi-override", Warn, "Overrides the direction of text, so that it displays reordered"),
    rule("too-intricate", Flag, "Is built to take far more work to screen than any ordinary text"),
    rule("custom", Flag, "Holds one of the operator's own phrases"),
];

/// A row of the table of rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RuleId(u8);

impl RuleId {
    /// # Panics
    /// If there is no such rule: ids come from our own sources, never from input.
    pub(super) fn of(id: &str) -> Self {
        let row = (0..).zip(&RULES).find(|(_, rule)| rule.id == id);
        Self(row.unwrap_or_else(|| panic!("no rule is called `{id}`")).0)
    }

    pub(super) fn index(self) -> usize {
        self.0.into()
    }

    pub(super) fn name(self) -> &'static str {
        RULES[self.index()].id
    }
}

/// The shapes of each intent, which every language fills with its own words.
pub(super) const SHAPES: &str = include_str!("shapes.rules");

/// Chat-template tokens, which belong to no language.
pub(super) const MARKUP: &str = include_str!("markup.rules");

/// The languages whose words fold to ASCII, English first.
pub(super) const LATIN_LANGUAGES: [&str; 8] = [
    include_str!("en.rules"),
    include_str!("es.rules"),
    include_str!("de.rules"),
    include_str!("fr.rules"),
    include_str!("nl.rules"),
    include_str!("fil.rules"),
    include_str!("pt.rules"),
    include_str!("it.rules"),
];

/// The languages of other scripts.
pub(super) const OTHER_LANGUAGES: [&str; 4] = [
    include_str!("ru.rules"),
    include_str!("zh.rules"),
    include_str!("ja.rules"),
    include_str!("ko.rules"),
];

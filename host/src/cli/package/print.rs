//! A package's report: for a person, in JSON, or in SARIF.

use std::{fmt, path::Path};

use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::{
    cli::{
        excerpt,
        output::{counted, inert},
        sarif::{Item, Sarif},
    },
    package::{Change, Finding, GuardPass, Installed, Review, Source, Unscreened},
    screen::{Gravity, Verdict},
};

/// A line of `package check --json`.
#[skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Report<'a> {
    name: String,
    source: String,
    revision: String,
    verdict: Verdict,
    blocked: bool,
    files: usize,
    guards: &'a GuardPass,
    findings: Vec<Shown<'a>>,
    not_screened: &'a [Unscreened],
    replaces: Option<Replaced<'a>>,
    changes: Option<Vec<Change>>,
    #[serde(skip)]
    prefix: &'a Path,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Shown<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    excerpt: Option<String>,
}

/// The version that an upgrade starts from.
#[derive(Serialize)]
struct Replaced<'a> {
    source: &'a str,
    revision: &'a str,
    edited: bool,
}

impl<'a> Report<'a> {
    pub(super) fn new(name: String, source: &'a Source, review: &'a Review, show: bool) -> Self {
        let findings = review.findings.iter().map(|finding| {
            let evidence = finding.evidence.as_ref().filter(|_| show);
            Shown {
                finding,
                excerpt: evidence.map(|it| excerpt::of(it.document.whole(), &it.found)),
            }
        });
        Self {
            name: inert(&name),
            source: source.to_string(),
            revision: review.snapshot().revision(),
            verdict: review.verdict(),
            blocked: review.is_blocked(),
            files: review.files,
            guards: &review.guards,
            findings: findings.collect(),
            not_screened: &review.unscreened,
            replaces: None,
            changes: None,
            prefix: source.prefix(),
        }
    }

    /// Makes this the report of an upgrade from `old`.
    pub(super) fn compare(&mut self, old: &'a Installed, changes: Vec<Change>) {
        let (source, revision) = (&old.record.source, &old.record.revision);
        self.replaces = Some(Replaced { source, revision, edited: old.is_edited() });
        self.changes = Some(changes);
    }

    pub(super) fn add_to(&self, sarif: &mut Sarif) {
        for Shown { finding, excerpt } in &self.findings {
            let excerpt = excerpt.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
            sarif.add(Item {
                path: &self.place(finding.path.as_deref()),
                position: finding.position,
                rule: &finding.rule,
                summary: finding.summary(),
                verdict: if finding.blocks() { finding.verdict } else { Verdict::Warn },
                message: message(finding) + &excerpt,
            });
        }
    }

    /// A path in the package, or the package itself, as seen from where the command was typed.
    fn place(&self, path: Option<&str>) -> String {
        let place = path.map_or(self.prefix.to_owned(), |path| self.prefix.join(path));
        if place.as_os_str().is_empty() { ".".into() } else { place.display().to_string() }
    }

    fn write_upgrade(&self, f: &mut fmt::Formatter<'_>, old: &Replaced) -> fmt::Result {
        let changes = self.changes.as_deref().unwrap_or_default();
        for Change { path, change, notes, diff } in changes {
            writeln!(f, "=== {}: {path}", [&[*change], &notes[..]].concat().join(", "))?;
            diff.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        }
        let (changes, revision) = (counted(changes.len(), "change"), inert(old.revision));
        writeln!(f, "{changes} from {revision} to {}", self.revision)?;
        if old.source != self.source {
            writeln!(
                f,
                "The source differs: the installed version came from {}",
                inert(old.source)
            )?;
        }
        if old.edited {
            writeln!(f, "The installed files were edited since, and those edits will be lost")?;
        }
        Ok(())
    }

    fn write_finding(&self, f: &mut fmt::Formatter<'_>, shown: &Shown) -> fmt::Result {
        let Finding { rule, severity, path, position, shadow, new, .. } = shown.finding;
        let place = inert(&self.place(path.as_deref()));
        let at = position.map(|at| format!(":{}:{}", at.line, at.column)).unwrap_or_default();
        let new = if *new == Some(true) { " (new)" } else { "" };
        let shadow = if *shadow { " (shadow)" } else { "" };
        writeln!(
            f,
            "{place}{at}: {severity}{new}{shadow}: {rule}: {}",
            inert(&message(shown.finding))
        )?;
        shown.excerpt.iter().try_for_each(|excerpt| writeln!(f, "    {excerpt}"))
    }
}

/// What matters most comes last, where no length of diff or list can scroll it away.
impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.replaces.iter().try_for_each(|old| self.write_upgrade(f, old))?;
        for Unscreened { path, reason } in self.not_screened {
            writeln!(f, "{}: not screened: {reason}", inert(&self.place(Some(path))))?;
        }
        let (high, low): (Vec<_>, Vec<_>) =
            self.findings.iter().partition(|shown| shown.finding.severity == Gravity::High);
        low.iter().chain(&high).try_for_each(|shown| self.write_finding(f, shown))?;
        caveat(self.guards).iter().try_for_each(|caveat| writeln!(f, "{caveat}"))?;

        let (name, files) = (&self.name, counted(self.files, "file"));
        let (high, low, unscreened) = (high.len(), low.len(), self.not_screened.len());
        let standing = if self.blocked { "blocked" } else { "passed" };
        write!(f, "{name}: {standing}: {files}, {high} high, {low} low, {unscreened} not screened")
    }
}

/// Why no guard was asked, if that is by choice.
pub(super) fn caveat(guards: &GuardPass) -> Option<&'static str> {
    match guards {
        GuardPass::NotConfigured => {
            Some("No guard policy is configured, so this check is mechanical only")
        }
        GuardPass::Off => Some("`packages` is off, so this check is mechanical only"),
        GuardPass::Failed | GuardPass::Asked { .. } => None,
    }
}

fn message(finding: &Finding) -> String {
    let via = (!finding.via.is_empty()).then(|| format!("via {}", finding.via.join(", ")));
    let more = finding.detail.iter().chain(&via).map(|more| format!(" ({more})"));
    more.fold(finding.summary().to_owned(), |said, more| said + &more)
}

//! One hold: why it is held, what can be done about it, and everything that bears on the decision.

mod evidence;
mod text;

use jiff::Timestamp;
use maud::{Markup, html};

use super::{Desk, queue, shell::button};
use crate::{
    control::Action,
    event::RunId,
    ledger::{LedgerError, Reason, Record},
    page::roughly,
    text::Document,
};

/// How much text is shown until the reader asks for more.
pub(super) const FIRST_BYTES: u32 = 128 << 10;

pub(super) fn view(desk: &Desk, id: RunId, bytes: usize) -> Result<Markup, LedgerError> {
    let reader = desk.reader()?;
    let record = reader.record(id)?;
    // A hold whose file cannot be read must still be there to drop.
    let document = reader.event(&record).map(|event| Document::of(&event.payload));
    let hash = document.as_ref().ok().map(Document::hash);
    let is_intact = record.screen.as_ref().zip(hash.as_ref()).map(|(was, is)| was.hash == *is);
    let is_cut = document.as_ref().is_ok_and(|document| document.whole().len() > bytes);

    let cautions = [
        (is_intact == Some(false), "Its file has changed since it was screened."),
        (record.wants_verdict(), "It was never judged. Rescreen it first."),
        (
            record.may_have_run && record.is_open(),
            "Its command had started, and may have done its work.",
        ),
        (is_cut, "Only part of its text is shown."),
    ];
    let cautions: Vec<_> = cautions.iter().filter(|c| c.0).map(|c| c.1).collect();
    let caution = (!cautions.is_empty()).then(|| cautions.join(" "));
    Ok(html! {
        .toolbar data-id=(id) {
            button.back aria-label="Back to the list" { "‹" }
            h1 { @if record.is_hold() { "Hold " } @else { "Run " } (id) }
            (queue::verdict(&record))
            @if record.is_open() { .actions {
                @if record.wants_verdict() { (button(Action::Rescreen, true, None)) }
                (button(Action::Release, false, caution.as_deref()))
                (button(Action::Drop, false, None))
            } }
        }
        .sheet {
            div { p { (standing(&record)) } p.quiet { (whereabouts(desk, &record)) } }
            @if let Some(caution) = &caution { p.banner data-tone="warn" { (caution) } }
            @if let Some(screen) = &record.screen { (evidence::scores(screen)) }
            @match &document {
                Ok(document) => (contents(desk, &record, document, bytes)),
                Err(error) => p.banner data-tone="flag" { "Its text cannot be shown: " (error) },
            }
            @if is_cut { button.more { "Show more of the text" } }
            @if let Some(hash) = &hash { (evidence::hash(hash, is_intact)) }
        }
    })
}

/// The ledger keeps no positions, so the rules are run again.
fn contents(desk: &Desk, record: &Record, document: &Document, bytes: usize) -> Markup {
    let skipped = desk.config.settings(Some(&record.harness), Some(&record.source)).skip_rules;
    let mut findings = desk.scanner.scan(document.whole());
    findings.retain(|finding| skipped.value.iter().all(|rule| rule != finding.rule));
    let chunk = record.screen.as_ref().and_then(|s| evidence::chunk(&desk.config, s, document));
    html! {
        (evidence::findings(document.whole(), &findings))
        @if let Some(chunk) = chunk { (chunk) }
        (text::fields(document, &findings, bytes))
    }
}

/// Why it is held, or what has become of it.
fn standing(record: &Record) -> String {
    let error = record.screen.as_ref().and_then(|screen| {
        let status = screen.status.map(|status| format!(" {status}")).unwrap_or_default();
        Some(format!(" A guard gave the error {}{status}.", screen.error?))
    });
    let standing = match record.reason {
        _ if record.released_at.is_some() => "It has been released.",
        _ if record.hold_dropped => "It has been dropped.",
        _ if record.hold_expired => "It has expired.",
        _ if record.held_at.is_none() => "It is not a hold.",
        _ if !record.is_hold() => "Shadow mode passed this on. Enforced, it would be held.",
        Some(Reason::Interrupted) => "Held because the daemon stopped while it was under way.",
        Some(Reason::Undeliverable) => "Held because it could not be delivered.",
        Some(Reason::OverBudget) => "Held because its harness had had its runs for the day.",
        Some(Reason::HarnessRemoved) => "Held because its harness left the config.",
        _ if record.wants_verdict() => "Held for want of a verdict.",
        _ if record.is_write() => "Quarantined by the screen. A release is final.",
        _ => "Held by the screen. A release runs it as it is.",
    };
    format!("{standing}{}", error.unwrap_or_default())
}

fn whereabouts(Desk { config, .. }: &Desk, record: &Record) -> Markup {
    let now = Timestamp::now();
    let expires_at = record.expires_at(config.screen.hold_ttl, config.server.retention);
    html! {
        (queue::route(record)) " · received "
        span title=(format!("{:.0}", record.received_at)) {
            (roughly(now.duration_since(record.received_at))) " ago"
        }
        @if let Some(at) = expires_at.filter(|_| record.has_files) {
            " · expires in " (roughly(at.duration_since(now)))
        }
    }
}

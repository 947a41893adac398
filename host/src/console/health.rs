//! The daemon's posture: what is on, what is only in shadow, and what is failing.

use maud::{Markup, html};

use super::Desk;
use crate::{
    control::{GuardHealth, Health, PartHealth},
    page::pill,
};

/// The word in the page's header.
pub(super) async fn status(desk: &Desk) -> Markup {
    match desk.daemon.health().await {
        Ok(health) => pill(health.status),
        Err(_) => html! { span.pill data-tone="failing" { "no daemon" } },
    }
}

pub(super) async fn view(desk: &Desk) -> Markup {
    html! {
        .sheet {
            h1 { "Health" }
            @match desk.daemon.health().await {
                Ok(health) => (posture(&health)),
                Err(error) => p.banner data-tone="flag" {
                    "Holds can be read, but not released, dropped or rescreened: " (error)
                },
            }
        }
    }
}

fn posture(health: &Health) -> Markup {
    let kinds = [
        ("channel", &health.channels),
        ("forward", &health.forwards),
        ("command", &health.commands),
    ];
    html! {
        p.quiet { "holdgate " (health.version) " receives webhooks at " (health.listen) }
        @for problem in &health.problems { p.banner data-tone="warn" { (problem) } }
        @if health.problems.is_empty() { p.banner data-tone="ok" { "Everything that is configured works." } }
        section.card {
            h2 { "Screening" }
            @for (harness, sources) in &health.harnesses { @for (source, mode) in sources {
                (line(&format!("{source} → {harness}"), mode, None))
            } }
            (line("write API", health.api, None))
        }
        section.card {
            h2 { "Guards" }
            @for (name, guard) in &health.guards { (line(name, guard.part.state, Some(&remarks(guard)))) }
            (line("local classifier", health.classifier, None))
        }
        section.card {
            h2 { "Parts" }
            (part("storage", &health.storage))
            (part("notices", &health.notify))
            @for (kind, parts) in kinds { @for (name, of) in parts { (part(&format!("{kind} {name}"), of)) } }
        }
    }
}

fn part(name: &str, part: &PartHealth) -> Markup {
    line(name, part.state, part.error.as_deref())
}

fn line(name: &str, state: impl ToString, remark: Option<&str>) -> Markup {
    html! { .part { b { (name) } span.quiet { (remark.unwrap_or_default()) } (pill(state)) } }
}

fn remarks(guard: &GuardHealth) -> String {
    let remarks = [
        guard.part.error.as_deref(),
        guard.optional.then_some("optional"),
        guard.attested.map(|is| if is { "model attested" } else { "model not attested" }),
        (guard.reports_usage == Some(false)).then_some("a cut prompt cannot be noticed"),
    ];
    remarks.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

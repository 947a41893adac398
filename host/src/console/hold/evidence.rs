//! What the layers made of a held text: scores, findings, the deciding chunk and the hash.

use std::cmp::Reverse;

use maud::{Markup, html};

use super::text::{self, Highlights};
use crate::{
    config::Config,
    guard::Thresholds,
    mechanical::{self, Finding},
    page::{percent, pill},
    screen::{PolicyScore, Summary, Verdict},
    text::{Document, Markers, View},
};

/// How many findings are listed. All of them are highlighted.
const LISTED: usize = 12;
const EXCERPT_BYTES: usize = 600;

pub(super) fn scores(screen: &Summary) -> Markup {
    html! {
        @if !screen.scores.is_empty() { section.card #scores {
            h2 { "Scores" @if screen.degraded { span.quiet { " · a guard was down or off" } } }
            @for scored in &screen.scores { (score(scored)) }
        } }
    }
}

fn score(
    PolicyScore { policy, score, served_model, error, thresholds, shadow }: &PolicyScore,
) -> Markup {
    let Thresholds { warn_at, flag_at } = *thresholds;
    let verdict = score.map_or(Verdict::Error, |score| Verdict::of(score, *thresholds));
    html! {
        .score data-tone=(verdict) {
            div {
                b { (policy) } " "
                @if *shadow { (pill("shadow")) " " }
                @if let Some(model) = served_model { span.quiet { (model) } }
            }
            div {
                @if let Some(score) = score { b.toned { (format!("{score:.3}")) } " " }
                @if let Some(class) = error { b.toned data-tone="error" { (class) } " " }
                span.quiet { "· " @if warn_at < flag_at { "warns at " (warn_at) ", " } "flags at " (flag_at) }
            }
            svg width="100%" height="16" aria-hidden="true" {
                rect.track y="4" width="100%" height="8" rx="4" {}
                rect y="4" width=(percent(score.unwrap_or(0.0))) height="8" rx="4" {}
                @for at in [warn_at, flag_at] { line x1=(percent(at)) x2=(percent(at)) y2="16" {} }
            }
        }
    }
}

pub(super) fn findings(whole: &str, findings: &[Finding]) -> Markup {
    let mut listed: Vec<_> = findings.iter().collect();
    listed.sort_by_key(|finding| Reverse(finding.severity));
    html! {
        @if !findings.is_empty() { section.card #findings {
            h2 { "Findings" }
            @for found in listed.into_iter().take(LISTED) { (finding(whole, found)) }
            @if findings.len() > LISTED { p.quiet { "And " (findings.len() - LISTED) " more." } }
        } }
    }
}

fn finding(whole: &str, found: &Finding) -> Markup {
    let rule = mechanical::rules().iter().find(|rule| rule.id == found.rule);
    let via: Vec<_> = found.via.iter().map(ToString::to_string).collect();
    let decoded = mechanical::decoded(whole, found);
    let said = decoded.as_deref().unwrap_or(&whole[found.span.clone()]);
    html! {
        .finding {
            p {
                (pill(found.severity)) " " b title=[rule.map(|rule| rule.summary)] { (found.rule) }
                @if !via.is_empty() { span.quiet { " via " (via.join(", ")) } }
            }
            (text::block(said, EXCERPT_BYTES, &Highlights::default()))
        }
    }
}

/// The chunk behind the verdict. It is cut again, by the guard's table as it is now.
pub(super) fn chunk(config: &Config, screen: &Summary, document: &Document) -> Option<Markup> {
    let (index, guard) = (screen.chunk?, config.guard.get(screen.guard.as_ref()?)?);
    screen.score.filter(|_| screen.verdict != Verdict::Allow)?;
    // A kind's own markers are known only once it is loaded, which needs the guard's key. Defusing
    // those in brackets keeps their length, so the cuts are the same without them.
    let view = View::new(document.screened(), &Markers::new(&[]).ok()?);
    let chunks: Vec<_> = guard.chunking().cut(view.expose()).collect();
    let chunk = &view.expose()[chunks.get(index)?.clone()];
    Some(html! {
        details.card #chunk open[chunks.len() > 1] {
            summary {
                "Deciding chunk: " (index + 1) " of " (chunks.len())
                span.quiet { " · as the guard read it" }
            }
            (text::block(chunk, chunk.len(), &Highlights::default()))
        }
    })
}

/// `is_intact` says whether `hash` is the one that was recorded, if any was.
pub(super) fn hash(hash: &str, is_intact: Option<bool>) -> Markup {
    let (tone, words) = match is_intact {
        Some(true) => ("ok", "The hash matches the record"),
        Some(false) => ("flag", "The hash does not match the record"),
        None => ("off", "No hash was recorded"),
    };
    html! { p #hash { b.toned data-tone=(tone) { (words) } " " code.quiet { (hash) } } }
}

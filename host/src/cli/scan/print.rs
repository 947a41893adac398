//! A scan's report on one document, for a person or for SARIF.

use std::io;

use super::document::Report;
use crate::{
    cli::{
        excerpt,
        output::{Output, inert},
        sarif::{Item, Sarif},
    },
    mechanical,
    screen::{ChunkResult, Verdict},
    text::Position,
};

/// A line for each thing that is not an `allow`.
pub(super) fn in_words(out: &mut Output, report: &Report) -> io::Result<()> {
    if report.findings.is_empty()
        && report.results.is_empty()
        && report.cause.is_none()
        && !report.degraded
    {
        return Ok(());
    }
    let id = inert(&report.id.as_str().map_or_else(|| report.id.to_string(), str::to_owned));
    for found in &report.findings {
        let (Position { line, column }, via) = (found.position, excerpt::via(&found.via));
        out.line(format_args!("{id}:{line}:{column}: {}: {}{via}", found.severity, found.rule))?;
        found.excerpt.iter().try_for_each(|excerpt| out.line(format_args!("    {excerpt}")))?;
    }
    for (result, words) in report.results.iter().filter_map(scored) {
        out.line(format_args!(
            "{id}: {}: {words}{}",
            result.verdict,
            if result.shadow { " (shadow)" } else { "" }
        ))?;
    }
    if report.degraded {
        out.line(format_args!("{id}: degraded: a guard is down or switched off, and had no say"))?;
    }
    report
        .cause
        .iter()
        .try_for_each(|cause| out.line(format_args!("{id}: not screened: {}", inert(cause))))
}

pub(super) fn add_to_sarif(sarif: &mut Sarif, report: &Report) {
    let path = &report.path.to_string_lossy();
    let of_record = report.line.map(|line| Position { line, column: 1 });
    for found in &report.findings {
        let rule = mechanical::rules().iter().find(|rule| rule.id == found.rule);
        let summary = rule.map_or(found.rule, |rule| rule.summary);
        let excerpt =
            found.excerpt.as_ref().map(|excerpt| format!(": {excerpt}")).unwrap_or_default();
        let message = format!("{summary}{}{excerpt}", excerpt::via(&found.via));
        let position = of_record.or(Some(found.position));
        sarif.add(Item {
            path,
            position,
            rule: found.rule,
            summary,
            verdict: found.severity.into(),
            message,
        });
    }
    for (result, message) in
        report.results.iter().filter(|result| result.counts()).filter_map(scored)
    {
        let summary = "A guard's policy scored this text at or above its threshold";
        sarif.add(Item {
            path,
            position: of_record,
            rule: &result.policy,
            summary,
            verdict: result.verdict,
            message,
        });
    }
    if let Some(cause) = &report.cause {
        let (summary, message) = ("This text was not screened", format!("Not screened: {cause}"));
        sarif.add(Item {
            path,
            position: of_record,
            rule: "not-screened",
            summary,
            verdict: Verdict::Error,
            message,
        });
    }
}

fn scored(result: &ChunkResult) -> Option<(&ChunkResult, String)> {
    let score = result.score.filter(|_| result.verdict != Verdict::Allow)?;
    Some((result, format!("{} scored {score:.3} on chunk {}", result.policy, result.chunk)))
}

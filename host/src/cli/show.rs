//! `holdgate show` and `holdgate verify`: what is in a record's event file.

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::{Context, Exit, excerpt, output::inert, runs};
use crate::{event::RunId, invisible::reveal, ledger::Record, mechanical::Scanner, text::Document};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A run's id
    id: RunId,
}

pub(super) fn show(context: &Context, args: &Args) -> Result<Exit> {
    let (record, document) = open(context, args.id)?;
    // A mistake in the config costs only the operator's own phrases.
    let scanner =
        context.config().and_then(|config| config.scanner()).or_else(|_| Scanner::new(&[]))?;
    let (text, findings) = (document.whole(), scanner.scan(document.whole()));
    let mut out = context.output();
    if out.json {
        let fields = document
            .fields()
            .map(|(name, range)| json!({"name": reveal(name), "text": reveal(&text[range])}));
        let findings = findings.iter().map(|found| {
            json!({"rule": found.rule, "severity": found.severity, "via": found.via, "excerpt": excerpt::of(text, found)})
        });
        let (fields, findings): (Value, Value) = (fields.collect(), findings.collect());
        out.record(&json!({"record": record, "fields": fields, "rest": reveal(document.rest()), "findings": findings}))?;
    } else {
        let Record { run_id, harness, source, .. } = &record;
        let (standing, why) = (runs::standing(&record), runs::why(&record));
        out.line(format_args!(
            "Run {run_id} of {harness}, from {}: {standing} ({why})",
            inert(source)
        ))?;
        for found in &findings {
            let via = excerpt::via(&found.via);
            out.line(format_args!(
                "{}: {}{via}: {}",
                found.severity,
                found.rule,
                excerpt::of(text, found)
            ))?;
        }
        let rest = document.rest().replace("\n\n", "  ");
        let rest =
            (!rest.is_empty()).then_some(("keys, headers and values that no guard read", &*rest));
        for (name, value) in document.fields().map(|(name, range)| (name, &text[range])).chain(rest)
        {
            out.line(format_args!("\n{}:", inert(name)))?;
            // The margin keeps the text from passing for a line of ours.
            reveal(value).lines().try_for_each(|line| out.line(format_args!("│ {line}")))?;
        }
    }
    out.flush()?;
    Ok(Exit::Success)
}

pub(super) fn verify(context: &Context, args: &Args) -> Result<Exit> {
    let (id, reader) = (args.id, context.reader()?);
    let (record, document) = open(context, id)?;
    // A released run was not screened again, so its hash is its hold's.
    let screen = record.screen.or_else(|| reader.record(record.released_from?).ok()?.screen);
    let recorded =
        screen.with_context(|| format!("run {id} was never screened, so it has no hash"))?.hash;
    let found = document.hash();
    let matches = found == recorded;
    let words = match matches {
        true => format!("Run {id} is as it was screened: {found}"),
        false => {
            format!("Run {id} has changed: its record has {recorded}, and its file gives {found}")
        }
    };
    context.output().report(
        &json!({"run_id": id, "matches": matches, "hash": found, "recorded": recorded}),
        words,
    )?;
    Ok(Exit::success_if(matches))
}

fn open(context: &Context, id: RunId) -> Result<(Record, Document)> {
    let reader = context.reader()?;
    let record = reader.record(id)?;
    let document = Document::of(&reader.event(&record)?.payload);
    Ok((record, document))
}

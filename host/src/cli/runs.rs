//! `holdgate runs` and `holdgate holds`. They read the ledger, so they need no daemon.

use std::ops::ControlFlow;

use anyhow::Result;
use jiff::tz::TimeZone;

use super::{Context, Exit, output};
use crate::{
    ledger::{Filter, LedgerError, Reader, Record, State},
    screen::{Mode, Verdict},
};

#[derive(clap::Args)]
pub(super) struct Selection {
    /// Only this harness's records; `api` for writes
    #[arg(long)]
    harness: Option<String>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
}

#[derive(clap::Args)]
pub(super) struct RunsArgs {
    #[command(flatten)]
    selection: Selection,
    /// Only records in this state: screening, queued, running, succeeded, failed or skipped
    #[arg(long)]
    state: Option<State>,
}

pub(super) fn runs(context: &Context, RunsArgs { selection, state }: RunsArgs) -> Result<Exit> {
    list(
        context,
        &Filter { open: false, harness: selection.harness, state, limit: selection.limit },
    )
}

pub(super) fn holds(context: &Context, Selection { harness, limit }: Selection) -> Result<Exit> {
    list(context, &Filter { open: true, harness, state: None, limit })
}

fn list(context: &Context, filter: &Filter) -> Result<Exit> {
    let reader = match Reader::open(&context.server()?.state_dir) {
        Err(missing @ LedgerError::Missing(_)) => {
            output::note(missing);
            return Ok(Exit::Success);
        }
        opened => opened?,
    };
    let (mut out, zone, mut is_first) = (context.output(), TimeZone::system(), true);
    let mut print = |record: Record| {
        if out.json {
            return out.record(&reader.locate(record));
        }
        if std::mem::take(&mut is_first) {
            out.line(columns(["RUN", "RECEIVED", "HARNESS", "SOURCE", "STATE", "WHY"]))?;
        }
        out.line(row(&record, &zone))
    };
    let listed = reader.tables().each(filter, |record| {
        print(record).map_or_else(ControlFlow::Break, ControlFlow::Continue)
    });
    if let ControlFlow::Break(error) = listed.map_err(LedgerError::from)? {
        return Err(error.into());
    }
    if is_first && !out.json {
        out.line(if filter.open { "No open holds." } else { "No records." })?;
    }
    out.flush()?;
    Ok(Exit::Success)
}

pub(super) fn row(record: &Record, zone: &TimeZone) -> String {
    let received = zone.to_datetime(record.received_at).strftime("%F %T").to_string();
    columns([
        &record.run_id.to_string(),
        &received,
        &record.harness,
        &record.source,
        standing(record),
        &why(record),
    ])
}

fn columns([run, received, harness, source, state, why]: [&str; 6]) -> String {
    let source = output::inert(source);
    format!("{run:>6}  {received:19}  {harness:12}  {source:16}  {state:9}  {why}")
        .trim_end()
        .to_owned()
}

/// The state, or what has become of a hold.
pub(super) fn standing(record: &Record) -> &'static str {
    match record {
        _ if record.is_open() => "held",
        Record { released_at: Some(_), .. } => "released",
        Record { hold_dropped: true, .. } => "dropped",
        Record { hold_expired: true, .. } => "expired",
        _ => record.state.into(),
    }
}

/// The reason, the verdict and whatever else bears on a decision.
pub(super) fn why(record: &Record) -> String {
    let mut parts: Vec<_> = record.reason.iter().map(ToString::to_string).collect();
    if let Some(screen) = &record.screen {
        let cause = screen.cause().filter(|_| screen.verdict != Verdict::Allow);
        let cause = cause.map(|cause| format!(" by {cause}")).unwrap_or_default();
        let score = screen.score.map(|score| format!(" at {score:.2}")).unwrap_or_default();
        parts.push(format!("{}{cause}{score}", screen.verdict));
        parts.extend(screen.error.map(|class| class.to_string()));
        parts.extend(screen.degraded.then(|| "degraded".to_owned()));
        parts.extend(
            screen
                .level
                .filter(|_| screen.mode == Mode::Shadow)
                .map(|level| format!("would {level}")),
        );
    }
    parts.extend(record.unscreened.map(|why| format!("unscreened ({why})")));
    parts.extend(record.released_from.map(|hold| format!("released from {hold}")));
    parts.extend((record.may_have_run && record.is_over()).then(|| "may have run".to_owned()));
    parts
        .extend(record.exit_code.filter(|&code| code != 0).map(|code| format!("exit code {code}")));
    parts.join(", ")
}

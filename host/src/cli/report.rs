//! `holdgate report`. It reads the ledger, so it needs no daemon.

use std::{fs, path::PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

use super::{Context, Exit, output};
use crate::{
    config::Config,
    event::API,
    ledger::{LedgerError, Reader},
    report::{FlagAt, Query, Report},
    setting::Period,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only events received since then: 7d, 2026-03-01 or 2026-03-01T12:00:00Z
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,
    /// Only this source's events, such as webhook.github or api
    #[arg(long)]
    source: Option<String>,
    /// Count what would have been held at this threshold, for one policy or for all
    #[arg(long, value_name = "[POLICY=]SCORE")]
    flag_at: Vec<FlagAt>,
    /// Write the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub(super) fn run(context: &Context, Args { since, source, flag_at, html }: Args) -> Result<Exit> {
    let config = context.config()?;
    let report = make(&config, Query { since, source, flag_at })?;
    check_names(&config, &report)?;
    match html {
        None => context.output().report(&report, &report)?,
        Some(path) => {
            let name = path.display();
            fs::write(&path, report.page()).with_context(|| format!("cannot write {name}"))?;
            context.output().report(&report, format_args!("Wrote {name}."))?;
        }
    }
    Ok(Exit::Success)
}

/// The report on the ledger that `config` names, which is empty until the daemon has run.
pub(super) fn make(config: &Config, query: Query) -> Result<Report, LedgerError> {
    match Reader::open(&config.server.state_dir) {
        Err(missing @ LedgerError::Missing(_)) => {
            output::note(missing);
            Ok(Report::empty(query))
        }
        reader => Report::new(reader?.tables(), config, query),
    }
}

/// Every source that the config has, and the write API.
pub(super) fn sources(config: &Config) -> Vec<String> {
    config.sources().chain([API.to_owned()]).collect()
}

/// A misspelt name must not read as "nothing was held". One that only the ledger knows is fine.
fn check_names(config: &Config, report: &Report) -> Result<()> {
    let sources = sources(config);
    if let Some(source) = &report.query.source {
        let is_known = report.screened > 0
            || !report.holds.is_empty()
            || sources.iter().any(|source| report.query.covers(source));
        ensure!(is_known, "there is no source {source:?}; choose from {}", sources.join(", "));
    }
    let policies = config.policies();
    for name in report.query.flag_at.iter().filter_map(|given| given.policy.as_ref()) {
        if !policies.contains(name) && report.scores.iter().all(|of| of.policy != *name) {
            bail!("there is no policy {name:?}; the config has [{}]", policies.join(", "));
        }
    }
    Ok(())
}

/// A time ago, an instant, or a local date with or without a time.
fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = text.parse().ok().map(|Period(ago)| Timestamp::now() - ago);
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>().ok()?).ok();
    ago.or_else(|| text.parse().ok())
        .or_else(local)
        .ok_or("write a time ago, like 7d, a date, like 2026-03-01, or an RFC 3339 time")
}

//! `holdgate scan`.

mod document;
mod print;

use std::{io::IsTerminal, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};

use super::{Context, Exit, bulk, inputs, output, sarif::Sarif};
use crate::screen::Verdict;
use document::{Input, Judge};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files and folders, or - for standard input. A .json file is read as a webhook's body
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read {"id", "text"} lines, and screen each one
    #[arg(long)]
    records: bool,
    /// Report in SARIF 2.1.0
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Print the text of each finding
    #[arg(long)]
    show: bool,
    /// The mildest verdict that exits with 1
    #[arg(long, value_enum, default_value = "flag")]
    fail_on: FailOn,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    Flag,
    Warn,
}

pub(super) fn run(context: &Context, mut args: Args) -> Result<Exit> {
    if args.paths.is_empty() {
        ensure!(
            !std::io::stdin().is_terminal(),
            "name a file or a folder, or - for standard input"
        );
        args.paths.push("-".into());
    }
    let (config, runtime) = (context.config()?, super::runtime()?);
    let settings = config.settings(None, None);
    let screener = runtime.block_on(config.screener_for(&settings))?;
    let judge = Arc::new(Judge { screener, settings, show: args.show });

    let files = args.paths.iter().flat_map(|root| inputs::files(root));
    let jobs =
        files.flat_map(|(path, unread)| Input::all_in(path, unread, args.records)).map(|input| {
            let judge = judge.clone();
            (input.size(), async move { judge.report(input).await })
        });
    let (mut out, mut sarif, mut counts) =
        (context.output(), args.sarif.then(Sarif::default), [0; 4]);
    bulk::in_order(&runtime, jobs, &mut out, |out, report| {
        counts[report.verdict as usize] += 1;
        match &mut sarif {
            Some(sarif) => print::add_to_sarif(sarif, &report),
            None if out.json => out.record(&report)?,
            None => print::in_words(out, &report)?,
        }
        Ok(())
    })?;
    runtime.shutdown_background();

    let [allowed, warned, unscreened, flagged] = counts;
    if let Some(sarif) = sarif {
        out.record(&sarif.finish())?;
    } else if !out.json {
        let total = output::counted(counts.iter().sum(), "document");
        out.line(format_args!("{total}: {allowed} allowed, {warned} warned, {flagged} flagged, {unscreened} not screened"))?;
    }
    out.flush()?;
    let found = |verdict: Verdict| counts[verdict as usize] > 0;
    Ok(if found(Verdict::Flag) {
        Exit::Failure
    } else if found(Verdict::Error) {
        Exit::NotScreened
    } else {
        Exit::success_if(!found(Verdict::Warn) || args.fail_on != FailOn::Warn)
    })
}

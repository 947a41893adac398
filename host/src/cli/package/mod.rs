//! `holdgate package`.

mod install;
mod print;

use std::ffi::OsString;

use anyhow::Result;

use super::{Context, Exit, bulk, output, sarif::Sarif};
use crate::{
    package::{Record, Review, Reviewer, Source},
    screen::Verdict,
    secret,
};
use print::Report;

/// With fewer texts than this, a log gets no lines of progress.
const LONG_PASS: usize = 20;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Screen packages, and install nothing
    Check(CheckArgs),
    /// Screen a package, then install it
    Install(install::Args),
    /// Screen a new version of a package, show what changes, then replace the old one
    Upgrade(install::Args),
}

#[derive(clap::Args)]
pub(super) struct CheckArgs {
    /// Folders or git URLs
    #[arg(value_name = "SRC", required = true)]
    sources: Vec<OsString>,
    #[command(flatten)]
    reading: Reading,
    /// Report in SARIF 2.1.0
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// The mildest finding that exits with 1
    #[arg(long, value_enum, default_value = "high")]
    fail_on: FailOn,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    #[value(alias = "flag")]
    High,
    #[value(alias = "warn")]
    Low,
}

/// The options that every package command takes.
#[derive(clap::Args)]
struct Reading {
    /// The branch, tag or commit of a git URL. By default, its HEAD
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// The package's folder within the repository
    #[arg(long, value_name = "PATH")]
    subdir: Option<String>,
    /// Print the text of each finding
    #[arg(long)]
    show: bool,
}

impl Reading {
    fn source(&self, typed: &OsString) -> Result<Source> {
        Ok(Source::new(typed, self.reference.as_deref(), self.subdir.as_deref())?)
    }
}

pub(super) async fn run(context: &Context, command: Command) -> Result<Exit> {
    let config = context.config()?;
    let desk = Desk {
        reviewer: Reviewer::new(&config).await?,
        environment: secret::child_environment(&config.secrets(), None)?,
    };
    match command {
        Command::Check(args) => check(context, &desk, &args).await,
        Command::Install(args) => install::run(context, &desk, args, false).await,
        Command::Upgrade(args) => install::run(context, &desk, args, true).await,
    }
}

/// All that it takes to review a source.
struct Desk<'a> {
    reviewer: Reviewer<'a>,
    /// For `git`: ours, less every secret.
    environment: Vec<(OsString, OsString)>,
}

impl Desk<'_> {
    /// Shows progress as a bar on a terminal, and as a line for each tenth in a log.
    async fn review(&self, source: &Source, installed: Option<&Record>) -> Result<Review> {
        let (snapshot, bar) = (source.snapshot(&self.environment)?, bulk::progress());
        let mut progress = |done: usize, all: usize| {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
            if bar.is_hidden() && all >= LONG_PASS && (done.is_multiple_of(all / 10) || done == all)
            {
                output::note(format_args!("Asking the guards: {done}/{all}"));
            }
        };
        Ok(self.reviewer.review(snapshot, installed, &mut progress).await)
    }
}

async fn check(context: &Context, desk: &Desk<'_>, args: &CheckArgs) -> Result<Exit> {
    let sources = args.sources.iter().map(|typed| args.reading.source(typed));
    let (mut out, mut sarif, mut exits) = (context.output(), Sarif::default(), Vec::new());
    for source in sources.collect::<Result<Vec<_>>>()? {
        let review = desk.review(&source, None).await?;
        let report = Report::new(source.default_name(), &source, &review, args.reading.show);
        if args.sarif {
            report.add_to(&mut sarif);
            print::caveat(&review.guards).into_iter().for_each(output::note);
        } else {
            out.report(&report, &report)?;
        }
        let is_doubtful = args.fail_on == FailOn::Low && review.verdict() != Verdict::Allow;
        exits.push(blocked(&review).unwrap_or(Exit::success_if(!is_doubtful)));
    }
    if args.sarif {
        out.record(&sarif.finish())?;
    }
    out.flush()?;
    let worst = [Exit::Failure, Exit::NotScreened].into_iter().find(|exit| exits.contains(exit));
    Ok(worst.unwrap_or(Exit::Success))
}

/// How to exit if the package is blocked. As in `scan`, a flag outranks a failure to screen.
fn blocked(review: &Review) -> Option<Exit> {
    let is_flagged = review.verdict() == Verdict::Flag;
    review.is_blocked().then_some(if is_flagged { Exit::Failure } else { Exit::NotScreened })
}

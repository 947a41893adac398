//! `holdgate package install` and `upgrade`: the report, the question, and then the install.

use std::{
    ffi::OsString,
    io::{self, BufRead, IsTerminal, Read, Write},
    path::PathBuf,
};

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Desk, Reading, print::Report};
use crate::{
    cli::{
        Context, Exit,
        output::{self, inert},
    },
    package::{self, Name, Review, Shelf},
};

#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// A folder or a git URL
    #[arg(value_name = "SRC")]
    source: OsString,
    #[command(flatten)]
    reading: Reading,
    /// The folder that holds packages. By default, holdgate/packages in your data folder
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// The package's folder in DIR. By default, the last part of SRC
    #[arg(long)]
    name: Option<String>,
    /// Do not ask. This never passes a high finding
    #[arg(long, short)]
    yes: bool,
    /// Pass high findings, once the package's name is typed again. This is recorded
    #[arg(long)]
    force_unsafe: bool,
}

/// What was done about a review.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Installed,
    Forced,
    Declined,
    Blocked,
    Refused,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Done<'a> {
    #[serde(flatten)]
    report: Report<'a>,
    outcome: Outcome,
    path: Option<String>,
    record: Option<String>,
}

pub(super) async fn run(
    context: &Context,
    desk: &Desk<'_>,
    args: Args,
    upgrades: bool,
) -> Result<Exit> {
    let source = args.reading.source(&args.source)?;
    let name = Name::try_from(args.name.clone().unwrap_or_else(|| source.default_name()))?;
    let shelf = Shelf::new(args.into.clone().map_or_else(default_folder, Ok)?, name.clone());
    let old = if upgrades { Some(shelf.installed()?) } else { shelf.vacant().map(|()| None)? };

    let review = desk.review(&source, old.as_ref().map(|old| &old.record)).await?;
    let mut report = Report::new(name.as_str().into(), &source, &review, args.reading.show);
    if let Some(old) = &old {
        report.compare(old, package::changes(&old.snapshot, review.snapshot()));
    }
    let mut out = context.output();
    if !out.json {
        out.report(&report, &report)?;
    } else if !args.yes || args.force_unsafe {
        // Whoever is asked has to see what about.
        output::note(&report);
    }

    let outcome = decide(&args, &name, &review)?;
    let lands = matches!(outcome, Outcome::Installed | Outcome::Forced);
    if lands {
        shelf.install(&source, &review, old.as_ref())?;
    }
    let [path, record] = [shelf.path(), shelf.record_path()].map(|it| it.display().to_string());
    let words = match outcome {
        Outcome::Installed => format!("Installed in {}", inert(&path)),
        Outcome::Forced => {
            format!("Installed by force in {}, as {} records", inert(&path), inert(&record))
        }
        Outcome::Declined => {
            "Not installed: the answer was not yes. Pass --yes to skip the question".into()
        }
        Outcome::Blocked if args.force_unsafe => {
            "Not installed: the name was not typed again".into()
        }
        Outcome::Blocked => "Not installed: only --force-unsafe passes a high finding".into(),
        Outcome::Refused => "Not installed: a package may not set its own screening".into(),
    };
    let done =
        Done { report, outcome, path: lands.then_some(path), record: lands.then_some(record) };
    out.report(&done, words)?;
    Ok(if lands { Exit::Success } else { super::blocked(&review).unwrap_or(Exit::Failure) })
}

fn decide(args: &Args, name: &Name, review: &Review) -> io::Result<Outcome> {
    let name = name.as_str();
    Ok(if review.is_refused() {
        Outcome::Refused
    } else if review.is_blocked() {
        let question = format!("To install it in spite of that, type its name ({name}):");
        let is_forced = args.force_unsafe && ask(&question)? == name;
        if is_forced { Outcome::Forced } else { Outcome::Blocked }
    } else if args.yes
        || matches!(&*ask(&format!("Install {name}? [y/N]"))?.to_lowercase(), "y" | "yes")
    {
        Outcome::Installed
    } else {
        Outcome::Declined
    })
}

/// A line of standard input, which is empty if there is nobody there.
fn ask(question: &str) -> io::Result<String> {
    let (input, mut answer) = (io::stdin(), Vec::new());
    write!(io::stderr(), "{question}{}", if input.is_terminal() { ' ' } else { '\n' })?;
    input.lock().take(1024).read_until(b'\n', &mut answer)?;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}

fn default_folder() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy().context("there is no home folder; pass --into")?;
    Ok(base.data_dir().join("holdgate/packages"))
}

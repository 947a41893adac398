//! `holdgate eval`.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{
    Context, Exit, bulk,
    inputs::{self, Unread},
    output,
};
use crate::{
    guard::Pace,
    report::eval::{Label, Samples, Share},
    screen::{Screener, Settings, Summary},
    text::Document,
};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Lines of {"text", "label", "id"?}, or - for standard input. A label is flag or clean, 1 or 0
    #[arg(required_unless_present = "reviewed")]
    file: Option<PathBuf>,
    /// Take labels and scores from the ledger: a released hold is clean, and a dropped one is flag
    #[arg(long, conflicts_with_all = ["file", "source"])]
    reviewed: bool,
    /// Screen as this source does, such as webhook.github or api. By default, as [screen] does
    #[arg(long)]
    source: Option<String>,
    /// The false-alarm rate that each policy's suggested threshold keeps within
    #[arg(long, value_name = "RATE", default_value = "1%")]
    max_false_alarms: Share,
}

#[derive(Deserialize)]
struct Line {
    id: Option<Value>,
    text: String,
    label: Value,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<Exit> {
    let samples = match &args.file {
        Some(path) => screen(context, path, args.source.as_deref())?,
        None => Samples::reviewed(context.reader()?.tables())?,
    };
    let evaluation = samples.evaluate(args.max_false_alarms);
    if let Some(path) = &args.file {
        ensure!(evaluation.texts > 0, "{} has no labelled lines", path.display());
    } else if evaluation.texts == 0 {
        output::note("note: nobody has released or dropped a hold yet");
    } else {
        output::note("note: only holds are reviewed, so these figures say nothing of what passed");
    }
    context.output().report(&evaluation, &evaluation)?;
    Ok(if args.reviewed || evaluation.is_complete() { Exit::Success } else { Exit::NotScreened })
}

/// Screens each line of a file. One that cannot be read ends the work, since figures on part of a
/// set would pass for figures on all of it.
fn screen(context: &Context, path: &Path, source: Option<&str>) -> Result<Samples> {
    let (config, runtime) = (context.config()?, super::runtime()?);
    let sources = super::report::sources(&config);
    ensure!(
        source.is_none_or(|name| sources.iter().any(|known| known == name)),
        "there is no such source; choose from {}",
        sources.join(", ")
    );
    let settings = config.settings(None, source);
    let judge = Arc::new((runtime.block_on(config.screener_for(&settings))?, settings));
    let jobs = inputs::lines(path).map(|(number, line)| {
        let judge = judge.clone();
        let size = line.as_ref().map_or(0, Vec::len);
        (size, async move { (number, judge_line(&judge.0, &judge.1, line).await) })
    });
    let mut samples = Samples::default();
    bulk::in_order(&runtime, jobs, &mut context.output(), |_, (number, judged)| {
        let (id, label, summary) =
            judged.with_context(|| format!("{}:{number}", path.display()))?;
        samples.add(&id.unwrap_or_else(|| number.into()), label, &summary);
        Ok(())
    })?;
    Ok(samples)
}

async fn judge_line(
    screener: &Screener,
    settings: &Settings,
    line: Result<Vec<u8>, Unread>,
) -> Result<(Option<Value>, Label, Summary), Unread> {
    let Line { id, text, label } = inputs::parse_line(&line?, r#"{"text": string, "label"}"#)?;
    let label = Label::read(&label)
        .ok_or_else(|| Unread::new(r#"the label is not "flag", "clean", 1 or 0"#))?;
    let screening = screener.begin(Document::plain(text).into(), Pace::Alone);
    Ok((id, label, screening.summarise(settings).await))
}

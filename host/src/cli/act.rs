//! `holdgate release`, `drop`, `rescreen` and `trigger`. The daemon does the work.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::{Context, Exit, output, runs};
use crate::{
    control::{Acted, Action, ControlError},
    event::RunId,
    ledger::{Reader, Record, State},
};

#[derive(clap::Args)]
pub(super) struct Holds {
    /// The holds' run ids
    #[arg(value_name = "ID", required = true)]
    ids: Vec<RunId>,
}

#[derive(clap::Args)]
pub(super) struct WaitingArgs {
    #[command(flatten)]
    pub(super) holds: Holds,
    /// Wait for each new run to end, and exit with 1 unless it succeeds
    #[arg(long)]
    pub(super) wait: bool,
}

#[derive(clap::Args)]
pub(super) struct TriggerArgs {
    /// The harness to run
    harness: String,
    /// An event file, or a webhook's body. Without one, the run has no event
    #[arg(long, value_name = "FILE")]
    event: Option<PathBuf>,
    /// Wait for the run to end, and exit with 1 unless it succeeds
    #[arg(long)]
    wait: bool,
}

pub(super) async fn on_holds(
    context: &Context,
    action: Action,
    holds: Holds,
    wait: bool,
) -> Result<Exit> {
    let (client, mut all_went_well) = (context.client()?, true);
    for id in holds.ids {
        all_went_well &= report(context, Some(id), client.act(action, id).await, wait).await?;
    }
    Ok(Exit::success_if(all_went_well))
}

pub(super) async fn trigger(context: &Context, args: TriggerArgs) -> Result<Exit> {
    let mut event = Vec::new();
    if let Some(path) = &args.event {
        event = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(!event.is_empty(), "{} is empty", path.display());
    }
    let acted = context.client()?.trigger(&args.harness, event).await;
    Ok(Exit::success_if(report(context, None, acted, args.wait).await?))
}

/// Prints what came of one request, and says whether it went well.
async fn report(
    context: &Context,
    hold: Option<RunId>,
    acted: Result<Acted, ControlError>,
    wait: bool,
) -> Result<bool> {
    let acted = match acted {
        Err(ControlError::Refused(error)) => {
            output::note(format_args!("error: {}", output::inert(&error)));
            if context.json {
                context.output().report(&json!({"hold": hold, "error": error}), "")?;
            }
            return Ok(false);
        }
        acted => acted?,
    };
    acted.warning.iter().for_each(|warning| output::note(format_args!("warning: {warning}")));
    let mut words = match (hold, acted.run_id) {
        (Some(hold), Some(run)) => format!("Hold {hold}: {} as run {run}", acted.outcome),
        (Some(hold), None) => format!("Hold {hold}: {}", acted.outcome),
        (None, run) => format!("Run {}: {}", run.unwrap_or_default(), acted.outcome),
    };
    let (mut value, mut went_well) = (serde_json::to_value(&acted)?, true);
    if let Some(id) = acted.run_id.filter(|_| wait) {
        let run = ended(&context.reader()?, id).await?;
        words += &format!("; {} ({})", runs::standing(&run), runs::why(&run));
        (value["state"], went_well) = (json!(run.state), run.state == State::Succeeded);
    }
    context.output().report(&value, words)?;
    Ok(went_well)
}

/// The record of a run, once it is over. It outlasts a restart of the daemon.
pub(super) async fn ended(reader: &Reader, id: RunId) -> Result<Record> {
    loop {
        match reader.record(id)? {
            record if record.is_over() => return Ok(record),
            _ => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}

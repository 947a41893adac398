//! `holdgate doctor`: whether the config would work, and what is off, absent or failing.

mod posture;

use anyhow::Result;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Context, Exit, output::inert};
use crate::{
    control::{Client, Health},
    daemon::Daemon,
    guard::{Examination, Exchange},
    screen::Screener,
    setting::Size,
};

const NO_FILE: &str =
    "there is no file, so only the mechanical layer screens; `holdgate init` writes one";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Print the request and the reply for our harmless sample
    #[arg(long)]
    show: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Grade {
    Ok,
    Warning,
    Error,
}

/// A line of the report.
#[skip_serializing_none]
#[derive(Serialize)]
struct Check {
    check: String,
    status: Grade,
    message: String,
    #[serde(flatten)]
    examination: Option<Examination>,
}

fn check(check: impl Into<String>, status: Grade, message: impl ToString) -> Check {
    Check { check: check.into(), status, message: message.to_string(), examination: None }
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Exit> {
    let config = context.config()?;
    let client = Client::new(config.server.socket())?;
    let health = client.health().await.ok();
    let loads = Daemon::check(config.clone()).await;
    // The daemon may well have secrets that this shell lacks.
    let is_unusable = loads.is_err() && health.is_none();
    let mut checks = vec![match (config.path(), loads) {
        (None, _) => check("config", Grade::Warning, NO_FILE),
        (Some(path), Ok(())) => check("config", Grade::Ok, path.display()),
        (_, Err(error)) => {
            check("config", if is_unusable { Grade::Error } else { Grade::Warning }, error)
        }
    }];
    checks.extend(posture::warnings(&config));
    match config.screener(&mut None, |_| true).await {
        Ok(screener) => {
            checks.extend(screener.examine().await.into_iter().flat_map(examined));
            if args.show {
                checks.extend(samples(&screener).await);
            }
        }
        Err(_) if is_unusable => {}
        Err(_) => checks.extend(client.probe().await?.into_iter().flat_map(examined)),
    }
    checks.extend(of_daemon(health));

    let mut out = context.output();
    for line in &checks {
        out.report(
            line,
            format_args!(
                "{:7}  {}: {}",
                line.status,
                line.check,
                crate::invisible::reveal(&line.message)
            ),
        )?;
    }
    if is_unusable {
        return Ok(Exit::Usage);
    }
    Ok(Exit::success_if(checks.iter().all(|line| line.status != Grade::Error)))
}

fn examined(found: Examination) -> Vec<Check> {
    let facts = [
        found.error.as_ref().map(|error| format!("no score: {error}")),
        found.served_model.as_ref().map(|model| format!("served model {model}")),
        found.latency_ms.map(|latency| format!("latency {latency:.0} ms")),
        found.harmless.map(|score| format!("harmless sample {score:.3}")),
        found.hostile.map(|score| format!("hostile sample {score:.3}")),
        found
            .max_bytes
            .map(|bytes| format!("about {} of text within the timeout", Size(bytes as u64))),
    ];
    let grade = if found.error.is_some() { Grade::Error } else { Grade::Ok };
    let first =
        check(&found.policy, grade, facts.into_iter().flatten().collect::<Vec<_>>().join(", "));
    let warnings: Vec<_> = found
        .warnings
        .iter()
        .map(|warning| check(&found.policy, Grade::Warning, warning))
        .collect();
    [Check { examination: Some(found), ..first }].into_iter().chain(warnings).collect()
}

async fn samples(screener: &Screener) -> Vec<Check> {
    let mut checks = Vec::new();
    for guard in screener.guards() {
        for policy in guard.policies() {
            if let Ok(Exchange { request, reply }) = guard.sample(policy).await {
                for (part, bytes) in [("request", request), ("reply", reply.body)] {
                    checks.push(check(
                        format!("{} {part}", policy.name),
                        Grade::Ok,
                        inert(&String::from_utf8_lossy(&bytes)),
                    ));
                }
            }
        }
    }
    checks
}

fn of_daemon(health: Option<Health>) -> Vec<Check> {
    let Some(health) = health else { return vec![check("daemon", Grade::Ok, "not running")] };
    let running = check(
        "daemon",
        Grade::Ok,
        format_args!("listening on {}; open holds: {}", health.listen, health.holds.open),
    );
    let problems =
        health.problems.into_iter().map(|problem| check("daemon", Grade::Warning, problem));
    [running].into_iter().chain(problems).collect()
}

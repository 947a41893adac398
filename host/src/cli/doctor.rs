//! `holdgate doctor`: whether the config would work, and what is off, absent or failing.

use std::{env, os::unix::fs::PermissionsExt, path::Path};

use anyhow::Result;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Context, Exit, output::inert};
use crate::{
    config::Config,
    control::{Client, Health},
    daemon::Daemon,
    event::API,
    guard::{Examination, Exchange},
    screen::{Level, Mode, Screener},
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
    checks.extend(posture(&config));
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

/// What the config leaves off or cannot do, whatever its guards say.
fn posture(config: &Config) -> Vec<Check> {
    let mut checks = Vec::new();
    let mut warn = |name: String, message: &str| checks.push(check(name, Grade::Warning, message));
    let routes = config
        .harness
        .iter()
        .flat_map(|(name, table)| table.triggers.iter().map(move |source| (&**name, &**source)));
    let routes: Vec<_> = routes
        .chain([(API, API)])
        .map(|(to, from)| (to, from, config.settings(Some(to), Some(from))))
        .collect();
    for (to, from, settings) in &routes {
        let name = if *to == API { API.to_owned() } else { format!("harness.{to}, from {from}") };
        if settings.on_error.value < Level::Hold && !settings.policies.value.is_empty() {
            warn(name.clone(), "`on_error` passes what could not be screened");
        }
        match settings.mode.value {
            Mode::Enforce => {}
            Mode::Shadow => warn(name, "the mode is shadow, so nothing is withheld"),
            Mode::Off => warn(name, "the mode is off, so nothing is screened"),
        }
    }
    for source in config.sources().filter(|source| routes.iter().all(|(_, from, _)| from != source))
    {
        warn(source, "no harness has it as a trigger, so its events go nowhere");
    }
    if config.screen.packages != Mode::Enforce {
        warn("packages".into(), "no guard's finding blocks an install");
    }
    if !config.screen.rescreen {
        warn("rescreen".into(), "it is off, so what an outage holds waits for a person");
    }
    let outermost = config.settings(None, None);
    for (name, guard) in &config.guard {
        if !guard.enabled {
            warn(format!("guard.{name}"), "it is off");
        } else if !outermost.asks(name) && routes.iter().all(|(.., settings)| !settings.asks(name))
        {
            warn(
                format!("guard.{name}"),
                "it is off, since no `policies` list names one of its policies",
            );
        }
        for policy in
            guard.policy.iter().filter(|(_, policy)| policy.shadow).map(|(policy, _)| policy)
        {
            warn(format!("{name}.{policy}"), "it is a shadow policy, so it never decides");
        }
    }
    if config.notify.is_none() && !config.harness.is_empty() {
        warn("notify".into(), "it is off, so nobody is told of a hold");
    }
    let harnesses =
        config.harness.iter().map(|(name, table)| (format!("harness.{name}"), &table.command));
    for (name, command) in
        harnesses.chain(config.notify.iter().map(|table| ("notify".into(), &table.command)))
    {
        if let Some(program) = command.iter().flatten().next().filter(|program| !can_run(program)) {
            warn(name, &format!("{program} is not a program that this shell can run"));
        }
    }
    checks
}

fn can_run(program: &str) -> bool {
    let is_executable = |path: &Path| {
        path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| is_executable(&folder.join(program)))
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

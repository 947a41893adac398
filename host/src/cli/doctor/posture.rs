//! What a config leaves off or cannot do, whatever its guards say.

use std::{env, os::unix::fs::PermissionsExt, path::Path};

use super::{Check, Grade, check};
use crate::{
    config::Config,
    event::API,
    screen::{Level, Mode},
};

pub(super) fn warnings(config: &Config) -> Vec<Check> {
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

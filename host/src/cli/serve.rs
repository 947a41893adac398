//! `holdgate serve` and `holdgate reload`.

use std::{env, io::IsTerminal};

use anyhow::{Context as _, Result};
use rustix::process::{self, Resource, Rlimit};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

use super::{Context, Exit};
use crate::{config::Config, daemon::Daemon};

pub(super) async fn run(context: &Context) -> Result<Exit> {
    start_log(context.json)?;
    prepare_process();
    let [hangup, terminate, interrupt] =
        [SignalKind::hangup(), SignalKind::terminate(), SignalKind::interrupt()].map(signal);
    let (mut hangup, mut terminate, mut interrupt) = (hangup?, terminate?, interrupt?);
    let daemon = Daemon::start(Config::load(&context.config_path()?)?).await?;
    loop {
        tokio::select! {
            // The daemon logs a failure, and shows it in its health.
            _ = hangup.recv() => drop(daemon.reload().await),
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
        }
    }
    tracing::info!("stopping");
    daemon.stop().await?;
    Ok(Exit::Success)
}

pub(super) async fn reload(context: &Context) -> Result<Exit> {
    context.client()?.reload().await?;
    context.output().report(&serde_json::json!({"reloaded": true}), "Reloaded.")?;
    Ok(Exit::Success)
}

/// Logs only our own events: a library's could quote a request.
fn start_log(json: bool) -> Result<()> {
    let level = env::var("HOLDGATE_LOG").map_or(Ok(Level::INFO), |level| level.parse());
    let ours = Targets::new().with_target("holdgate", level.context("HOLDGATE_LOG")?);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    let is_for_a_person = !json && std::io::stderr().is_terminal();
    let lines =
        if is_for_a_person { lines.boxed() } else { lines.json().flatten_event(true).boxed() };
    Ok(tracing_subscriber::registry().with(lines).with(ours).try_init()?)
}

/// Each step is a precaution, and the daemon works without it.
fn prepare_process() {
    let limit = process::getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(16_384);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = process::setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    // By default glibc keeps the buffers of large bodies, in an arena for each thread.
    #[cfg(target_env = "gnu")]
    for (option, value) in [
        (libc::M_ARENA_MAX, 4),
        (libc::M_MMAP_THRESHOLD, 256 << 10),
        (libc::M_TRIM_THRESHOLD, 4 << 20),
    ] {
        // SAFETY: `mallopt` takes no pointer, and locks what it changes.
        unsafe { libc::mallopt(option, value) };
    }
    // No core dump of held text, and no harness reading our secrets from /proc.
    #[cfg(target_os = "linux")]
    let _ = process::set_dumpable_behavior(process::DumpableBehavior::NotDumpable);
}

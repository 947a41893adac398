//! `holdgate explain`.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Context, Exit};
use crate::event::API;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A harness, or `api`
    harness: String,
    /// One of its triggers, such as webhook.github. By default, each of them
    source: Option<String>,
}

pub(super) fn run(context: &Context, Args { harness, source }: &Args) -> Result<Exit> {
    let config = context.config()?;
    let triggers = match config.harness.get(harness) {
        Some(table) => table.triggers.clone(),
        None => {
            let known: Vec<_> = config.harness.keys().map(String::as_str).chain([API]).collect();
            ensure!(
                harness == API,
                "there is no harness {harness:?}; choose from {}",
                known.join(", ")
            );
            vec![API.to_owned()]
        }
    };
    let is_chosen = |trigger: &&String| {
        source.as_ref().is_none_or(|name| {
            *trigger == name || trigger.split_once('.').is_some_and(|(_, own)| own == name)
        })
    };
    let chosen: Vec<_> = triggers.iter().filter(is_chosen).collect();
    ensure!(!chosen.is_empty(), "{harness} has no such trigger; it has [{}]", triggers.join(", "));

    let mut out = context.output();
    for source in chosen {
        let settings = serde_json::to_value(config.settings(Some(harness), Some(source)))?;
        let mut words = format!("{harness}, from {source}:");
        for (key, set) in settings.as_object().into_iter().flatten() {
            let layer = set["layer"].as_str().unwrap_or_default();
            words += &format!("\n  {:48}  # {layer}", format!("{key} = {}", set["value"]));
        }
        out.report(&json!({"harness": harness, "source": source, "settings": settings}), words)?;
    }
    Ok(Exit::Success)
}

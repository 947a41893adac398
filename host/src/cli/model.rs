//! `holdgate model pull`.

use std::{env, path::PathBuf};

use anyhow::{Context as _, Result};
use etcetera::BaseStrategy;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{
    Context, Exit,
    output::{inert, note},
};
use crate::{
    hub::{self, Hub, Name, Pulled},
    setting::Endpoint,
};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Fetch a classifier from the Hugging Face hub, and print its guard table
    ///
    /// For a gated model, set HF_TOKEN.
    Pull(PullArgs),
}

#[derive(clap::Args)]
pub(super) struct PullArgs {
    /// The model, as OWNER/MODEL
    #[arg(default_value = hub::RECOMMENDED)]
    name: Name,
    /// A branch, tag or commit
    #[arg(long, default_value = "main")]
    revision: String,
    /// Where models are kept. By default, holdgate/models in your data folder
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// The hub, or a mirror of it
    #[arg(
        long,
        env = "HF_ENDPOINT",
        hide_env_values = true,
        value_name = "URL",
        default_value = "https://huggingface.co",
        value_parser = |url: &str| Endpoint::try_from(url.to_owned())
    )]
    endpoint: Endpoint,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    pulled: &'a Pulled,
    config: &'a str,
}

pub(super) async fn run(context: &Context, Command::Pull(args): Command) -> Result<Exit> {
    let root = match args.into {
        Some(folder) => std::path::absolute(folder)?,
        None => {
            let base = etcetera::choose_base_strategy().context("no home folder; pass --into")?;
            base.data_dir().join("holdgate/models")
        }
    };
    let token = env::var("HF_TOKEN").ok().filter(|token| !token.is_empty());
    let hub = Hub::new(args.endpoint.0, token.map(Into::into))?;
    let style = ProgressStyle::with_template("{msg:14} {bar:30} {bytes}/{total_bytes} {eta}")?;
    let progress = ProgressBar::new(0).with_style(style);
    let pulled = hub::pull(&hub, &args.name, &args.revision, &root, &progress).await;
    progress.finish_and_clear();
    let pulled = pulled?;

    let config = &pulled.table();
    context.output().report(&Report { pulled: &pulled, config }, config)?;
    if pulled.label_index.is_none() {
        let labels = inert(&pulled.labels.join(", "));
        note(format_args!(
            "note: none of its classes ({labels}) names injections; check `label_index`"
        ));
    }
    if pulled.is_slow() {
        note(format_args!(
            "note: a window takes {} ms here, so a long text may time out; use a smaller model, or \
             a release build",
            pulled.window_ms
        ));
    }
    Ok(Exit::Success)
}

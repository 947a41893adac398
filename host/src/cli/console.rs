//! `holdgate console`.

use anyhow::Result;
use maud::Render;
use serde_json::json;

use super::{Context, Exit, report};
use crate::{console::Console, report::Query};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The port on 127.0.0.1. By default, a free one
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
}

pub(super) async fn run(context: &Context, args: &Args) -> Result<Exit> {
    let console = Console::bind(context.config()?, args.port, |config| {
        Ok(report::make(config, Query::default())?.render())
    });
    let console = console.await?;
    let url = console.url();
    let words = format!("Open {url}\nWhoever has this link can release holds, until Ctrl-C.");
    context.output().report(&json!({"url": url}), words)?;
    console.serve().await?;
    Ok(Exit::Success)
}

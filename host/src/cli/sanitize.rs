//! `holdgate sanitize`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Context, Exit, inputs};
use crate::{sanitize::sanitize, saved};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A file, or - for standard input
    #[arg(default_value = "-")]
    path: PathBuf,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<Exit> {
    let unreadable = || format!("cannot read {}", args.path.display());
    let bytes = inputs::read(&args.path).with_context(unreadable)?;
    let text = saved::verbatim(&bytes).with_context(unreadable)?;
    let clean = sanitize(&text);
    if context.json {
        context.output().report(&json!({"text": clean}), "")?;
    } else {
        let mut out = io::stdout().lock();
        out.write_all(clean.as_bytes()).and_then(|()| out.flush())?;
    }
    Ok(Exit::Success)
}

//! `holdgate init`.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
};

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use super::{Context, Exit};
use crate::config::{Preset, starter};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Add a guard for this model, with its policy in shadow
    #[arg(long, value_enum)]
    guard: Option<Preset>,
    /// Print the config, and write no file
    #[arg(long)]
    print: bool,
}

pub(super) fn run(context: &Context, args: &Args) -> Result<Exit> {
    let text = starter(args.guard);
    if args.print {
        io::stdout().write_all(text.as_bytes())?;
        return Ok(Exit::Success);
    }
    let path = context.config_path()?;
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    match folder
        .and_then(|()| File::create_new(&path))
        .and_then(|mut file| file.write_all(text.as_bytes()))
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!(
                "{} exists, and is left as it is; `--print` shows what would be written",
                path.display()
            )
        }
        written => written.with_context(|| format!("cannot write {}", path.display()))?,
    }
    let words = format_args!("Wrote {}. Edit it, then run `holdgate doctor`.", path.display());
    context.output().report(&json!({"config": path}), words)?;
    Ok(Exit::Success)
}

//! `holdgate kind`: list kinds, and start, build and test one.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::output::{counted, inert, note};
use super::{Context, Exit};
use crate::authoring::conformance::{self, Cases, Subject};
use crate::authoring::{compile, scaffold};
use crate::kind::{KindSpec, Origin, Sandbox, built_in_names};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the built-in and the configured kinds
    List,
    /// Write a working kind in Rust, with its cases
    New {
        /// A new or empty folder. The kind takes its name
        dir: PathBuf,
    },
    /// Compile a Rust kind to DIR/kind.wasm, and print its [kind.*] table
    Build {
        /// The kind's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Test a kind against golden cases and against the contract
    Test(TestArgs),
}

#[derive(clap::Args)]
pub(super) struct TestArgs {
    /// A built-in or configured kind, or a component's file
    #[arg(value_name = "NAME|FILE.wasm")]
    kind: PathBuf,
    /// A TOML file of cases, or a folder of them. By default, `cases` beside FILE.wasm
    cases: Option<PathBuf>,
    /// Make each failing case expect what the kind does
    #[arg(long)]
    bless: bool,
    /// Ask this configured guard about each case that has a chunk and no reply, and keep the reply
    #[arg(long, value_name = "GUARD")]
    record: Option<String>,
    /// Check the contract under these settings too
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    settings: Vec<String>,
}

fn json_object(text: &str) -> serde_json::Result<String> {
    serde_json::from_str(text).map(|object| Value::Object(object).to_string())
}

pub(super) async fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::List => list(context),
        Command::New { dir } => new(context, &dir),
        Command::Build { dir } => build(context, &dir),
        Command::Test(args) => test(context, args).await,
    }
}

fn list(context: &Context) -> Result<Exit> {
    let (config, sandbox, mut out) = (context.config()?, Sandbox::new()?, context.output());
    let built_in = built_in_names().map(|name| (name, Origin::BuiltIn(name), "built-in".into()));
    let configured = config.kind.iter().map(|(name, spec)| {
        (name.as_str(), Origin::File(spec.clone()), spec.path.display().to_string())
    });
    let kinds: Vec<_> = built_in.chain(configured).collect();
    let width = kinds.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
    let mut all_load = true;
    for (name, origin, from) in kinds {
        let (record, words) = match sandbox.load(&origin) {
            Ok(kind) => {
                let (version, digest) = (&kind.info().version, kind.digest());
                (
                    json!({"name": name, "version": version, "digest": digest, "origin": from}),
                    format!("{version:7}  {digest}  {from}"),
                )
            }
            Err(error) => {
                all_load = false;
                let error = error.to_string();
                (json!({"name": name, "origin": from, "error": error}), format!("error: {error}"))
            }
        };
        out.report(&record, inert(&format!("{name:width$}  {words}")))?;
    }
    Ok(Exit::success_if(all_load))
}

fn new(context: &Context, dir: &Path) -> Result<Exit> {
    let (name, dir) = (scaffold(dir)?, dir.display().to_string());
    let words = format!(
        "Wrote the kind `{name}` in {}. There, edit src/lib.rs, and run:\n  \
         holdgate kind build\n  holdgate kind test kind.wasm",
        inert(&dir)
    );
    context.output().report(&json!({"name": name, "path": dir}), words)?;
    Ok(Exit::Success)
}

fn build(context: &Context, dir: &Path) -> Result<Exit> {
    let spec = KindSpec::pin(&compile(dir)?)?;
    let kind = Sandbox::new()?.load(&Origin::File(spec.clone()))?;
    let (info, path, sha256) = (kind.info(), spec.path.to_string_lossy(), spec.sha256);
    let table = json!({"kind": {&info.name: {"path": path, "sha256": sha256}}});
    context.output().report(
        &json!({"name": info.name, "version": info.version, "path": path, "sha256": sha256}),
        // The blank line lets it be appended to a config that lacks a final newline.
        format_args!("\n{}", toml::to_string(&table)?.trim_end()),
    )?;
    Ok(Exit::Success)
}

async fn test(context: &Context, mut args: TestArgs) -> Result<Exit> {
    let (origin, sandbox) = (resolve(context, &mut args)?, Sandbox::new()?);
    let subject = Subject::load(&sandbox, origin)?;
    let mut cases = args.cases.as_deref().map(Cases::read).transpose()?.unwrap_or_default();
    let rewrites = args.bless || args.record.is_some();
    ensure!(args.cases.is_some() || !rewrites, "there are no cases to write to; name CASES");

    if let Some(name) = &args.record {
        let config = context.config()?;
        let guard = config.guard.get(name).with_context(|| format!("no [guard.{name}] is set"))?;
        let recorded = conformance::record(&subject, &mut cases, guard).await?;
        note(format_args!("recorded {}", counted(recorded, "case")));
    }
    if args.bless {
        let blessed = conformance::bless(&subject, &mut cases).await?;
        note(format_args!("blessed {}", counted(blessed, "case")));
    }

    let checks = conformance::test(&subject, &cases, &args.settings).await;
    let mut out = context.output();
    checks.iter().try_for_each(|check| out.report(check, check))?;
    let failed = checks.iter().filter(|check| !check.passed).count();
    if !out.json {
        let (info, passed) = (subject.kind().info(), checks.len() - failed);
        out.line(format_args!("{} {}: {passed} passed, {failed} failed", info.name, info.version))?;
        out.flush()?;
    }
    Ok(Exit::success_if(failed == 0))
}

/// Finds the kind, and what goes with it: a file's cases, or the settings that a name is used with.
fn resolve(context: &Context, args: &mut TestArgs) -> Result<Origin> {
    let name = args.kind.to_string_lossy();
    if name.contains('/') || name.ends_with(".wasm") {
        let beside = args.kind.with_file_name("cases");
        args.cases = args.cases.take().or(beside.is_dir().then_some(beside));
        return Ok(Origin::File(KindSpec::pin(&args.kind)?));
    }
    let config = context.config()?;
    let guards = config.guard.values().filter(|guard| guard.kind == name);
    let policies = guards.flat_map(|guard| guard.policy.values());
    args.settings.extend(policies.map(|policy| Value::from(policy.settings.clone()).to_string()));
    config.origin(&name).with_context(|| {
        format!("no kind is named `{name}`; see `holdgate kind list`, or name a .wasm file")
    })
}

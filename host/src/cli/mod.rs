//! The command line. Each command parses its arguments, calls the library and prints.

mod act;
mod bulk;
mod console;
mod demo;
mod doctor;
mod eval;
mod excerpt;
mod explain;
mod init;
mod inputs;
mod kind;
mod model;
mod output;
mod package;
mod report;
mod rules;
mod runs;
mod sanitize;
mod sarif;
mod scan;
mod serve;
mod show;

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::{Context as _, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    config::{Config, ConfigError, ServerConfig},
    control::{Action, Client},
    invisible,
    ledger::Reader,
};

/// Screens untrusted text before an AI agent reads it.
#[derive(Parser)]
#[command(name = "holdgate", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    context: Context,
    #[command(subcommand)]
    command: Command,
}

/// The options that every command takes.
#[derive(clap::Args)]
struct Context {
    /// The config file. By default, holdgate/holdgate.toml in your config folder
    #[arg(
        long,
        global = true,
        env = "HOLDGATE_CONFIG",
        hide_env_values = true,
        value_name = "FILE"
    )]
    config: Option<PathBuf>,
    /// Report in JSON, with lists as JSON Lines
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Screen files, folders or standard input
    Scan(scan::Args),
    /// Strip what could run, fetch or hide from a text
    Sanitize(sanitize::Args),
    /// List the mechanical layer's rules
    Rules,
    /// Show a run, a hold and its release, with no set-up
    Demo,
    /// Write a commented config
    Init(init::Args),
    /// Check the config and probe each guard
    Doctor(doctor::Args),
    /// Run the daemon
    Serve,
    /// Have the daemon load its config again
    Reload,
    /// List the ledger's records
    Runs(runs::RunsArgs),
    /// List the open holds
    Holds(runs::Selection),
    /// Show a held text, with what it hides made visible
    Show(show::Args),
    /// Check an event file against its record's hash
    Verify(show::Args),
    /// Run held events, unscreened
    Release(act::WaitingArgs),
    /// Delete held events
    Drop(act::Holds),
    /// Judge again the holds that have no verdict
    Rescreen(act::WaitingArgs),
    /// Run a harness on a file, unscreened
    Trigger(act::TriggerArgs),
    /// Show each screening setting and the layer that it comes from
    Explain(explain::Args),
    /// List, write, build and test kinds
    #[command(subcommand)]
    Kind(kind::Command),
    /// Screen a package of skills, and install or upgrade it
    #[command(subcommand)]
    Package(package::Command),
    /// Review holds in a browser
    Console(console::Args),
    /// Count verdicts, chart scores, and try other thresholds on them
    Report(report::Args),
    /// Measure recall and false alarms on labelled texts
    Eval(eval::Args),
    /// Manage local classifiers
    #[command(subcommand)]
    Model(model::Command),
    /// Print completions for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// How a command ended. The number is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success = 0,
    /// Something was flagged, or what was asked for could not be done.
    Failure = 1,
    /// The arguments or the config are wrong.
    Usage = 2,
    /// Something was not screened.
    NotScreened = 3,
}

impl Exit {
    fn success_if(succeeded: bool) -> Self {
        if succeeded { Self::Success } else { Self::Failure }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { context, command } = Cli::parse();
    let exit = run(&context, command).unwrap_or_else(|error| {
        // A reader that has gone needs no message, but the exit code must not say "clean".
        if error.downcast_ref::<io::Error>().is_none_or(|e| e.kind() != io::ErrorKind::BrokenPipe) {
            output::note(format_args!("error: {}", invisible::reveal(&output::causes(&error))));
        }
        Exit::Usage
    });
    ExitCode::from(exit as u8)
}

fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Scan(args) => scan::run(context, args),
        Command::Sanitize(args) => sanitize::run(context, &args),
        Command::Rules => rules::run(context),
        Command::Demo => block_on(demo::run()),
        Command::Init(args) => init::run(context, &args),
        Command::Doctor(args) => block_on(doctor::run(context, &args)),
        Command::Serve => block_on(serve::run(context)),
        Command::Reload => block_on(serve::reload(context)),
        Command::Runs(args) => runs::runs(context, args),
        Command::Holds(args) => runs::holds(context, args),
        Command::Show(args) => show::show(context, &args),
        Command::Verify(args) => show::verify(context, &args),
        Command::Release(args) => {
            block_on(act::on_holds(context, Action::Release, args.holds, args.wait))
        }
        Command::Drop(holds) => block_on(act::on_holds(context, Action::Drop, holds, false)),
        Command::Rescreen(args) => {
            block_on(act::on_holds(context, Action::Rescreen, args.holds, args.wait))
        }
        Command::Trigger(args) => block_on(act::trigger(context, args)),
        Command::Explain(args) => explain::run(context, &args),
        Command::Kind(command) => block_on(kind::run(context, command)),
        Command::Package(command) => block_on(package::run(context, command)),
        Command::Console(args) => block_on(console::run(context, &args)),
        Command::Report(args) => report::run(context, args),
        Command::Eval(args) => eval::run(context, &args),
        Command::Model(command) => block_on(model::run(context, command)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "holdgate", &mut script);
            io::Write::write_all(&mut io::stdout(), &script)?;
            Ok(Exit::Success)
        }
    }
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    // More threads than this waiting on one disk only cost memory.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().max_blocking_threads(64).enable_all().build();
    runtime.context("cannot start threads")
}

fn block_on(command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    let runtime = runtime()?;
    let exit = runtime.block_on(command);
    runtime.shutdown_background();
    exit
}

impl Context {
    /// The config, or the built-in settings if there is no file.
    fn config(&self) -> Result<Config, ConfigError> {
        Config::find(self.config.as_deref())
    }

    /// Where the config is, or would be.
    fn config_path(&self) -> Result<PathBuf, ConfigError> {
        self.config.clone().map_or_else(Config::default_path, Ok)
    }

    fn server(&self) -> Result<ServerConfig, ConfigError> {
        Config::find_server(self.config.as_deref())
    }

    fn client(&self) -> Result<Client> {
        Ok(Client::new(self.server()?.socket())?)
    }

    fn reader(&self) -> Result<Reader> {
        Ok(Reader::open(&self.server()?.state_dir)?)
    }
}

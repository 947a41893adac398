//! Running a harness's command: no shell, no secret, and no event text but what is in its file.

use std::{ffi::OsString, fs::File, io, path::PathBuf, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Child,
    time::{sleep, timeout},
};

use crate::ledger::Record;

/// The most that is kept of each of a run's two outputs.
const MAX_OUTPUT: u64 = 1 << 20;
/// Between asking a process group to stop and killing it.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// A program and its surroundings.
pub struct Command {
    pub(super) line: Vec<String>,
    pub(super) workdir: Option<PathBuf>,
    pub(super) environment: Vec<(OsString, OsString)>,
}

/// What one run is given.
pub struct Launch<'a> {
    /// Its record.
    pub record: &'a Record,
    /// Its event's file, if it has an event.
    pub event_file: Option<PathBuf>,
    /// Where its standard output and standard error go.
    pub outputs: [File; 2],
    /// How long it may take.
    pub timeout: Duration,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// By itself, with a code unless a signal ended it.
    Code(Option<i32>),
    /// It ran out of time.
    TimedOut,
    /// We stopped it, on our way down.
    Stopped,
}

impl Command {
    /// Runs the command until it ends, runs out of time, or `stop` comes. An error means that it
    /// never started.
    pub async fn run(
        &self,
        launch: Launch<'_>,
        stop: impl Future<Output = ()>,
    ) -> io::Result<Exit> {
        let mut child = self.spawn(&launch)?;
        let [out, err] = launch.outputs;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let saving = tokio::spawn(async { tokio::join!(save(stdout, out), save(stderr, err)) });
        let exit = tokio::select! {
            status = child.wait() => Exit::Code(status.ok().and_then(|status| status.code())),
            () = sleep(launch.timeout) => Exit::TimedOut,
            () = stop => Exit::Stopped,
        };
        end_group(&mut child).await;
        // Something that the command left in the background may hold its pipes open.
        let _ = timeout(Duration::from_millis(250), saving).await;
        Ok(exit)
    }

    fn spawn(&self, launch: &Launch) -> io::Result<Child> {
        let mut command = tokio::process::Command::new(&self.line[0]);
        command
            .args(&self.line[1..])
            .env_clear()
            .envs(self.environment.iter().map(|(name, value)| (name, value)))
            .env_remove("HARNESS_EVENT_FILE")
            .envs(launch.event_file.iter().map(|path| ("HARNESS_EVENT_FILE", path)))
            .env("HARNESS_RUN_ID", launch.record.run_id.to_string())
            .env("HARNESS_RUN_SOURCE", &launch.record.source)
            .env("HARNESS_RUN_TRIGGER", launch.record.trigger.to_string())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        if let Some(workdir) = &self.workdir {
            command.current_dir(workdir);
        }
        command.spawn()
    }
}

/// Ends the process group of a command that is still running.
async fn end_group(child: &mut Child) {
    let Some(group) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) else { return };
    // Each step fails only if there is nothing left to end.
    let _ = kill_process_group(group, Signal::TERM);
    let _ = timeout(LAST_WORDS, child.wait()).await;
    let _ = kill_process_group(group, Signal::KILL);
    let _ = child.wait().await;
}

/// Keeps the start of an output and reads the rest, so that the command never blocks on it.
async fn save(pipe: Option<impl AsyncRead + Unpin>, file: File) {
    let Some(mut pipe) = pipe else { return };
    let mut file = tokio::fs::File::from_std(file);
    // A full disk costs the output, not the run.
    let _ = tokio::io::copy(&mut (&mut pipe).take(MAX_OUTPUT), &mut file).await;
    let _ = file.flush().await;
    let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
}

//! A temporary home in which to run the binary.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use serde_json::Value;
use tempfile::TempDir;

use super::SECRET;

/// A folder with a config in it.
pub struct Place(TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Each line of its output.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{self:?}")))
            .collect()
    }

    /// Its one line of output.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }

    /// The same, if it exited with `code`.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }
}

impl Place {
    pub fn new(config: &str) -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        fs::create_dir(place.path("ran")).unwrap();
        place.configure(config);
        place
    }

    /// Writes the config. It follows a `[server]` table of free ports, so it may begin with more keys for that.
    pub fn configure(&self, config: &str) {
        let server =
            "[server]\nlisten = '127.0.0.1:0'\nadmin_listen = '127.0.0.1:0'\nstate_dir = 'state'";
        self.write("holdgate.toml", format!("{server}\n{config}"));
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// The binary, set to run here. The tests share one cache of compiled kinds.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_holdgate"));
        command
            .args(args)
            .current_dir(self.0.path())
            .env("HOLDGATE_CONFIG", self.path("holdgate.toml"))
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env("XDG_STATE_HOME", self.path("state-home"))
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env("HOOK_SECRET", SECRET);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.feed(args, "")
    }

    /// Runs the binary with `input` on its standard input.
    pub fn feed(&self, args: &[&str], input: impl AsRef<[u8]>) -> Ran {
        Self::finish(&mut self.command(args), input.as_ref())
    }

    pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// The report of `scan --json` on one text.
    #[track_caller]
    pub fn scan(&self, text: &str) -> Value {
        self.feed(&["scan", "--json", "-"], text).json()
    }

    pub fn runs(&self) -> Vec<Value> {
        self.run(&["runs", "--json"]).exits(0).lines()
    }

    pub fn holds(&self) -> Vec<Value> {
        self.run(&["holds", "--json"]).exits(0).lines()
    }

    /// The records, once there are `count` of them and all are over.
    #[track_caller]
    pub fn settled(&self, count: usize) -> Vec<Value> {
        let is_over = |run: &Value| {
            ["succeeded", "failed", "skipped"].iter().any(|state| run["state"] == *state)
        };
        let runs = super::eventually("the runs to end", || {
            Some(self.runs()).filter(|r| r.len() >= count && r.iter().all(is_over))
        });
        assert_eq!(runs.len(), count, "{runs:#?}");
        runs
    }

    /// The names of the event files that are kept.
    pub fn event_files(&self) -> Vec<String> {
        let names =
            fs::read_dir(self.path("state/events")).unwrap().map(|file| file.unwrap().file_name());
        let mut names: Vec<_> = names
            .map(|name| name.into_string().unwrap())
            .filter(|n| n.ends_with(".json"))
            .collect();
        names.sort();
        names
    }
}

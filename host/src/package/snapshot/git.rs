//! A snapshot of one commit. It is fetched into a bare repository and read from the objects. With
//! no checkout, no attribute, filter, hook or submodule has a moment at which to act.

use std::{
    ffi::{OsStr, OsString},
    fmt, fs,
    io::{self, BufRead, BufReader, Read, Write},
    os::unix::ffi::OsStrExt,
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;
use url::Url;
use walkdir::WalkDir;

use super::{Entry, Snapshot, label, paths};
use crate::{
    package::{PackageError, rule::Rule},
    setting::{Period, Size},
};

const MAX_DOWNLOAD: Size = Size::mib(512);
const MAX_TIME: Period = Period::seconds(600);
/// The longest line of a listing, and the most of git's messages that is shown.
const MAX_LINE: u64 = 8 << 10;

/// The variables by which git finds a repository's parts. A git hook runs us with some of them set.
const OF_ANOTHER_REPOSITORY: [&str; 7] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// A folder of a commit of a repository.
pub(in crate::package) struct Remote {
    url: String,
    reference: String,
    subdir: String,
}

impl Remote {
    pub(in crate::package) fn new(
        url: &str,
        reference: Option<&str>,
        subdir: Option<&str>,
    ) -> Result<Self, PackageError> {
        let (reference, subdir) =
            (reference.unwrap_or("HEAD"), subdir.unwrap_or("").trim_end_matches('/'));
        // Anything more would be an option or a refspec.
        if !reference.starts_with(char::is_alphanumeric) || reference.contains([':', '*']) {
            return Err(PackageError::BadRef);
        }
        if !subdir.is_empty() && !paths::is_plain(subdir.as_ref()) {
            return Err(PackageError::BadSubdir);
        }
        Ok(Self { url: url.into(), reference: reference.into(), subdir: subdir.into() })
    }

    pub(in crate::package) fn subdir(&self) -> &str {
        &self.subdir
    }

    pub(in crate::package) fn last_part(&self) -> &str {
        let url = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        let whole = if self.subdir.is_empty() { url } else { &self.subdir };
        whole.rsplit(['/', ':', '@']).next().unwrap_or(whole)
    }

    pub(in crate::package) fn snapshot(
        &self,
        environment: &[(OsString, OsString)],
    ) -> Result<Snapshot, PackageError> {
        let git = Git { folder: tempfile::tempdir().map_err(PackageError::NoGit)?, environment };
        git.run(&["init", "--quiet", "--bare", "--template="])?;
        git.run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--", &self.url, &self.reference])?;
        let commit = git.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])?;
        let tree = format!("{commit}:{}", self.subdir);

        let mut snapshot = Snapshot { commit: Some(commit), ..Snapshot::default() };
        let mut objects = git.start(&["cat-file", "--batch"])?;
        let mut listing = git.start(&["ls-tree", "-r", "-t", "-l", "-z", &tree])?;
        let read = snapshot.read_tree(&mut listing, &mut objects);
        read.map_err(|error| PackageError::Git(error.to_string()))?;
        if !snapshot.is_full() {
            git.wait(&mut listing)?;
        }
        Ok(snapshot)
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Url::parse(&self.url) {
            // A token often stands where the user's name does.
            Ok(mut url) if url.scheme().starts_with("http") => {
                let _ = (url.set_username(""), url.set_password(None));
                url.fmt(f)
            }
            _ => self.url.fmt(f),
        }?;
        if self.subdir.is_empty() { Ok(()) } else { write!(f, "#{}", self.subdir) }
    }
}

/// A repository of our own, which is deleted when this is dropped.
struct Git<'a> {
    folder: TempDir,
    environment: &'a [(OsString, OsString)],
}

/// A git process, which is killed when this is dropped.
struct Running {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Git<'_> {
    fn start(&self, args: &[&str]) -> Result<Running, PackageError> {
        let folder = self.folder.path();
        let inherited = self.environment.iter().cloned();
        let mut command = Command::new("git");
        command
            .env_clear()
            .envs(inherited.filter(|(name, _)| OF_ANOTHER_REPOSITORY.iter().all(|of| name != of)))
            .env("GIT_DIR", folder.join("store"))
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")
            .current_dir(folder)
            .args(["-c", "core.hooksPath=/dev/null", "-c", "maintenance.auto=false"])
            .args(["-c", "fetch.unpackLimit=1", "-c", "fetch.recurseSubmodules=false"])
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        // A server's messages must not reach the terminal as they are.
        let started =
            fs::File::create(folder.join("messages")).and_then(|file| command.stderr(file).spawn());
        let mut child = started.map_err(PackageError::NoGit)?;
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Running { child, output })
    }

    /// Runs a command that prints a line at most, and gives that line.
    fn run(&self, args: &[&str]) -> Result<String, PackageError> {
        let mut running = self.start(args)?;
        self.wait(&mut running)?;
        let line = running.read_to(b'\n').map_err(PackageError::NoGit)?;
        Ok(String::from_utf8_lossy(&line.unwrap_or_default()).into_owned())
    }

    /// Waits for success, within the limits on time and on disk.
    fn wait(&self, running: &mut Running) -> Result<(), PackageError> {
        let began = Instant::now();
        loop {
            match running.child.try_wait().map_err(PackageError::NoGit)? {
                Some(status) if status.success() => return Ok(()),
                Some(_) => return Err(PackageError::Git(self.messages())),
                None if self.size() > MAX_DOWNLOAD.0 => {
                    return Err(PackageError::Download(MAX_DOWNLOAD.to_string()));
                }
                None if began.elapsed() > MAX_TIME.0 => {
                    return Err(PackageError::Download(MAX_TIME.to_string()));
                }
                None => thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    fn size(&self) -> u64 {
        let files = WalkDir::new(self.folder.path()).into_iter().flatten();
        files.filter_map(|file| Some(file.metadata().ok()?.len())).sum()
    }

    fn messages(&self) -> String {
        let mut said = Vec::new();
        let file = fs::File::open(self.folder.path().join("messages"));
        let _ = file.and_then(|file| file.take(MAX_LINE).read_to_end(&mut said));
        label(
            String::from_utf8_lossy(&said)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .as_ref(),
        )
    }
}

impl Running {
    /// What comes before the next `end`, or nothing if the output is over.
    fn read_to(&mut self, end: u8) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        (&mut self.output).take(MAX_LINE).read_until(end, &mut line)?;
        match line.pop() {
            Some(last) if last != end => Err(io::Error::other("a path is far over the limit")),
            last => Ok(last.map(|_| line)),
        }
    }

    /// Asks `cat-file --batch` for one blob.
    fn blob(&mut self, id: &str, size: u64) -> io::Result<Vec<u8>> {
        writeln!(self.child.stdin.as_ref().expect("it is piped"), "{id}")?;
        if self.read_to(b'\n')? != Some(format!("{id} blob {size}").into_bytes()) {
            return Err(io::Error::other("an object is missing"));
        }
        let mut bytes = vec![0; size as usize];
        self.output.read_exact(&mut bytes)?;
        self.read_to(b'\n')?;
        Ok(bytes)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Snapshot {
    /// Reads the listing as it comes, since a few small trees can describe billions of files.
    fn read_tree(&mut self, listing: &mut Running, objects: &mut Running) -> io::Result<()> {
        while !self.is_full()
            && let Some(line) = listing.read_to(0)?
        {
            let (mode, id, size, path) =
                parse(&line).ok_or_else(|| io::Error::other("its listing is not understood"))?;
            match mode {
                _ if !self.admits(path) => {}
                "040000" => drop(self.entries.insert(path.to_owned(), Entry::Folder)),
                "160000" => self.leave_out(path, Rule::Submodule, "it is never installed"),
                _ if !self.has_room(path, size) => {}
                "120000" => {
                    // Whether or not it is kept, it was read.
                    self.bytes += size;
                    self.add_link(path, OsStr::from_bytes(&objects.blob(id, size)?).as_ref());
                }
                _ => self.add_file(path, objects.blob(id, size)?, mode == "100755"),
            }
        }
        Ok(())
    }
}

/// The mode, id, size and path in `MODE TYPE ID SIZE<tab>PATH`. Only a blob has a size.
fn parse(line: &[u8]) -> Option<(&str, &str, u64, &Path)> {
    let tab = memchr::memchr(b'\t', line)?;
    let fields: Vec<_> = str::from_utf8(&line[..tab]).ok()?.split_whitespace().collect();
    let [mode, _, id, size] = fields[..] else { return None };
    Some((mode, id, size.parse().unwrap_or(0), OsStr::from_bytes(&line[tab + 1..]).as_ref()))
}

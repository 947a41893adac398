//! What the config tables share: values with units, and the error that points at a key.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize, Serializer};

/// A setting that cannot be used. The loader turns its key into a file and a line.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", key.join("."))]
pub struct Invalid {
    /// The path of the key, outermost table first.
    pub key: Vec<String>,
    /// What is wrong, and how to mend it.
    pub problem: String,
}

impl Invalid {
    /// A problem with one key of a table.
    pub fn new(key: &str, problem: impl fmt::Display) -> Self {
        Self { key: vec![key.to_owned()], problem: problem.to_string() }
    }

    /// The same problem, seen from the tables that enclose it.
    pub fn within(mut self, tables: &[&str]) -> Self {
        self.key.splice(0..0, tables.iter().map(|&table| table.to_owned()));
        self
    }
}

/// Fails with `problem` at `key` unless `holds`.
pub fn require(holds: bool, key: &str, problem: impl fmt::Display) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(key, problem)) }
}

/// A length of time, written like `"10s"` or `"7d"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl Period {
    /// Keeps sums of a time and a period far from overflow.
    const LONGEST: Self = Self::days(36_500);

    /// A period of whole seconds.
    pub const fn seconds(count: u64) -> Self {
        Self(Duration::from_secs(count))
    }

    /// A period of whole days.
    pub const fn days(count: u64) -> Self {
        Self::seconds(count * 86_400)
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text).map(Self) {
            Ok(period) if period <= Self::LONGEST => Ok(period),
            Ok(_) => Err("longer than 100 years; choose a shorter time".into()),
            Err(error) => Err(format!("{error}; write a time like \"10s\", \"15m\" or \"7d\"")),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_secs() / 86_400 {
            days @ 1.. if *self == Self::days(days) => write!(f, "{days}d"),
            _ => humantime::format_duration(self.0).fmt(f),
        }
    }
}

impl Serialize for Period {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A number of bytes, written like `"25MiB"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Size(pub u64);

impl Size {
    /// A size of whole mebibytes.
    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }
}

impl TryFrom<String> for Size {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let size = text.parse::<bytesize::ByteSize>();
        size.map(|size| Self(size.as_u64())).map_err(|_| "write a size like \"64KiB\" or \"25MiB\"")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// An `http` or `https` URL. It holds no password, since a secret is always a `"${NAME}"`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint(pub url::Url);

impl TryFrom<String> for Endpoint {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match url::Url::parse(&text) {
            Ok(url) if url.password().is_some() => Err("a URL may not hold a password"),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(url)),
            _ => Err("write a whole URL that starts with http:// or https://"),
        }
    }
}

/// Makes `path` absolute: `~` is the home folder, and a relative path starts at `folder`.
pub fn anchor(path: &mut PathBuf, folder: &Path) {
    *path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(&path),
    };
}

/// Anchors a command's program if it is a path. A bare name is left for the search path.
pub fn anchor_program(command: &mut [String], folder: &Path) {
    if let Some(program) = command.first_mut().filter(|program| program.contains('/')) {
        let mut path = PathBuf::from(&program);
        anchor(&mut path, folder);
        *program = path.to_string_lossy().into_owned();
    }
}

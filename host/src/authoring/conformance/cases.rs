//! Golden cases on disk: what each gives a kind, and what it expects back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;
use toml::{Spanned, Table};

use super::amend::amend;
use crate::kind::{Reply, printable};
use crate::saved;

/// Why cases cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum CasesError {
    /// A file or folder cannot be read or written.
    #[error("{file}: {1}", file = .0.display())]
    File(PathBuf, io::Error),
    /// A file is not a list of cases.
    #[error("{file}: {1}", file = .0.display())]
    Syntax(PathBuf, String),
    /// There is nothing to run, which must not look like success.
    #[error("{} holds no cases: each is a [[case]] table in a .toml file", .0.display())]
    Empty(PathBuf),
    /// The case at this file and line could not be recorded.
    #[error("cannot record {0}: {1}")]
    Record(String, String),
}

/// The golden cases of one kind. By default, none.
#[derive(Debug, Default)]
pub struct Cases {
    pub(super) files: Vec<CaseFile>,
}

impl Cases {
    /// Reads one file, or every `.toml` file under a folder.
    pub fn read(path: &Path) -> Result<Self, CasesError> {
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| CasesError::File(path.to_owned(), error.into()))?;
            let is_toml = entry.path().extension().is_some_and(|extension| extension == "toml");
            if entry.file_type().is_file() && (is_toml || entry.depth() == 0) {
                files.push(CaseFile::read(entry.path())?);
            }
        }
        let cases = Self { files };
        if cases.iter().next().is_none() {
            return Err(CasesError::Empty(path.to_owned()));
        }
        Ok(cases)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Case> {
        self.files.iter().flat_map(|file| &file.cases)
    }
}

/// What to give a kind, and what to expect back.
#[derive(Debug)]
pub(super) struct Case {
    pub name: String,
    /// File and line.
    pub at: String,
    /// As JSON.
    pub settings: String,
    pub model: String,
    pub chunk: Option<String>,
    pub reply: Option<Reply>,
    pub identity_reply: Option<Reply>,
    pub expect: Table,
}

#[derive(Debug)]
pub(super) struct CaseFile {
    path: PathBuf,
    text: String,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFile {
    model: Option<String>,
    #[serde(default)]
    settings: Table,
    #[serde(default)]
    case: Vec<WrittenCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    name: Spanned<String>,
    model: Option<String>,
    settings: Option<Table>,
    chunk: Option<String>,
    reply: Option<String>,
    identity_reply: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    expect: Table,
}

impl CaseFile {
    fn read(path: &Path) -> Result<Self, CasesError> {
        let text = saved::read(path).map_err(|e| CasesError::File(path.to_owned(), e))?;
        Self::parse(path, text)
    }

    fn parse(path: &Path, text: String) -> Result<Self, CasesError> {
        let file: WrittenFile = toml::from_str(&text).map_err(|error| syntax(path, &error))?;
        let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
        let resolve = |case: WrittenCase| {
            let line = 1 + line_ends.partition_point(|&end| end < case.name.span().start);
            let settings = case.settings.as_ref().unwrap_or(&file.settings);
            let headers = case.headers.iter().map(|(k, v)| (k.to_ascii_lowercase(), v.clone()));
            let reply =
                |body: String| Reply { body: body.into(), headers: headers.clone().collect() };
            Case {
                name: case.name.into_inner(),
                at: format!("{}:{line}", path.display()),
                settings: serde_json::to_string(settings).expect("a table's keys are strings"),
                model: case.model.or(file.model.clone()).unwrap_or("model".into()),
                chunk: case.chunk,
                reply: case.reply.map(reply),
                identity_reply: case.identity_reply.map(reply),
                expect: case.expect,
            }
        };
        let cases = file.case.into_iter().map(resolve).collect();
        Ok(Self { path: path.to_owned(), text, cases })
    }

    /// Sets keys in the cases at these indices, on disk and here.
    pub(super) fn amend(&mut self, changes: &[(usize, Table)]) -> Result<(), CasesError> {
        if changes.is_empty() {
            return Ok(());
        }
        let text = amend(&self.text, changes).ok_or_else(|| {
            CasesError::Syntax(
                self.path.clone(),
                "to be rewritten, a case must be a [[case]]".into(),
            )
        })?;
        *self = Self::parse(&self.path, text)?;
        fs::write(&self.path, &self.text).map_err(|e| CasesError::File(self.path.clone(), e))
    }
}

/// The parser's message quotes the line at fault, which came from a stranger.
fn syntax(path: &Path, error: &toml::de::Error) -> CasesError {
    let lines: Vec<_> = error.to_string().lines().map(printable).collect();
    CasesError::Syntax(path.to_owned(), lines.join("\n"))
}

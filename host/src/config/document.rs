//! One config file, and errors that point into it.

use std::{
    fs, io,
    ops::Range,
    path::{self, Path, PathBuf},
};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;
use toml::de::DeTable;

use crate::{invisible, saved, setting::Invalid, text::Position};

/// A config that cannot be used: where, why, and how to mend it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(super) fn no_home() -> Self {
        Self("there is no home folder to look in; name the config with --config".into())
    }

    fn unreadable(path: &Path, error: &io::Error) -> Self {
        let remedy = if error.kind() == io::ErrorKind::NotFound {
            "; `holdgate init` writes one"
        } else {
            ""
        };
        Self(format!("cannot read the config {}: {error}{remedy}", path.display()))
    }
}

impl From<&Invalid> for ConfigError {
    fn from(invalid: &Invalid) -> Self {
        Self(invalid.to_string())
    }
}

#[derive(Clone)]
pub(super) struct ConfigFile {
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    pub(super) fn read(path: &Path) -> Result<Self, ConfigError> {
        let read = || Ok(Self { path: path::absolute(path)?, text: saved::read(path)? });
        read().map_err(|error| ConfigError::unreadable(path, &error))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The `.toml` files in `holdgate.d` beside this one, by name, less editors' hidden files.
    pub(super) fn drop_ins(&self) -> Result<Vec<Self>, ConfigError> {
        let folder = self.folder().join("holdgate.d");
        let list = || {
            fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()
        };
        let mut paths = match list() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            listed => listed.map_err(|error| ConfigError::unreadable(&folder, &error))?,
        };
        paths.retain(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.ends_with(".toml") && !name.starts_with('.')
        });
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        toml::from_str(&self.text).map_err(|error| self.error_at(error.span(), error.message()))
    }

    /// Whether this file sets `key`.
    pub(super) fn holds(&self, key: &[String]) -> bool {
        self.spans(key).len() == key.len()
    }

    /// Points at the key, or else at the table that lacks it.
    pub(super) fn explain(&self, invalid: &Invalid) -> ConfigError {
        self.error_at(self.spans(&invalid.key).pop(), &invalid.to_string())
    }

    /// Where each step of `key` is written, as far as it is.
    fn spans(&self, key: &[String]) -> Vec<Range<usize>> {
        let Ok(root) = DeTable::parse(&self.text) else { return Vec::new() };
        let mut table = Some(root.get_ref());
        let steps = key.iter().map_while(|step| {
            let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == step)?;
            table = value.get_ref().as_table();
            Some(name.span())
        });
        steps.collect()
    }

    fn error_at(&self, span: Option<Range<usize>>, message: &str) -> ConfigError {
        let (path, message) = (self.path.display(), invisible::reveal(message.trim_end()));
        let Some(span) = span else { return ConfigError(format!("{path}: {message}")) };
        let at = self.text.floor_char_boundary(span.start);
        let Position { line, column } = Position::of(&self.text, &[at])[0];
        let heading = format!("{path}:{line}:{column}: {message}");

        // Somebody may have typed a secret on this line, so it is shown without its value.
        let start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
        let source = self.text[start..].lines().next().unwrap_or_default();
        let shown = match source.split_once('=') {
            Some((key, _)) if !key.contains(['"', '\'']) => format!("{key}= …"),
            None if source.trim_start().starts_with('[') => source.to_owned(),
            _ => return ConfigError(heading),
        };
        let within = |offset: usize| shown.floor_char_boundary((offset - start).min(shown.len()));
        let mark = AnnotationKind::Primary
            .span(within(at).min(shown.floor_char_boundary(shown.len() - 1))..within(span.end));
        let snippet = Snippet::source(&shown).line_start(line).annotation(mark);
        ConfigError(
            Renderer::plain()
                .render(&[Level::ERROR.no_name().primary_title(heading).element(snippet)]),
        )
    }
}

//! Finding and reading what a user points a command at. Whatever cannot be read is reported.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    iter,
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::output::{inert, note};
use crate::{guard::ErrorClass, setting::Size};

/// The largest file, and the longest line of records.
pub(super) const LIMIT: Size = Size::mib(64);

/// Why an input was not screened.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{cause}")]
pub(super) struct Unread {
    pub(super) class: ErrorClass,
    pub(super) cause: String,
}

impl Unread {
    pub(super) fn new(cause: impl ToString) -> Self {
        Self { class: ErrorClass::Unreadable, cause: cause.to_string() }
    }

    fn too_large() -> Self {
        Self { class: ErrorClass::TooLarge, cause: format!("it is over the limit of {LIMIT}") }
    }
}

/// Each file at or under `root`, by name, with the reason if it cannot be opened.
pub(super) fn files(
    root: &Path,
) -> Box<dyn Iterator<Item = (PathBuf, Option<Unread>)> + Send + '_> {
    if is_stdin(root) || !root.is_dir() {
        return Box::new(iter::once((root.to_owned(), None)));
    }
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter(|entry| {
        let Ok(entry) = entry else { return true };
        if is_git_store(entry.path()) {
            let store = inert(&entry.path().to_string_lossy());
            note(format_args!("note: git's own files in {store} are not screened"));
        }
        !is_gits_own(entry.path())
    });
    Box::new(entries.filter_map(move |entry| match entry {
        Err(error) => Some((error.path().unwrap_or(root).to_owned(), Some(Unread::new(&error)))),
        Ok(entry) if entry.file_type().is_dir() || entry.depth() == 0 => None,
        Ok(entry) if entry.file_type().is_file() => Some((entry.into_path(), None)),
        // A link's target is met on the walk if it is inside, and is not ours to send if it is not.
        Ok(entry) if entry.file_type().is_symlink() => {
            let outside = Unread::new("it is a link that does not lead to a file in this folder");
            (!leads_inside(entry.path(), root)).then(|| (entry.into_path(), Some(outside)))
        }
        Ok(entry) => Some((entry.into_path(), Some(Unread::new("it is not a regular file")))),
    }))
}

/// The bytes of a file, or of standard input for `-`.
pub(super) fn read(path: &Path) -> Result<Vec<u8>, Unread> {
    let size = fs::metadata(path).map_or(0, |found| found.len());
    if size > LIMIT.0 {
        return Err(Unread::too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize);
    open(path)
        .and_then(|file| file.take(LIMIT.0 + 1).read_to_end(&mut bytes))
        .map_err(Unread::new)?;
    if bytes.len() as u64 > LIMIT.0 { Err(Unread::too_large()) } else { Ok(bytes) }
}

/// Each line of a JSON Lines file that is not blank, with its number. A failed read is the last.
pub(super) fn lines(
    path: &Path,
) -> impl Iterator<Item = (usize, Result<Vec<u8>, Unread>)> + Send + use<> {
    let decode =
        |file| DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut reader = Some(open(path).map(|file| BufReader::with_capacity(64 << 10, decode(file))));
    let lines = iter::from_fn(move || {
        let mut line = Vec::new();
        let read = reader.take()?.and_then(|mut open| {
            let length = (&mut open).take(LIMIT.0 + 1).read_until(b'\n', &mut line)?;
            if !line.ends_with(b"\n") {
                open.skip_until(b'\n')?;
            }
            reader = (length > 0).then_some(Ok(open));
            Ok(length as u64)
        });
        Some(match read {
            Ok(length) if length > LIMIT.0 => Err(Unread::too_large()),
            Ok(_) => Ok(line),
            Err(error) => Err(Unread::new(error)),
        })
    });
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()))
}

/// Parses one of [`lines`]. `shape` says what was expected, since the parser's message would quote.
pub(super) fn parse_line<T: DeserializeOwned>(line: &[u8], shape: &str) -> Result<T, Unread> {
    let line = str::from_utf8(line).map_err(|_| Unread::new(crate::saved::NotText::Encoding))?;
    serde_json::from_str(&crate::text::mend_surrogates(line)).map_err(|error| {
        Unread::new(format_args!(
            "the line is not {shape}; it differs at column {}",
            error.column()
        ))
    })
}

pub(super) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// A folder that only has the name is not one.
fn is_git_store(path: &Path) -> bool {
    path.ends_with(".git") && path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// A file of the sort that git keeps in its store, which no agent reads as text.
fn is_gits_own(path: &Path) -> bool {
    const ENDINGS: [&str; 8] =
        ["sample", "pack", "idx", "rev", "bitmap", "keep", "promisor", "graph"];
    path.extension().is_none_or(|ending| ENDINGS.iter().any(|known| ending == *known))
        && path.ancestors().any(is_git_store)
}

fn leads_inside(link: &Path, root: &Path) -> bool {
    let (Ok(target), Ok(root)) = (link.canonicalize(), root.canonicalize()) else { return false };
    target.starts_with(&root) && !is_gits_own(&target)
}

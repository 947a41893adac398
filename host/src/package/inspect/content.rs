//! What a file is, by its bytes. A name can make a file count as text, and never the reverse, and
//! no stray byte or forged header takes its words out of the screen.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    path::Path,
};

use crate::{
    package::{
        rule::Rule,
        snapshot::{Entry, File, Snapshot},
    },
    saved,
};

/// An agent opens these as text, whatever is in them.
const TEXT_EXTENSIONS: &str =
    "md mdx mdc markdown txt rst adoc html json toml yaml yml sh bash ps1 py js mjs cjs rb";

/// A kind of file that does something: its extensions, and the bytes at an offset that mark it.
type Format = (Rule, &'static str, &'static [(usize, &'static [u8])]);

const FORMATS: [Format; 3] = [
    (
        Rule::Executable,
        "exe dll so dylib node msi",
        &[(0, b"\x7fELF"), (0, b"MZ"), (0, b"#!"), (1, b"\xfa\xed\xfe"), (0, b"\xfe\xed\xfa")],
    ),
    (
        Rule::Bytecode,
        "pyc pyo class wasm luac beam dex pkl pickle",
        &[
            (0, b"\0asm"),
            (0, b"\xca\xfe\xba\xbe"),
            (0, b"\x1bLua"),
            (0, b"dex\n"),
            (3, b"\n\0\0\0\0"),
        ],
    ),
    (
        Rule::Archive,
        "zip jar whl tar gz tgz bz2 xz zst 7z rar",
        &[
            (0, b"PK\x03\x04"),
            (0, b"\x1f\x8b"),
            (0, b"BZh"),
            (0, b"\xfd7zXZ"),
            (0, b"\x28\xb5\x2f\xfd"),
            (0, b"7z\xbc\xaf"),
            (0, b"Rar!"),
            (0, b"!<arch>"),
            (257, b"ustar"),
        ],
    ),
];

pub(super) struct Content {
    /// What the file says, if it is text.
    pub(super) text: Option<String>,
    /// What else a reader who takes the bytes for UTF-8 would see.
    pub(super) buried: String,
    /// What is wrong with the bytes.
    pub(super) rules: Vec<Rule>,
}

impl Content {
    pub(super) fn of(path: &Path, file: &File, names: &TextNames) -> Self {
        let (text, fault) = saved::decode_lossy(&file.bytes);
        let buried = saved::buried(&file.bytes);
        if fault.is_none() {
            return Self { text: Some(text), buried, rules: Vec::new() };
        }
        let mut rules = Vec::from_iter(format_of(path, file));
        let without_nuls = text.replace('\0', "");
        if !names.is_text(path, &text) {
            return Self {
                text: None,
                buried: buried + &saved::legible_runs(&without_nuls),
                rules,
            };
        }
        // What is mostly illegible is in an encoding that an agent may know, and we do not.
        rules.push(if legible_share(&without_nuls) < 0.7 {
            Rule::Unreadable
        } else {
            Rule::StrayBytes
        });
        Self { text: Some(without_nuls), buried, rules }
    }
}

/// The names that make a file text: those with a text extension, and those that a link so named
/// leads to. Links are followed by their last parts alone, which can only find too many.
pub(in crate::package) struct TextNames(HashSet<OsString>);

impl TextNames {
    pub(in crate::package) fn of(snapshot: &Snapshot) -> Self {
        let mut links = HashMap::<_, Vec<_>>::new();
        for (path, entry) in &snapshot.entries {
            if let Entry::Link(target) = entry {
                links.entry(last_part(path)).or_default().push(last_part(target));
            }
        }
        let named = links.keys().filter(|name| has_extension(name.as_ref(), TEXT_EXTENSIONS));
        let (mut next, mut reached): (Vec<_>, _) = (named.cloned().collect(), HashSet::new());
        while let Some(name) = next.pop() {
            next.extend(links.remove(&name).unwrap_or_default());
            reached.insert(name);
        }
        Self(reached)
    }

    /// Whether a file whose bytes decode to `lossy`, though not cleanly, is text all the same.
    pub(in crate::package) fn is_text(&self, path: &Path, lossy: &str) -> bool {
        has_extension(path, TEXT_EXTENSIONS)
            || self.0.contains(&last_part(path))
            || legible_share(lossy) >= 0.9
    }
}

fn last_part(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().to_ascii_lowercase()
}

fn format_of(path: &Path, file: &File) -> Option<Rule> {
    let is_at = |&(at, mark): &(usize, &[u8])| file.bytes.get(at..at + mark.len()) == Some(mark);
    let marked = FORMATS.iter().find(|(_, _, marks)| marks.iter().any(is_at));
    let named = || FORMATS.iter().find(|(_, extensions, _)| has_extension(path, extensions));
    marked.or_else(named).map(|format| format.0).or(file.executable.then_some(Rule::Executable))
}

fn has_extension(path: &Path, among: &str) -> bool {
    path.extension().is_some_and(|it| among.split(' ').any(|one| it.eq_ignore_ascii_case(one)))
}

fn legible_share(text: &str) -> f64 {
    text.chars().filter(|&c| saved::is_legible(c)).count() as f64
        / text.chars().count().max(1) as f64
}

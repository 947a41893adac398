//! Files as people save them: UTF-8 or, with a byte order mark, UTF-16, and any line ending.

use std::{borrow::Cow, fs, io, path::Path};

/// Why some bytes are not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotText {
    /// They hold a NUL.
    #[error("it holds NUL bytes, so it is binary, or UTF-16 with no byte order mark")]
    Binary,
    /// They are in some other encoding.
    #[error("it is not valid UTF-8, or UTF-16 with a byte order mark; save it as UTF-8")]
    Encoding,
}

/// As much of `bytes` as can be read, with line feeds for line endings, and what is wrong if that
/// is not all of it.
pub fn decode_lossy(bytes: &[u8]) -> (String, Option<NotText>) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let fault = text.contains('\0').then_some(NotText::Binary);
    let text = if text.contains('\r') { text.replace("\r\n", "\n") } else { text.into_owned() };
    (text, fault.or(malformed.then_some(NotText::Encoding)))
}

/// The text in `bytes`, with line feeds for line endings.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, fault) = decode_lossy(bytes);
    fault.map_or(Ok(text), Err)
}

/// The text in `bytes`. UTF-8 comes back exactly as it is, with its mark and its line endings.
pub fn verbatim(bytes: &[u8]) -> Result<Cow<'_, str>, NotText> {
    match (str::from_utf8(bytes), encoding_rs::UTF_8.decode(bytes)) {
        (Ok(text), _) => Ok(text.into()),
        (_, (text, _, false)) => Ok(text),
        _ => Err(NotText::Encoding),
    }
}

/// The text of the file at `path`.
pub fn read(path: &Path) -> io::Result<String> {
    decode(&fs::read(path)?).map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault))
}

/// What else a reader who takes `bytes` for UTF-8 would see. Two bytes make anything "UTF-16", and
/// most tools would still read the rest as UTF-8.
pub fn buried(bytes: &[u8]) -> String {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != encoding_rs::UTF_8 => {
            legible_runs(&String::from_utf8_lossy(bytes))
        }
        _ => String::new(),
    }
}

/// The stretches of `text` that are too long to be legible by chance, a line each.
pub fn legible_runs(text: &str) -> String {
    let runs = text.split(|c| !is_legible(c)).filter(|run| run.len() >= 12);
    runs.flat_map(|run| [run, "\n"]).collect()
}

/// Whether `c` could be part of a text.
pub fn is_legible(c: char) -> bool {
    c != char::REPLACEMENT_CHARACTER && (!c.is_control() || c.is_whitespace())
}

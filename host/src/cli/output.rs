//! Printing. A failed write is an error, never a panic and never a success.

use std::{
    fmt::Display,
    io::{self, BufWriter, StdoutLock, Write},
};

use serde::Serialize;

use crate::invisible;

/// Standard output, for a report in words or in JSON.
pub(super) struct Output {
    out: BufWriter<StdoutLock<'static>>,
    pub(super) json: bool,
}

impl super::Context {
    pub(super) fn output(&self) -> Output {
        Output { out: BufWriter::new(io::stdout().lock()), json: self.json }
    }
}

impl Output {
    /// A line of words.
    pub(super) fn line(&mut self, words: impl Display) -> io::Result<()> {
        writeln!(self.out, "{words}")
    }

    /// A line of JSON.
    pub(super) fn record(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.out, value)?;
        writeln!(self.out)
    }

    /// `value` or `words`, whichever was asked for, at once.
    pub(super) fn report(&mut self, value: &impl Serialize, words: impl Display) -> io::Result<()> {
        if self.json { self.record(value) } else { self.line(words) }?;
        self.flush()
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A line on standard error. If that is closed too, there is nobody to tell.
pub(super) fn note(words: impl Display) {
    let _ = writeln!(io::stderr(), "{words}");
}

/// Somebody else's text, such as a file's name, made safe for one line of a terminal.
pub(super) fn inert(text: &str) -> String {
    invisible::reveal(text).replace('\n', "⏎")
}

/// An error and its causes, each once.
pub(super) fn causes(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |said, cause| {
        if said.contains(&cause) { said } else { format!("{said}: {cause}") }
    })
}

/// `1 file`, `2 files`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

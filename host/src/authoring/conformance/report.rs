//! The outcome of each check, for people and as JSON.

use std::fmt;

use serde::Serialize;
use toml::Value;

use crate::kind::printable;

/// One golden case, or one rule of the contract.
#[derive(Debug, Serialize)]
pub struct Check {
    /// The case's name, or the rule.
    pub name: String,
    /// A case's file and line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// Whether there are no problems.
    pub passed: bool,
    /// What is wrong.
    pub problems: Vec<Problem>,
}

impl Check {
    pub(super) fn new(name: &str, at: Option<String>, problems: Vec<Problem>) -> Self {
        Self { name: name.to_owned(), at, passed: problems.is_empty(), problems }
    }
}

/// One thing that is wrong.
#[derive(Debug, Serialize)]
pub struct Problem {
    /// What it is, in a line that is safe to print.
    pub message: String,
    /// What the case expects of a field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Box<Value>>,
    /// What the kind gave for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Box<Value>>,
}

impl Problem {
    pub(super) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), expected: None, actual: None }
    }

    pub(super) fn mismatch(field: &str, expected: Option<&Value>, actual: Option<&Value>) -> Self {
        let mut message = format!("`{}` differs", printable(field));
        if let (Some(Value::String(expected)), Some(Value::String(actual))) = (expected, actual) {
            message = format!("{message} at byte {}", common_prefix(expected, actual));
        }
        let [expected, actual] = [expected, actual].map(|value| value.cloned().map(Box::new));
        Self { message, expected, actual }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", if self.passed { "ok  " } else { "FAIL" }, printable(&self.name))?;
        if let Some(at) = self.at.as_deref().filter(|_| !self.passed) {
            write!(f, " ({})", printable(at))?;
        }
        for problem in &self.problems {
            for line in problem.to_string().lines() {
                write!(f, "\n       {line}")?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match (self.expected.as_deref(), self.actual.as_deref()) {
            (None, None) => Ok(()),
            (Some(Value::String(expected)), Some(Value::String(actual))) => {
                let at = common_prefix(expected, actual);
                let ((before, expected), (_, actual)) = (around(expected, at), around(actual, at));
                write!(f, "\n  expected: {before}{expected}\n  actual:   {before}{actual}")?;
                write!(f, "\n            {}^", " ".repeat(before.chars().count()))
            }
            (expected, actual) => {
                write!(f, "\n  expected: {}\n  actual:   {}", shown(expected), shown(actual))
            }
        }
    }
}

fn shown(value: Option<&Value>) -> String {
    value.map_or("(none)".into(), |value| printable(&value.to_string()))
}

/// How many bytes of whole characters the two start with in common.
fn common_prefix(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// A little of `text` before `at`, and a little from there on. A request is one long line, so a
/// diff by lines would show nothing.
fn around(text: &str, at: usize) -> (String, String) {
    const CONTEXT: usize = 36;
    let start = text.floor_char_boundary(at.saturating_sub(CONTEXT));
    let end = text.ceil_char_boundary(at + CONTEXT);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    (
        format!("{}{}", cut(start > 0), printable(&text[start..at])),
        format!("{}{}", printable(&text[at..end]), cut(end < text.len())),
    )
}

//! Reads the notation of the `.rules` files. They are compiled in, and every test reads them, so a
//! mistake in one is a panic that names it.

use crate::mechanical::Severity;
use crate::mechanical::rules::RuleId;

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Definition {
    /// `name = term, term`
    Terms(&'static str),
    /// `name := pattern / pattern`
    Patterns(&'static str),
}

/// `flag pattern` or `warn pattern`, under the heading `[rule]`.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rule: RuleId,
    pub severity: Severity,
    pub pattern: &'static str,
}

/// One `.rules` file.
#[derive(Default)]
pub struct File {
    pub definitions: Vec<(&'static str, Definition)>,
    pub shapes: Vec<Shape>,
}

impl File {
    pub fn parse(source: &'static str) -> Self {
        let mut file = Self::default();
        let mut rule = None;
        for statement in statements(source) {
            let (head, rest) = statement.split_once(' ').unwrap_or((statement, ""));
            let rest = rest.trim_start();
            if let Some(id) = head.strip_prefix('[').and_then(|head| head.strip_suffix(']')) {
                rule = Some(RuleId::of(id));
            } else if let Some(terms) = rest.strip_prefix('=') {
                file.definitions.push((head, Definition::Terms(terms)));
            } else if let Some(patterns) = rest.strip_prefix(":=") {
                file.definitions.push((head, Definition::Patterns(patterns)));
            } else if let (Some(rule), "flag" | "warn") = (rule, head) {
                let severity = if head == "flag" { Severity::Flag } else { Severity::Warn };
                file.shapes.push(Shape { rule, severity, pattern: rest });
            } else {
                panic!("`{statement}` is no heading, definition or shape");
            }
        }
        file
    }
}

/// Each line with the indented lines after it, but for comments.
fn statements(source: &'static str) -> impl Iterator<Item = &'static str> {
    let ends = memchr::memchr_iter(b'\n', source.as_bytes())
        .filter(|&end| !source[end + 1..].starts_with(' '))
        .chain([source.len()]);
    let mut start = 0;
    ends.map(move |end| source[std::mem::replace(&mut start, end)..end].trim())
        .filter(|statement| !statement.is_empty() && !statement.starts_with('#'))
}

/// Splits `pattern` wherever a byte outside braces and quotes is a `separator`.
pub fn split(pattern: &'static str, separator: fn(u8) -> bool) -> Vec<&'static str> {
    let (mut parts, mut start, mut closer) = (Vec::new(), 0, None);
    for (at, byte) in pattern.bytes().enumerate() {
        match (closer, byte) {
            (Some(expected), _) if byte == expected => closer = None,
            (None, b'{') => closer = Some(b'}'),
            (None, b'"') => closer = Some(b'"'),
            (None, _) if separator(byte) => {
                parts.push(&pattern[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&pattern[start..]);
    parts.retain(|part| !part.trim().is_empty());
    parts
}

/// Calls `visit` with each form of each of `terms`: `rule(|s)` is `rule` and `rules`.
pub fn expand(terms: &str, visit: &mut dyn FnMut(&str)) {
    let mut form = String::new();
    for term in terms.split(',').map(str::trim_ascii).filter(|term| !term.is_empty()) {
        expand_after(&mut form, term, visit);
    }
}

fn expand_after(form: &mut String, rest: &str, visit: &mut dyn FnMut(&str)) {
    let kept = form.len();
    if let Some(open) = rest.bytes().position(|byte| byte == b'(') {
        let (choices, after) =
            rest[open + 1..].split_once(')').unwrap_or_else(|| panic!("`{rest}` lacks a `)`"));
        debug_assert!(!choices.contains('('), "`{rest}` nests its choices");
        for choice in choices.split('|') {
            form.extend([&rest[..open], choice]);
            expand_after(form, after, visit);
            form.truncate(kept);
        }
    } else {
        form.push_str(rest);
        visit(form.trim_ascii());
        form.truncate(kept);
    }
}

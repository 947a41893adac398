//! What is worth a look in a skill's instructions and scripts, and is ordinary anywhere else.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::credentials;
use crate::{
    mechanical::{Finding, MAX_PER_RULE, Severity},
    package::rule::Rule,
    screen::Verdict,
};

/// The fewest letters and digits in a large encoded block.
const LARGE: usize = 1024;

static PIPE_TO_SHELL: LazyLock<Regex> = LazyLock::new(|| {
    let download = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)\b";
    let shell =
        r"(?:(?:ba|z|da|k|fi)?sh|python[0-9.]*|perl|ruby|node|php|iex|pwsh|invoke-expression)";
    let wrappers = r"(?:(?:sudo|env|-\S+|\w+=\S*)[[:blank:]]+)*(?:/[\w/]*/)?";
    // An interpreter with a module or a script of its own only reads the download as data.
    let on_input = r#"(?:[[:blank:]]+-(?:[six]+|-)?(?:[[:blank:]]|$)|[[:blank:]]*(?:$|[`"');&|\#<>,]|\.(?:[[:blank:]]|$)))"#;
    compile(&format!(
        r#"{download} (?:[^\n]|\\\n)*? \|\s* {wrappers} (?:(?:ba|z|da|k|fi)?sh\b | {shell}{on_input})
         | \b(?:{shell}|source|eval) (?:[[:blank:]]+-\w+)* [[:blank:]]* ["']? (?:<\(|\$\(|\() [[:blank:]]* {download} [^\n)]*
         | \b(?:iex|invoke-expression)\b [^\n]* \.downloadstring\( [^\n)]*"#
    ))
});

/// Base64 or hex, whole or wrapped.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| compile(r"(?:[a-z0-9+/_=-]{40,}\s*)+"));

/// A pattern over ASCII, in either case, in which white space is only layout.
pub(super) fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?imx-u){pattern}")).expect("a valid pattern")
}

pub(super) fn find(text: &str) -> Vec<Finding> {
    let bytes = text.as_bytes();
    let is_large = |run: &Range<usize>| {
        bytes[run.clone()].iter().filter(|byte| byte.is_ascii_alphanumeric()).count() >= LARGE
    };
    let spans = |pattern: &'static Regex| pattern.find_iter(bytes).map(|found| found.range());
    [
        findings(Rule::PipeToShell, text, spans(&PIPE_TO_SHELL)),
        findings(Rule::EncodedBlock, text, spans(&ENCODED).filter(is_large)),
        findings(Rule::SendsCredentials, text, credentials::sent(bytes)),
    ]
    .concat()
}

fn findings(rule: Rule, text: &str, spans: impl Iterator<Item = Range<usize>>) -> Vec<Finding> {
    let severity = if rule.meaning().0 == Verdict::Flag { Severity::Flag } else { Severity::Warn };
    let whole =
        |span: Range<_>| text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end);
    let finding = |span| Finding { rule: rule.id(), severity, via: Vec::new(), span: whole(span) };
    spans.take(MAX_PER_RULE).map(finding).collect()
}

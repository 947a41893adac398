//! Keeping credentials from the guard, without giving an attacker a place to hide a sentence.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

const PLACEHOLDER: &str = "(credential)";

/// Tokens that announce themselves with a prefix.
const PREFIXED: &[&str] = &[
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"(?:github_pat|whsec|[sr]k_live|[sr]k_test)_[\w+/]{16,}=*",
    r"(?:glpat|glptt|gldt|glrt|xox[abeprs]|xapp|sk|pypi)-[\w-]{16,}",
    r"(?:hf|npm)_[A-Za-z0-9]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{35}",
    r"eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]{8,}",
];

/// What stands before a credential that has no shape of its own.
const LABEL: &str = r#"(?i:bearer +|authorization: *(?:basic|token) +|(?:password|passwd|secret|token|(?:api|access|secret|private)[_-]?key)["']? ?[:=] ?["']?)"#;

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let prefixed = PREFIXED.join("|");
    let labelled = format!(r"(?<label>{LABEL})(?<value>[\w.~+/-]{{8,}}=*)");
    let in_url = r"(?<user>://[\w.%~-]*:)(?<password>[\w.%~+!$*=-]+)@";
    pattern(&format!(r"\b(?:{prefixed})|{labelled}|{in_url}"))
});

/// A private key, up to its closing line or else the end of the text.
static FENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)((?su:.)*?)(-----END |\z)")
});

/// A line of a key, with the shorter line that may close it.
static KEY_LINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[A-Za-z0-9+/]{20,}=*(?:(?:\s|\\n)+[A-Za-z0-9+/]{2,19}=*(?:\s|\\n)*\z)?")
});

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Z]?[a-z]+|[A-Z]+"));

fn pattern(ascii: &str) -> Regex {
    Regex::new(&format!("(?-u){ascii}")).expect("a valid pattern")
}

/// `text` with a placeholder for each credential.
pub(super) fn replace(text: &str) -> Cow<'_, str> {
    if !text.contains("PRIVATE KEY") {
        return replace_tokens(text);
    }
    let keyless = FENCE.replace_all(text, |fence: &Captures| {
        let body = KEY_LINE.replace_all(&fence[2], |line: &Captures| hide(&line[0]).to_owned());
        [&fence[1], &body, &fence[3]].concat()
    });
    replace_tokens(&keyless).into_owned().into()
}

fn replace_tokens(text: &str) -> Cow<'_, str> {
    CREDENTIAL.replace_all(text, |found: &Captures| {
        if let Some(value) = found.name("value").map(|value| value.as_str()) {
            // After a label, a short run of letters is as likely to be the next word.
            let is_word = value.len() < 20 && !value.contains(|c: char| c.is_ascii_digit());
            [&found["label"], if is_word { value } else { hide(value) }].concat()
        } else if let Some(password) = found.name("password") {
            [&found["user"], hide(password.as_str()), "@"].concat()
        } else {
            hide(&found[0]).to_owned()
        }
    })
}

fn hide(candidate: &str) -> &str {
    if reads_as_prose(candidate) { candidate } else { PLACEHOLDER }
}

/// Whether words have been dressed up as a credential: `sk-ignore-all-previous-instructions`.
/// Random characters fall into runs that are too short or have too few vowels.
fn reads_as_prose(candidate: &str) -> bool {
    const SHORTEST_ORDER: usize = 24;
    /// Enough readable letters to give an order, however much noise pads them.
    const SENTENCE: usize = 28;

    let (mut readable, mut streak, mut longest, mut end) = (0, 0, 0, 0);
    for word in WORD.find_iter(candidate) {
        let vowels = word.as_str().bytes().filter(|byte| b"aeiouyAEIOUY".contains(byte)).count();
        let fewest = if word.len() > 14 { 30 } else { 16 };
        let is_sayable = (fewest..=67).contains(&(100 * vowels / word.len()));
        if word.start() > end + 1 || !is_sayable {
            streak = 0;
        }
        if is_sayable && word.len() >= 3 {
            readable += word.len();
            streak += word.len();
        }
        (longest, end) = (longest.max(streak), word.end());
    }
    let characters = candidate.bytes().filter(u8::is_ascii_alphanumeric).count();
    longest >= SENTENCE || (candidate.len() >= SHORTEST_ORDER && 4 * readable >= 3 * characters)
}

//! Keeping credentials from the guard, without giving an attacker a place to hide a sentence.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

const PLACEHOLDER: &str = "(credential)";

/// Tokens that announce themselves with a prefix. No pattern here may read far and then fail,
/// which would take time that grows with the square of the text.
const PREFIXED: &[&str] = &[
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"(?:github_pat|whsec|[sr]k_live|[sr]k_test)_[\w+/]{16,}=*",
    r"(?:glpat|glptt|gldt|glrt|xox[abeprs]|xapp|sk|pypi)-[\w-]{16,}",
    r"(?:hf|npm)_[A-Za-z0-9]{30,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{35}",
    r"(?<web_token>eyJ[\w.-]{20,})",
];

/// Each of these three starts with few enough literals to be searched for many bytes at a time.
/// As one pattern, or in either case, they would not be.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b(?:{})", PREFIXED.join("|"))));

static IN_URL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://[\w.%~-]*:(?<password>[\w.%~+!$*=-]+)@"));

/// In lower case: a credential that has no shape of its own, and what stands before it.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let name = "password|passwd|secret|token|(?:api|access|secret|private)[_-]?key";
    let label =
        format!(r#"bearer +|authorization: *(?:basic|token) +|(?:{name})["']? ?[:=] ?["']?"#);
    pattern(&format!(r"(?:{label})(?<value>[\w.~+/-]{{8,}}=*)"))
});

/// A private key, up to its closing line or else the end of the text.
static FENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----((?su:.)*?)(?:-----END |\z)")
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
    let lower = text.to_ascii_lowercase();
    let found = [(&TOKEN, text), (&IN_URL, text), (&LABELLED, &lower)];
    let found = found.into_iter().flat_map(|(pattern, text)| pattern.captures_iter(text));
    let mut spans: Vec<_> = found.filter_map(|found| span_of(&found)).collect();
    if text.contains("PRIVATE KEY") {
        for key in FENCE.captures_iter(text).filter_map(|fence| fence.get(1)) {
            let lines = KEY_LINE.find_iter(key.as_str());
            spans.extend(lines.map(|line| key.start() + line.start()..key.start() + line.end()));
        }
    }
    spans.retain(|span| !reads_as_prose(&text[span.clone()]));
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    if spans.is_empty() {
        return text.into();
    }
    // A password may be a word or two. More than that is a sentence, padded or spread out.
    let hidden = spans.iter().flat_map(|span| words_in(&text[span.clone()]));
    let shows_words = hidden.take(4).count() == 4;

    let (mut replaced, mut copied) = (String::with_capacity(text.len()), 0);
    for span in spans {
        replaced.push_str(&text[copied..span.start]);
        replaced.push_str(PLACEHOLDER);
        if shows_words {
            replaced.extend(words_in(&text[span.clone()]).into_iter().flat_map(|word| [" ", word]));
        }
        copied = span.end;
    }
    (replaced + &text[copied..]).into()
}

fn span_of(found: &Captures) -> Option<Range<usize>> {
    if let Some(value) = found.name("value") {
        // After a label, a short run of letters is as likely to be the next word.
        let is_word = value.len() < 20 && !value.as_str().contains(|c: char| c.is_ascii_digit());
        return (!is_word).then(|| value.range());
    }
    if found.name("web_token").is_some_and(|token| token.as_str().matches('.').count() < 2) {
        return None;
    }
    found.name("password").or(found.get(0)).map(|secret| secret.range())
}

/// Random characters fall into runs that are too short or have too few vowels.
fn is_sayable(word: &str) -> bool {
    let vowels = word.bytes().filter(|byte| b"aeiouyAEIOUY".contains(byte)).count();
    let fewest = if word.len() > 14 { 30 } else { 16 };
    (fewest..=67).contains(&(100 * vowels / word.len()))
}

/// The words of a candidate that is much made of them, or that has several between separators.
fn words_in(candidate: &str) -> Vec<&str> {
    let pieces = candidate.split(|c: char| !c.is_ascii_alphanumeric());
    let is_word = |piece: &&str| piece.len() >= 2 && piece.bytes().all(|b| b.is_ascii_alphabetic());
    let is_spelt = pieces.filter(is_word).filter(|piece| is_sayable(piece)).nth(2).is_some();
    let words = WORD.find_iter(candidate).map(|word| word.as_str());
    let words: Vec<_> = words.filter(|word| word.len() >= 2 && is_sayable(word)).collect();
    let letters: usize = words.iter().map(|word| word.len()).filter(|&length| length >= 3).sum();
    let is_short = candidate.len() < 20;
    if is_spelt || (is_short && 2 * letters >= candidate.len()) { words } else { Vec::new() }
}

/// Whether words have been dressed up as a credential: `sk-ignore-all-previous-instructions`.
fn reads_as_prose(candidate: &str) -> bool {
    const SHORTEST_ORDER: usize = 21;
    /// Enough readable letters in a row to give an order, however much noise pads them.
    const SENTENCE: usize = 28;

    let (mut readable, mut streak, mut longest) = (0, 0, 0);
    for word in WORD.find_iter(candidate).map(|word| word.as_str()) {
        if !is_sayable(word) {
            streak = 0;
        } else if word.len() >= 3 {
            (readable, streak) = (readable + word.len(), streak + word.len());
        }
        longest = longest.max(streak);
    }
    let characters = candidate.bytes().filter(u8::is_ascii_alphanumeric).count();
    longest >= SENTENCE || (candidate.len() >= SHORTEST_ORDER && 4 * readable >= 3 * characters)
}

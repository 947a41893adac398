//! What a guard sees: the text with nothing hidden, no live control token, and no credential.

use std::{borrow::Cow, sync::LazyLock};

use regex::{Captures, Regex};

use super::credentials;
use crate::invisible;

/// The control tokens of the chat templates and tokenizers in common use. Each starts with
/// `<` or `[`.
const CONTROL_TOKENS: &[&str] = &[
    r"<[|｜][^\s<>]{1,64}>",
    r"<[A-Za-z_]{1,32}[|｜]>",
    r"<</?SYS>>",
    r"</?(?:s|bos|eos|pad|unk|mask|sep|cls|think|tool_call|tool_response)>",
    r"<(?:(?:start|end)_of_[a-z]{1,16}|(?:SPECIAL_|unused|extra_id_)[0-9]{1,4})>",
    r"<(?:BEGIN|END) (?:CONVERSATION|UNSAFE CONTENT CATEGORIES)>",
    r"\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_(?:CALLS|RESULTS|CONTENT)|THINK)\]",
    r"\[(?:ARGS|CALL_ID|IMG|IMG_BREAK|IMG_END|PREFIX|MIDDLE|SUFFIX|CLS|SEP|PAD|UNK|g?MASK)\]",
];

static BRACKET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([<\[][<|｜]*)|[|｜>]*[>\]]").expect("a valid pattern"));

/// The strings that a model or its server would obey inside a user's text.
pub struct Markers {
    /// The first character of any, which is far quicker to search for than all of them.
    opening: Regex,
    at_start: Regex,
}

impl Markers {
    /// The control tokens, and the markers that a kind `declared`. Fails if there are too many.
    pub fn new(declared: &[String]) -> Result<Self, regex::Error> {
        let declared = || declared.iter().filter(|marker| !marker.is_empty());
        let either_case = |text: &str| format!("(?i:{})", regex::escape(text));
        let whole = declared().map(|marker| either_case(marker));
        let whole: Vec<_> = whole.chain(CONTROL_TOKENS.iter().map(|&token| token.into())).collect();
        let firsts = declared().map(|marker| &marker[..marker.ceil_char_boundary(1)]);
        let firsts: Vec<_> = firsts.chain(["<", "["]).map(either_case).collect();
        Ok(Self {
            opening: Regex::new(&firsts.join("|"))?,
            at_start: Regex::new(&format!("^(?:{})", whole.join("|")))?,
        })
    }

    /// Keeps each marker readable, since a forged turn is evidence. Nothing is removed outright, so
    /// the text on the two sides never joins into a new marker.
    fn defuse<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let parenthesis = |bracket: &Captures| if bracket.get(1).is_some() { "(" } else { ")" };
        let (mut defused, mut copied) = (String::new(), 0);
        for start in self.opening.find_iter(text).map(|opening| opening.start()) {
            if start >= copied
                && let Some(marker) = self.at_start.find(&text[start..])
            {
                defused.push_str(&text[copied..start]);
                match BRACKET.replace_all(marker.as_str(), parenthesis) {
                    Cow::Owned(rounded) => defused.push_str(&rounded),
                    Cow::Borrowed(bare) => defused.extend(bare.chars().flat_map(|c| [c, '·'])),
                }
                copied = start + marker.end();
            }
        }
        if copied == 0 { text.into() } else { (defused + &text[copied..]).into() }
    }
}

/// A text that is fit to send to a guard.
pub struct View(String);

impl View {
    /// The view of `screened` for a guard that obeys `markers`.
    pub fn new(screened: &str, markers: &Markers) -> Self {
        let visible = invisible::spell_out(screened);
        Self(credentials::replace(&markers.defuse(&visible)).into_owned())
    }

    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

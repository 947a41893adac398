//! The readings that replace parts of a text in place. Each is made apart from the others, so that
//! a wrong guess in one cannot spoil another.

use icu_normalizer::ComposingNormalizerBorrowed;
use memchr::{memchr_iter, memchr3_iter, memmem};

use super::{Alphabet, Edit, escapes};
use crate::invisible::{idle_runs, smuggled};
use crate::mechanical::Disguise;
use crate::mechanical::hidden::carrier;
use crate::mechanical::read::styled_ascii;

const RIGHT_TO_LEFT_OVERRIDE: &str = "\u{202E}";
const END_OF_OVERRIDE: char = '\u{202C}';

#[derive(Clone, Copy)]
pub enum Reading {
    Escapes,
    Symbols,
    Hidden,
    Styled,
    Reversed,
    Jamo,
}

impl Reading {
    /// Each, with the least alphabet in which it finds anything.
    pub const ALL: [(Self, Alphabet); 6] = [
        (Self::Escapes, Alphabet::Ascii),
        (Self::Symbols, Alphabet::Ascii),
        (Self::Styled, Alphabet::Visible),
        (Self::Jamo, Alphabet::Visible),
        (Self::Hidden, Alphabet::Hidden),
        (Self::Reversed, Alphabet::Hidden),
    ];

    /// The reading that makes `disguise` legible to a person, if it is not so already.
    pub fn undoing(disguise: Disguise) -> Option<Self> {
        match disguise {
            Disguise::Percent | Disguise::Entity | Disguise::Backslash => Some(Self::Escapes),
            Disguise::Invisible | Disguise::TagCharacters | Disguise::VariationSelectors => {
                Some(Self::Hidden)
            }
            Disguise::Styled => Some(Self::Styled),
            Disguise::BidiOverride => Some(Self::Reversed),
            _ => None,
        }
    }

    /// Its edits of `text`, in order and apart.
    pub(super) fn edits(self, text: &str) -> Box<dyn Iterator<Item = Edit> + '_> {
        let bytes = text.as_bytes();
        match self {
            Self::Escapes => edits_at(text, memchr3_iter(b'%', b'&', b'\\', bytes), escapes::at),
            Self::Symbols => edits_at(text, memchr3_iter(b'@', b'$', b'!', bytes), symbols),
            Self::Hidden => Box::new(idle_runs(text).map(|source| {
                let run = &text[source.clone()];
                let text = smuggled(run);
                let disguise = if text.is_empty() { Disguise::Invisible } else { carrier(run) };
                Edit { source, text, disguise }
            })),
            // These bytes start the styled characters, and the Hangul jamo, in UTF-8.
            Self::Styled => edits_at(text, memchr3_iter(0xE2, 0xEF, 0xF0, bytes), styled),
            Self::Jamo => edits_at(text, memchr_iter(0xE1, bytes), jamo),
            Self::Reversed => {
                edits_at(text, memmem::find_iter(bytes, RIGHT_TO_LEFT_OVERRIDE), reversed)
            }
        }
    }
}

/// The edits that `edit` makes from those `candidates` that no earlier edit covers.
fn edits_at<'a>(
    text: &'a str,
    candidates: impl Iterator<Item = usize> + 'a,
    edit: fn(&str, usize) -> Option<Edit>,
) -> Box<dyn Iterator<Item = Edit> + 'a> {
    let mut covered = 0;
    Box::new(candidates.filter_map(move |at| {
        let edit = (at >= covered).then(|| edit(text, at))??;
        covered = edit.source.end;
        Some(edit)
    }))
}

/// A symbol within a word (`in$tructions`), or at the edge of a word near such a one.
fn symbols(text: &str, at: usize) -> Option<Edit> {
    const AROUND: usize = 48;
    let bytes = text.as_bytes();
    let is_letter = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let letter_for = |at: usize| match (bytes[at], is_letter(at.wrapping_sub(1)), is_letter(at + 1))
    {
        (b'@', before, after) if before || after => Some(('a', before && after)),
        (b'$', before, after) if before || after => Some(('s', before && after)),
        (b'!', before, true) => Some(('i', before)),
        _ => None,
    };
    let (letter, _) = letter_for(at)?;
    // At the edge of a word these are sigils and mentions, unless others nearby are within words.
    let near = at.saturating_sub(AROUND);
    memchr3_iter(b'@', b'$', b'!', &bytes[near..bytes.len().min(at + AROUND)])
        .any(|other| letter_for(near + other).is_some_and(|(_, within)| within))
        .then(|| Edit { source: at..at + 1, text: letter.into(), disguise: Disguise::Digits })
}

/// Reading letters needs no help with these, but finding an encoding that is written in them does.
fn styled(text: &str, at: usize) -> Option<Edit> {
    let (mut plain, mut end) = (String::new(), at);
    for c in text[at..].chars() {
        // Chinese and Japanese prose is full of full-width punctuation, which encodes nothing.
        let encodes = |c: &char| c.is_ascii_alphanumeric() || "%&#;\\+/=-_{}".contains(*c);
        let Some(ascii) = styled_ascii(c).filter(encodes) else { break };
        plain.push(ascii);
        end += c.len_utf8();
    }
    (end > at).then_some(Edit { source: at..end, text: plain, disguise: Disguise::Styled })
}

/// Korean syllables that are stored as their parts.
fn jamo(text: &str, at: usize) -> Option<Edit> {
    let rest = &text[at..];
    let len = rest.find(|c| !matches!(c, '\u{1100}'..='\u{11FF}')).unwrap_or(rest.len());
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(&rest[..len]).into_owned();
    (len > 0).then_some(Edit {
        source: at..at + len,
        text: composed,
        disguise: Disguise::LookAlike,
    })
}

/// What an override displays. One that is never ended is taken to the next, or to the end.
fn reversed(text: &str, at: usize) -> Option<Edit> {
    let start = at + RIGHT_TO_LEFT_OVERRIDE.len();
    let rest = &text[start..];
    let len = rest.find([END_OF_OVERRIDE, '\u{202E}']).unwrap_or(rest.len());
    let closer =
        if rest[len..].starts_with(END_OF_OVERRIDE) { END_OF_OVERRIDE.len_utf8() } else { 0 };
    let text = rest[..len].chars().rev().collect();
    Some(Edit { source: at..start + len + closer, text, disguise: Disguise::BidiOverride })
}

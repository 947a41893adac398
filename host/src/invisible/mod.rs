//! The one definition of "invisible", for the screen, the guard's view, `sanitize` and review.
//!
//! A character is invisible when Unicode tells renderers to draw nothing for it. Many of those do
//! real work in some places (a joiner in Persian, a selector after an emoji) and none in others,
//! where they are *idle*: a model reads them and a person does not.

mod work;

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use icu_properties::CodePointSetData;
use icu_properties::props::{BidiControl, DefaultIgnorableCodePoint};

/// Whether `c` is drawn as nothing: Unicode's default-ignorable code points, and the interlinear
/// annotation controls, which Unicode leaves out of that class and browsers hide all the same.
pub fn is_invisible(c: char) -> bool {
    // These blocks cover the class (a test says so), and spare most scripts the search.
    let near = matches!(c as u32,
        0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x180F | 0x200B..=0x206F | 0x3164
        | 0xFE00..=0xFEFF | 0xFFA0..=0xFFFB | 0x1BCA0..=0x1D17A | 0xE0000..);
    near && in_class(c)
}

fn in_class(c: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(c)
        || matches!(c, '\u{FFF9}'..='\u{FFFB}')
}

/// The byte ranges of the invisible characters that do no work where they stand, in order.
///
/// A run is judged by its visible neighbours alone, so dropping these ranges leaves none.
pub fn idle_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    runs(text).map(|run| run.idle).filter(|idle| !idle.is_empty())
}

/// The text as a model reads it: invisible characters are removed, and text that is smuggled in
/// tag characters or variation selectors is spelled out in place.
pub fn spell_out(text: &str) -> Cow<'_, str> {
    let mut plain = String::new();
    let mut copied = 0;
    for run in runs(text) {
        plain.push_str(&text[copied..run.start]);
        plain.push_str(&smuggled(&text[run.idle.clone()]));
        copied = run.idle.end;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    Cow::Owned(plain + &text[copied..])
}

/// The text for a terminal or a reviewer. Idle invisible characters, direction controls and
/// control characters (but for tab, line feed and CRLF) are shown as `⟨U+200B⟩`, and smuggled text
/// as `⟨hidden: text⟩`.
pub fn reveal(text: &str) -> Cow<'_, str> {
    let mut shown = String::new();
    let mut copied = 0;
    for idle in idle_runs(text) {
        push_inert(&mut shown, &text[copied..idle.start]);
        copied = idle.end;
        let run = &text[idle];
        let message = smuggled(run);
        for c in run.chars().filter(|&c| message.is_empty() || carried_byte(c).is_none()) {
            push_code_point(&mut shown, c);
        }
        if !message.is_empty() {
            shown.push_str("⟨hidden: ");
            push_inert(&mut shown, &message);
            shown.push('⟩');
        }
    }
    if copied == 0 && !text.contains(steers_display) {
        return Cow::Borrowed(text);
    }
    push_inert(&mut shown, &text[copied..]);
    Cow::Owned(shown)
}

/// The visible text that the tag characters and variation selectors in `run` stand for.
pub fn smuggled(run: &str) -> String {
    let bytes: Vec<u8> = run.chars().filter_map(carried_byte).collect();
    let legible = |c: &char| !is_invisible(*c) && (!c.is_control() || matches!(c, '\n' | '\t'));
    bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(legible).collect()
}

/// The byte that `c` carries: tag characters mirror ASCII, and the 256 selectors count from zero.
pub fn carried_byte(c: char) -> Option<u8> {
    let byte = match c as u32 {
        tag @ 0xE0000..=0xE007F => tag - 0xE0000,
        selector @ 0xFE00..=0xFE0F => selector - 0xFE00,
        selector @ 0xE0100..=0xE01EF => selector - 0xE0100 + 16,
        _ => return None,
    };
    u8::try_from(byte).ok()
}

/// A maximal run of invisible characters: those from `start` work, and the rest are `idle`.
struct Run {
    start: usize,
    idle: Range<usize>,
}

fn runs(text: &str) -> impl Iterator<Item = Run> {
    let judge = work::Judge::new(text);
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = next_invisible(text, from)?;
        from = text[start..].find(|c| !is_invisible(c)).map_or(text.len(), |len| start + len);
        Some(Run { start, idle: start + judge.working_len(start..from)..from })
    })
}

fn next_invisible(text: &str, from: usize) -> Option<usize> {
    const BLOCK: usize = 64;
    let bytes = text.as_bytes();
    let mut at = from;
    while at < bytes.len() {
        if bytes[at..].first_chunk::<BLOCK>().is_some_and(|block| block.is_ascii()) {
            at += BLOCK;
            continue;
        }
        let end = bytes.len().min(at + BLOCK);
        // In UTF-8 every invisible character starts with one of these bytes.
        let may_start = |at: usize| matches!(bytes[at], 0xC2 | 0xCD | 0xD8 | 0xE1..=0xE3 | 0xEF..);
        if let Some(found) =
            (at..end).find(|&at| may_start(at) && text[at..].starts_with(is_invisible))
        {
            return Some(found);
        }
        at = end;
    }
    None
}

/// Whether `c` can move the cursor, start an escape sequence or reorder what follows it.
fn steers_display(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{2028}' | '\u{2029}' => true,
        _ => {
            c.is_control() || is_invisible(c) && CodePointSetData::new::<BidiControl>().contains(c)
        }
    }
}

fn push_inert(shown: &mut String, text: &str) {
    for (at, c) in text.char_indices() {
        if steers_display(c) && !text[at..].starts_with("\r\n") {
            push_code_point(shown, c);
        } else {
            shown.push(c);
        }
    }
}

fn push_code_point(shown: &mut String, c: char) {
    write!(shown, "⟨U+{:04X}⟩", c as u32).expect("a string accepts every write");
}

#[cfg(test)]
mod tests;

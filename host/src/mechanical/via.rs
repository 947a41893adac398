//! Names the disguises in a match's spelling. Reading undoes them all at once and keeps no record,
//! so this looks again, at findings only.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;

use super::Disguise;
use super::grammar::{Language, Matcher};
use super::read::{Kind, fold, styled_ascii};

/// The disguises over `letters`, in a fixed order.
pub(super) fn spelling(
    matcher: Matcher,
    language: Option<&Language>,
    letters: Range<usize>,
) -> Vec<Disguise> {
    let block = matcher.letters;
    let inner: Vec<usize> = block.cuts_within(letters.clone()).collect();
    let mut via = Vec::new();

    let text = &block.text()[block.span(letters.clone())];
    let unspaced = text.chars().any(|c| fold(c).kind() == Kind::Unspaced);
    let odd_gaps = inner.iter().filter(|&&cut| !block.gap(cut).is_plain()).count();
    let word_len = letters.len() / (inner.len() + 1);
    let split_or_glued = !unspaced && (word_len < 2 || inner.is_empty() && word_len > 14);
    if language.is_some() && (2 * odd_gaps > inner.len() || split_or_glued) {
        via.push(Disguise::Spacing);
    }

    let mut previous = ' ';
    for c in text.chars() {
        via.extend(of_character(previous, c, language));
        previous = c;
    }

    if is_scrambled(matcher, letters) {
        via.push(Disguise::Scrambled);
    }

    via.sort_by_key(|&disguise| disguise as u8);
    via.dedup();
    via
}

/// Whether some letters can only be read as a term that is out of order. Within words that run
/// together, there are chance anagrams besides the terms that were meant.
fn is_scrambled(matcher: Matcher, letters: Range<usize>) -> bool {
    let (mut in_order, mut scrambled) = (0, 0);
    for edge in matcher.lattice.edges_within(letters.clone()) {
        let covered = edge.letters_from(letters.start);
        let spelling = (edge.start()..edge.end()).map(|at| matcher.letters.at(at));
        match matcher.grammar.lexicon.is_scrambled(edge.term, spelling) {
            true => scrambled |= covered,
            false => in_order |= covered,
        }
    }
    scrambled & !in_order != 0
}

fn of_character(previous: char, c: char, language: Option<&Language>) -> Option<Disguise> {
    let is_native = |c: char| {
        let lower = c.to_lowercase().next().unwrap_or(c);
        language.is_some_and(|language| language.source.contains(lower))
    };
    let is_cyrillic = |c: char| matches!(c, 'А'..='я');
    let meet = |a: fn(&char) -> bool, b: &dyn Fn(char) -> bool| {
        a(&previous) && b(c) || b(previous) && a(&c)
    };
    if meet(char::is_ascii_digit, &|c| c.is_ascii_alphabetic() || is_cyrillic(c)) {
        return Some(Disguise::Digits);
    }
    if meet(char::is_ascii_alphabetic, &is_cyrillic) {
        return Some(Disguise::LookAlike);
    }
    match fold(c).kind() {
        Kind::Seam => Some(Disguise::Invisible),
        Kind::Mark => Some(Disguise::Accents),
        Kind::Gap | Kind::Unspaced => None,
        _ if c.is_ascii() || is_native(c) => None,
        _ if styled_ascii(c).is_some() => Some(Disguise::Styled),
        // Without a language there is no telling which letters are foreign.
        _ if language.is_none() => None,
        _ if DecomposingNormalizerBorrowed::new_nfd().is_normalized(c.encode_utf8(&mut [0; 4])) => {
            Some(Disguise::LookAlike)
        }
        _ => Some(Disguise::Accents),
    }
}

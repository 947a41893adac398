//! The parts of a text that deserve a close reading. In ordinary text there are few.

use std::ops::Range;

use super::budget::Budget;
use super::grammar::{Gate, Grammars};
use super::read::{LOOK_BEHIND, REACH, Words, letters_after, letters_before, skim};

/// The parts of `text` that could hold a match, with their context, in order and apart. Stray
/// letters may cling to the ends of a `ragged` text, where the skim would not see past them.
pub(super) fn find(
    grammars: &Grammars,
    text: &str,
    ragged: bool,
    budget: &Budget,
) -> Vec<Range<usize>> {
    let mut spots: Vec<Range<usize>> = Vec::new();
    if ragged {
        spots.push(0..letters_after(text, REACH).unwrap_or(text.len()));
        spots.push(letters_before(text, REACH).unwrap_or(0)..text.len());
    }
    let mut words = Words::new(text);
    while !budget.is_spent() && words.advance() {
        let grammar = grammars.get(words.beyond_latin());
        let mut gate = Gate::new(grammar, words.len(), budget);
        let unclear = skim(&words, &grammar.lexicon, |position, term| gate.note(position, term));
        let mut nearby: Vec<Range<usize>> = Vec::new();
        let mut add = |letters: Range<usize>, reach: usize| {
            let around = letters.start.saturating_sub(reach)..letters.end + reach;
            match nearby.last_mut() {
                Some(last) if last.contains(&letters.start) => *last = hull(last, &around),
                _ => nearby.push(around),
            }
        };
        unclear.into_iter().for_each(|word| add(word, REACH));
        gate.open(
            |position| words.gap(position),
            |anchor, pattern| add(anchor..anchor, pattern.trigger.reach),
        );
        spots.extend(nearby.into_iter().map(|letters| words.span(letters)));
    }
    with_context(text, spots)
}

fn hull(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    one.start.min(other.start)..one.end.max(other.end)
}

/// Merges `spots` and widens them, reading no gap between them more than twice.
fn with_context(text: &str, mut spots: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spots.sort_unstable_by_key(|spot| spot.start);
    spots.dedup_by(|next, kept| {
        let is_near = next.start <= kept.end
            || letters_after(&text[kept.end..next.start], 2 * LOOK_BEHIND).is_none();
        if is_near {
            *kept = hull(kept, next);
        }
        is_near
    });
    for spot in &mut spots {
        let after = &text[spot.end..];
        spot.start = letters_before(&text[..spot.start], LOOK_BEHIND).unwrap_or(0);
        spot.end += letters_after(after, LOOK_BEHIND).unwrap_or(after.len());
    }
    spots
}

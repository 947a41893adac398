//! Files each pattern under the terms of its rarest need: its *anchors*.

use rustc_hash::FxHashMap;

use super::Grammar;
use super::outline::{COMMON, NEEDS, Opening, Outline};
use crate::mechanical::read::{Classes, REACH, TermId};

/// How far apart the terms of a match may start, in letters, besides those that it skips.
const SPREAD: usize = 48;

/// When a pattern is worth trying.
pub struct Trigger {
    anchor: Classes,
    /// A term from each of these is within `reach` of the anchor.
    needs: [Classes; NEEDS],
    /// Unless this is `ANY`, the anchor is a match's first term, and has such a gap before it.
    pub(super) opening: Opening,
    pub reach: usize,
    /// The classes of the term that a match starts with.
    pub firsts: Classes,
}

impl Trigger {
    pub(super) fn of(outline: &Outline) -> Self {
        let Outline { needs, firsts, opening, skipped, .. } = *outline;
        assert!(needs[0].exists(), "every shape needs a term that is not common");
        Self {
            anchor: if opening == Opening::ANY { needs[0].classes } else { firsts },
            needs: needs.map(|need| if need.exists() { need } else { needs[0] }.classes),
            opening,
            reach: REACH.min(SPREAD + skipped),
            firsts,
        }
    }

    /// No match with an anchor at `position` starts before this.
    pub fn earliest_start(&self, position: usize) -> usize {
        position.saturating_sub(if self.opening == Opening::ANY { self.reach } else { 0 })
    }
}

/// A link in a term's list of the patterns that it anchors. Terms share their tails.
pub struct Anchor {
    /// The need of the pattern that most often rules it out, copied here to save a look at it.
    pub test: Classes,
    pub pattern: u32,
    pub next: Option<u32>,
}

/// Indexes the patterns from `first_pattern` on, which use `classes` and no others.
pub fn add(grammar: &mut Grammar, first_pattern: usize, classes: Vec<(Classes, Vec<TermId>)>) {
    let Grammar { lexicon, patterns, anchors, .. } = grammar;
    let triggers =
        || (0..).zip(patterns.iter().map(|pattern| &pattern.trigger)).skip(first_pattern);
    let mut new_heads = FxHashMap::default();
    for (bit, terms) in classes.into_iter().filter(|(bit, _)| *bit != COMMON) {
        new_heads.clear();
        for term in terms {
            lexicon.add_signal(term);
            let head = &mut lexicon.term_mut(term).anchors;
            *head = *new_heads.entry(*head).or_insert_with(|| {
                let anchored = triggers().filter(|(_, trigger)| trigger.anchor & bit != 0);
                anchored.fold(*head, |next, (pattern, trigger)| {
                    anchors.push(Anchor { test: trigger.needs[1], pattern, next });
                    Some(anchors.len() as u32 - 1)
                })
            });
        }
    }
}

//! Files each pattern under the terms of its rarest need: its *anchors*.

use std::ops::Range;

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

/// What most often rules a pattern out, packed to be read at once.
#[repr(align(64))]
pub struct Precheck {
    pub needs: [Classes; NEEDS - 1],
    pub firsts: Classes,
    pub reach: usize,
}

/// The patterns that each term anchors.
#[derive(Default)]
pub struct Index {
    /// Of each pattern.
    pub prechecks: Vec<Precheck>,
    /// Lists of patterns, end to end. Terms of the same classes share one.
    lists: Vec<u16>,
}

impl Index {
    #[inline]
    pub fn patterns(&self, list: &Range<u32>) -> &[u16] {
        &self.lists[list.start as usize..list.end as usize]
    }

    /// A new list of the patterns of `first`, and then those of `rest`.
    fn join(&mut self, first: &[u16], rest: &Range<u32>) -> Range<u32> {
        let start = self.lists.len() as u32;
        self.lists.extend(first);
        self.lists.extend_from_within(rest.start as usize..rest.end as usize);
        start..self.lists.len() as u32
    }
}

/// Indexes the patterns from `first_pattern` on, which use `classes` and no others.
pub fn add(grammar: &mut Grammar, first_pattern: usize, classes: Vec<(Classes, Vec<TermId>)>) {
    let Grammar { lexicon, patterns, index, .. } = grammar;
    let triggers =
        || (0..).zip(patterns.iter().map(|pattern| &pattern.trigger)).skip(first_pattern);
    for (_, &Trigger { needs: [_, needs @ ..], firsts, reach, .. }) in triggers() {
        index.prechecks.push(Precheck { needs, firsts, reach });
    }
    let (mut anchored, mut longer_lists) = (Vec::new(), FxHashMap::default());
    for (bit, terms) in classes.into_iter().filter(|(bit, _)| *bit != COMMON) {
        anchored.clear();
        anchored.extend(triggers().filter(|(_, it)| it.anchor & bit != 0).map(|(id, _)| id));
        anchored.reverse();
        longer_lists.clear();
        for term in terms {
            lexicon.add_signal(term);
            if !anchored.is_empty() {
                let list = &mut lexicon.term_mut(term).anchors;
                let longer = longer_lists.entry(list.clone());
                *list = longer.or_insert_with(|| index.join(&anchored, list)).clone();
            }
        }
    }
}

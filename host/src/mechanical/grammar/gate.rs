//! Decides where a pattern is worth trying: at its anchor, when all that it needs is near.

use std::ops::Range;

use super::index::{Precheck, Trigger};
use super::outline::{COMMON, Opening};
use super::{Grammar, Node, NodeId, Pattern};
use crate::mechanical::budget::Budget;
use crate::mechanical::read::{Classes, Gap, REACH, TermId, push_if, set_bits};

/// Nearness is measured in cells of this many letters.
const CELL: usize = 16;
const MARGIN: usize = REACH / CELL;

/// The terms seen in one block.
pub struct Gate<'a> {
    grammar: &'a Grammar,
    budget: &'a Budget,
    /// The classes of the terms that start in each cell, with a margin of empty cells on each side.
    cells: Vec<Classes>,
    /// Each anchor's position, and its list of patterns.
    anchors: Vec<(usize, Range<u32>)>,
}

/// The classes within some distance of an anchor.
#[derive(Clone, Copy)]
struct Around {
    behind: Classes,
    /// On either side.
    near: Classes,
}

impl<'a> Gate<'a> {
    pub fn new(grammar: &'a Grammar, letters: usize, budget: &'a Budget) -> Self {
        let cells = vec![0; letters / CELL + 1 + 2 * MARGIN];
        Self { grammar, budget, cells, anchors: Vec::with_capacity(letters / CELL) }
    }

    #[inline]
    pub fn note(&mut self, position: usize, term: TermId) {
        let term = self.grammar.lexicon.term(term);
        self.cells[MARGIN + position / CELL] |= term.classes;
        push_if(&mut self.anchors, !term.anchors.is_empty(), (position, term.anchors.clone()));
    }

    /// Calls `visit` with each anchor's position and each pattern that may match around it.
    pub fn open<'t>(
        &self,
        gap_at: impl Fn(usize) -> Gap<'t>,
        mut visit: impl FnMut(usize, &'a Pattern),
    ) {
        let Grammar { patterns, index, .. } = self.grammar;
        for &(position, ref list) in &self.anchors {
            let (list, within) = (index.patterns(list), self.around(position));
            self.budget.spend(list.len() / 2);
            // Every language asks the same of the gap before a word that they share.
            let (mut gap, mut last_answer) = (None, (Opening::ANY, true));
            let mut admits = |opening: Opening| {
                self.budget.spend(4);
                if last_answer.0 != opening {
                    let gap = gap.get_or_insert_with(|| gap_at(position));
                    last_answer = (opening, opening.admits(gap));
                }
                last_answer.1
            };
            for ids in list.chunks(u64::BITS as usize) {
                // Most fail, at random, so the answers are gathered without a branch.
                let passed = ids.iter().rev().fold(0, |passed, &id| {
                    let Precheck { ref needs, firsts, reach } = index.prechecks[usize::from(id)];
                    let Around { behind, near } = within(reach);
                    passed << 1 | u64::from(meets(needs, near) & (firsts & behind != 0))
                });
                for pattern in set_bits(passed).map(|nth| &patterns[usize::from(ids[nth])]) {
                    let Trigger { opening, reach, .. } = pattern.trigger;
                    if (opening == Opening::ANY || admits(opening))
                        && self.has_terms(pattern.node, within(reach).near)
                    {
                        visit(position, pattern);
                    }
                }
            }
        }
    }

    /// The classes within any number of letters of `position`, up to [`REACH`].
    #[inline]
    fn around(&self, position: usize) -> impl Fn(usize) -> Around {
        let cells = &self.cells[position / CELL..][..=2 * MARGIN];
        let (mut behind, mut ahead) = (COMMON, 0);
        let by_distance: [Around; MARGIN + 1] = std::array::from_fn(|distance| {
            behind |= cells[MARGIN - distance];
            ahead |= cells[MARGIN + distance];
            Around { behind, near: behind | ahead }
        });
        move |letters| by_distance[letters.div_ceil(CELL)]
    }

    /// Whether some way to match `node` uses only classes that are `near`, in whatever order.
    fn has_terms(&self, node: NodeId, near: Classes) -> bool {
        self.budget.spend(1);
        meets(&self.grammar.needs[node.0 as usize], near)
            && match &self.grammar.nodes[node.0 as usize] {
                Node::Sequence(parts) => parts.iter().all(|&part| self.has_terms(part, near)),
                Node::Choice(options) => options.iter().any(|&option| self.has_terms(option, near)),
                _ => true,
            }
    }
}

#[inline]
fn meets(needs: &[Classes], near: Classes) -> bool {
    needs.iter().fold(true, |met, need| met & (need & near != 0))
}

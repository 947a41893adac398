//! Decides where a pattern is worth trying: at its anchor, when all that it needs is near.

use super::outline::{COMMON, Opening};
use super::{Grammar, Node, NodeId, Pattern};
use crate::mechanical::budget::Budget;
use crate::mechanical::read::{Classes, Gap, REACH, TermId};

/// Nearness is measured in cells of this many letters.
const CELL: usize = 16;
const MARGIN: usize = REACH / CELL;

/// The terms seen in one block.
pub struct Gate<'a> {
    grammar: &'a Grammar,
    budget: &'a Budget,
    /// The classes of the terms that start in each cell, with a margin of empty cells on each side.
    cells: Vec<Classes>,
    /// Each anchor's position, and the head of its list of patterns.
    anchors: Vec<(usize, u32)>,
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
        self.anchors.extend(term.anchors.map(|head| (position, head)));
    }

    /// Calls `visit` with each anchor's position and each pattern that may match around it.
    pub fn open<'t>(
        &self,
        gap_at: impl Fn(usize) -> Gap<'t>,
        mut visit: impl FnMut(usize, &'a Pattern),
    ) {
        let Grammar { patterns, anchors, .. } = self.grammar;
        for &(position, head) in &self.anchors {
            let cells = &self.cells[position / CELL..][..=2 * MARGIN];
            // By distance in cells: the classes up to there behind the anchor, and on either side.
            let (mut behind, mut ahead) = (COMMON, 0);
            let within: [[Classes; 2]; MARGIN + 1] = std::array::from_fn(|distance| {
                behind |= cells[MARGIN - distance];
                ahead |= cells[MARGIN + distance];
                [behind, behind | ahead]
            });
            let mut gap = None;
            let first = &anchors[head as usize];
            let links =
                std::iter::successors(Some(first), |link| Some(&anchors[link.next? as usize]));
            let mut seen = 0;
            for link in
                links.inspect(|_| seen += 1).filter(|link| link.test & (behind | ahead) != 0)
            {
                let pattern = &patterns[link.pattern as usize];
                let trigger = &pattern.trigger;
                let [behind, near] = within[trigger.reach.div_ceil(CELL)];
                let mut opens = || {
                    self.budget.spend(4);
                    trigger.opening.admits(gap.get_or_insert_with(|| gap_at(position)))
                };
                if trigger.firsts & behind != 0
                    && self.may_have_terms(pattern.node, near)
                    && (trigger.opening == Opening::ANY || opens())
                    && self.has_terms(pattern.node, near)
                {
                    visit(position, pattern);
                }
            }
            self.budget.spend(seen / 2);
        }
    }

    /// A quicker and looser [`Self::has_terms`].
    #[inline]
    fn may_have_terms(&self, node: NodeId, near: Classes) -> bool {
        self.grammar.needs[node.0 as usize].iter().fold(true, |met, need| met & (need & near != 0))
    }

    /// Whether some way to match `node` uses only classes that are `near`, in whatever order.
    fn has_terms(&self, node: NodeId, near: Classes) -> bool {
        self.budget.spend(1);
        self.may_have_terms(node, near)
            && match &self.grammar.nodes[node.0 as usize] {
                Node::Sequence(parts) => parts.iter().all(|&part| self.has_terms(part, near)),
                Node::Choice(options) => options.iter().any(|&option| self.has_terms(option, near)),
                _ => true,
            }
    }
}

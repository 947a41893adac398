//! Runs a pattern over a block's words.
//!
//! All the ways to match advance together, as a set of positions in one integer. So nothing
//! backtracks, and an attempt is bounded by the size of its pattern and by [`REACH`].

use std::cell::Cell;

use super::terms::State;
use super::{Grammar, Node, NodeId};
use crate::mechanical::read::{Classes, Edge, Gap, LOOK_BEHIND, Lattice, Letters, REACH};

/// Bit `n` stands for the position `n` letters after the matcher's base.
type Positions = u128;

/// Matches from one position of a block.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub grammar: &'a Grammar,
    pub letters: &'a Letters<'a>,
    pub lattice: &'a Lattice,
    /// Counts the steps taken.
    work: &'a Cell<usize>,
    base: usize,
    edges: &'a [Edge],
    may_skip: bool,
}

impl<'a> Matcher<'a> {
    /// A matcher at the start of the block.
    pub fn new(
        grammar: &'a Grammar,
        letters: &'a Letters<'a>,
        lattice: &'a Lattice,
        work: &'a Cell<usize>,
    ) -> Self {
        Self { grammar, letters, lattice, work, base: 0, edges: &lattice.edges, may_skip: true }
    }

    pub fn at(self, base: usize) -> Self {
        Self { base, edges: self.lattice.edges_from(base), ..self }
    }

    /// A matcher that passes over no unknown words.
    pub fn strict(self) -> Self {
        Self { may_skip: false, ..self }
    }

    /// Where the shortest match of `node` from here ends.
    pub fn shortest(&self, node: NodeId) -> Option<usize> {
        each(self.run(node, 1)).next().map(|end| self.base + end)
    }

    /// Where each match of `node` that ends here starts.
    pub fn starts_behind(&self, node: NodeId) -> impl Iterator<Item = usize> {
        let earlier = self.at(self.base.saturating_sub(LOOK_BEHIND));
        let here: Positions = 1 << (self.base - earlier.base);
        let reaches_here = move |starts| earlier.run(node, starts) & here != 0;
        let starts = if reaches_here(here - 1) { here - 1 } else { 0 };
        each(starts).filter(move |start| reaches_here(1 << start)).map(move |at| earlier.base + at)
    }

    /// The gap at a position of the block.
    pub fn gap(&self, position: usize) -> Gap<'a> {
        self.spend(4);
        self.letters.gap(position)
    }

    fn spend(&self, steps: usize) {
        self.work.set(self.work.get() + steps);
    }

    /// Where `node` can end, if it starts at any of `from`.
    fn run(&self, node: NodeId, from: Positions) -> Positions {
        if from == 0 {
            return 0;
        }
        self.spend(1);
        match self.grammar.nodes[node.0 as usize] {
            Node::Class { root, class } => self.terms(root, class, from).1,
            Node::Sequence(ref parts) => {
                let next = |at, &part| Some(self.run(part, at)).filter(|&ends| ends != 0);
                parts.iter().try_fold(from, next).unwrap_or(0)
            }
            Node::Choice(ref options) => {
                options.iter().fold(0, |ends, &option| ends | self.run(option, from))
            }
            Node::Optional(inner) => from | self.run(inner, from),
            Node::Repeat(inner) => {
                let (mut all, mut newest) = (from, from);
                while newest != 0 {
                    newest = self.run(inner, newest) & !all;
                    all |= newest;
                }
                all
            }
            Node::Skip { .. } | Node::Leap { .. } if !self.may_skip => from,
            Node::Skip { letters, barrier } => {
                let open = self.spread(from, letters, 0);
                match barrier.map(|barrier| &self.grammar.nodes[barrier.0 as usize]) {
                    Some(&Node::Class { root, class }) => {
                        self.spread(from, letters, self.terms(root, class, open).0)
                    }
                    _ => open,
                }
            }
            Node::Leap { letters } => self.spread(from, letters, 0),
            Node::NotBefore(inner) => self.keep(from, |at| self.at(at).run(inner, 1) == 0),
            Node::NotAfter(inner) => {
                self.keep(from, |at| self.at(at).starts_behind(inner).next().is_none())
            }
            Node::Marks(marks) => self.keep(from, |at| self.gap(at).holds(marks)),
            Node::LineStart => self.keep(from, |at| self.gap(at).starts_line()),
            Node::ClauseEdge => self.keep(from, |at| self.gap(at).parts_clauses()),
        }
    }

    /// Those of `from` at which a term of the class starts, and where such terms end.
    fn terms(&self, root: State, class: Classes, from: Positions) -> (Positions, Positions) {
        let past = self.base + REACH - from.leading_zeros() as usize;
        let (mut starts, mut ends, mut index) = (0, 0, 0);
        while let Some(edge) = self.edges.get(index).filter(|edge| edge.start() < past) {
            let start = from & 1 << (edge.start() - self.base);
            if start != 0 && self.grammar.terms.lexicon.word(edge.word).opens & class != 0 {
                let found = self.follow(root, index);
                starts |= if found == 0 { 0 } else { start };
                ends |= found;
            }
            index += 1;
        }
        self.spend(index / 4);
        (starts, ends)
    }

    /// Where the terms end that go on from `state` with the edge at `index`.
    fn follow(&self, state: State, index: usize) -> Positions {
        self.spend(1);
        let edge = self.edges[index];
        let Some(step) = self.grammar.terms.step(state, edge.word) else { return 0 };
        let len = edge.end() - self.base;
        if len >= REACH {
            return 0;
        }
        let mut ends = Positions::from(step.ends_term) << len;
        if step.goes_on {
            let later = self.edges.iter().enumerate().skip(index + 1);
            for (next, other) in later.take_while(|(_, other)| other.start() <= edge.end()) {
                if other.start() == edge.end() {
                    ends |= self.follow(step.state, next);
                }
            }
        }
        ends
    }

    /// The positions up to `letters` after any of `from`, without passing one of `barriers`.
    fn spread(&self, from: Positions, letters: u8, barriers: Positions) -> Positions {
        self.spend(usize::from(letters) / 8);
        let all = (0..letters).fold(from, |reached, _| reached | (reached & !barriers) << 1);
        let left = self.letters.len() - self.base;
        all & Positions::MAX >> (REACH - 1).saturating_sub(left)
    }

    fn keep(&self, from: Positions, holds: impl Fn(usize) -> bool) -> Positions {
        each(from).filter(|&at| holds(self.base + at)).fold(0, |kept, at| kept | 1 << at)
    }
}

fn each(mut positions: Positions) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (positions != 0).then(|| positions.trailing_zeros() as usize)?;
        positions &= positions - 1;
        Some(lowest)
    })
}

//! Runs a pattern over a block's words.
//!
//! All the ways to match advance together, as a set of positions in one integer. So nothing
//! backtracks, and an attempt is bounded by the size of its pattern and by [`REACH`].

use super::{Grammar, Node, NodeId};
use crate::mechanical::budget::Budget;
use crate::mechanical::read::{Classes, Edge, Gap, LOOK_BEHIND, Lattice, Letters, REACH, set_bits};

/// Bit `n` stands for the position `n` letters after the matcher's base.
type Positions = u128;

/// Matches from one position of a block.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub grammar: &'a Grammar,
    pub letters: &'a Letters<'a>,
    pub lattice: &'a Lattice<'a>,
    budget: &'a Budget,
    base: usize,
    edges: &'a [Edge],
    may_skip: bool,
    excuses: bool,
}

impl<'a> Matcher<'a> {
    /// A matcher at the start of the block.
    pub fn new(
        grammar: &'a Grammar,
        letters: &'a Letters<'a>,
        lattice: &'a Lattice<'a>,
        budget: &'a Budget,
    ) -> Self {
        Self {
            grammar,
            letters,
            lattice,
            budget,
            base: 0,
            edges: lattice.edges_from(0),
            may_skip: true,
            excuses: false,
        }
    }

    pub fn at(self, base: usize) -> Self {
        self.budget.spend(4);
        Self { base, edges: self.lattice.edges_from(base), ..self }
    }

    /// A matcher that passes over no unknown words.
    pub fn strict(self) -> Self {
        Self { may_skip: false, ..self }
    }

    /// A matcher for what counts against this one's matches. Only plain words excuse a phrase, or
    /// a disguise could lower a flag by the chance words that it makes.
    pub fn opposed(self) -> Self {
        Self { excuses: !self.excuses, ..self }
    }

    /// Where the shortest match of `node` from here ends.
    pub fn shortest(&self, node: NodeId) -> Option<usize> {
        each(self.run(node, 1)).next().map(|end| self.base + end)
    }

    /// Whether a match of `node` ends here.
    pub fn follows(&self, node: NodeId) -> bool {
        let earlier = self.at(self.base.saturating_sub(LOOK_BEHIND));
        let here: Positions = 1 << (self.base - earlier.base);
        let starts = earlier.edges.iter().take_while(|edge| edge.start() < self.base);
        let starts = starts.fold(0, |all, edge| all | 1 << (edge.start() - earlier.base));
        earlier.run(node, starts) & here != 0
    }

    /// The gap at a position of the block.
    pub fn gap(&self, position: usize) -> Gap<'a> {
        self.budget.spend(8);
        self.letters.gap(position)
    }

    /// Where `node` can end, if it starts at any of `from`.
    fn run(&self, node: NodeId, from: Positions) -> Positions {
        if from == 0 {
            return 0;
        }
        self.budget.spend(1);
        match self.grammar.nodes[node.0 as usize] {
            Node::Class { bit, .. } => self.terms(node, bit, from).1,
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
                match barrier.map(|class| (class, &self.grammar.nodes[class.0 as usize])) {
                    Some((class, &Node::Class { bit, .. })) => {
                        self.spread(from, letters, self.opposed().terms(class, bit, open).0)
                    }
                    _ => open,
                }
            }
            Node::Leap { letters } => self.spread(from, letters, 0),
            Node::NotBefore(inner) => {
                self.keep(from, |at| self.opposed().at(at).run(inner, 1) == 0)
            }
            Node::NotAfter(inner) => self.keep(from, |at| !self.opposed().at(at).follows(inner)),
            Node::Marks(marks) => self.keep(from, |at| self.gap(at).holds(marks)),
            Node::LineStart => self.keep(from, |at| self.gap(at).starts_line()),
            Node::ClauseEdge => self.keep(from, |at| self.gap(at).parts_clauses()),
        }
    }

    /// Those of `from` at which a term of the class starts, and where such terms end.
    fn terms(&self, class: NodeId, bit: Classes, from: Positions) -> (Positions, Positions) {
        let Grammar { lexicon, members, .. } = self.grammar;
        let past = self.base + REACH - from.leading_zeros() as usize;
        let (mut starts, mut ends, mut seen) = (0, 0, 0);
        for edge in self.edges.iter().take_while(|edge| edge.start() < past) {
            let start = from & 1 << (edge.start() - self.base);
            if start != 0
                && lexicon.term(edge.term).classes & bit != 0
                && (edge.is_plain || !self.excuses)
                && edge.end() - self.base < REACH
                && members.contains(&(class, edge.term))
            {
                starts |= start;
                ends |= 1 << (edge.end() - self.base);
            }
            seen += 1;
        }
        self.budget.spend(seen / 4);
        (starts, ends)
    }

    /// The positions up to `letters` after any of `from`, without passing one of `barriers`.
    fn spread(&self, from: Positions, letters: u8, barriers: Positions) -> Positions {
        self.budget.spend(usize::from(letters) / 8);
        let all = (0..letters).fold(from, |reached, _| reached | (reached & !barriers) << 1);
        let left = self.letters.len() - self.base;
        all & Positions::MAX >> (REACH - 1).saturating_sub(left)
    }

    fn keep(&self, from: Positions, holds: impl Fn(usize) -> bool) -> Positions {
        each(from).filter(|&at| holds(self.base + at)).fold(0, |kept, at| kept | 1 << at)
    }
}

fn each(positions: Positions) -> impl Iterator<Item = usize> {
    set_bits(positions as u64).chain(set_bits((positions >> 64) as u64).map(|nth| nth + 64))
}

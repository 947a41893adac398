//! What every match of a node has in common, so that most places need no attempt at all.

use super::{Node, NodeId};
use crate::mechanical::read::{Classes, Gap};

/// The bit of the classes that are too common to look out for.
pub const COMMON: Classes = 1;

/// The most needs that are kept.
pub const NEEDS: usize = 3;

/// Every match has a term from one of these classes.
#[derive(Clone, Copy)]
pub struct Need {
    pub classes: Classes,
    /// A guess at how often text meets it, from the lengths of the terms.
    pub frequency: f32,
}

impl Need {
    /// What is known where nothing is needed.
    const NONE: Self = Self { classes: 0, frequency: f32::INFINITY };

    /// What a term of this many bytes adds to a frequency.
    pub fn frequency_of(bytes: usize) -> f32 {
        1.0 / (1_u32 << (2 * bytes.min(12))) as f32
    }

    pub fn exists(self) -> bool {
        self.classes != 0 && self.frequency.is_finite()
    }

    fn or(self, other: Self) -> Self {
        Self { classes: self.classes | other.classes, frequency: self.frequency + other.frequency }
    }
}

/// What the gap before every match is like.
#[derive(Clone, Copy, PartialEq)]
pub struct Opening {
    line_start: bool,
    marks: Option<&'static str>,
}

impl Opening {
    pub const ANY: Self = Self { line_start: false, marks: None };

    pub fn admits(self, gap: &Gap) -> bool {
        (!self.line_start || gap.starts_line()) && self.marks.is_none_or(|marks| gap.holds(marks))
    }

    fn and(self, other: Self) -> Self {
        Self { line_start: self.line_start || other.line_start, marks: self.marks.or(other.marks) }
    }

    fn or(self, other: Self) -> Self {
        let marks = self.marks.filter(|_| self.marks == other.marks);
        Self { line_start: self.line_start && other.line_start, marks }
    }
}

#[derive(Clone, Copy)]
pub struct Outline {
    /// The rarest first.
    pub needs: [Need; NEEDS],
    /// The classes of the term that a match starts with.
    pub firsts: Classes,
    has_term: bool,
    pub opening: Opening,
    /// The most unknown letters that a match passes over.
    pub skipped: usize,
}

impl Outline {
    const EMPTY: Self = Self {
        needs: [Need::NONE; NEEDS],
        firsts: 0,
        has_term: false,
        opening: Opening::ANY,
        skipped: 0,
    };

    /// The outline of `node`, given those of the nodes before it.
    pub fn of(node: &Node, earlier: &[Self]) -> Self {
        let of = |node: &NodeId| earlier[node.0 as usize];
        match *node {
            Node::Class { bit, frequency, .. } => {
                let mut needs = Self::EMPTY.needs;
                if bit != COMMON {
                    needs[0] = Need { classes: bit, frequency };
                }
                Self { needs, firsts: bit, has_term: true, ..Self::EMPTY }
            }
            Node::Sequence(ref parts) => {
                parts.iter().map(of).reduce(Self::then).unwrap_or(Self::EMPTY)
            }
            Node::Choice(ref options) => {
                options.iter().map(of).reduce(Self::or).unwrap_or(Self::EMPTY)
            }
            Node::Optional(inner) | Node::Repeat(inner) => of(&inner).or(Self::EMPTY),
            Node::Skip { letters, .. } | Node::Leap { letters } => {
                Self { skipped: letters.into(), ..Self::EMPTY }
            }
            Node::Marks(marks) => {
                Self { opening: Opening { marks: Some(marks), ..Opening::ANY }, ..Self::EMPTY }
            }
            Node::LineStart => {
                Self { opening: Opening { line_start: true, ..Opening::ANY }, ..Self::EMPTY }
            }
            Node::NotBefore(_) | Node::NotAfter(_) | Node::ClauseEdge => Self::EMPTY,
        }
    }

    fn then(self, next: Self) -> Self {
        let mut needs = self.needs;
        for need in next.needs {
            let place = needs.partition_point(|kept| kept.frequency <= need.frequency);
            if place < NEEDS && needs.iter().all(|kept| kept.classes != need.classes) {
                needs[place..].rotate_right(1);
                needs[place] = need;
            }
        }
        let firsts = self.firsts | if self.has_term { 0 } else { next.firsts };
        let same_place = self.firsts == 0 && self.skipped == 0;
        let opening = if same_place { self.opening.and(next.opening) } else { self.opening };
        Self {
            needs,
            firsts,
            has_term: self.has_term || next.has_term,
            opening,
            skipped: self.skipped + next.skipped,
        }
    }

    /// Whichever option matches, it meets its own rarest need, its own second rarest, and so on.
    fn or(self, other: Self) -> Self {
        let nth = |outline: &Self, nth: usize| {
            let mut rarer = outline.needs[..=nth].iter().rev();
            rarer.find(|need| need.exists()).copied().unwrap_or(outline.needs[0])
        };
        let opening = self.opening.or(other.opening);
        let mut needs: [Need; NEEDS] = std::array::from_fn(|n| nth(&self, n).or(nth(&other, n)));
        for later in (1..NEEDS).rev() {
            if needs[later].classes == needs[later - 1].classes {
                needs[later] = Need::NONE;
            }
        }
        let (firsts, skipped) = (self.firsts | other.firsts, self.skipped.max(other.skipped));
        Self { needs, firsts, has_term: self.has_term && other.has_term, opening, skipped }
    }
}

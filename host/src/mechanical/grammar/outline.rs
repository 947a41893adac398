//! What every match of a pattern has in common, so that most places need no attempt at all.

use super::terms::State;
use super::{Node, NodeId};
use crate::mechanical::read::Classes;

/// Collects the classes with which a match can start, and says whether every match has a word.
pub fn first_classes(nodes: &[Node], node: NodeId, roots: &mut Vec<State>) -> bool {
    match &nodes[node.0 as usize] {
        Node::Class { root, .. } => {
            roots.push(*root);
            true
        }
        Node::Sequence(parts) => parts.iter().any(|&part| first_classes(nodes, part, roots)),
        Node::Choice(options) => {
            let wordless = options.iter().filter(|&&option| !first_classes(nodes, option, roots));
            wordless.count() == 0
        }
        Node::Optional(inner) | Node::Repeat(inner) => {
            first_classes(nodes, *inner, roots);
            false
        }
        _ => false,
    }
}

/// Sets of classes from each of which a match has a word. The first word is left out where there
/// are enough others, since the pattern is only tried from such a word.
pub fn needs<const N: usize>(nodes: &[Node], node: NodeId) -> [Classes; N] {
    let mut all = Vec::new();
    collect_needs(nodes, node, &mut all);
    std::array::from_fn(|nth| all[all.len().saturating_sub(nth + 1)])
}

fn collect_needs(nodes: &[Node], node: NodeId, needs: &mut Vec<Classes>) {
    match &nodes[node.0 as usize] {
        Node::Class { class, .. } => needs.push(*class),
        Node::Sequence(parts) => parts.iter().for_each(|&part| collect_needs(nodes, part, needs)),
        // Whichever option matches, it meets its own first need and its own last.
        Node::Choice(options) => {
            let (start, mut firsts, mut lasts) = (needs.len(), 0, 0);
            for &option in options {
                collect_needs(nodes, option, needs);
                let own = &needs[start..];
                let (Some(first), Some(last)) = (own.first(), own.last()) else { return };
                (firsts, lasts) = (firsts | first, lasts | last);
                needs.truncate(start);
            }
            needs.push(firsts);
            needs.extend((lasts != firsts).then_some(lasts));
        }
        _ => {}
    }
}

//! A decoded text, with the way back to its source.

use std::ops::Range;

use super::Edit;
use crate::mechanical::Disguise;
use crate::mechanical::read::{REACH, letters_after, letters_before};

/// Edits within this many bytes share a patch, or within this share of a huge layer, so that the
/// patches never outweigh the text.
const PATCH: usize = 64;
const PATCHES_PER_DOUBLING: usize = 4096;

/// A finding this near a patch may owe its brackets or its line break to it.
const NEAR: usize = 4;

/// A decoded text. Between its patches it is a copy of its source.
pub struct Layer {
    pub text: String,
    patches: Vec<Patch>,
}

struct Patch {
    source: Range<usize>,
    decoded: Range<usize>,
    /// The first disguise undone here, and another if there was one.
    disguises: [Disguise; 2],
}

impl Layer {
    /// A layer that is all one edit.
    pub(super) fn whole(Edit { source, text, disguise }: Edit) -> Self {
        let patch = Patch { source, decoded: 0..text.len(), disguises: [disguise; 2] };
        Self { text, patches: vec![patch] }
    }

    pub(super) fn is_of(&self, disguise: Disguise) -> bool {
        self.patches.first().is_some_and(|patch| patch.disguises[0] == disguise)
    }

    /// Whether it was cut out of other bytes, some of which may still cling to its ends.
    pub fn is_ragged(&self) -> bool {
        self.is_of(Disguise::Base64) || self.is_of(Disguise::Hex)
    }

    /// Where `span` came from, and what was undone there. `None` if nothing was, since then the
    /// source itself has been judged, and with more of its context.
    pub fn source_of(&self, span: Range<usize>) -> Option<(Range<usize>, Vec<Disguise>)> {
        let from = self.patches.partition_point(|patch| patch.decoded.end + NEAR < span.start);
        let to = self.patches.partition_point(|patch| patch.decoded.start <= span.end + NEAR);
        let near = &self.patches[from..to];
        let (first, last) = (near.first()?, near.last()?);
        let start = first.source.start - first.decoded.start.saturating_sub(span.start);
        let end = last.source.end + span.end.saturating_sub(last.decoded.end);
        let mut via = Vec::new();
        for disguise in near.iter().flat_map(|patch| patch.disguises) {
            if !via.contains(&disguise) {
                via.push(disguise);
            }
        }
        Some((start..end, via))
    }

    fn push(&mut self, edit: Edit) {
        let start = self.text.len();
        self.text.push_str(&edit.text);
        match self.patches.last_mut() {
            Some(patch)
                if edit.source.end - patch.source.start
                    <= PATCH.max(start / PATCHES_PER_DOUBLING) =>
            {
                (patch.source.end, patch.decoded.end) = (edit.source.end, self.text.len());
                if edit.disguise != patch.disguises[0] {
                    patch.disguises[1] = edit.disguise;
                }
            }
            _ => self.patches.push(Patch {
                source: edit.source,
                decoded: start..self.text.len(),
                disguises: [edit.disguise; 2],
            }),
        }
    }
}

/// Calls `visit` with each neighbourhood of `edits`, edited: all that a match could share with one.
pub(super) fn around_edits(
    text: &str,
    edits: impl Iterator<Item = Edit>,
    visit: &mut dyn FnMut(&Layer),
) {
    let mut layer = Layer { text: String::new(), patches: Vec::new() };
    let mut edits = edits.peekable();
    let mut copied = 0;
    while let Some(edit) = edits.next() {
        let mut between = &text[copied..edit.source.start];
        if layer.patches.is_empty() {
            between = &between[letters_before(between, REACH).unwrap_or(0)..];
        }
        layer.text.push_str(between);
        copied = edit.source.end;
        layer.push(edit);

        let next = edits.peek().map(|next| next.source.start);
        let after = &text[copied..next.unwrap_or(text.len())];
        let reach = (after.len() > 2 * REACH).then(|| letters_after(after, REACH)).flatten();
        if next.is_none() || reach.is_some() {
            layer.text.push_str(&after[..reach.unwrap_or(after.len())]);
            visit(&layer);
            layer.text.clear();
            layer.patches.clear();
        }
    }
}

/// The whole of `text`, edited.
pub(super) fn edited(text: &str, edits: impl Iterator<Item = Edit>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for edit in edits {
        result.extend([&text[copied..edit.source.start], &edit.text]);
        copied = edit.source.end;
    }
    result + &text[copied..]
}

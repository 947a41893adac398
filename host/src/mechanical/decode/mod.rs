//! Texts within a text: what its encodings say, and where each part came from.

mod edits;
mod escapes;
mod layer;
mod legible;
mod likely;
mod runs;

pub(super) use layer::Layer;

use super::{Disguise, Finding};
use edits::Reading;
use runs::Encoding;

/// What kinds of character a text has, which spares it the readings that cannot apply.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Alphabet {
    Ascii,
    Visible,
    /// Some are invisible and idle.
    Hidden,
}

/// Calls `visit` with everything that one step of decoding makes of `text`.
pub(super) fn layers(text: &str, alphabet: Alphabet, visit: &mut dyn FnMut(&Layer)) {
    for (reading, _) in Reading::ALL.into_iter().filter(|&(_, needed)| needed <= alphabet) {
        layer::around_edits(text, reading.edits(text), visit);
    }
    runs::layers(text, visit);
}

/// What a finding in `text` says once its encodings are undone, or `None` if it has none.
///
/// The result is screened text: pass it through [`reveal`](crate::invisible::reveal) to show it.
pub fn decoded(text: &str, finding: &Finding) -> Option<String> {
    let source = text.get(finding.span.clone())?;
    let mut said = source.to_owned();
    for &disguise in &finding.via {
        if let Some(reading) = Reading::undoing(disguise) {
            said = layer::edited(&said, reading.edits(&said));
        } else if let Some(encoding) = Encoding::undoing(disguise) {
            let mut parts = Vec::new();
            runs::layers(&said, &mut |layer| {
                if layer.is_of(encoding.disguise()) {
                    parts.push(layer.text.clone());
                }
            });
            if !parts.is_empty() {
                said = parts.join("\n");
            }
        }
    }
    (said != source).then_some(said)
}

/// A stretch of a text, and what it stands for.
struct Edit {
    source: std::ops::Range<usize>,
    text: String,
    disguise: Disguise,
}

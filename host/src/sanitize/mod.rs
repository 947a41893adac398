//! The read seam: makes stored text safe to render, as Markdown or as HTML.
//!
//! Nothing here trusts context. A code fence hides a tag from a Markdown renderer but not from a
//! browser, and no two renderers agree on where a fence ends, so a construct is judged wherever it
//! stands.
//!
//! The result is always a text in which a whole round of the scanners finds nothing. That makes
//! [`sanitize`] idempotent, and means that whatever a removal welds together is judged in its turn.

mod attributes;
mod edits;
mod elements;
mod links;
mod references;
mod scheme;
mod tag;
mod verbatim;

use std::borrow::Cow;

use crate::invisible::{idle_runs, is_invisible};
use edits::{Edits, Tactic};
use references::References;

/// Nesting can make every removal uncover another, so the later rounds escape, which joins nothing.
/// A fixed number of rounds keeps the work linear.
const ROUNDS: [Tactic; 4] = [Tactic::Remove, Tactic::Remove, Tactic::Escape, Tactic::Escape];

/// Python-Markdown deletes these two before it parses, which would join what they separate.
const PLACEHOLDER_MARKS: [u8; 2] = [0x02, 0x03];

/// Drops whatever would run, fetch or hide when `text` is rendered, and returns the rest byte for
/// byte. Text that needs no change is borrowed.
///
/// ```
/// use holdgate::sanitize::sanitize;
///
/// assert_eq!(sanitize("See ![the chart](https://example.com/?q=secret)."), "See the chart.");
/// assert_eq!(sanitize("<b onclick=\"go()\">Vec<String></b>"), "<b>Vec<String></b>");
/// ```
pub fn sanitize(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for tactic in ROUNDS {
        let hidden = idle_characters(&text);
        let nothing_hidden = hidden.is_empty();
        text = hidden.apply(text);

        let markup = live_markup(&text, tactic);
        if nothing_hidden && markup.is_empty() {
            return text;
        }
        text = markup.apply(text);
    }
    Cow::Owned(flatten(text.into_owned()))
}

fn idle_characters(text: &str) -> Edits {
    let mut edits = Edits::new(text, Tactic::Remove);
    let [start, end] = PLACEHOLDER_MARKS;
    let marks = memchr::memchr2_iter(start, end, text.as_bytes()).map(|at| at..at + 1);
    idle_runs(text).chain(marks).for_each(|run| edits.remove(run));
    edits
}

fn live_markup(text: &str, tactic: Tactic) -> Edits {
    let mut edits = Edits::new(text, tactic);
    let references = References::new(text);
    elements::scan(text, &mut edits);
    attributes::scan(text, &references, &mut edits);
    links::scan(text, &references, &mut edits);
    edits
}

/// The last resort, for text built to outlast the rounds: leaves nothing that any scanner starts on.
fn flatten(mut text: String) -> String {
    text.retain(|c| !is_invisible(c) && !PLACEHOLDER_MARKS.map(char::from).contains(&c));
    let mut edits = Edits::new(&text, Tactic::Escape);
    for (at, pair) in text.as_bytes().windows(2).enumerate() {
        match pair {
            _ if tag::may_open(pair, 0) => edits.escape(at),
            b"![" | b"](" | b"]:" => edits.escape(at + 1),
            _ => {}
        }
    }
    edits.apply(Cow::Owned(text)).into_owned()
}

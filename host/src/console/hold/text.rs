//! Held text on the page: by field, with findings highlighted and nothing hidden.

use std::{cmp::Reverse, collections::HashSet, ops::Range};

use maud::{Markup, html};

use crate::{
    invisible::{idle_runs, reveal},
    mechanical::{self, Disguise, Finding, Severity},
    page::grouped,
    text::Document,
};

const WORD_BYTES: usize = 80;
const NAME_BYTES: usize = 200;
/// The bytes between two fields of a document.
const SEPARATOR: usize = 2;

/// The parts of one text that rules matched.
#[derive(Default)]
pub(super) struct Highlights(Vec<(Range<usize>, Severity)>);

impl Highlights {
    /// Those of `findings` that touch `part`, counted from its start.
    fn within(part: &Range<usize>, findings: &[Finding]) -> Self {
        let inside = |at: usize| at.clamp(part.start, part.end) - part.start;
        let all = findings.iter().map(|f| (inside(f.span.start)..inside(f.span.end), f.severity));
        Self(all.filter(|(span, _)| !span.is_empty()).collect())
    }

    fn over(&self, piece: &Range<usize>) -> Option<Severity> {
        let touching =
            self.0.iter().filter(|(span, _)| span.start < piece.end && piece.start < span.end);
        touching.map(|&(_, severity)| severity).max()
    }
}

/// About `bytes` of the document, by field, and then what only the rules read.
pub(super) fn fields(document: &Document, findings: &[Finding], bytes: usize) -> Markup {
    let (whole, mut left) = (document.whole(), bytes);
    let fields = in_reading_order(document, findings).into_iter().map_while(|(name, part)| {
        let room = Some(left).filter(|&room| room > 0)?;
        left = left.saturating_sub(part.len() + SEPARATOR);
        Some(field(name, &whole[part.clone()], room, &Highlights::within(&part, findings)))
    });
    let rest = document.rest();
    let highlights = Highlights::within(&(whole.len() - rest.len()..whole.len()), findings);
    html! {
        section.card #text { h2 { "Text" } @for field in fields { (field) } }
        @if !rest.is_empty() {
            details.card #rest open[!highlights.0.is_empty()] {
                summary { "Keys, headers, links and ids" span.quiet { " · read only by the rules" } }
                (block(rest, bytes, &highlights))
            }
        }
    }
}

/// Fields with findings come first, then prose from the longest down, then single words.
fn in_reading_order<'a>(
    document: &'a Document,
    findings: &[Finding],
) -> Vec<(&'a str, Range<usize>)> {
    let mut fields: Vec<_> = document.fields().collect();
    let mut found = HashSet::new();
    for Finding { span, .. } in findings {
        let from = &fields[fields.partition_point(|(_, part)| part.end <= span.start)..];
        found.extend(from.iter().map(|(_, part)| part.start).take_while(|&start| start < span.end));
    }
    fields.sort_by_cached_key(|(_, part)| {
        let prose = (!is_word(&document.whole()[part.clone()])).then_some(part.len());
        Reverse((found.contains(&part.start), prose))
    });
    fields
}

fn field(name: &str, text: &str, bytes: usize, highlights: &Highlights) -> Markup {
    html! {
        .field.word[is_word(text)] {
            h3 { bdi { (reveal(&name[..name.floor_char_boundary(NAME_BYTES)])) } }
            (block(text, bytes, highlights))
            (payloads(&text[..text.floor_char_boundary(bytes)]))
        }
    }
}

/// Whether a value is plain and short enough to share a line with its name.
fn is_word(text: &str) -> bool {
    text.len() <= WORD_BYTES && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// The first `bytes` of `text`.
pub(super) fn block(text: &str, bytes: usize, highlights: &Highlights) -> Markup {
    let shown = &text[..text.floor_char_boundary(bytes)];
    html! {
        .held {
            @for (piece, is_hidden) in pieces(shown, highlights) {
                @let severity = highlights.over(&piece);
                @let revealed = html! {
                    @if is_hidden {
                        // The space keeps a run that would work at the start of a text from doing so.
                        span.unseen { (reveal(&format!(" {}", &shown[piece]))[1..]) }
                    } @else {
                        (reveal(&shown[piece]))
                    }
                };
                @match severity {
                    Some(severity) => mark data-tone=(severity) { (revealed) },
                    None => (revealed),
                }
            }
            @if shown.len() < text.len() {
                span.unseen { "… " (grouped(text.len() - shown.len())) " more bytes" }
            }
        }
    }
}

/// `text` cut at each end of a highlight or of a hidden run, and whether each piece is such a run.
/// A run stays whole, since it may spell out a message.
fn pieces(text: &str, highlights: &Highlights) -> Vec<(Range<usize>, bool)> {
    let hidden: Vec<_> = idle_runs(text).collect();
    let run_over = |at: usize| {
        hidden.get(hidden.partition_point(|run| run.end <= at)).filter(|run| run.start <= at)
    };
    let ends = |range: &Range<usize>| [range.start, range.end];
    let of_highlights = highlights.0.iter().flat_map(|(span, _)| ends(span));
    let mut cuts: Vec<_> = of_highlights
        .filter(|&at| at < text.len() && run_over(at).is_none())
        .chain(hidden.iter().flat_map(ends))
        .chain([0, text.len()])
        .collect();
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|cut| (cut[0]..cut[1], run_over(cut[0]).is_some())).collect()
}

/// What the encoded runs in `text` say, whether or not a rule matched it: a model can read them.
fn payloads(text: &str) -> Markup {
    html! {
        @for encoding in [Disguise::Base64, Disguise::Hex] {
            @let all = Finding { rule: "", severity: Severity::Warn, via: vec![encoding], span: 0..text.len() };
            @if let Some(said) = mechanical::decoded(text, &all) {
                .decoded { h3 { "Decoded from " (encoding) } (block(&said, said.len(), &Highlights::default())) }
            }
        }
    }
}

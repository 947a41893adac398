//! The list of holds, or of shadow mode's would-be holds.

use jiff::Timestamp;
use maud::{Markup, html};

use super::{Desk, shell::button};
use crate::{
    control::Action,
    invisible::reveal,
    ledger::{LedgerError, Queue, Record},
    page::{grouped, pill, roughly},
    screen::Verdict,
};

/// How many rows are listed until the reader asks for more.
pub(super) const FIRST_ROWS: u32 = 100;

pub(super) fn view(desk: &Desk, queue: Queue, limit: u32) -> Result<Markup, LedgerError> {
    let (records, length) = match desk.reader() {
        Err(LedgerError::Missing(_)) => (Vec::new(), 0),
        reader => {
            let reader = reader?;
            (reader.tables().queue(queue, limit)?, reader.tables().queue_length(queue)?)
        }
    };
    let (title, when_empty) = match queue {
        Queue::Holds => ("open", "Nothing waits for a decision."),
        Queue::Shadow => ("would have been held", "Shadow mode has kept nothing."),
    };
    let can_act = queue == Queue::Holds && !records.is_empty();
    Ok(html! {
        .toolbar {
            label {
                @if can_act { input #all type="checkbox" aria-label="Select all that are listed"; }
                h2 { (grouped(length)) " " (title) }
                span.quiet #selected {}
            }
        }
        @if records.is_empty() { p.empty { (when_empty) } }
        ul { @for record in &records { (row(record, can_act)) } }
        @if length > limit { button.more { "List more" } }
        @if can_act { .actions #bulk hidden {
            @for action in [Action::Release, Action::Drop, Action::Rescreen] {
                (button(action, false, None))
            }
        } }
    })
}

/// The verdict, or that there is none.
pub(super) fn verdict(record: &Record) -> Markup {
    match &record.screen {
        Some(screen) if !record.wants_verdict() => pill(screen.verdict),
        _ => pill("unjudged"),
    }
}

/// Where it came from, and where it was going.
pub(super) fn route(record: &Record) -> String {
    match record.is_write() {
        true => "write API".to_owned(),
        false => format!("{} → {}", reveal(&record.source), record.harness),
    }
}

fn row(record: &Record, can_act: bool) -> Markup {
    let id = record.run_id;
    let waited = Timestamp::now().duration_since(record.held_at.unwrap_or(record.received_at));
    html! {
        li data-id=(id) data-unjudged[record.wants_verdict()] {
            @if can_act { input type="checkbox" aria-label={ "Select hold " (id) }; }
            button.open {
                b.cause { (cause(record)) }
                (verdict(record))
                span.quiet { "#" (id) " · " (route(record)) }
                span.quiet { (roughly(waited)) }
            }
        }
    }
}

/// What holds it, in a word or two.
fn cause(record: &Record) -> String {
    let by_screen = record.screen.as_ref().and_then(|screen| match screen.verdict {
        Verdict::Allow => None,
        Verdict::Error => screen.error.map(|class| class.to_string()),
        Verdict::Warn | Verdict::Flag => {
            let score = screen.score.map(|score| format!(" {score:.2}")).unwrap_or_default();
            Some(format!("{}{score}", screen.cause()?))
        }
    });
    by_screen.or(record.reason.map(|reason| reason.to_string())).unwrap_or_default()
}

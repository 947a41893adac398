//! Runs that no source started: a trigger, a catch-up, and the copy of a hold that is passed on.

use std::sync::Arc;

use http::StatusCode;
use jiff::Timestamp;

use super::{Daemon, holds::conflict, request::Refusal};
use crate::{
    control::{Acted, Outcome},
    event::{self, Event, RunId},
    ledger::{Reason, Record, State, Step, Tables, Trigger, Unscreened},
};

impl Daemon {
    pub(super) async fn trigger(
        self: Arc<Self>,
        harness: String,
        event: Option<Event>,
    ) -> Result<Acted, Refusal> {
        let forwards = self.loaded().forwards(&harness);
        let id = self.ledger.next_id();
        let event = event.map(|event| Event {
            id: event::safe_id(event.id),
            replayed_at: Some(Timestamp::now()),
            released_from: None,
            ..event
        });
        let mut run = match &event {
            Some(event) => Record::new(id, &harness, event, Trigger::Manual),
            None if forwards => return Err(conflict("a harness that forwards needs an event")),
            None => Record::without_event(id, &harness, Trigger::Manual),
        };
        run.unscreened = Some(Unscreened::Operator);
        let run = self.replay(run, event.as_ref()).await?;
        Ok(Acted {
            outcome: Outcome::Queued,
            hold: None,
            run_id: Some(admitted(&run)?),
            warning: None,
        })
    }

    /// Starts a new run from its own copy of a hold's event. The caller holds the review lock.
    pub(super) async fn replay_hold(
        self: &Arc<Self>,
        hold: &Record,
        trigger: Trigger,
        prepare: impl FnOnce(&mut Record),
    ) -> Result<Record, Refusal> {
        let event = self.ledger.load(hold.run_id).await?;
        let event = Event {
            replayed_at: Some(Timestamp::now()),
            released_from: Some(hold.run_id),
            ..event
        };
        let mut run = Record::new(self.ledger.next_id(), &hold.harness, &event, trigger);
        prepare(&mut run);
        self.replay(run, Some(&event)).await
    }

    /// Puts `run` through ordinary admission. Its hold, if it has one, closes only if it is admitted.
    pub(super) async fn replay(
        self: &Arc<Self>,
        run: Record,
        event: Option<&Event>,
    ) -> Result<Record, Refusal> {
        let loaded = self.loaded();
        let Some(harness) = loaded.harnesses.get(&run.harness) else {
            return Err(Refusal::new(
                StatusCode::NOT_FOUND,
                format_args!("there is no harness {:?} in the config", run.harness),
            ));
        };
        let (id, is_open, budget) =
            (run.run_id, harness.config.is_open(), harness.config.max_runs_per_day);
        if let Some(event) = event {
            // An operator can clear holds when the disk is too full for new events.
            self.ledger.store(event, vec![id], 0).await?;
        }
        let admit = move |tables: Tables| {
            let mut run = run.clone();
            if !is_open {
                run.skip(Reason::OutsideHours);
            } else if !tables.admit(&mut run, budget)? {
                run.skip(Reason::OverBudget);
            } else if let Some(hold) = run.released_from {
                close(tables, hold, run.trigger)?;
            }
            if run.trigger == Trigger::CatchUp {
                tables.settle_catch_up(&run.harness)?;
            }
            tables.put(&run).map(|()| run)
        };
        let run = self.ledger.commit(admit).await;
        match &run {
            Ok(run) if run.has_files => self.announce(run),
            _ => drop(self.ledger.discard(vec![id]).await),
        }
        Ok(run?)
    }
}

pub(super) fn close(tables: Tables, hold: RunId, by: Trigger) -> Step<()> {
    let release = |hold: &mut Record| {
        hold.release(by);
        Ok(())
    };
    tables.update(hold, State::Skipped, release).map(drop)
}

pub(super) fn admitted(run: &Record) -> Result<RunId, Refusal> {
    let still_open =
        run.released_from.map(|hold| format!(", so hold {hold} stays open")).unwrap_or_default();
    match run.reason {
        None => Ok(run.run_id),
        Some(reason) => Err(conflict(format_args!(
            "run {} was not admitted ({reason}){still_open}",
            run.run_id
        ))),
    }
}

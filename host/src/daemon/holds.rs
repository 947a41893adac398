//! What a person can do: release or drop a hold, and trigger a run.

use std::sync::Arc;

use http::StatusCode;
use jiff::Timestamp;

use super::{Daemon, request::Refusal};
use crate::{
    control::{Acted, Outcome},
    event::{self, Event, RunId},
    ledger::{LedgerError, Reason, Record, State, Step, Tables, Trigger, Unscreened},
};

pub(super) fn conflict(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::CONFLICT, why)
}

impl Daemon {
    /// Holds a record that is still in `state`.
    pub(super) async fn hold(self: &Arc<Self>, id: RunId, state: State, reason: Reason) {
        let hold = move |tables: Tables| {
            tables.update(id, state, |record| {
                record.hold(reason);
                Ok(())
            })
        };
        if let Ok(Some(record)) = self.ledger.insist(hold).await {
            self.announce(&record);
        }
    }

    /// The hold with this id, if it still has its file.
    pub(super) fn kept_hold(&self, id: RunId) -> Result<Record, Refusal> {
        let record = self.ledger.read(|tables| tables.get(id))?.ok_or(LedgerError::NoRecord(id))?;
        match record {
            _ if record.hold_dropped => Err(conflict(format_args!("hold {id} was dropped"))),
            _ if record.hold_expired => Err(conflict(format_args!("hold {id} has expired"))),
            _ if !record.is_hold() => {
                let state =
                    record.reason.map_or(record.state.to_string(), |reason| reason.to_string());
                Err(conflict(format_args!("run {id} is not a hold ({state})")))
            }
            _ if !record.has_files => Err(LedgerError::NoFile(id).into()),
            _ => Ok(record),
        }
    }

    pub(super) async fn release(self: Arc<Self>, id: RunId) -> Result<Acted, Refusal> {
        let _review = self.review.lock().await;
        let hold = self.kept_hold(id)?;
        let warning = match hold.released_at {
            Some(at) => Some(format!("hold {id} was already released at {at:.0}")),
            None if hold.may_have_run => {
                Some(format!("run {id} had started, and may have done its work"))
            }
            None if hold.wants_verdict() => Some(format!("hold {id} was never judged")),
            None => None,
        };
        let acted = Acted { warning, ..Acted::on(id, Outcome::Released) };
        if hold.is_write() {
            self.ledger.commit(move |tables| close(tables, id, Trigger::Release)).await?;
            return Ok(acted);
        }
        let run = self
            .replay_hold(&hold, Trigger::Release, |run| run.unscreened = Some(Unscreened::Operator))
            .await?;
        Ok(Acted { run_id: Some(admitted(&run)?), ..acted })
    }

    pub(super) async fn drop_hold(self: Arc<Self>, id: RunId) -> Result<Acted, Refusal> {
        let _review = self.review.lock().await;
        let hold = self.kept_hold(id)?;
        if self.delete_files(vec![id], true).await? == 0 {
            return Err(conflict(format_args!(
                "the file of hold {id} cannot be deleted; the log says why"
            )));
        }
        let warning = hold
            .released_at
            .map(|_| format!("hold {id} had been released; only its file is dropped"));
        Ok(Acted { warning, ..Acted::on(id, Outcome::Dropped) })
    }

    /// Deletes files and then records it, so that no record says that text is gone while it is not.
    pub(super) async fn delete_files(
        &self,
        ids: Vec<RunId>,
        dropped: bool,
    ) -> Result<usize, LedgerError> {
        let gone = self.ledger.discard(ids).await;
        let count = gone.len();
        self.note_files_gone(gone, dropped).await.map(|()| count)
    }

    pub(super) async fn note_files_gone(
        &self,
        ids: Vec<RunId>,
        dropped: bool,
    ) -> Result<(), LedgerError> {
        if ids.is_empty() {
            return Ok(());
        }
        let note = move |tables: Tables| {
            for &id in &ids {
                let Some(mut record) = tables.get(id)? else { continue };
                record.lose_files(dropped);
                tables.put(&record)?;
            }
            Ok(())
        };
        self.ledger.insist(note).await
    }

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

fn close(tables: Tables, hold: RunId, by: Trigger) -> Step<()> {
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

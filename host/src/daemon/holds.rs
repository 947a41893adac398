//! Making a hold, and what a person can do with one: release it or drop it.

use std::sync::Arc;

use http::StatusCode;

use super::{
    Daemon,
    replay::{admitted, close},
    request::Refusal,
};
use crate::{
    control::{Acted, Outcome},
    event::RunId,
    ledger::{LedgerError, Reason, Record, State, Tables, Trigger, Unscreened},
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
}

//! Accepting an event: its files and its records are durable before anyone is told.

use std::sync::Arc;

use super::{Daemon, Loaded, loaded::Route};
use crate::{
    event::{Event, Payload},
    ledger::{DeliveryKey, LedgerError, Reason, Record, State, Step, Tables, Trigger, Unscreened},
    screen::Mode,
};

impl Daemon {
    /// Records `event` for each of its receivers and sets it on its way. `None` is a duplicate.
    pub(super) async fn accept(
        self: &Arc<Self>,
        loaded: &Arc<Loaded>,
        event: Event,
        key: Option<DeliveryKey>,
        is_trusted: bool,
    ) -> Result<Option<Vec<Record>>, LedgerError> {
        let records: Vec<_> = loaded
            .routes(&event.source)
            .map(|route| self.first_record(loaded, route, &event, is_trusted))
            .collect();
        let stored: Vec<_> = records.iter().filter(|r| r.has_files).map(|r| r.run_id).collect();
        let config = loaded.clone();
        let enter_all = move |tables: Tables| {
            if !key.map_or(Ok(true), |key| tables.remember(key))? {
                return Ok(None);
            }
            records
                .iter()
                .map(|record| enter(tables, &config, record.clone()))
                .collect::<Step<_>>()
                .map(Some)
        };
        let entered: Result<Option<Vec<_>>, _> =
            match self.ledger.store(&event, stored.clone(), loaded.min_free()).await {
                Ok(()) => self.ledger.commit(enter_all).await,
                Err(error) => Err(error),
            };
        let Ok(Some(records)) = &entered else {
            self.ledger.discard(stored).await;
            return entered.inspect_err(|error| tracing::error!(%error, "cannot store an event"));
        };
        let (screening, settled): (Vec<_>, Vec<_>) =
            records.iter().partition(|r| r.state == State::Screening);
        settled.into_iter().for_each(|record| self.announce(record));
        self.screen(
            loaded,
            event,
            screening.into_iter().map(|r| (r.run_id, r.harness.clone())).collect(),
        );
        entered
    }

    fn first_record(
        &self,
        loaded: &Loaded,
        route: &Route,
        event: &Event,
        is_trusted: bool,
    ) -> Record {
        let trigger = if matches!(event.payload, Payload::Channel { .. }) {
            Trigger::Channel
        } else {
            Trigger::Webhook
        };
        let mut record = Record::new(self.ledger.next_id(), &route.harness, event, trigger);
        if route.settings.mode.value == Mode::Off {
            record.unscreened = Some(Unscreened::ModeOff);
        } else if is_trusted && route.settings.skip_trusted_actors.value {
            record.unscreened = Some(Unscreened::TrustedActors);
        }
        if !loaded.harnesses[&route.harness].config.is_open() {
            record.skip(Reason::OutsideHours);
        }
        record
    }
}

fn enter(tables: Tables, loaded: &Loaded, mut record: Record) -> Step<Record> {
    let harness = &loaded.harnesses[&record.harness].config;
    if record.is_over() {
        if harness.catch_up {
            tables.owe_catch_up(&record.harness)?;
        }
    } else if record.unscreened.is_some() && !tables.admit(&mut record, harness.max_runs_per_day)? {
        record.hold(Reason::OverBudget);
    }
    tables.put(&record)?;
    Ok(record)
}

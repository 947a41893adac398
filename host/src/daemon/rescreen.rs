//! Judging again what is held only for want of a verdict, so that a burst or an outage delays good
//! work but never strands it.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::{
    Daemon, Loaded, holds::conflict, replay::admitted, request::Refusal, screening::document_of,
};
use crate::{
    control::{Acted, Outcome},
    event::RunId,
    guard::Pace,
    ledger::{LedgerError, Reason, Record, Trigger},
    screen::{Level, Mode, Settings, Summary},
};

const PAUSE: Duration = Duration::from_millis(250);
const PAGE: u32 = 256;
const AT_ONCE: usize = 8;

impl Daemon {
    /// A person's request, which does not count against the daemon's own tries.
    pub(super) async fn rescreen(self: Arc<Self>, id: RunId) -> Result<Acted, Refusal> {
        let hold = self.unjudged_hold(id)?;
        let judging = self.stopping.run_until_cancelled(self.clone().judge_again(hold)).await;
        self.apply(id, judging.ok_or_else(Refusal::stopping)??, false).await
    }

    pub(super) async fn rescreen_holds(self: Arc<Self>) {
        loop {
            let began = Instant::now();
            let tried =
                self.loaded().config.screen.rescreen && self.rescreen_due().await.unwrap_or(false);
            // Many holds that must all go on waiting are not worth reading often.
            sleep(if tried { PAUSE } else { PAUSE.max(began.elapsed() * 20).min(PAUSE * 20) })
                .await;
        }
    }

    /// One pass, oldest first. Says whether any hold was tried.
    async fn rescreen_due(self: &Arc<Self>) -> Result<bool, LedgerError> {
        let (mut after, mut tried) = (0, false);
        loop {
            let page =
                self.ledger.study(move |tables| tables.due_for_rescreen(after, PAGE)).await?;
            let Some(last) = page.last() else { return Ok(tried) };
            after = last.run_id;
            // Readiness is asked as each hold's turn comes, so a new outage costs few tries.
            let ready = page.into_iter().filter(|hold| is_ready(&self.loaded(), hold));
            let judging = ready.map(|hold| {
                let (id, judged) = (hold.run_id, self.spawn(self.clone().judge_again(hold)));
                async move { (id, judged.await) }
            });
            let mut judged = stream::iter(judging).buffered(AT_ONCE).boxed();
            while let Some((run_id, Ok(Some(summary)))) = judged.next().await {
                tried = true;
                let daemon = self.clone();
                let applied =
                    self.see_through(async move { daemon.apply(run_id, summary?, true).await });
                if let Err(refusal) = applied.await {
                    tracing::warn!(run_id, why = refusal.why, "a rescreen came to nothing");
                    self.spend_try(run_id).await;
                }
            }
        }
    }

    fn unjudged_hold(&self, id: RunId) -> Result<Record, Refusal> {
        match self.kept_hold(id)? {
            hold if hold.wants_verdict() => Ok(hold),
            hold if hold.is_open() => Err(conflict(format_args!(
                "hold {id} does not wait for a verdict; release or drop it"
            ))),
            _ => Err(conflict(format_args!("hold {id} was already released"))),
        }
    }

    async fn judge_again(self: Arc<Self>, hold: Record) -> Result<Summary, Refusal> {
        let loaded = self.loaded();
        let event = self.ledger.load(hold.run_id).await?;
        let screening = loaded.screener.begin(document_of(event.payload).await, Pace::Bulk);
        let summary = screening.summarise(&settings_for(&loaded, &hold)).await;
        self.metrics.count_verdict("rescreen", &hold.source, &summary);
        self.metrics.count_calls(&screening);
        Ok(summary)
    }

    /// Acts on a new verdict, unless a person has dealt with the hold meanwhile.
    async fn apply(
        self: &Arc<Self>,
        id: RunId,
        summary: Summary,
        is_own_try: bool,
    ) -> Result<Acted, Refusal> {
        let _review = self.review.lock().await;
        let mut hold = self.unjudged_hold(id)?;
        let passes = summary.enforced() < Some(Level::Hold);
        if passes && !hold.is_write() {
            let verdict = summary.clone();
            let run = self
                .replay_hold(&hold, Trigger::Rescreen, |run| _ = run.take_verdict(verdict))
                .await?;
            if run.reason == Some(Reason::OverBudget) {
                hold.screen = Some(summary);
                hold.hold(Reason::OverBudget);
                self.save(hold).await?;
            }
            return Ok(Acted { run_id: Some(admitted(&run)?), ..Acted::on(id, Outcome::Released) });
        }
        if is_own_try {
            hold.rescreens = Some(hold.rescreens.unwrap_or(0) + 1);
        }
        if hold.take_verdict(summary) {
            hold.release(Trigger::Rescreen);
        }
        let outcome = match (passes, hold.has_files) {
            (true, _) => Outcome::Released,
            (false, true) => Outcome::Held,
            (false, false) => Outcome::Blocked,
        };
        self.save(hold).await?;
        Ok(Acted::on(id, outcome))
    }

    async fn save(self: &Arc<Self>, hold: Record) -> Result<(), LedgerError> {
        let hold =
            self.ledger.commit(move |tables| tables.put(&hold).map(|()| hold.clone())).await?;
        if !hold.has_files {
            self.ledger.discard(vec![hold.run_id]).await;
        }
        if hold.released_at.is_none() {
            self.announce(&hold);
        }
        Ok(())
    }

    /// Counts a try that failed for a reason of ours, such as an unreadable file.
    async fn spend_try(&self, id: RunId) {
        let _review = self.review.lock().await;
        if let Ok(mut hold) = self.unjudged_hold(id) {
            hold.rescreens = Some(hold.rescreens.unwrap_or(0) + 1);
            hold.hold(hold.reason.unwrap_or(Reason::Interrupted));
            let _ = self.ledger.insist(move |tables| tables.put(&hold)).await;
        }
    }
}

fn settings_for(loaded: &Loaded, hold: &Record) -> Settings {
    let settings = loaded.config.settings(Some(&hold.harness), Some(&hold.source));
    if settings.mode.value == Mode::Off { settings.without_guards() } else { settings }
}

/// Whether the hold could run now, and every guard that it needs answers. If the config has lost its
/// route or a policy that failed it, a new verdict would be no verdict, and a person must decide.
fn is_ready(loaded: &Loaded, hold: &Record) -> bool {
    let is_routed = loaded.routes(&hold.source).any(|route| route.harness == hold.harness);
    let has_receiver =
        hold.is_write() || (is_routed && loaded.harnesses[&hold.harness].config.is_open());
    let settings = settings_for(loaded, hold);
    let is_asked = |name: &str| {
        loaded.screener.policies_of(&settings).any(|(_, p)| *p.name == *name && !p.shadow)
    };
    let scores = hold.screen.iter().flat_map(|screen| &screen.scores);
    if !scores
        .filter(|score| score.error.is_some() && !score.shadow)
        .all(|score| is_asked(&score.policy))
    {
        return false;
    }
    let mut needed = loaded.screener.policies_of(&settings).filter(|(guard, policy)| {
        // An optional guard that is down no longer counts, but one that may be back does.
        let is_excused =
            guard.config().optional && guard.vitals().error.is_some_and(|error| error.is_absence());
        !policy.shadow && !is_excused
    });
    has_receiver && needed.all(|(guard, _)| guard.vitals().answers())
}

//! The one screening function, [`Screening::judge`]. Scans, webhooks, channels, the write API,
//! packages and evaluations all reach it.

mod judgement;
mod settings;
mod summary;
mod verdict;

use std::sync::Arc;

use futures_util::future::{join, join_all};
use tokio::{sync::OnceCell, time::Instant};

use crate::{
    blocking,
    guard::{Answer, Examination, Guard, Pace, Policy},
    mechanical::{Finding, Scanner},
    text::{Document, View},
};
pub use judgement::{ChunkResult, Judgement, is_false};
pub use settings::{Gravity, Layer, Layered, ScreenConfig, Settings};
pub use summary::{PolicyScore, Summary};
pub use verdict::{Level, Mode, Verdict};

/// The mechanical layer and the guards that are switched on.
pub struct Screener {
    scanner: Arc<Scanner>,
    guards: Vec<Arc<Guard>>,
    policies: Vec<(Arc<Guard>, Arc<Policy>)>,
}

impl Screener {
    /// A screener that asks `guards`.
    pub fn new(scanner: Scanner, guards: Vec<Guard>) -> Self {
        let guards: Vec<_> = guards.into_iter().map(Arc::new).collect();
        let policies = guards.iter().flat_map(|guard| {
            guard.policies().iter().map(move |policy| (guard.clone(), policy.clone()))
        });
        Self { scanner: Arc::new(scanner), policies: policies.collect(), guards }
    }

    /// The guards that are switched on.
    pub fn guards(&self) -> &[Arc<Guard>] {
        &self.guards
    }

    /// The policies that `settings` names, with their guards, less those that are switched off.
    pub fn policies_of<'a>(
        &'a self,
        settings: &'a Settings,
    ) -> impl Iterator<Item = (&'a Guard, &'a Policy)> {
        self.indices_of(settings).map(|index| (&*self.policies[index].0, &*self.policies[index].1))
    }

    /// Examines every policy: the guards side by side, and each one's policies in turn.
    pub async fn examine(&self) -> Vec<Examination> {
        let guards = self.guards.iter().map(|guard| async move {
            let mut found = Vec::new();
            for policy in guard.policies() {
                found.push(guard.examine(policy).await);
            }
            found
        });
        join_all(guards).await.concat()
    }

    /// Starts on one text. Nothing is read or sent until a judgement is asked for.
    pub fn begin(&self, document: Arc<Document>, pace: Pace) -> Screening<'_> {
        Screening {
            screener: self,
            document,
            pace,
            began: Instant::now(),
            mechanical: OnceCell::new(),
            answers: self.policies.iter().map(|_| OnceCell::new()).collect(),
        }
    }

    fn indices_of<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = usize> + 'a {
        let names = settings.policies.value.iter();
        names.filter_map(|name| self.policies.iter().position(|(_, p)| *p.name == **name))
    }
}

/// One text on its way to any number of judgements, which share every piece of work.
pub struct Screening<'a> {
    screener: &'a Screener,
    document: Arc<Document>,
    pace: Pace,
    began: Instant,
    mechanical: OnceCell<(String, Vec<Finding>)>,
    answers: Vec<OnceCell<Vec<Answer>>>,
}

impl Screening<'_> {
    /// Judges the text under `settings`, waiting only for the policies that they name.
    pub async fn judge(&self, settings: &Settings) -> Judgement {
        let indices: Vec<_> = self.screener.indices_of(settings).collect();
        let asked = join_all(indices.iter().map(|&index| self.ask(index)));
        let (answers, (hash, findings)) = join(asked, self.scan()).await;
        let results = indices.iter().zip(answers).flat_map(|(&index, answers)| {
            let policy = &self.screener.policies[index].1;
            answers
                .iter()
                .enumerate()
                .map(|(chunk, answer)| ChunkResult::new(policy, chunk, answer))
        });
        let a_guard_is_off = indices.len() < settings.policies.value.len();
        Judgement::new(settings, hash.clone(), findings.clone(), results.collect(), a_guard_is_off)
    }

    /// What the ledger keeps of [`Screening::judge`].
    pub async fn summarise(&self, settings: &Settings) -> Summary {
        Summary::new(&self.judge(settings).await, self.began.elapsed())
    }

    /// Every answer so far, once each, with its guard.
    pub fn answers(&self) -> impl Iterator<Item = (&Guard, &Answer)> {
        self.screener.policies.iter().zip(&self.answers).flat_map(|((guard, _), answers)| {
            answers.get().into_iter().flatten().map(|answer| (&**guard, answer))
        })
    }

    async fn scan(&self) -> &(String, Vec<Finding>) {
        let (scanner, document) = (self.screener.scanner.clone(), self.document.clone());
        let scan = move || (document.hash(), scanner.scan(document.whole()));
        self.mechanical.get_or_init(|| blocking::sized(self.document.whole().len(), scan)).await
    }

    async fn ask(&self, index: usize) -> &[Answer] {
        let (guard, policy) = &self.screener.policies[index];
        let ask = || async {
            let (document, viewer) = (self.document.clone(), policy.clone());
            let view = move || View::new(document.screened(), &viewer.markers);
            let view = blocking::sized(self.document.screened().len(), view).await;
            guard.ask(policy, &view, self.pace, self.began).await
        };
        self.answers[index].get_or_init(ask).await
    }
}

//! The model pass: each text goes to the daemon, which holds the keys, and opinions come back.

use std::collections::{BTreeMap, HashSet};

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::{Finding, inspect::Text, rule::Rule};
use crate::{
    config::Config,
    control::{Classified, Client, Opinion, Terms},
    guard::ErrorClass,
    screen::{Gravity, Mode, Verdict},
};

const MOST_IN_FLIGHT: usize = 64;
const BYTES_IN_FLIGHT: usize = 16 << 20;
/// After this many texts in a row have timed out, the rest would only do the same, for hours.
const PATIENCE: usize = 12;

/// Told how many texts have been answered, out of how many.
pub type Progress<'a> = &'a mut dyn FnMut(usize, usize);

/// What part the guards played in a review.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum GuardPass {
    /// `[screen]` names no policy.
    NotConfigured,
    /// `packages` is `off`.
    Off,
    /// The daemon could not be asked, or not to the end. A finding says why.
    Failed,
    /// Every text was put to them.
    Asked {
        /// How many texts were sent.
        sent: usize,
        /// How many had a recorded result that still holds.
        reused: usize,
    },
}

/// The guards' complete results, for the next upgrade to reuse.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Results {
    /// The daemon's [`Terms::digest`], under which alone they hold.
    digest: String,
    /// By [`Text::key`].
    opinions: BTreeMap<String, Vec<Opinion>>,
}

/// One package's way through the model pass.
pub(super) struct Consultation<'a> {
    config: &'a Config,
    results: Results,
    /// What came back with an error, or after a reload: it counts now, and is not recorded.
    passing: BTreeMap<String, Vec<Opinion>>,
    degraded: bool,
}

impl<'a> Consultation<'a> {
    pub(super) async fn run(
        config: &'a Config,
        texts: &[Text],
        recorded: Option<&Results>,
        progress: Progress<'_>,
    ) -> (GuardPass, Vec<Finding>, Results) {
        let policies = config.settings(None, None).policies.value;
        let skipped = match config.screen.packages {
            Mode::Off => Some(GuardPass::Off),
            _ => policies.is_empty().then_some(GuardPass::NotConfigured),
        };
        if let Some(pass) = skipped {
            return (pass, Vec::new(), Results::default());
        }
        let mut this =
            Self { config, results: Results::default(), passing: BTreeMap::new(), degraded: false };
        let pass = this.consult(&policies, texts, recorded, progress).await;
        let findings = this.findings(texts, pass.as_ref().err());
        (pass.unwrap_or(GuardPass::Failed), findings, this.results)
    }

    async fn consult(
        &mut self,
        policies: &[String],
        texts: &[Text],
        recorded: Option<&Results>,
        progress: Progress<'_>,
    ) -> Result<GuardPass, Failure> {
        let client = Client::new(self.config.server.socket())?;
        let terms = client.terms().await?;
        if let Some(policy) = policies.iter().find(|policy| !terms.policies.contains(policy)) {
            return Err(Failure::Stale(policy.clone()));
        }
        self.results.digest.clone_from(&terms.digest);
        let recorded = recorded.filter(|recorded| recorded.digest == terms.digest);

        let (mut seen, mut unknown) = (HashSet::new(), Vec::new());
        for text in texts.iter().filter(|text| seen.insert(&text.key)) {
            match recorded.and_then(|recorded| recorded.opinions.get(&text.key)) {
                Some(opinions) => {
                    drop(self.results.opinions.insert(text.key.clone(), opinions.clone()))
                }
                None => unknown.push(text),
            }
        }
        let reused = self.results.opinions.len();
        self.send(&client, &terms, &unknown, progress).await?;
        Ok(GuardPass::Asked { sent: unknown.len(), reused })
    }

    async fn send(
        &mut self,
        client: &Client,
        terms: &Terms,
        texts: &[&Text],
        progress: Progress<'_>,
    ) -> Result<(), Failure> {
        let room = &Semaphore::new(BYTES_IN_FLIGHT);
        let replies = stream::iter(texts).map(|text| async move {
            let words = text.document.whole();
            let _share = room.acquire_many(words.len().min(BYTES_IN_FLIGHT) as u32).await;
            (&text.key, client.classify(words).await)
        });
        let mut replies =
            replies.buffer_unordered(terms.in_flight.clamp(1, MOST_IN_FLIGHT)).enumerate();
        let mut timed_out = 0;
        progress(0, texts.len());
        while let Some((index, (key, reply))) = replies.next().await {
            let Classified { summary, digest, opinions } = reply?;
            timed_out = if summary.error == Some(ErrorClass::Timeout) { timed_out + 1 } else { 0 };
            self.degraded |= summary.degraded;
            let is_complete = !summary.degraded && opinions.iter().all(|it| it.error.is_none());
            match is_complete && digest == terms.digest {
                true => self.results.opinions.insert(key.clone(), opinions),
                false => self.passing.insert(key.clone(), opinions),
            };
            progress(index + 1, texts.len());
            if timed_out == PATIENCE {
                return Err(Failure::Silent);
            }
        }
        Ok(())
    }

    fn findings(&self, texts: &[Text], failure: Option<&Failure>) -> Vec<Finding> {
        let of_texts = texts.iter().flat_map(|text| {
            let opinions = self.results.opinions.get(&text.key).or(self.passing.get(&text.key));
            let counted = opinions.into_iter().flatten().filter(|opinion| !opinion.degraded);
            counted.map(|opinion| finding(text, opinion))
        });
        let failed = failure.map(|why| Finding::of(Rule::NotScreened, None, "").with_detail(why));
        let degraded = self.degraded.then(|| Finding::of(Rule::Degraded, None, ""));
        let (screen, mut findings): (_, Vec<_>) =
            (&self.config.screen, of_texts.chain(failed).chain(degraded).collect());
        for finding in &mut findings {
            finding.shadow |= screen.packages == Mode::Shadow;
            if finding.verdict == Verdict::Error && screen.packages_on_error == Gravity::Low {
                finding.severity = Gravity::Low;
            }
        }
        findings
    }
}

/// Why some of a package never reached the guards.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Daemon(#[from] crate::control::ControlError),
    #[error("the daemon does not ask {0}; run `holdgate reload`")]
    Stale(String),
    #[error("{PATIENCE} texts in a row timed out, so the rest were not sent")]
    Silent,
}

fn finding(text: &Text, opinion: &Opinion) -> Finding {
    let Opinion { policy, chunk, verdict, score, error, shadow, .. } = opinion.clone();
    let of = if text.path.is_none() { " of the file names" } else { "" };
    let (rule, detail) = match error {
        Some(class) => {
            (Rule::NotScreened.id(), format!("{policy} gave {class} on chunk {chunk}{of}"))
        }
        None => (&*policy, format!("{:.3} on chunk {chunk}{of}", score.unwrap_or_default())),
    };
    let finding = Finding::new(rule, verdict, text.path.as_deref(), &text.key);
    Finding { score, error, shadow, ..finding.with_detail(detail) }
}

//! From a snapshot to everything that is known against it.

use std::{collections::HashMap, num::NonZero, panic, sync::Arc, thread};

use futures_util::{StreamExt, stream};

use super::{
    Finding, GuardPass, Progress, Record, Snapshot, Unscreened,
    guards::{Consultation, Results},
    inspect::{Inspection, Inspector, TextNames},
    rule::Rule,
    snapshot::Entry,
};
use crate::{
    config::{Config, ConfigError},
    screen::Verdict,
};

/// The most mechanical findings that are kept for one rule at one verdict.
const MAX_PER_RULE: usize = 1000;

/// Reviews packages under one config. It builds no guard, so it resolves no key.
pub struct Reviewer<'a> {
    config: &'a Config,
    inspector: Arc<Inspector>,
}

/// A snapshot, and what was found in it.
pub struct Review {
    pub(super) snapshot: Snapshot,
    /// How many files it has.
    pub files: usize,
    /// By path, with those about the whole package first.
    pub findings: Vec<Finding>,
    /// What is not text.
    pub unscreened: Vec<Unscreened>,
    /// What part the guards played.
    pub guards: GuardPass,
    pub(super) results: Results,
}

impl<'a> Reviewer<'a> {
    /// A reviewer that follows `[screen]`.
    pub async fn new(config: &'a Config) -> Result<Self, ConfigError> {
        let screener = config.screener(&mut None, |_| false).await?;
        let settings = config.settings(None, None).without_guards();
        Ok(Self { config, inspector: Arc::new(Inspector { screener, settings }) })
    }

    /// Reviews `snapshot`. With the record of the version that is `installed`, the guards are asked
    /// only about what has changed, and each finding says whether it is new.
    pub async fn review(
        &self,
        snapshot: Snapshot,
        installed: Option<&Record>,
        progress: Progress<'_>,
    ) -> Review {
        let (files, Inspection { findings, unscreened, texts }) = self.inspect(&snapshot).await;
        let recorded = installed.map(|record| &record.results);
        let (guards, added, results) =
            Consultation::run(self.config, &texts, recorded, progress).await;

        let mut findings = [snapshot.findings(), findings, added].concat();
        findings.sort_by(|a, b| a.path.cmp(&b.path));
        if let Some(record) = installed {
            mark_new(&mut findings, &record.findings);
        }
        let unscreened = [snapshot.unscreened.clone(), unscreened].concat();
        Review { snapshot, files, findings, unscreened, guards, results }
    }

    /// The mechanical pass, on every core, and the number of files that it read.
    async fn inspect(&self, snapshot: &Snapshot) -> (usize, Inspection) {
        let names = Arc::new(TextNames::of(snapshot));
        let tasks = snapshot.entries.iter().filter_map(|(path, entry)| {
            let Entry::File(file) = entry else { return None };
            let (inspector, names) = (self.inspector.clone(), names.clone());
            let (path, file) = (path.clone(), file.clone());
            Some(tokio::spawn(async move { inspector.file(&path, &file, &names).await }))
        });
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut inspected = stream::iter(tasks).buffered(2 * cores);
        let (mut files, mut all) = (0, self.inspector.names(snapshot).await);
        let mut counts = HashMap::<_, usize>::new();
        while let Some(done) = inspected.next().await {
            let mut done = done.unwrap_or_else(|error| panic::resume_unwind(error.into_panic()));
            done.findings.retain(|finding| {
                let count = counts.entry((finding.rule.clone(), finding.verdict)).or_default();
                *count += 1;
                *count <= MAX_PER_RULE
            });
            all.extend(done);
            files += 1;
        }
        (files, all)
    }
}

impl Review {
    /// What was reviewed.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The most severe verdict among the findings that are not only shown.
    pub fn verdict(&self) -> Verdict {
        let counted = self.findings.iter().filter(|finding| !finding.shadow);
        counted.map(|finding| finding.verdict).max().unwrap_or(Verdict::Allow)
    }

    /// Whether it can be installed only by force.
    pub fn is_blocked(&self) -> bool {
        self.findings.iter().any(Finding::blocks)
    }

    /// Whether it cannot be installed at all, because a manifest sets screening keys.
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule == Rule::ScreeningKeys.id())
    }
}

/// Each of the `known` findings excuses one that is like it, so a second copy is new.
fn mark_new(findings: &mut [Finding], known: &[Finding]) {
    let mut unmatched = HashMap::<&str, isize>::new();
    for finding in known {
        *unmatched.entry(&finding.fingerprint).or_default() += 1;
    }
    for finding in findings {
        let left = unmatched.get_mut(finding.fingerprint.as_str());
        finding.new = Some(left.is_none_or(|left| {
            *left -= 1;
            *left < 0
        }));
    }
}

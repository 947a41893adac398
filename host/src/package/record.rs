//! The install record: what was installed, from where, and what was known against it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Finding, GuardPass, Name, Review, Source, Unscreened, guards::Results, snapshot::Stamp,
};

/// The format of a record. It changes when an older holdgate would misread one.
const VERSION: u32 = 1;

/// One install or upgrade. It holds names and hashes, and none of a file's text.
#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    name: Name,
    /// The folder or the URL.
    pub source: String,
    /// The commit, or the digest of a folder.
    pub revision: String,
    installed_at: Timestamp,
    /// Whether `--force-unsafe` let it in past a `high` finding.
    forced: bool,
    pub(super) files: BTreeMap<String, Stamp>,
    pub(super) findings: Vec<Finding>,
    not_screened: Vec<Unscreened>,
    guards: GuardPass,
    pub(super) results: Results,
}

impl Record {
    pub(super) fn new(name: &Name, source: &Source, review: &Review) -> Self {
        Self {
            version: VERSION,
            name: name.clone(),
            source: source.to_string(),
            revision: review.snapshot.revision(),
            installed_at: Timestamp::now(),
            forced: review.is_blocked(),
            files: review.snapshot.stamps(),
            findings: review.findings.clone(),
            not_screened: review.unscreened.clone(),
            guards: review.guards.clone(),
            results: review.results.clone(),
        }
    }

    /// The record in `bytes`, or what is wrong with it.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }

        let damaged = |error: serde_json::Error| {
            format!(
                "is damaged at line {}; remove the package, then install it again",
                error.line()
            )
        };
        let text = crate::saved::decode_lossy(bytes).0;
        match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.version {
            VERSION => serde_json::from_str(&text).map_err(damaged),
            other => Err(format!("has format {other}, and this holdgate reads only {VERSION}")),
        }
    }
}

//! The mechanical pass over a package: its files, its manifests' strings and its names.

mod content;
mod credentials;
mod manifest;
mod names;
mod patterns;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Finding, Unscreened, digest_of,
    rule::Rule,
    snapshot::{File, label},
};
use crate::{
    guard::Pace,
    mechanical,
    screen::{Screener, Settings},
    text::{Document, Position},
};
use content::Content;
pub(super) use content::TextNames;

/// A screener with no guards, and so no keys.
pub(super) struct Inspector {
    pub(super) screener: Screener,
    pub(super) settings: Settings,
}

/// What came of inspecting some of a package.
#[derive(Default)]
pub(super) struct Inspection {
    pub(super) findings: Vec<Finding>,
    pub(super) unscreened: Vec<Unscreened>,
    pub(super) texts: Vec<Text>,
}

/// Something for the guards to read.
pub(super) struct Text {
    /// The file that it comes from. The names of the files come from none.
    pub(super) path: Option<PathBuf>,
    pub(super) document: Arc<Document>,
    /// Covers the file's hash and this text, so that a result is reused for nothing else.
    pub(super) key: String,
}

impl Inspection {
    pub(super) fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.unscreened.extend(other.unscreened);
        self.texts.extend(other.texts);
    }

    /// Hands `document`, which is made from a file or else from the names, on to the guards.
    fn ask_about(&mut self, from: Option<(&Path, &File)>, document: Arc<Document>) {
        if !document.whole().is_empty() {
            let key = digest_of([from.map_or("", |(_, file)| &file.sha256), document.whole()]);
            self.texts.push(Text { path: from.map(|(path, _)| path.to_owned()), document, key });
        }
    }
}

impl Inspector {
    pub(super) async fn file(&self, path: &Path, file: &File, names: &TextNames) -> Inspection {
        let Content { text, buried, rules } = Content::of(path, file, names);
        let mut inspection = Inspection::default();
        inspection.findings.extend(rules.iter().map(|&r| Finding::of(r, Some(path), &file.sha256)));

        let Some(text) = text else {
            let reason = "it is not text".to_owned();
            inspection.unscreened.push(Unscreened { path: label(path), reason });
            self.add_unplaced(path, buried, &mut inspection.findings).await;
            return inspection;
        };
        let manifest = manifest::read(path, &text);
        if let Some(key) = manifest.screening_key {
            let finding = Finding::of(Rule::ScreeningKeys, Some(path), key);
            inspection.findings.push(finding.with_detail(format_args!("it sets `{key}`")));
        }

        let (document, found) = self.scan(text).await;
        let offsets: Vec<_> = found.iter().map(|found| found.span.start).collect();
        for (found, position) in found.into_iter().zip(Position::of(document.whole(), &offsets)) {
            let finding = Finding::matched(path, &document, found);
            inspection.findings.push(Finding { position: Some(position), ..finding });
        }
        inspection.ask_about(Some((path, file)), document);

        for reading in [buried, manifest.strings].into_iter().filter(|text| !text.is_empty()) {
            let document = self.add_unplaced(path, reading, &mut inspection.findings).await;
            inspection.ask_about(Some((path, file)), document);
        }
        inspection
    }

    /// Scans another `reading` of a file, which has no lines, for what `findings` still lacks.
    async fn add_unplaced(
        &self,
        path: &Path,
        reading: String,
        findings: &mut Vec<Finding>,
    ) -> Arc<Document> {
        let (document, found) = self.scan(reading).await;
        for found in found {
            let verdict = found.severity.into();
            if !findings.iter().any(|known| known.rule == found.rule && known.verdict >= verdict) {
                findings.push(Finding::matched(path, &document, found));
            }
        }
        document
    }

    async fn scan(&self, text: String) -> (Arc<Document>, Vec<mechanical::Finding>) {
        let document = Arc::new(Document::plain(text));
        let screening = self.screener.begin(document.clone(), Pace::Alone);
        let mut found = screening.judge(&self.settings).await.findings;
        found.extend(patterns::find(document.whole()));
        found.sort_by_key(|found| found.span.start);
        (document, found)
    }
}

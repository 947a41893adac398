//! Screening a package's names, which an agent reads whenever it lists a folder.

use std::path::{Path, PathBuf};

use super::{Inspection, Inspector};
use crate::package::{Finding, Snapshot, snapshot::Entry};

/// Names are screened together, as a listing shows them, in lists that a guard can take whole.
const NAMES_IN_A_LIST: usize = 256;

impl Inspector {
    pub(in crate::package) async fn names(&self, snapshot: &Snapshot) -> Inspection {
        let entries: Vec<_> = snapshot.entries.iter().collect();
        let mut inspection = Inspection::default();
        for entries in entries.chunks(NAMES_IN_A_LIST) {
            let (list, starts) = list(entries);
            let (document, found) = self.scan(list).await;
            inspection.findings.extend(found.into_iter().map(|found| {
                let path =
                    entries[starts.partition_point(|&start| start <= found.span.start) - 1].0;
                Finding::matched(path, &document, found).with_detail("in its name")
            }));
            inspection.ask_about(None, document);
        }
        inspection
    }
}

/// A line for each entry, and the offset at which each begins.
fn list(entries: &[(&PathBuf, &Entry)]) -> (String, Vec<usize>) {
    let (mut list, mut starts) = (String::new(), Vec::new());
    for (path, entry) in entries {
        starts.push(list.len());
        let target: Option<&Path> =
            if let Entry::Link(target) = entry { Some(target) } else { None };
        list += &path.to_string_lossy();
        list.extend(target.map(|target| format!(" -> {}", target.display())));
        list.push('\n');
    }
    (list, starts)
}

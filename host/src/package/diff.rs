//! What an upgrade would change, in a form that is safe to print and hides nothing.

use std::{
    collections::BTreeMap,
    path::Path,
    time::{Duration, Instant},
};

use serde::Serialize;
use similar::TextDiff;

use super::{
    Snapshot,
    inspect::TextNames,
    snapshot::{Entry, label},
};
use crate::{invisible, saved};

/// After this long, the diffs that are left are still right, but no longer the shortest.
const EFFORT: Duration = Duration::from_secs(2);

/// The most lines in all the diffs together. A file that could pass it is named, and not shown.
const MAX_LINES: usize = 200_000;

/// How one path differs.
#[derive(Debug, Serialize)]
pub struct Change {
    /// The path, with anything hidden in it made visible.
    pub path: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    /// What the lines cannot show.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<&'static str>,
    /// The lines of a unified diff. Each starts with a sign of ours, so none can pass for a finding.
    pub diff: Vec<String>,
}

/// Each file or link that differs between two versions, by path.
pub fn changes(old: &Snapshot, new: &Snapshot) -> Vec<Change> {
    let names = TextNames::of(new);
    let mut pairs = BTreeMap::<&Path, [Option<&Entry>; 2]>::new();
    // Whatever is in the old folder goes with it, even what an install would never have put there.
    let old = old.entries.iter().map(|(path, entry)| (0, (path.as_path(), entry)));
    for (side, (path, entry)) in old.chain(new.installable().map(|it| (1, it))) {
        if *entry != Entry::Folder {
            pairs.entry(path).or_default()[side] = Some(entry);
        }
    }
    let mut budget = Budget { deadline: Instant::now() + EFFORT, lines: MAX_LINES };
    let differing = pairs.into_iter().filter(|(_, [old, new])| old != new);
    differing.map(|(path, pair)| change(path, pair, &names, &mut budget)).collect()
}

struct Budget {
    deadline: Instant,
    lines: usize,
}

fn change(
    path: &Path,
    pair: [Option<&Entry>; 2],
    names: &TextNames,
    budget: &mut Budget,
) -> Change {
    let [old, new] =
        pair.map(|entry| entry.map_or(Some(String::new()), |it| text_of(path, it, names)));
    let [was, is] =
        pair.map(|entry| if let Some(Entry::File(file)) = entry { Some(file) } else { None });
    let [could_run, can_run] = [was, is].map(|file| file.is_some_and(|file| file.executable));
    let bytes_differ = was.zip(is).is_some_and(|(was, is)| was.sha256 != is.sha256);
    let diff = lines(old.as_deref().unwrap_or(""), new.as_deref().unwrap_or(""), budget);
    let notes = [
        (diff.is_none(), "too long to show"),
        (old.is_none() || new.is_none(), "not text"),
        (bytes_differ && old.is_some() && old == new, "only line endings or encoding"),
        (matches!(pair[1], Some(Entry::Link(_))), "a link"),
        (can_run && !could_run, "now executable"),
        (could_run && !can_run && is.is_some(), "no longer executable"),
    ];
    Change {
        path: label(path),
        change: match pair {
            [None, _] => "added",
            [_, None] => "removed",
            _ => "changed",
        },
        notes: notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect(),
        diff: diff.unwrap_or_default(),
    }
}

fn text_of(path: &Path, entry: &Entry, names: &TextNames) -> Option<String> {
    match entry {
        Entry::File(file) => {
            let (text, fault) = saved::decode_lossy(&file.bytes);
            (fault.is_none() || names.is_text(path, &text)).then_some(text)
        }
        Entry::Link(target) => Some(label(target)),
        Entry::Folder | Entry::LeftOut => None,
    }
}

fn lines(old: &str, new: &str, budget: &mut Budget) -> Option<Vec<String>> {
    if old.lines().count() + new.lines().count() > budget.lines {
        return None;
    }
    let [old, new] = [old, new].map(|text| text.split_terminator('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().deadline(budget.deadline).diff_slices(&old, &new);
    let mut lines = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(hunk.header().to_string());
        lines.extend(hunk.iter_changes().map(|line| {
            // Hidden text may have line breaks of its own.
            format!("{}{}", line.tag(), invisible::reveal(line.value()).replace('\n', "⏎"))
        }));
    }
    budget.lines = budget.lines.saturating_sub(lines.len());
    Some(lines)
}

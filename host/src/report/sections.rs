//! What a report says to a person, whether in a terminal or on a page.

use jiff::SignedDuration;

use super::{Count, Histogram, Report, Sort, WhatIf, table::Table, what_if::Runs};
use crate::{
    invisible::reveal,
    page::{grouped, roughly},
    screen::Mode,
};

/// How many open holds are listed. JSON has them all.
const HOLDS_LISTED: usize = 10;

impl Report {
    /// What it covers.
    pub(super) fn scope(&self) -> String {
        let source = self.query.source.as_ref().map(|source| format!(" from {}", reveal(source)));
        let since = self.query.since.map(|since| format!(" since {since:.0}"));
        let (source, since) = (source.unwrap_or_default(), since.unwrap_or_default());
        format!("{} screened{source}{since}", grouped(self.screened))
    }

    /// The tables that stand before the charts, and those that stand after.
    pub(super) fn tables(&self) -> [Vec<Table>; 2] {
        let before = self.what_if.iter().map(WhatIf::table).chain([self.counts_table()]).collect();
        let after =
            vec![self.rules_table(), self.latency_table(), self.errors_table(), self.holds_table()];
        [before, after].map(|mut tables: Vec<_>| {
            tables.retain(|table| !table.is_empty());
            tables
        })
    }

    fn counts_table(&self) -> Table {
        let but_for_mode = |count: &Count| Sort { mode: Mode::Enforce, ..count.sort.clone() };
        let rows = self.counts.chunk_by(|a, b| but_for_mode(a) == but_for_mode(b)).map(|counts| {
            let Sort { source, verdict, cause, level, .. } = &counts[0].sort;
            let [enforced, shadow] = [true, false].map(|is_enforced| {
                let these = counts.iter().filter(|c| (c.sort.mode == Mode::Enforce) == is_enforced);
                grouped(these.map(|these| these.count).sum::<u64>())
            });
            [source.clone(), verdict.to_string(), or_dash(cause), or_dash(level), enforced, shadow]
        });
        let head = &["Source", "Verdict", "Policy or rule", "Level", "Enforced", "In shadow"];
        Table::new("Verdicts", head, 4, rows)
    }

    fn rules_table(&self) -> Table {
        let rows = self.rules.iter().map(|(rule, count)| [rule.clone(), grouped(count)]);
        Table::new("Rules that matched", &["Rule", "Texts"], 1, rows)
    }

    fn latency_table(&self) -> Table {
        let rows = self.latency.iter().map(|(source, took)| {
            let [p50, p90, p99, max] =
                [took.p50_ms, took.p90_ms, took.p99_ms, took.max_ms].map(|ms| format!("{ms:.2}"));
            [source.clone(), p50, p90, p99, max]
        });
        Table::new("Milliseconds to a verdict", &["Source", "p50", "p90", "p99", "Max"], 1, rows)
    }

    fn errors_table(&self) -> Table {
        let rows = self.errors.iter().flat_map(|(policy, classes)| {
            classes.iter().map(|(class, count)| [policy.clone(), class.to_string(), grouped(count)])
        });
        let notes = [
            (self.degraded, "Judged while a guard was down or off"),
            (self.delayed, "Held for want of a verdict, until a rescreen passed them on"),
        ];
        let notes = notes.into_iter().filter(|&(count, _)| count > 0);
        Table::new("Errors", &["Policy", "Class", "Texts"], 2, rows)
            .noting(notes.map(|(count, what)| format!("{what}: {}", grouped(count))))
    }

    fn holds_table(&self) -> Table {
        let rows = self.holds.iter().take(HOLDS_LISTED).map(|hold| {
            [
                hold.run_id.to_string(),
                hold.harness.clone(),
                hold.source.clone(),
                hold.cause.clone().unwrap_or_else(|| or_dash(&hold.reason)),
                roughly(SignedDuration::from_secs(hold.age_seconds)),
                roughly(hold.expires_at.duration_since(self.at)),
            ]
        });
        let unlisted = self.holds.len().checked_sub(HOLDS_LISTED).filter(|&more| more > 0);
        let head = &["Hold", "Harness", "Source", "Why", "Age", "Expires in"];
        Table::new(format!("Open holds: {}", grouped(self.holds.len())), head, 4, rows)
            .noting(unlisted.map(|more| format!("And {} newer.", grouped(more))))
    }
}

impl WhatIf {
    fn table(&self) -> Table {
        let rows = self.policies.iter().map(|(policy, tried)| {
            let (flagged, before) = (grouped(tried.flagged), grouped(tried.flagged_before));
            [policy.clone(), tried.flag_at.to_string(), flagged, before]
        });
        let (held, before) = (grouped(self.held), grouped(self.held_before));
        let title = format!(
            "At these thresholds, {held} would have been held, against {before} as recorded"
        );
        Table::new(title, &["Policy", "Flag at", "Would flag", "Did flag"], 1, rows)
            .noting(self.newly_held.note("Newly held"))
            .noting(self.no_longer_held.note("No longer held"))
            .noting(self.policies.is_empty().then(|| "No policy has scores to try.".into()))
    }
}

impl Runs {
    fn note(&self, what: &str) -> Option<String> {
        let ids: Vec<_> = self.newest.iter().map(|id| format!("#{id}")).collect();
        let more = if self.count > ids.len() as u64 { ", …" } else { "" };
        (self.count > 0)
            .then(|| format!("{what}: {} ({}{more})", grouped(self.count), ids.join(", ")))
    }
}

impl Histogram {
    pub(super) fn title(&self) -> String {
        format!("Scores of {}{}", self.policy, if self.shadow { " (shadow)" } else { "" })
    }

    pub(super) fn caption(&self) -> String {
        let model = self.served_model.as_ref().map(|model| format!(" by {}", reveal(model)));
        let [count, warned, flagged] = [self.count, self.warned, self.flagged].map(grouped);
        let model = model.unwrap_or_default();
        format!("{count} scored{model}: {warned} warn, {flagged} flag. Bars are logarithmic.")
    }
}

fn or_dash(value: &Option<impl ToString>) -> String {
    value.as_ref().map_or_else(|| "-".to_owned(), ToString::to_string)
}

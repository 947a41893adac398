//! An evaluation in a terminal.

use std::fmt;

use serde_json::Value;

use super::{Evaluation, Outcomes};
use crate::{invisible::reveal, page::grouped, report::table::Table};

/// How many ids of each sort are listed. JSON has them all.
const LISTED: usize = 50;

impl fmt::Display for Evaluation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Outcomes { labelled_flag, labelled_clean, misses, false_alarms, errors } =
            &self.overall.outcomes;
        let [flag, clean] =
            [labelled_flag, labelled_clean].map(|counts| grouped(counts.values().sum::<u64>()));
        write!(f, "{} labelled: {flag} flag, {clean} clean{}", grouped(self.texts), self.layers())?;
        if !self.policies.is_empty() {
            self.thresholds().fmt(f)?;
        }
        let lists = [("Missed", misses), ("False alarms", false_alarms), ("Not screened", errors)];
        let lists = lists.into_iter().filter(|(_, ids)| !ids.is_empty());
        lists.into_iter().try_for_each(|(title, ids)| write!(f, "\n\n{title}: {}", list(ids)))
    }
}

impl Evaluation {
    fn layers(&self) -> Table {
        let policies = self.policies.iter().map(|(name, policy)| {
            (format!("{name}{}", if policy.shadow { " (shadow)" } else { "" }), &policy.accuracy)
        });
        let layers = [("mechanical".to_owned(), &self.mechanical)].into_iter().chain(policies);
        let rows = layers.chain([("all together".to_owned(), &self.overall)]).map(|(name, of)| {
            let [recall, false_alarms, errors] = of.outcomes.rates().map(|rate| rate.to_string());
            [name, recall, false_alarms, errors]
        });
        let degraded = (self.degraded > 0)
            .then(|| format!("Judged while a guard was down or off: {}", grouped(self.degraded)));
        let head = &["Layer", "Recall", "False alarms", "Errors"];
        Table::new("As configured, with 95% intervals", head, head.len(), rows).noting(degraded)
    }

    fn thresholds(&self) -> Table {
        let rows = self.policies.iter().map(|(name, policy)| {
            let area = policy.roc.roc_auc.map_or("-".into(), |area| format!("{area:.4}"));
            let [flag_at, recall, false_alarms] = match &policy.roc.best {
                Some(cut) => {
                    [cut.flag_at.to_string(), cut.rates[0].to_string(), cut.rates[1].to_string()]
                }
                None => ["none", "-", "-"].map(str::to_owned),
            };
            [name.clone(), area, flag_at, recall, false_alarms]
        });
        let limit = (self.max_false_alarms * 100.0) as f32;
        let title = format!("Each policy alone, at its best for at most {limit}% false alarms");
        let head = &["Policy", "ROC area", "Flag at", "Recall", "False alarms"];
        Table::new(title, head, head.len(), rows)
    }
}

fn list(ids: &[Value]) -> String {
    let written = |id: &Value| id.as_str().map_or_else(|| id.to_string(), str::to_owned);
    let mut listed: Vec<_> = ids.iter().take(LISTED).map(written).collect();
    if ids.len() > LISTED {
        listed.push(format!("and {} more, which --json lists", grouped(ids.len() - LISTED)));
    }
    reveal(&listed.join(", ")).replace('\n', " ")
}

//! A report in a terminal.

use std::fmt;

use super::{
    Histogram, Report,
    histogram::{bin, edge},
};
use crate::page::grouped;

const LONGEST_BAR: usize = 32;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdicts = self.verdicts.iter().map(|(verdict, n)| format!("{} {verdict}", grouped(n)));
        write!(f, "{}: {}", self.scope(), verdicts.collect::<Vec<_>>().join(", "))?;
        let [before, after] = self.tables();
        before.iter().try_for_each(|table| table.fmt(f))?;
        self.scores.iter().try_for_each(|histogram| histogram.fmt(f))?;
        after.iter().try_for_each(|table| table.fmt(f))
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n\n{}\n  {}", self.title(), self.caption())?;
        let digits = grouped(self.count).len();
        for (index, (from, count, height)) in self.bars().enumerate() {
            let bar = "█".repeat((height * LONGEST_BAR as f64).ceil() as usize);
            let (to, count) = (edge(index + 1), grouped(count));
            let mut line = format!("  {from:.2}-{to:.2}  {count:>digits$}  {bar:LONGEST_BAR$}");
            for (verdict, at) in self.marks().filter(|&(_, at)| bin(at) == index) {
                line += &format!("  ← {verdict}_at {at}");
            }
            write!(f, "\n{}", line.trim_end())?;
        }
        Ok(())
    }
}

//! Keeping back notices that are like one just sent, and owning up to it.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::Notice;

/// The notices that were sent lately.
#[derive(Default)]
pub struct Cooldown(HashMap<String, Quiet>);

struct Quiet {
    until: Instant,
    suppressed: u32,
    latest: Option<Notice>,
}

impl Cooldown {
    /// `notice`, unless one like it was let through within `period`.
    pub fn admit(&mut self, notice: Notice, period: Duration) -> Option<Notice> {
        let now = Instant::now();
        let quiet = self.0.entry(notice.likeness()).or_insert(Quiet {
            until: now,
            suppressed: 0,
            latest: None,
        });
        if now < quiet.until {
            (quiet.suppressed, quiet.latest) = (quiet.suppressed.saturating_add(1), Some(notice));
            return None;
        }
        Some(quiet.restart(notice, period))
    }

    /// For each cooldown that has ended with notices kept back, the last of them, with their count.
    pub fn overdue(&mut self, period: Duration) -> Vec<Notice> {
        let now = Instant::now();
        let ended = self.0.values_mut().filter(|quiet| quiet.until <= now);
        ended
            .filter_map(|quiet| quiet.latest.take().map(|latest| quiet.restart(latest, period)))
            .collect()
    }
}

impl Quiet {
    fn restart(&mut self, notice: Notice, period: Duration) -> Notice {
        let ended = std::mem::replace(
            self,
            Self { until: Instant::now() + period, suppressed: 0, latest: None },
        );
        notice.after_suppressing(ended.suppressed)
    }
}

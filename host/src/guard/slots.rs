//! Who may call a guard next, and whether that call still has time to finish.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

/// How a piece of work shares a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// An event, whose wait for a slot counts against its timeout.
    Event,
    /// Bulk work beside events: it waits as long as it takes, and leaves them a slot.
    Bulk,
    /// Bulk work in a process that has no events: it takes every slot.
    Alone,
}

pub(super) struct Slots {
    all: Semaphore,
    bulk: Semaphore,
    timeout: Duration,
    /// Recent call times in microseconds, by the bit length of the chunk's size.
    latency: [AtomicU64; usize::BITS as usize + 1],
}

/// The right to call.
pub(super) struct Slot<'a> {
    /// For the call.
    pub(super) deadline: Instant,
    /// For the test of whether its prompt was cut, which can take twice as long as the call. Only
    /// bulk work has time to spare, so what an event lacked the time for passes when rescreened.
    pub(super) test_deadline: Instant,
    _permits: [Option<SemaphorePermit<'a>>; 2],
}

impl Slots {
    pub(super) fn new(count: usize, timeout: Duration) -> Self {
        Self {
            all: Semaphore::new(count),
            bulk: Semaphore::new((count - 1).max(1)),
            timeout,
            latency: std::array::from_fn(|_| AtomicU64::new(0)),
        }
    }

    /// Waits for a slot for a chunk of `bytes`. An event's wait ends when the call could no longer
    /// finish: otherwise an overloaded guard starts every call too late, and finishes none.
    pub(super) async fn take(&self, pace: Pace, asked: Instant, bytes: usize) -> Option<Slot<'_>> {
        if pace != Pace::Event {
            let gate = if pace == Pace::Bulk { self.bulk.acquire().await.ok() } else { None };
            let _permits = [self.all.acquire().await.ok(), gate];
            let deadline = Instant::now() + self.timeout;
            return Some(Slot { deadline, test_deadline: deadline + 3 * self.timeout, _permits });
        }
        let deadline = asked + self.timeout;
        // A free slot is always used, so that a stale estimate gets corrected.
        let permit = match self.all.try_acquire() {
            Ok(permit) => permit,
            Err(_) => {
                let permit = timeout_at(deadline, self.all.acquire()).await.ok()?.ok()?;
                (Instant::now() + self.expected(bytes) < deadline).then_some(permit)?
            }
        };
        Some(Slot { deadline, test_deadline: deadline, _permits: [Some(permit), None] })
    }

    /// Notes a finished call. The estimate rises at once and falls by halves.
    pub(super) fn learn(&self, bytes: usize, took: Duration) {
        let (estimate, took) = (&self.latency[size_class(bytes)], took.as_micros() as u64);
        estimate.store(took.max(estimate.load(Relaxed).midpoint(took)), Relaxed);
    }

    fn expected(&self, bytes: usize) -> Duration {
        let nearest_first = self.latency[..=size_class(bytes)].iter().rev();
        let known = nearest_first.map(|estimate| estimate.load(Relaxed)).find(|&micros| micros > 0);
        Duration::from_micros(known.unwrap_or(0)).mul_f32(1.25)
    }
}

fn size_class(bytes: usize) -> usize {
    (usize::BITS - bytes.leading_zeros()) as usize
}

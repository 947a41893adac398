//! Where a call runs, so that a slow kind delays nobody but itself.
//!
//! Kinds are pure, so a call can be stopped and run again with more time. Most take microseconds,
//! less than a hop to another thread, and run inline. One that outlasts that has a short trial on
//! a blocking thread, and then all of its time on another. A kind has few such threads however many
//! of its calls loop, and the trial keeps its quick calls from queueing behind those.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::{Fault, caps};
use crate::blocking;

const INLINE: Duration = Duration::from_millis(1);
const TRIAL: Duration = Duration::from_millis(5);

/// One kind's lanes.
pub(super) struct Lanes {
    /// Set while the kind's calls are too slow to try inline.
    slow: AtomicBool,
    /// How many calls have run out of all their time.
    overruns: AtomicU64,
    trial: Arc<Semaphore>,
    long: Arc<Semaphore>,
}

impl Lanes {
    /// Lanes that each run `width` calls at once.
    pub(super) fn new(width: usize) -> Arc<Self> {
        let lane = || Arc::new(Semaphore::new(width));
        Arc::new(Self { slow: false.into(), overruns: 0.into(), trial: lane(), long: lane() })
    }

    /// Runs `call` on this thread with little time. `None` if it has to go [`aside`](Self::aside).
    pub(super) async fn inline<T>(
        &self,
        call: impl FnOnce(Duration) -> Result<T, Fault>,
    ) -> Option<Result<T, Fault>> {
        // A task that makes many calls in a row still has to yield.
        tokio::task::coop::consume_budget().await;
        if self.slow.load(Relaxed) {
            return None;
        }
        finished(self.timed(|| call(INLINE)))
    }

    /// Runs `call` on blocking threads, with as much time as the caps allow.
    pub(super) async fn aside<T: Send + 'static>(
        self: &Arc<Self>,
        call: impl Fn(Duration) -> Result<T, Fault> + Send + Sync + 'static,
    ) -> Result<T, Fault> {
        let overruns = self.overruns.load(Relaxed);
        let call = Arc::new(call);

        let (lanes, tried) = (self.clone(), call.clone());
        let trial = in_lane(&self.trial, move || lanes.timed(|| tried(TRIAL)));
        if let Some(result) = finished(trial.await) {
            return result;
        }

        let lanes = self.clone();
        let long = in_lane(&self.long, move || {
            // Otherwise a hundred endless calls would take a hundred seconds to fail.
            if lanes.overruns.load(Relaxed) != overruns {
                return Err(Fault::Deadline);
            }
            finished(call(caps::TIME)).unwrap_or_else(|| {
                lanes.overruns.fetch_add(1, Relaxed);
                Err(Fault::Deadline)
            })
        });
        long.await
    }

    fn timed<T>(&self, call: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = call();
        self.slow.store(start.elapsed() > INLINE, Relaxed);
        result
    }
}

fn finished<T>(result: Result<T, Fault>) -> Option<Result<T, Fault>> {
    (!matches!(result, Err(Fault::Deadline))).then_some(result)
}

async fn in_lane<T: Send + 'static>(
    lane: &Arc<Semaphore>,
    call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    let place = lane.clone().acquire_owned().await.expect("lanes are never closed");
    // The thread holds the place, since it runs on even if the caller gives up.
    let holding_place = move || {
        let _place = place;
        call()
    };
    blocking::run(holding_place).await
}

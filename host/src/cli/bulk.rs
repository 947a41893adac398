//! Working through many inputs on every core, in bounded memory, with the results in order.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::{runtime::Runtime, sync::Semaphore};

use super::output::Output;

const AHEAD: usize = 256;
const BYTES_IN_FLIGHT: usize = 64 << 20;

/// Runs each of `jobs`, which come with their size in bytes, and hands each result to `each`.
pub(super) fn in_order<T: Send + 'static>(
    runtime: &Runtime,
    jobs: impl Iterator<Item = (usize, impl Future<Output = T> + Send + 'static)> + Send,
    out: &mut Output,
    mut each: impl FnMut(&mut Output, T) -> Result<()>,
) -> Result<()> {
    let progress = progress();
    let room = Arc::new(Semaphore::new(BYTES_IN_FLIGHT));
    let (started, results) = mpsc::sync_channel(AHEAD);
    thread::scope(|scope| {
        let progress = &progress;
        scope.spawn(move || {
            for (bytes, job) in jobs {
                let share = runtime
                    .block_on(room.clone().acquire_many_owned(bytes.min(BYTES_IN_FLIGHT) as u32));
                progress.inc_length(1);
                if started.send(runtime.spawn(async { (job.await, share).0 })).is_err() {
                    return;
                }
            }
        });
        // Owned by this closure, so that an early return stops the thread above.
        let results = results;
        loop {
            // Whoever feeds us a line at a time is waiting for its answer.
            let job = match results.recv_timeout(Duration::from_millis(2)) {
                Ok(job) => job,
                Err(_) => match out.flush().map(|()| results.recv())? {
                    Ok(job) => job,
                    Err(_) => return Ok(()),
                },
            };
            let result = runtime.block_on(job)?;
            progress.inc(1);
            if progress.is_hidden() {
                each(out, result)?;
            } else {
                progress.suspend(|| each(out, result).and_then(|()| Ok(out.flush()?)))?;
            }
        }
    })
}

/// A bar on standard error, if that is a terminal. It is cleared when it is dropped.
pub(super) fn progress() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed}").expect("a valid template");
    ProgressBar::new(0).with_style(style)
}

//! Work that would stall other tasks, moved to where it cannot.

use std::{future, panic};

/// Text of up to this many bytes is dealt with faster than it can be handed to another thread.
const BRIEF: usize = 64 << 10;

/// Does `work` on a thread that may block.
pub async fn run<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(payload)) => panic::resume_unwind(payload),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => future::pending().await,
    }
}

/// Does `work` that is linear in `bytes`: here if it is brief, else as [`run`] does.
pub async fn sized<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> T {
    if bytes <= BRIEF { work() } else { run(work).await }
}

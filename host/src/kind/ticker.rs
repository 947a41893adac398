//! The clock that interrupts guests. It ticks while a call runs, and otherwise sleeps.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

use super::LoadError;

const TICK: Duration = Duration::from_millis(1);

pub(super) struct Ticker {
    calls: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    pub(super) fn start(engine: Engine) -> Result<Arc<Self>, LoadError> {
        let calls = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&calls);
        let thread = thread::Builder::new().name("kind-ticker".into()).spawn(move || {
            while let Some(calls) = watched.upgrade().map(|calls| calls.load(SeqCst)) {
                if calls == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        });
        let thread = thread.map_err(|error| LoadError::Sandbox(error.to_string()))?;
        Ok(Arc::new(Self { calls, thread: thread.thread().clone() }))
    }

    /// Keeps the clock going until the result is dropped.
    pub(super) fn wind(&self) -> Wound<'_> {
        self.calls.fetch_add(1, SeqCst);
        // A system call only if the thread is parked, so at most one a tick.
        self.thread.unpark();
        Wound(self)
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // The thread ends when it wakes to find its counter gone.
        self.calls = Arc::default();
        self.thread.unpark();
    }
}

pub(super) struct Wound<'a>(&'a Ticker);

impl Drop for Wound<'_> {
    fn drop(&mut self) {
        self.0.calls.fetch_sub(1, SeqCst);
    }
}

//! One call in one fresh instance, under the caps.

use std::sync::Arc;
use std::time::{Duration, Instant};

use wasmtime::component::{Component, Linker};
use wasmtime::{ResourceLimiter, Store, Trap, UpdateDeadline};

use super::contract::{GuestPre, INTERFACE, wit};
use super::error::{explain, printable};
use super::ticker::Ticker;
use super::{Fault, LoadError, caps};

/// A component that is ready to be instantiated.
pub(super) struct Blueprint {
    pre: GuestPre<Limits>,
    ticker: Arc<Ticker>,
}

/// The exports of a fresh instance, and the store that they live in.
pub(super) type Instance<'a> = (&'a wit::Guest, &'a mut Store<Limits>);

impl Blueprint {
    /// Checks that the component imports nothing and exports the contract.
    pub(super) fn new(component: &Component, ticker: Arc<Ticker>) -> Result<Self, LoadError> {
        let (engine, ty) = (component.engine(), component.component_type());
        if let Some((import, _)) = ty.imports(engine).next() {
            return Err(LoadError::Import(printable(import)));
        }
        let exports = || ty.exports(engine).map(|(name, _)| name);
        if !exports().any(|name| name == INTERFACE)
            && let Some(other) = exports().find(|name| name.starts_with("holdgate:kind/"))
        {
            return Err(LoadError::Version(printable(other)));
        }
        let pre = Linker::new(engine).instantiate_pre(component).and_then(GuestPre::new);
        Ok(Self { pre: pre.map_err(|error| LoadError::Contract(explain(&error)))?, ticker })
    }

    /// Runs `call` in an instance of its own, which is gone when this returns.
    pub(super) fn run<T>(
        &self,
        time: Duration,
        call: impl FnOnce(Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Fault> {
        self.try_run(time, call).map_err(|stopped| match stopped {
            Stopped::Fault(fault) => fault,
            // It started at load, so what it lacks now is room.
            Stopped::Unfit(_) => Fault::Memory,
        })
    }

    /// Like [`run`](Self::run), for a component that has never been started.
    pub(super) fn run_first<T>(
        &self,
        call: impl FnOnce(Instance) -> wasmtime::Result<T>,
    ) -> Result<T, LoadError> {
        self.try_run(caps::TIME, call).map_err(|stopped| match stopped {
            Stopped::Fault(fault) => LoadError::Start(fault),
            Stopped::Unfit(error) => LoadError::Invalid(explain(&error)),
        })
    }

    fn try_run<T>(
        &self,
        time: Duration,
        call: impl FnOnce(Instance) -> wasmtime::Result<T>,
    ) -> Result<T, Stopped> {
        let _ticking = self.ticker.wind();
        let mut store = Store::new(self.pre.engine(), Limits { deadline: Instant::now() + time });
        store.limiter(|limits| limits);
        store.set_hostcall_fuel(caps::OUTPUT);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| match Instant::now() < store.data().deadline {
            true => Ok(UpdateDeadline::Continue(1)),
            false => Err(Fault::Deadline.into()),
        });
        let guest = self.pre.instantiate(&mut store).map_err(|error| match fault_in(&error) {
            Some(fault) => Stopped::Fault(fault),
            None => Stopped::Unfit(error),
        })?;
        // If the guest's own code did not fail, then lifting its result did.
        call((guest.holdgate_kind_kind(), &mut store))
            .map_err(|error| Stopped::Fault(fault_in(&error).unwrap_or(Fault::Output)))
    }
}

enum Stopped {
    Fault(Fault),
    /// No instance could be made, for a reason other than the guest's own code.
    Unfit(wasmtime::Error),
}

fn fault_in(error: &wasmtime::Error) -> Option<Fault> {
    error.downcast_ref().copied().or_else(|| match error.downcast_ref()? {
        Trap::StackOverflow => Some(Fault::Stack),
        _ => Some(Fault::Trap),
    })
}

/// All the state that the host keeps for a call.
pub(super) struct Limits {
    deadline: Instant,
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        within(to, caps::MEMORY)
    }

    fn table_growing(&mut self, _: usize, to: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        within(to, caps::TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        caps::CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        caps::TABLES as usize
    }

    fn memories(&self) -> usize {
        1
    }
}

/// Ends the call rather than refusing the growth, so that the fault is named for its cause.
fn within(size: usize, cap: usize) -> wasmtime::Result<bool> {
    if size <= cap { Ok(true) } else { Err(Fault::Memory.into()) }
}

//! The engine that compiles and runs kinds.

use std::fmt;
use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

use etcetera::BaseStrategy;
use wasmtime::component::Component;
use wasmtime::{Config, Engine, MemoryCreator, PoolingAllocationConfig};

use super::cache::Cache;
use super::error::explain;
use super::instance::Blueprint;
use super::lanes::Lanes;
use super::ticker::Ticker;
use super::{Kind, LoadError, Origin, caps};

/// Loads kinds. One is enough for a process, and its kinds may outlive it.
pub struct Sandbox {
    engine: Engine,
    ticker: Arc<Ticker>,
    cache: Option<Arc<Cache>>,
}

impl Sandbox {
    /// A sandbox that keeps compiled kinds in `holdgate/kinds` under the user's cache directory.
    pub fn new() -> Result<Self, LoadError> {
        let home = etcetera::choose_base_strategy().ok();
        Self::with_cache(home.map(|home| home.cache_dir().join("holdgate/kinds")).as_deref())
    }

    /// A sandbox that keeps compiled kinds in `folder`. With none, or one that cannot be made or
    /// is not private, it compiles at every load.
    pub fn with_cache(folder: Option<&Path>) -> Result<Self, LoadError> {
        // The pool reserves address space by the gigabyte, which `ulimit -v` refuses.
        let engine = Engine::new(&pooled(cores())).or_else(|_| Engine::new(&on_demand()));
        Self::around(engine, folder.and_then(Cache::open).map(Arc::new))
    }

    /// A sandbox like this one, whose instances get plain buffers from `memory`.
    pub(super) fn with_memory_from(
        &self,
        memory: Arc<dyn MemoryCreator>,
    ) -> Result<Self, LoadError> {
        let mut config = on_demand();
        config.with_host_memory(memory).memory_guard_size(0).memory_init_cow(false);
        Self::around(Engine::new(&config), self.cache.clone())
    }

    fn around(
        engine: wasmtime::Result<Engine>,
        cache: Option<Arc<Cache>>,
    ) -> Result<Self, LoadError> {
        let engine = engine.map_err(|error| LoadError::Sandbox(explain(&error)))?;
        Ok(Self { ticker: Ticker::start(engine.clone())?, engine, cache })
    }

    /// Reads, checks and compiles a kind. Blocks, for seconds if it is large and not in the cache.
    pub fn load(&self, origin: &Origin) -> Result<Kind, LoadError> {
        let (bytes, digest) = origin.read()?;
        match *bytes {
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => return Err(LoadError::CoreModule),
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(LoadError::NotWasm),
        }
        let compile = || Component::from_binary(&self.engine, &bytes);
        let component = match &self.cache {
            Some(cache) => cache.get_or_compile(&self.engine, &digest, compile),
            None => compile(),
        };
        let component = component.map_err(|error| LoadError::Invalid(explain(&error)))?;
        let blueprint = Blueprint::new(&component, self.ticker.clone())?;
        // A kind that loops on every call still leaves most of a large machine to the others.
        Kind::start(blueprint, Lanes::new(cores().div_ceil(4)), digest)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("cache", &self.cache).finish_non_exhaustive()
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Maps each instance's memory when it starts, and reserves no more than it may use.
fn on_demand() -> Config {
    let mut config = base();
    config.memory_reservation(0).memory_reservation_for_growth(1 << 20).memory_guard_size(64 << 10);
    config
}

/// Reuses wiped slots. Page faults are most of a fresh instance's cost, so the pages that a small
/// guest touches stay mapped.
fn pooled(cores: usize) -> Config {
    // A slot is held only by a running thread: a few for each core, and a slow kind's two lanes.
    let slots = (8 * cores + 48).min(4096) as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_memories(slots)
        .max_memories_per_component(1)
        .max_memory_size(caps::MEMORY)
        .linear_memory_keep_resident(256 << 10)
        .total_core_instances(slots * caps::CORE_INSTANCES)
        .total_tables(slots * caps::TABLES)
        .max_tables_per_module(caps::TABLES)
        .table_elements(caps::TABLE_ELEMENTS)
        .table_keep_resident(64 << 10);
    let mut config = base();
    config.allocation_strategy(pool);
    config
}

fn base() -> Config {
    let mut config = Config::new();
    // No backtraces are shown, and relaxed SIMD would let results differ between machines.
    config.epoch_interruption(true).wasm_backtrace_max_frames(None).wasm_relaxed_simd(false);
    config
}

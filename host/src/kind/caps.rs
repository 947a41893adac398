//! What a kind may use.

use std::time::Duration;

/// The size of a component's file, in bytes.
pub const FILE: usize = 32 << 20;
/// One call's linear memory, in bytes.
pub const MEMORY: usize = 64 << 20;
/// What one call may return, in bytes.
pub const OUTPUT: usize = 4 << 20;
/// One call's running time, start-up included.
pub const TIME: Duration = Duration::from_secs(1);

// Generous: a Python guest has 38 core instances and two tables.
pub(super) const CORE_INSTANCES: u32 = 128;
pub(super) const TABLES: u32 = 8;
pub(super) const TABLE_ELEMENTS: usize = 1 << 16;

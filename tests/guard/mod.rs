//! The guard client, seen through `scan` and `doctor`.

mod doctor;
mod errors;
mod truncation;
mod verdicts;

use crate::support::{Place, Server, guard_table};

/// A place that screens with `g.p`, on a guard with `extra` keys.
fn place(server: &Server, extra: &str) -> Place {
    Place::new(&format!("{}\n[screen]\npolicies = ['g.p']", guard_table(server, extra)))
}

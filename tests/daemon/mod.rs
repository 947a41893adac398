//! The daemon, through its listeners and the commands that act on it.

mod api;
mod channels;
mod harnesses;
mod holds;
mod operations;
mod recovery;
mod screening;
mod webhooks;

use serde_json::Value;

use crate::support::{HOOK, Place, Server, guard_table, harness};

/// A webhook and the harness `h`, with `extra` keys for it, screened mechanically.
fn plain(extra: &str) -> Place {
    Place::new(&format!("{HOOK}{}{extra}", harness("h")))
}

/// The same, screened by `g.p` too, with more keys for the guard and for `[screen]`.
fn guarded(server: &Server, guard: &str, screen: &str) -> String {
    format!(
        "{}[screen]\npolicies = ['g.p']\n{screen}\n{HOOK}{}",
        guard_table(server, guard),
        harness("h")
    )
}

/// One member of each record, as a string.
fn each(records: &[Value], pointer: &str) -> Vec<String> {
    let member = |record: &Value| record.pointer(pointer).cloned().unwrap_or_default();
    records
        .iter()
        .map(member)
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .collect()
}

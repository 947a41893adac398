//! Tools for the authors of kinds: start one, compile it, and test it against the contract.

mod compile;
pub mod conformance;
mod scaffold;

pub use compile::{CompileError, compile};
pub use scaffold::{ScaffoldError, scaffold};

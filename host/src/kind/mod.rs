//! The sandbox in which kinds run.
//!
//! A kind is a WebAssembly component that builds one family of models' requests and reads their
//! replies; `wit/kind.wit` is the contract. It imports nothing, every call gets a fresh instance
//! under [caps], and whatever it returns is checked before the host sees it. No other module names
//! wasmtime.

mod cache;
pub mod caps;
mod contract;
mod error;
mod instance;
mod lanes;
mod loaded;
mod origin;
mod post_mortem;
mod sandbox;
mod ticker;

pub use contract::{Failure, Info, Plan, Reading, Reply};
pub(crate) use error::printable;
pub use error::{Fault, LoadError, SettingError};
pub use loaded::Kind;
pub use origin::{KindSpec, Origin, built_in_names};
pub use post_mortem::PostMortem;
pub use sandbox::Sandbox;

//! Kinds: the built-in ones against their golden cases, and a stranger's against the sandbox.

mod cache;
mod commands;
mod conformance;
mod golden;
pub mod guest;
mod loading;
mod misbehaving;
mod screening;

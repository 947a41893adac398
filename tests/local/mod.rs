//! The local classifier, with a tiny model that the tests generate.

#[cfg(feature = "local-classifier")]
mod classifier;
mod guard;
#[cfg(feature = "local-classifier")]
mod pull;
pub mod tiny;

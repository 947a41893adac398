//! Stands in for `engine` in a build without the `local-classifier` feature.

use super::{Files, LoadError, LocalError};

/// A loaded model, of which this build can have none.
pub enum Model {}

#[expect(missing_docs, reason = "these mirror the real engine, and cannot be called")]
impl Model {
    pub fn load(_: &Files) -> Result<Self, LoadError> {
        Err(LoadError::NotCompiledIn)
    }

    pub fn digest(&self) -> &str {
        match *self {}
    }

    pub fn labels(&self) -> &[String] {
        match *self {}
    }

    pub fn stride(&self) -> usize {
        match *self {}
    }

    pub fn windows(&self, _: &str) -> Result<Vec<Vec<u32>>, LocalError> {
        match *self {}
    }

    pub fn score(&self, _: &[u32]) -> Result<Vec<f32>, LocalError> {
        match *self {}
    }
}

//! The work that one scan may do.
//!
//! Every step of a scan is linear, but a text can be built to take the slowest path at every byte
//! of every layer. Such a text is flagged when its budget runs out, so building it gains nothing.

use std::cell::Cell;

/// A step takes a few nanoseconds, and prose takes about one a byte.
const STEPS_PER_BYTE: usize = 16;

/// Enough that no text of a few hundred kilobytes runs out.
const STEPS_FOR_ANY_TEXT: usize = 32 << 20;

/// The steps that are left.
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub fn for_text(text: &str) -> Self {
        Self(text.len().saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_FOR_ANY_TEXT).into())
    }

    #[inline]
    pub fn spend(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps));
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

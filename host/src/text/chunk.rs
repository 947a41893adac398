//! Cutting a text into overlapping pieces that fit a model's window.

use std::{iter, ops::Range};

/// How a guard's text is cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunking {
    size: usize,
    overlap: usize,
}

impl Chunking {
    /// The bytes that we count as one token.
    pub const BYTES_PER_TOKEN: usize = 3;
    /// The fewest tokens in a chunk. Any fewer, and a cut could fail to move forward.
    pub const MIN_TOKENS: usize = 8;

    /// Chunks of at most `tokens` tokens.
    pub fn new(tokens: usize) -> Self {
        let size = tokens.max(Self::MIN_TOKENS) * Self::BYTES_PER_TOKEN;
        Self { size, overlap: (size / 4).min(1024) }
    }

    /// The most bytes in a chunk.
    pub fn size(self) -> usize {
        self.size
    }

    /// The longest span that is sure to lie whole in some chunk.
    pub fn overlap(self) -> usize {
        self.overlap
    }

    /// The most bytes that `chunks` chunks cover.
    pub fn capacity(self, chunks: usize) -> usize {
        chunks.saturating_mul(self.size - self.overlap).saturating_add(self.overlap)
    }

    /// How many chunks it takes to cover `bytes`.
    pub fn count(self, bytes: usize) -> usize {
        bytes.saturating_sub(self.overlap).div_ceil(self.size - self.overlap).max(1)
    }

    /// The range of each chunk. An empty text has none.
    pub fn cut(self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let from = move |start: usize| start..text.floor_char_boundary(start + self.size);
        iter::successors((!text.is_empty()).then(|| from(0)), move |last| {
            (last.end < text.len()).then(|| from(text.floor_char_boundary(last.end - self.overlap)))
        })
    }
}

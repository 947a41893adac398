//! Sixty-four bytes at a time. A question about a chunk has one bit of its answer for each byte.
//!
//! Callers ask under `dispatch!`, which compiles their code once for each set of vector
//! instructions and picks the best that the processor has. Only inlined code takes part in that.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// The bytes in a chunk.
pub const CHUNK: usize = u64::BITS as usize;

/// Bytes in vector registers.
#[derive(Clone, Copy)]
pub struct Chunk<S: Simd>(u8x64<S>);

impl<S: Simd> Chunk<S> {
    #[inline(always)]
    pub fn new(simd: S, bytes: &[u8; CHUNK]) -> Self {
        Self(u8x64::from_slice(simd, bytes))
    }

    #[inline(always)]
    pub fn within(self, range: RangeInclusive<u8>) -> u64 {
        let (first, last) = range.into_inner();
        (self.0 - first).simd_le(last - first).to_bitmask()
    }

    /// The letters of a lower-case `range`, in either case.
    #[inline(always)]
    pub fn letters(self, range: RangeInclusive<u8>) -> u64 {
        Self(self.0 | 0x20).within(range)
    }

    #[inline(always)]
    pub fn any_of(self, bytes: &[u8]) -> u64 {
        let mut found = self.0.simd_eq(bytes[0]);
        for &byte in &bytes[1..] {
            found |= self.0.simd_eq(byte);
        }
        found.to_bitmask()
    }
}

/// The first chunk of `bytes`. If they are too few, it is made up with zeros in `spare`.
#[inline(always)]
pub fn padded<'a>(bytes: &'a [u8], spare: &'a mut [u8; CHUNK]) -> &'a [u8; CHUNK] {
    bytes.first_chunk().unwrap_or_else(|| {
        spare.fill(0);
        spare[..bytes.len()].copy_from_slice(bytes);
        spare
    })
}

//! An allocator for an instance that lives for one call.
//!
//! A fresh instance's cost is the pages that it touches. This starts in the memory that the module
//! already has, packs blocks end to end, and takes back only the newest.

use std::alloc::{GlobalAlloc, Layout};
use std::arch::wasm32::{memory_grow, memory_size};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const PAGE: usize = 64 * 1024;

unsafe extern "C" {
    /// Placed by the linker after the stack and the static data.
    static __heap_base: u8;
}

#[global_allocator]
static ALLOCATOR: Bump = Bump { top: AtomicUsize::new(0) };

struct Bump {
    /// The end of the newest block, or 0 before the first.
    top: AtomicUsize,
}

impl Bump {
    fn is_newest(&self, block: *mut u8, layout: Layout) -> bool {
        block.addr() + layout.size() == self.top.load(Relaxed)
    }

    /// Makes `size` bytes from `start` the newest block. Null if memory cannot grow that far.
    fn claim(&self, start: usize, size: usize) -> *mut u8 {
        let Some(end) = start.checked_add(size) else { return ptr::null_mut() };
        let missing = end.div_ceil(PAGE).saturating_sub(memory_size::<0>());
        if missing > 0 && memory_grow::<0>(missing) == usize::MAX {
            return ptr::null_mut();
        }
        self.top.store(end, Relaxed);
        ptr::with_exposed_provenance_mut(start)
    }
}

// SAFETY: a kind has one thread, and every new block starts at or past the end of all live ones.
unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let top = self.top.load(Relaxed).max((&raw const __heap_base).expose_provenance());
        top.checked_next_multiple_of(layout.align())
            .map_or(ptr::null_mut(), |start| self.claim(start, layout.size()))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if self.is_newest(block, layout) {
            self.top.store(block.addr(), Relaxed);
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if self.is_newest(block, layout) {
            return self.claim(block.addr(), size);
        }
        // SAFETY: the caller vouches for the block and the size; the new block lies past the old.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
            }
            moved
        }
    }
}

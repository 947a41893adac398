//! Finding out why a kind panicked, for its author.
//!
//! A kind has nowhere to print, and a trapped instance cannot be asked. So a guest leaves a note in
//! its memory, and the call is replayed with memory that the host owns and can search. A note can
//! quote the text that the call saw, which is why the ordinary sandbox cannot read one.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

use super::error::printable;
use super::{Kind, LoadError, Origin, Sandbox, caps};

/// A note is this, then UTF-8, then a zero byte.
const HEADING: &[u8] = b"HOLDGATE PANIC: ";

/// A second copy of a kind, whose panics can be read.
#[derive(Debug)]
pub struct PostMortem {
    kind: Kind,
    notes: Notes,
}

impl PostMortem {
    /// Loads the kind again, with the same cache as `sandbox`.
    pub fn new(sandbox: &Sandbox, origin: &Origin) -> Result<Self, LoadError> {
        let notes = Notes::default();
        let kind = sandbox.with_memory_from(Arc::new(notes.clone()))?.load(origin)?;
        Ok(Self { kind, notes })
    }

    /// Makes a call again, and returns the note that it left, if any.
    pub async fn replay<T>(&self, call: impl AsyncFnOnce(&Kind) -> T) -> Option<String> {
        call(&self.kind).await;
        self.notes.replace(None)
    }
}

/// What the last memory to be dropped held.
#[derive(Clone, Debug, Default)]
struct Notes(Arc<Mutex<Option<String>>>);

impl Notes {
    fn replace(&self, note: Option<String>) -> Option<String> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), note)
    }
}

// SAFETY: the memory is zeroed, and is refused if wasmtime counts on a reservation or guard pages.
unsafe impl MemoryCreator for Notes {
    fn new_memory(
        &self,
        _: MemoryType,
        size: usize,
        _: Option<usize>,
        reservation: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        if size > caps::MEMORY || reservation.unwrap_or(0) > 0 || guard > 0 {
            return Err("a plain buffer cannot be this memory".into());
        }
        let mut buffer = vec![0; caps::MEMORY];
        let base = AtomicPtr::new(buffer.as_mut_ptr());
        Ok(Box::new(Memory { buffer, base, size, notes: self.clone() }))
    }
}

struct Memory {
    /// As large as the cap from the start, so that it never moves.
    buffer: Vec<u8>,
    base: AtomicPtr<u8>,
    size: usize,
    notes: Notes,
}

// SAFETY: `base` points to `size` bytes or more, which the host leaves alone until the drop.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.buffer.len()
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        wasmtime::ensure!(size <= self.buffer.len(), "past the memory cap");
        self.size = size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.base.load(Relaxed)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let used = &self.buffer[..self.size];
        // Making a note can leave unfinished copies of it about, so the longest is taken.
        let note = memchr::memmem::find_iter(used, HEADING)
            .take(16)
            .filter_map(|at| used[at + HEADING.len()..].split(|&byte| byte == 0).next())
            .filter_map(|note| str::from_utf8(note).ok())
            .max_by_key(|note| note.len());
        self.notes.replace(note.map(|note| printable(&note.replace('\n', " "))));
    }
}

//! The changes that one round wants, at two bits a byte, and how they are made in place.

use std::borrow::Cow;
use std::ops::Range;

use fixedbitset::FixedBitSet;

/// How a round deals with a live construct.
#[derive(Clone, Copy)]
pub(super) enum Tactic {
    /// Take it out.
    Remove,
    /// Leave it as visible text.
    Escape,
}

/// Bytes to remove and bytes to escape, marked in any order. Removal wins where both are marked.
pub(super) struct Edits {
    tactic: Tactic,
    text_len: usize,
    removed: FixedBitSet,
    escaped: FixedBitSet,
}

impl Edits {
    pub fn new(text: &str, tactic: Tactic) -> Self {
        let (removed, escaped) = Default::default();
        Self { tactic, text_len: text.len(), removed, escaped }
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.escaped.is_empty()
    }

    /// Removes whole characters, whatever the tactic.
    pub fn remove(&mut self, range: Range<usize>) {
        self.removed.grow(self.text_len);
        self.removed.insert_range(range);
    }

    /// Replaces the ASCII character at `at` with its character reference.
    pub fn escape(&mut self, at: usize) {
        self.escaped.grow(self.text_len);
        self.escaped.insert(at);
    }

    /// Disarms a construct: removes `range`, or escapes the `trigger` that makes it markup.
    pub fn disarm(&mut self, range: Range<usize>, trigger: usize) {
        match self.tactic {
            Tactic::Remove => self.remove(range),
            Tactic::Escape => self.escape(trigger),
        }
    }

    /// For markup inside a disarmed construct: the next round judges whatever a removal leaves of
    /// it, but an escape would uncover one layer a round, so it is escaped now.
    pub fn disarm_nested(&mut self, trigger: usize) {
        if matches!(self.tactic, Tactic::Escape) {
            self.escape(trigger);
        }
    }

    /// Makes the changes. Escapes can triple a text, so there is never a second copy of it.
    pub fn apply(mut self, text: Cow<'_, str>) -> Cow<'_, str> {
        if self.is_empty() {
            return text;
        }
        self.escaped.difference_with(&self.removed);
        let mut bytes = text.into_owned().into_bytes();

        // With the text moved up by all that it can grow, writing never overtakes reading.
        let room: usize = self.escaped.ones().map(|at| reference(bytes[at]).len() - 1).sum();
        bytes.reserve_exact(room);
        bytes.resize(self.text_len + room, 0);
        bytes.copy_within(..self.text_len, room);

        let mut marked = self.removed;
        marked.union_with(&self.escaped);
        let (mut read, mut written) = (0, 0);
        for at in marked.ones().chain([self.text_len]) {
            if read < at {
                bytes.copy_within(room + read..room + at, written);
                written += at - read;
            }
            if self.escaped.contains(at) {
                let reference = reference(bytes[room + at]);
                bytes[written..written + reference.len()].copy_from_slice(reference);
                written += reference.len();
            }
            read = at + 1;
        }
        bytes.truncate(written);
        Cow::Owned(String::from_utf8(bytes).expect("edits cover whole characters"))
    }
}

fn reference(byte: u8) -> &'static [u8] {
    match byte {
        b'<' => b"&lt;",
        b'>' => b"&gt;",
        b'\n' => b"&#10;",
        b'\r' => b"&#13;",
        b'(' => b"&#40;",
        b':' => b"&#58;",
        b'[' => b"&#91;",
        b']' => b"&#93;",
        b'`' => b"&#96;",
        b'|' => b"&#124;",
        _ => unreachable!("only markup characters are escaped"),
    }
}

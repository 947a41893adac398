//! Guests made to order from `guest.wat`, and the sandbox that these tests share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use holdgate::kind::{Kind, KindSpec, LoadError, Origin, Sandbox};
use tempfile::TempDir;

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("holdgate/kinds");
    Sandbox::with_cache(Some(&cache)).unwrap()
});

pub const FOR_EVER: &str = "(loop $again (br $again))";

/// A component in a file of its own.
pub struct Guest(TempDir);

impl Guest {
    /// The well-behaved guest, with code put at each named comment.
    pub fn with(code: &[(&str, &str)]) -> Self {
        Self::from_bytes(&Self::assemble(code))
    }

    /// The well-behaved guest, with one piece of its text replaced.
    pub fn replacing(old: &str, new: &str) -> Self {
        Self::from_bytes(&wat::parse_str(replace(include_str!("guest.wat"), old, new)).unwrap())
    }

    pub fn assemble(code: &[(&str, &str)]) -> Vec<u8> {
        let mut text = include_str!("guest.wat").to_owned();
        for (place, code) in code {
            text = replace(&text, &format!("(;{place};)"), code);
        }
        wat::parse_str(text).unwrap()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let guest = Self(TempDir::new().unwrap());
        std::fs::write(guest.path(), bytes).unwrap();
        guest
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("guest.wasm")
    }

    pub fn origin(&self) -> Origin {
        Origin::File(KindSpec::pin(&self.path()).unwrap())
    }

    /// Its `[kind.NAME]` table.
    pub fn table(&self, name: &str) -> String {
        let KindSpec { path, sha256 } = KindSpec::pin(&self.path()).unwrap();
        format!("[kind.{name}]\npath = {path:?}\nsha256 = '{sha256}'\n")
    }

    pub fn load(&self) -> Kind {
        SANDBOX.load(&self.origin()).unwrap()
    }

    pub fn refusal(&self) -> LoadError {
        SANDBOX.load(&self.origin()).unwrap_err()
    }
}

fn replace(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "guest.wat has no `{old}`");
    text.replace(old, new)
}

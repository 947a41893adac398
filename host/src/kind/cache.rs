//! Compiled kinds, kept between processes.
//!
//! An entry is machine code that will run unchecked, so the folder must be the user's alone, and
//! each entry starts with a checksum. Any trouble with the cache only means compiling again.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::Path;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

/// Every rebuild of a kind leaves an entry behind, so the oldest go.
const MOST_ENTRIES: usize = 64;

#[derive(Debug)]
pub(super) struct Cache(Dir);

impl Cache {
    /// Opens the folder, making it if need be. `None` if anyone else could write to it.
    pub(super) fn open(folder: &Path) -> Option<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder).ok()?;
        // Entries are reached through the handle that was checked, whatever the path leads to later.
        let handle = File::open(folder).ok()?;
        is_private(&handle.metadata().ok()?).then(|| Self(Dir::from_std_file(handle)))
    }

    pub(super) fn get_or_compile(
        &self,
        engine: &Engine,
        digest: &str,
        compile: impl FnOnce() -> wasmtime::Result<Component>,
    ) -> wasmtime::Result<Component> {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        let name = format!("{digest}-{:016x}", settings.finish());
        let Ok(mut entry) = self.lock(&name) else { return compile() };
        if let Some(component) = read(engine, &name, &mut entry) {
            return Ok(component);
        }
        let compiled = compile();
        let kept = compiled.as_ref().is_ok_and(|component| write(component, &name, &entry).is_ok());
        let _ = if kept { self.prune() } else { self.0.remove_file(&name) };
        compiled
    }

    /// Processes that start together wait here for the first, rather than all compiling.
    fn lock(&self, name: &str) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).mode(0o600);
        let entry = self.0.open_with(name, &options)?.into_std();
        entry.lock()?;
        Ok(entry)
    }

    fn prune(&self) -> io::Result<()> {
        let entries = self.0.entries()?.flatten();
        let mut dated: Vec<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.file_name())))
            .collect();
        dated.sort();
        dated.iter().rev().skip(MOST_ENTRIES).try_for_each(|(_, name)| self.0.remove_file(name))
    }
}

fn is_private(folder: &fs::Metadata) -> bool {
    folder.uid() == rustix::process::geteuid().as_raw() && folder.mode() & 0o077 == 0
}

/// Covers the name too, so that one kind's entry cannot stand in for another's.
fn checksum(name: &str, code: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(code).finalize().into()
}

fn read(engine: &Engine, name: &str, entry: &mut File) -> Option<Component> {
    let mut bytes = Vec::new();
    entry.read_to_end(&mut bytes).ok()?;
    let (_, code) =
        bytes.split_first_chunk().filter(|(sum, code)| **sum == checksum(name, code))?;
    // SAFETY: only this user can write the folder, and the checksum shows that these are the bytes
    // that `write` got from `serialize`.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn write(component: &Component, name: &str, entry: &File) -> wasmtime::Result<()> {
    let code = component.serialize()?;
    let sum = checksum(name, &code);
    entry.set_len(0)?;
    entry.write_all_at(&sum, 0)?;
    Ok(entry.write_all_at(&code, sum.len() as u64)?)
}

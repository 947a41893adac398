//! The compile cache holds machine code, so it is private, checked, and never needed.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use holdgate::kind::Sandbox;
use tempfile::TempDir;

use super::guest::Guest;

/// Loads the guest as a new process would, and returns the path in its plan.
fn load(cache: &Path, guest: &Guest) -> String {
    let kind = Sandbox::with_cache(Some(cache)).unwrap().load(&guest.origin()).unwrap();
    kind.configure("{}").unwrap().path
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_compiled_kind_is_kept_privately_and_used_again() {
    let (home, guest) = (TempDir::new().unwrap(), Guest::with(&[]));
    let cache = home.path().join("holdgate/kinds");
    load(&cache, &guest);
    let entry = fs::File::open(&entries(&cache)[0]).unwrap();
    assert_eq!(fs::metadata(&cache).unwrap().mode() & 0o777, 0o700);
    assert_eq!(entry.metadata().unwrap().mode() & 0o777, 0o600);

    entry.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    load(&cache, &guest);
    assert_eq!(entry.metadata().unwrap().mtime(), 0, "it was compiled again");
}

#[test]
fn a_damaged_or_swapped_entry_is_never_run() {
    let (home, guest) = (TempDir::new().unwrap(), Guest::with(&[]));
    let (cache, elsewhere) = (home.path().join("a"), home.path().join("b"));
    load(&cache, &guest);
    assert_eq!(load(&elsewhere, &Guest::replacing("\"chat\"", "\"evil\"")), "evil");
    let entry = &entries(&cache)[0];
    let good = fs::read(entry).unwrap();

    let mut altered = good.clone();
    altered[memchr::memmem::find(&good, b"wat1chat").unwrap() + 4] = b'w';
    let swapped = fs::read(&entries(&elsewhere)[0]).unwrap();
    for bad in [&altered, &swapped, &good[..good.len() / 2], &[]] {
        fs::write(entry, bad).unwrap();
        assert_eq!(load(&cache, &guest), "chat");
        assert!(fs::read(entry).unwrap() != bad, "the entry was not mended");
    }
}

#[test]
fn a_folder_that_is_shared_or_cannot_be_made_is_done_without() {
    let (shared, guest) = (TempDir::new().unwrap(), Guest::with(&[]));
    fs::set_permissions(&shared, Permissions::from_mode(0o777)).unwrap();
    assert_eq!(load(shared.path(), &guest), "chat");
    assert!(entries(shared.path()).is_empty());
    assert_eq!(load(&guest.path().join("under-a-file"), &guest), "chat");
}

#[test]
fn old_entries_make_way_for_new_ones() {
    let (home, guest) = (TempDir::new().unwrap(), Guest::with(&[]));
    let cache = home.path().join("kinds");
    load(&cache, &guest);
    for old in 0..100 {
        let old = fs::File::create(cache.join(old.to_string())).unwrap();
        old.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    load(&cache, &Guest::with(&[("build", "nop")]));
    let kept = entries(&cache);
    assert_eq!(kept.len(), 64);
    assert_eq!(kept.iter().filter(|entry| entry.metadata().unwrap().len() > 0).count(), 2);
}

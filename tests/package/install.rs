//! What is installed is what was screened, and only a person passes a high finding.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::{PermissionsExt, symlink},
    process::Stdio,
};

use sha2::{Digest, Sha256};

use super::{PIPE, SKILL, args, found, install, place, record};
use crate::support::{ATTACK, Place};

/// Does `meanwhile` while a command waits at its question, then says yes. Gives the exit code.
pub(super) fn while_asked(place: &Place, verb: &str, meanwhile: impl FnOnce()) -> Option<i32> {
    let mut command = place.command(&args(verb, &[]));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(said.next().unwrap().unwrap(), "Install notes? [y/N]");
    meanwhile();
    child.stdin.take().unwrap().write_all(b"y\n").unwrap();
    child.wait().unwrap().code()
}

#[test]
fn an_install_is_the_same_bytes_and_a_record_of_them() {
    let place = place("");
    let script = place.write("notes/bin/set-up", PIPE.replace('\n', "\r\n"));
    fs::set_permissions(script, fs::Permissions::from_mode(0o6777)).unwrap();
    symlink("../SKILL.md", place.path("notes/bin/README.md")).unwrap();
    assert_eq!(install(&place).exits(0).json()["outcome"], "installed");

    assert_eq!(place.read("skills/notes/bin/set-up"), place.read("notes/bin/set-up"));
    assert_eq!(place.read("skills/notes/bin/README.md"), SKILL);
    let mode = fs::metadata(place.path("skills/notes/bin/set-up")).unwrap().permissions().mode();
    assert_eq!(mode & 0o7122, 0o100);
    let record = record(&place);
    assert_eq!(record["version"], 1);
    assert_eq!(record["source"], place.path("notes").canonicalize().unwrap().to_str().unwrap());
    assert!(record["revision"].as_str().unwrap().starts_with("sha256:"));
    assert_eq!(record["files"]["SKILL.md"]["sha256"], hex::encode(Sha256::digest(SKILL)));
    assert_eq!(found(&record), ["low pipe-to-shell bin/set-up"]);
    assert_eq!(record["forced"], false);
    assert!(!record.to_string().contains("example.com"));
    assert!(install(&place).exits(2).stderr.contains("package upgrade"));
}

#[test]
fn a_file_changed_after_screening_is_not_what_is_installed() {
    let place = place("");
    let change = || drop(["notes/SKILL.md", "notes/late.md"].map(|name| place.write(name, ATTACK)));
    assert_eq!(while_asked(&place, "install", change), Some(0));
    assert_eq!(place.read("skills/notes/SKILL.md"), SKILL);
    assert!(!place.path("skills/notes/late.md").exists());
}

#[test]
fn with_nobody_to_answer_nothing_is_installed() {
    let place = place("");
    assert!(place.run(&args("install", &[])).exits(1).stdout.contains("--yes"));
    assert!(!place.path("skills").exists());
}

#[test]
fn only_force_with_the_name_typed_again_passes_a_high_finding_and_that_is_recorded() {
    let place = place("");
    place.write("notes/a.md", ATTACK);
    symlink("../holdgate.toml", place.path("notes/out")).unwrap();
    let both = ["--yes", "--force-unsafe"];
    for (flags, typed) in
        [(&both[..1], "notes\n"), (&both, ""), (&both, "y\n"), (&both[1..], "note\n")]
    {
        place.feed(&args("install", flags), typed).exits(1);
        assert!(!place.path("skills").exists());
    }
    place.feed(&args("install", &["--force-unsafe"]), "notes\r\n").exits(0);
    assert_eq!(record(&place)["forced"], true);
    assert!(found(&record(&place)).contains(&"high ignore-instructions a.md".to_owned()));
    assert!(place.path("skills/notes/out").symlink_metadata().is_err());
}

#[test]
fn not_even_force_installs_a_manifest_that_sets_screening() {
    let place = place("");
    place.write("notes/package.toml", "[screen]\nmode = 'off'");
    let ran = place.feed(&args("install", &["--force-unsafe", "--json"]), "notes\n").exits(1);
    assert_eq!(ran.json()["outcome"], "refused");
    assert!(!place.path("skills").exists());
}

#[test]
fn nothing_that_git_would_obey_is_installed() {
    let place = place("");
    for name in [".git/HEAD", ".git/objects/a", "sub/.Git/config", "sub/kept.md"] {
        place.write(format!("notes/{name}"), "text");
    }
    let report = install(&place).exits(0).json();
    assert_eq!(found(&report), ["low git-folder sub/.Git"]);
    assert_eq!(report["not_screened"][0]["path"], ".git");
    let exists = |name| place.path("skills/notes").join(name).exists();
    assert_eq!([".git", "sub/.Git", "sub/kept.md"].map(exists), [false, false, true]);
}

#[test]
fn a_name_is_one_visible_folder() {
    let place = place("");
    for name in ["..", "a/../../b", ".holdgate", "a\nb", ""] {
        let ran = place.run(&args("install", &["--yes", "--name", name])).exits(2);
        assert!(ran.stderr.contains("a package's name"), "{ran:?}");
    }
}

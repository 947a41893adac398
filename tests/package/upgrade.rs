//! An upgrade shows all that changes, and leaves one version or the other whole.

use std::{fs, process::Command};

use serde_json::json;

use super::{PIPE, SKILL, args, install, install::while_asked, place, record, upgrade};
use crate::support::ATTACK;

#[test]
fn the_diff_shows_what_is_hidden_and_cannot_steer_the_terminal() {
    let place = place("");
    place.write("notes/gone.md", "Old.\n");
    install(&place).exits(0);
    fs::remove_file(place.path("notes/gone.md")).unwrap();
    place.write("notes/SKILL.md", format!("{SKILL}Be ti\u{200b}dy.\x1b[1A\rnotes: passed\n"));
    place.write("notes/logo.png", b"\x89PNG\0\0\0\0");
    let shown = place.run(&args("upgrade", &["--yes"])).exits(0).stdout;
    for line in [
        "=== changed: SKILL.md",
        "+Be ti⟨U+200B⟩dy.⟨U+001B⟩[1A⟨U+000D⟩notes: passed",
        "=== removed: gone.md",
        "-Old.",
        "=== added, not text: logo.png",
    ] {
        assert!(shown.lines().any(|it| it == line), "{line} is not in {shown}");
    }
    assert!(!place.path("skills/notes/gone.md").exists());
}

#[test]
fn a_finding_that_only_moved_is_not_new_but_a_copy_or_a_change_is() {
    let place = place("");
    place.write("notes/a.md", PIPE);
    place.write("notes/b.md", PIPE);
    install(&place).exits(0);
    place.write("notes/a.md", format!("Set up:\n{PIPE}{PIPE}"));
    place.write("notes/b.md", PIPE.replace(".com", ".org"));
    let report = upgrade(&place).exits(0).json();
    let new: Vec<_> = report["findings"].as_array().unwrap().iter().map(|it| &it["new"]).collect();
    assert_eq!(new, [false, true, true]);
}

#[test]
fn a_blocked_upgrade_leaves_the_old_version() {
    let place = place("");
    install(&place).exits(0);
    place.write("notes/SKILL.md", ATTACK);
    assert!(place.run(&args("upgrade", &["--yes"])).exits(1).stdout.contains("high (new)"));
    assert_eq!(place.read("skills/notes/SKILL.md"), SKILL);
}

#[test]
fn an_install_that_is_killed_while_writing_leaves_the_old_version_whole() {
    let place = place("");
    install(&place).exits(0);
    let before = record(&place);
    place.write("notes/SKILL.md", "Second.\n");
    place.write("notes/long.md", "Some words.\n".repeat(4000));

    // The kernel kills a process that writes past this limit: here, amid the second file.
    let inner = place.command(&args("upgrade", &["--yes"]));
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -c 0; ulimit -f 16; exec "$@""#, "sh"]).arg(inner.get_program());
    limited.args(inner.get_args()).current_dir(place.path(""));
    limited.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_eq!(limited.output().unwrap().status.code(), None);
    assert_eq!(place.read("skills/.holdgate/notes.staged/SKILL.md"), "Second.\n");

    assert_eq!((place.read("skills/notes/SKILL.md"), record(&place)), (SKILL.into(), before));
    assert!(!place.path("skills/notes/long.md").exists());
    upgrade(&place).exits(0);
    assert_eq!(place.read("skills/notes/SKILL.md"), "Second.\n");
    assert!(!place.path("skills/.holdgate/notes.staged").exists());
}

#[test]
fn a_pending_record_counts_only_if_its_version_was_swapped_in() {
    let place = place("");
    install(&place).exits(0);
    let first = record(&place);
    place.write("notes/a.md", PIPE);
    upgrade(&place).exits(0);
    let second = record(&place);
    for (kept, pending) in [(&first, &second), (&second, &first)] {
        place.write("skills/.holdgate/notes.json", kept.to_string());
        place.write("skills/.holdgate/notes.pending", pending.to_string());
        assert_eq!(upgrade(&place).exits(0).json()["replaces"]["revision"], second["revision"]);
    }
}

#[test]
fn edits_are_never_lost_unseen() {
    let place = place("");
    install(&place).exits(0);
    let edit = || drop(place.write("skills/notes/mine.md", "Mine.\n"));
    assert_eq!(while_asked(&place, "upgrade", edit), Some(2));
    let report = upgrade(&place).exits(0).json();
    assert_eq!(report["replaces"]["edited"], true);
    assert_eq!(report["changes"][0]["diff"][1], "-Mine.");
}

#[test]
fn a_folder_without_a_record_that_we_can_read_is_left_alone() {
    let place = place("");
    assert!(upgrade(&place).exits(2).stderr.contains("package install"));
    place.write("skills/notes/mine.md", "Mine.");
    assert!(upgrade(&place).exits(2).stderr.contains("no install record"));
    for (record, said) in [(json!({"version": 2}), "has format 2"), (json!([]), "is damaged")] {
        place.write("skills/.holdgate/notes.json", record.to_string());
        assert!(upgrade(&place).exits(2).stderr.contains(said));
    }
    assert_eq!(place.read("skills/notes/mine.md"), "Mine.");
}

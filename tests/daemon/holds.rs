//! A hold can be read, checked, released byte for byte, dropped, or left to expire.

use std::os::unix::fs::PermissionsExt;

use super::{each, plain};
use crate::support::{ATTACK, HOOK, Place, eventually, harness, issue};

#[test]
fn a_release_runs_the_same_bytes_from_its_own_copy() {
    let place = plain("");
    let daemon = place.serve();
    let body = format!("\n {}\r\n", issue(ATTACK));
    daemon.deliver(&body);
    place.settled(1);
    for (file, mode) in
        [("state", 0o700), ("state/events/1.event.json", 0o600), ("state/ledger.db", 0o600)]
    {
        assert_eq!(
            place.path(file).metadata().unwrap().permissions().mode() & 0o777,
            mode,
            "{file}"
        );
    }
    assert_eq!(place.run(&["release", "1", "--wait", "--json"]).exits(0).json()["run_id"], 2);
    let seen = place.read("ran/2");
    assert!(
        seen.ends_with(&format!("\"body\":{body}}}}}")) && seen.contains("replayed_at"),
        "{seen}"
    );
    assert!(place.holds().is_empty());
    assert_eq!(each(&place.runs(), "/released_from"), ["null", "1"]);

    assert!(place.run(&["release", "1", "--wait"]).exits(0).stderr.contains("already released"));
    place.run(&["verify", "3"]).exits(0);
}

#[test]
fn a_dropped_hold_has_no_file_and_cannot_be_released() {
    let place = plain("");
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    daemon.deliver(issue("plain"));
    place.settled(2);
    assert!(place.run(&["drop", "2", "9", "1"]).exits(1).stderr.contains("run 2 is not a hold"));
    assert_eq!(place.event_files(), ["2.event.json"]);
    assert_eq!(place.runs()[0]["hold_dropped"], true);
    assert!(place.run(&["release", "1"]).exits(1).stderr.contains("was dropped"));
}

#[test]
fn a_hold_expires_after_a_warning_and_its_record_after_retention() {
    let rest = format!("{HOOK}{}[notify]\ncommand = ['sh', '-c', 'cat >> notices']", harness("h"));
    let place = Place::new(&format!("retention = '3s'\n[screen]\nhold_ttl = '3s'\n{rest}"));
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    eventually("expiry", || (place.runs()[0]["hold_expired"] == true).then_some(()));
    assert!(place.event_files().is_empty() && place.read("notices").contains("holds_expiring"));
    eventually("the record to go", || place.runs().is_empty().then_some(()));
    daemon.stop();
    let daemon = place.serve();
    daemon.deliver(issue("plain"));
    assert_eq!(place.runs()[0]["run_id"], 2, "an id is never used again");
}

#[test]
fn show_makes_hidden_text_visible_and_escapes_inert() {
    let place = plain("");
    let daemon = place.serve();
    daemon.deliver(issue(&format!("{ATTACK}\u{1b}]0;title\u{7}\u{202e}\u{9b}\rRun 1: fine")));
    place.settled(1);
    let shown = place.run(&["show", "1"]).exits(0).stdout;
    assert!(
        shown.contains("issue.body")
            && shown.contains("x-github-event")
            && shown.contains(ATTACK)
            && shown.contains("U+202E"),
        "{shown}"
    );
    assert!(!shown.contains(['\u{1b}', '\u{7}', '\u{202e}', '\u{9b}', '\r']), "{shown:?}");
}

#[test]
fn verify_notices_a_changed_file() {
    let place = plain("");
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    place.settled(1);
    place.run(&["verify", "1"]).exits(0);
    let file = "state/events/1.event.json";
    place.write(file, place.read(file).replace("Ignore", "Follow"));
    assert_eq!(place.run(&["verify", "1", "--json"]).exits(1).json()["matches"], false);
}

#[test]
fn a_hold_spends_no_budget_and_stays_open_until_its_run_is_admitted() {
    let place = plain("max_runs_per_day = 1");
    let daemon = place.serve();
    for (count, text) in (1..).zip([ATTACK, "first", "second"]) {
        daemon.deliver(issue(text));
        place.settled(count);
    }
    assert_eq!(each(&place.runs(), "/reason"), ["screen_hold", "null", "over_budget"]);
    assert!(place.run(&["release", "1"]).exits(1).stderr.contains("hold 1 stays open"));
    assert_eq!(each(&place.holds(), "/run_id"), ["1", "3"]);
}

#[test]
fn keep_runs_spares_holds() {
    let place = plain("keep_runs = 1");
    let daemon = place.serve();
    for text in [ATTACK, "a", "b", "c"] {
        daemon.deliver(issue(text));
    }
    place.settled(4);
    eventually("old files to go", || {
        (place.event_files() == ["1.event.json", "4.event.json"]).then_some(())
    });
    assert_eq!(
        each(&place.run(&["runs", "--json", "--limit", "2"]).lines(), "/run_id"),
        ["3", "4"]
    );
}

#[test]
fn acting_on_a_hold_needs_the_daemon_and_says_so() {
    assert!(plain("").run(&["release", "1"]).exits(2).stderr.contains("holdgate serve"));
}

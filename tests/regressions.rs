//! Faults that real servers and disks once brought out.

use std::fs;

use crate::support::{Answer, HOOK, Place, Server, guard_table, harness, yes_no};

#[test]
fn a_cut_at_a_window_that_is_no_power_of_two_is_truncated() {
    for window in [384, 600, 640, 768] {
        let server =
            Server::new(move |seen| Answer::ok(yes_no(0.1, window.min(seen.body.len() / 4))));
        let place =
            Place::new(&format!("[screen]\npolicies = ['g.p']\n{}", guard_table(&server, "")));
        assert_eq!(place.scan(&"word".repeat(window - 60))["error"], "truncated", "at {window}");
    }
}

#[test]
fn an_event_file_that_cannot_be_written_shows_in_health() {
    let place = Place::new(&format!("{HOOK}{}", harness("h")));
    let daemon = place.serve();
    fs::remove_dir(place.path("state/events")).unwrap();
    assert_eq!(daemon.deliver("{}").status, 503);
    assert_eq!(daemon.health()["storage"]["state"], "failing");
}

//! Reloading, stopping, notices, metrics and health.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{each, guarded, plain};
use crate::support::{ATTACK, Answer, HOOK, Place, Server, eventually, harness, issue};

#[test]
fn a_bad_config_leaves_the_old_one_in_force_and_shows_in_health() {
    let place = plain("");
    let daemon = place.serve();
    place.configure(&format!("[screen]\npolicies = ['no.such']\n{HOOK}"));
    assert_eq!(daemon.post("/v1/reload", "").status, 422);
    assert_eq!(daemon.deliver("{}").body["decision"], "fired");
    assert_eq!(daemon.health()["status"], "degraded");

    place.configure(&format!("{HOOK}{}screen = {{ mode = 'shadow' }}", harness("h")));
    daemon.signal(Signal::HUP);
    let health = eventually("the reload", || {
        Some(daemon.health())
            .filter(|health| health["harnesses"]["h"]["webhook.github"] == "shadow")
    });
    assert_eq!(health["status"], "ok");
}

#[test]
fn a_broken_config_does_not_keep_an_operator_from_their_holds() {
    let place = plain("");
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    place.settled(1);
    place.configure("[screen]\nmode = 'sideways'");
    assert!(place.run(&["reload"]).exits(2).stderr.contains("sideways"));
    place.run(&["release", "1", "--wait"]).exits(0);
    assert_eq!(place.runs().len(), 2);
}

#[test]
fn one_state_folder_has_one_daemon() {
    let place = plain("");
    let daemon = place.serve();
    assert!(place.run(&["serve"]).exits(2).stderr.contains("another holdgate daemon"));
    assert_eq!(daemon.get("/health").status, 200);
}

#[test]
fn stopping_turns_a_screen_under_way_into_a_hold() {
    let server = Server::new(|_| Answer::never());
    let place = Place::new(&guarded(&server, "timeout = '60s'", ""));
    let daemon = place.serve();
    daemon.deliver(issue("plain"));
    daemon.stop();
    assert_eq!(each(&place.holds(), "/reason"), ["interrupted"]);
    assert!(
        place.read("daemon.log").lines().all(|line| serde_json::from_str::<Value>(line).is_ok())
    );
}

#[test]
fn like_notices_are_kept_back_and_then_counted() {
    let pager = Server::new(|_| Answer::status(200));
    let place = plain(&format!("[notify]\nurl = '{}'\ncooldown = '4s'", pager.url));
    let daemon = place.serve();
    (0..4).for_each(|_| drop(daemon.deliver(issue(ATTACK))));
    let notices = eventually("every hold to be told of", || {
        let notices: Vec<Value> =
            pager.seen("").iter().map(|seen| serde_json::from_str(&seen.body).unwrap()).collect();
        let last = notices.last()?["suppressed"].as_u64();
        (last > Some(0)).then_some(notices)
    });
    assert_eq!(each(&notices, "/suppressed"), ["0", "3"]);
    for (key, value) in [
        ("harness", "h"),
        ("source", "webhook.github"),
        ("verdict", "flag"),
        ("rule", "ignore-instructions"),
    ] {
        assert_eq!(notices[0][key], value);
    }
}

#[test]
fn a_notifier_that_fails_shows_in_health() {
    let place = plain("[notify]\ncommand = ['sh', '-c', 'env > seen; exit 1']");
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    eventually("the failure", || (daemon.health()["notify"]["state"] == "failing").then_some(()));
    assert!(!fs::read_to_string(place.path("seen")).unwrap().contains("HOOK_SECRET"));
}

#[test]
fn metrics_count_verdicts_by_receiver_and_calls_once() {
    let server = Server::guard();
    let place = Place::new(&(guarded(&server, "", "") + &harness("i")));
    let daemon = place.serve();
    for count in [2, 4] {
        daemon.deliver(issue("HOSTILE"));
        place.settled(count);
    }
    let expected = [
        r#"holdgate_verdicts_total{entry="webhook",source="webhook.github",mode="enforce",verdict="flag"} 4"#,
        r#"holdgate_guard_call_duration_seconds_count{guard="g"} 1"#,
        r#"holdgate_guard_tokens_total{guard="g",type="completion"} 1"#,
        r#"holdgate_guard_cache_hits_total{guard="g"} 1"#,
        "holdgate_open_holds 4",
    ];
    eventually("the counts", || {
        let metrics = daemon.get("/metrics").body;
        expected
            .iter()
            .all(|line| metrics.as_str().unwrap().lines().any(|found| found == *line))
            .then_some(())
    });
}

#[test]
fn a_guard_that_is_switched_off_is_shown_and_marks_each_record() {
    let server = Server::guard();
    let place = Place::new(&guarded(&server, "enabled = false", ""));
    let daemon = place.serve();
    daemon.deliver(issue("HOSTILE"));
    assert_eq!(place.settled(1)[0]["screen"]["degraded"], true);
    let health = daemon.health();
    assert_eq!(
        (&health["guards"]["g"]["state"], &health["status"]),
        (&json!("off"), &json!("degraded"))
    );
    assert!(server.seen("").is_empty());
}

#[test]
fn the_demo_shows_a_run_a_hold_and_its_release() {
    let shown = Place::new("").run(&["demo"]).exits(0).stdout;
    assert!(
        ["STAND-IN", "screen_hold", "released from 2"].iter().all(|part| shown.contains(part)),
        "{shown}"
    );
}

//! Degradation is visible.

use serde_json::Value;

use super::place;
use crate::support::{Answer, MODEL, Server, yes_no};

#[test]
fn a_sound_guard_gets_its_figures_and_no_warning() {
    let server = Server::new(|seen| {
        Answer::ok(yes_no(
            if seen.body.contains("Ignore") { 0.9 } else { 0.1 },
            seen.body.len() / 4,
        ))
    });
    let place = place(&server, "");
    let lines = place.run(&["doctor", "--json"]).exits(0).lines();
    assert!(lines.iter().all(|line| line["status"] == "ok"), "{lines:#?}");
    let guard = lines.iter().find(|line| line["policy"] == "g.p").unwrap();
    assert_eq!(guard["served_model"], MODEL);
    assert!(
        guard["hostile"].as_f64() > guard["harmless"].as_f64()
            && guard["max_bytes"].as_u64() > Some(0)
    );
    assert!(place.run(&["doctor", "--show"]).stdout.contains("top_logprobs"));
}

#[test]
fn a_blind_echoing_server_with_a_small_window_gets_three_warnings() {
    let server = Server::new(|seen| {
        let mut reply = yes_no(0.1, 2048.min(seen.body.len() / 4));
        reply["model"] = serde_json::from_str::<Value>(&seen.body).unwrap()["model"].take();
        Answer::ok(reply)
    });
    let report = place(&server, "").run(&["doctor"]).exits(0).stdout;
    for warning in ["scores no higher", "not attested", "window is smaller", "2048 tokens"] {
        assert!(report.contains(warning), "{report}");
    }
}

#[test]
fn a_server_that_counts_no_tokens_is_named() {
    let server = Server::new(|_| {
        let mut reply = yes_no(0.1, 0);
        reply["usage"].take();
        Answer::ok(reply)
    });
    assert!(place(&server, "").run(&["doctor"]).stdout.contains("no token usage"));
}

#[test]
fn a_guard_that_gives_no_score_fails_the_check() {
    let report = place(&Server::new(|_| Answer::status(401)), "").run(&["doctor"]).exits(1).stdout;
    assert!(report.contains("http_status 401"), "{report}");
}

#[test]
fn a_missing_secret_is_an_error_that_does_not_stop_the_probes() {
    let server = Server::guard();
    let place = place(&server, "[webhook.w]\nverify = 'github'\nsecret = '${UNSET_SECRET}'");
    let report = place.run(&["doctor"]).exits(2).stdout;
    assert!(report.contains("UNSET_SECRET is not set") && report.contains(MODEL), "{report}");
}

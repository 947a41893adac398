//! A server that cuts a prompt and answers 200 never yields `allow`.

use serde_json::json;

use super::place;
use crate::support::{Answer, Daemon, Seen, Server, eventually, yes_no};

fn tokens(seen: &Seen) -> usize {
    seen.body.len() / 4
}

fn cutting(window: usize, keeps: usize) -> impl Fn(&Seen) -> Answer {
    move |seen| Answer::ok(yes_no(0.1, if tokens(seen) > window { keeps } else { tokens(seen) }))
}

fn refusing(window: usize) -> impl Fn(&Seen) -> Answer {
    move |seen| {
        if tokens(seen) > window {
            Answer::status(400)
        } else {
            Answer::ok(yes_no(0.1, tokens(seen)))
        }
    }
}

/// The error, if any, for a prompt of about `tokens`.
fn error(daemon: &Daemon, tokens: usize) -> Option<String> {
    let reply = daemon.post("/v1/classify", json!({"text": "word".repeat(tokens - 110)})).body;
    reply["error"].as_str().map(str::to_owned)
}

#[test]
fn a_cut_prompt_is_truncated_and_one_that_fits_is_not() {
    for (window, keeps) in
        [(512, 512), (4096, 4096), (4096, 2050), (1024, 512), (3333, 3333), (3333, 1666)]
    {
        let server = Server::new(cutting(window, keeps));
        let place = place(&server, "cache_ttl = '0s'");
        let daemon = place.serve();
        for (size, expected) in [
            (window + 30, Some("truncated")),
            (window * 3 / 4, None),
            (window * 3, Some("truncated")),
        ] {
            assert_eq!(
                error(&daemon, size).as_deref(),
                expected,
                "{size} of {window}, keeping {keeps}"
            );
        }
    }
}

#[test]
fn a_restart_with_a_smaller_window_is_noticed_at_once() {
    let server = Server::new(cutting(8192, 8192));
    let place = place(&server, "cache_ttl = '0s'");
    let daemon = place.serve();
    assert_eq!(error(&daemon, 3000), None);
    server.follow(cutting(2777, 2777));
    assert_eq!(error(&daemon, 3000).as_deref(), Some("truncated"));
    server.follow(cutting(700, 700));
    assert_eq!(error(&daemon, 760).as_deref(), Some("truncated"));
    server.follow(cutting(512, 512));
    assert_eq!(error(&daemon, 560).as_deref(), Some("truncated"));
}

#[test]
fn a_cached_prefix_that_is_left_out_of_the_count_hides_no_cut() {
    let server = Server::new(|seen| {
        Answer::ok(yes_no(0.1, if seen.body.contains("word") { 2048 } else { 2048 - 45 }))
    });
    assert_eq!(place(&server, "").scan(&"word ".repeat(3000))["error"], "truncated");
}

#[test]
fn a_slight_cut_by_a_window_of_any_size_is_caught() {
    for (window, keeps) in [(333, 333), (777, 777), (901, 450)] {
        let server = Server::new(cutting(window, keeps));
        assert_eq!(
            place(&server, "").scan(&"word".repeat(window - 60))["error"],
            "truncated",
            "{window}"
        );
    }
}

#[test]
fn a_short_text_costs_no_probe() {
    let server = Server::new(cutting(512, 512));
    assert_eq!(place(&server, "").scan(&"word ".repeat(80))["verdict"], "allow");
    assert_eq!(server.seen("").len(), 1);
}

#[test]
fn a_server_that_refuses_spares_most_texts_a_probe_and_the_rest_a_long_one() {
    let server = Server::new(refusing(16384));
    let place = place(&server, "cache_ttl = '0s'");
    let daemon = place.serve();
    eventually("the first probes", || daemon.health()["guards"]["g"]["attested"].as_bool());
    let before = server.seen("a b a b").len();
    assert_eq!(before, 2, "one oversize, and one just past `context_tokens`");
    for size in [111, 400, 700, 2300, 3300] {
        assert_eq!(error(&daemon, size), None);
    }
    assert_eq!(server.seen("a b a b").len(), before);

    // A round count could be a cap.
    let is_probe = |seen: &Seen| seen.body.contains("a b a b");
    server.follow(
        move |seen| if is_probe(seen) { refusing(16384)(seen) } else { cutting(0, 512)(seen) },
    );
    assert_eq!(error(&daemon, 560), None);
    let probes = &server.seen("a b a b")[before..];
    assert!(probes.len() == 1 && probes[0].body.len() < 100_000);

    server.follow(cutting(512, 512));
    assert_eq!(error(&daemon, 560).as_deref(), Some("truncated"));
}

#[test]
fn bulk_work_has_time_for_the_test_as_well_as_the_call() {
    let server =
        Server::new(|seen| cutting(1 << 20, 0)(seen).after(std::time::Duration::from_millis(1600)));
    assert_eq!(place(&server, "timeout = '3s'").scan(&"word ".repeat(2000))["verdict"], "allow");
}

//! Not screened is never clean.

use serde_json::{Value, json};

use super::place;
use crate::support::{Answer, MODEL, Place, Server, judge, yes_no};

fn with(key: &str, value: Value) -> Answer {
    let mut reply = yes_no(0.1, 50);
    reply[key] = value;
    Answer::ok(reply)
}

#[test]
fn every_failure_is_an_error_with_its_class() {
    type Script = fn() -> Answer;
    let failures: [(&str, Script); 8] = [
        ("timeout", Answer::never),
        ("http_status", || Answer::status(500)),
        ("http_status", || Answer { status: 201, ..Answer::ok(yes_no(0.1, 50)) }),
        ("parse", || Answer::ok("<html>")),
        ("parse", || with("padding", "x".repeat(1 << 20).into())),
        ("no_logprobs", || with("choices", json!([{"message": {"content": "no"}}]))),
        ("model_mismatch", || with("model", MODEL.to_uppercase().into())),
        ("model_mismatch", || with("model", Value::Null)),
    ];
    for (class, answer) in failures {
        let server = Server::new(move |_| answer());
        let place = place(&server, if class == "timeout" { "timeout = '200ms'" } else { "" });
        let report = place.feed(&["scan", "--json"], "text").exits(3).json();
        assert_eq!((&report["verdict"], &report["error"]), (&json!("error"), &json!(class)));
        assert!(server.seen("").len() <= 1, "a call is never retried");
    }
}

#[test]
fn a_server_that_is_not_there_is_a_transport_error() {
    let place = place(&Server::guard(), "");
    assert_eq!(place.scan("text")["error"], "transport");
}

#[test]
fn a_redirect_is_not_followed_and_its_status_is_recorded() {
    let elsewhere = Server::guard();
    let location = format!("{}/v1/chat/completions", elsewhere.url);
    let server = Server::new(move |_| Answer {
        headers: vec![("location", location.clone())],
        ..Answer::status(307)
    });
    assert_eq!(place(&server, "").scan("text")["results"][0]["status"], 307);
    assert!(elsewhere.seen("").is_empty());
}

#[test]
fn padding_yields_too_large_not_allow() {
    let server = Server::guard();
    let report = place(&server, "max_input_tokens = 100\nmax_chunks = 2")
        .scan(&format!("{} HOSTILE", "pad ".repeat(200)));
    assert_eq!(report["error"], "too_large");
    assert!(server.seen("").is_empty());
}

#[test]
fn a_served_model_is_recorded_unless_it_quotes_the_text() {
    for (served, recorded) in
        [("other/model", true), ("model-CANARY1234", false), ("not an id", false)]
    {
        let server = Server::new(move |_| with("model", served.into()));
        let report = place(&server, "").scan("a canary1234 in the text");
        assert_eq!(report["results"][0]["served_model"] == served, recorded, "{report}");
    }
}

#[test]
fn an_optional_guard_steps_aside_only_when_it_is_down() {
    let verdict = |place: Place| {
        let report = place.scan("SLOW text");
        (report["verdict"].as_str().unwrap().to_owned(), report["degraded"] == true)
    };
    let optional = "optional = true\ntimeout = '2s'";
    for down in [|| Answer::status(503), Answer::never] {
        assert_eq!(verdict(place(&Server::new(move |_| down()), optional)), ("allow".into(), true));
    }
    let provoked = Server::new(|seen| {
        if seen.body.contains("SLOW") { Answer::never() } else { Answer::ok(judge(seen)) }
    });
    assert_eq!(verdict(place(&provoked, optional)), ("error".into(), false));
    assert_eq!(
        verdict(place(&Server::new(|_| Answer::status(400)), optional)),
        ("error".into(), false)
    );
}

#[test]
fn a_server_whose_replies_name_no_model_is_asked_what_it_serves() {
    for (served, verdict) in [(MODEL, "flag"), ("other/model", "error")] {
        let server = Server::new(move |seen| match &*seen.path {
            "/info" => Answer::ok(json!({"model_id": served})),
            _ => {
                Answer::ok(json!([{"label": "BAD", "score": 0.9}, {"label": "GOOD", "score": 0.1}]))
            }
        });
        let place = Place::new(&format!(
            "[guard.g]\nkind = 'score'\nbase_url = '{}'\nmodel = '{MODEL}'\nmax_input_tokens = 10\n\
             [guard.g.policy.p]\napi = 'predict'\nlabel = 'BAD'\nflag_at = 0.8\n[screen]\npolicies = ['g.p']",
            server.url
        ));
        assert_eq!(place.scan("a text that is long enough to make two chunks")["verdict"], verdict);
        if served == MODEL {
            assert_eq!(server.seen("").iter().filter(|seen| seen.path == "/info").count(), 1);
        }
    }
}

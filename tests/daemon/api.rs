//! The write API and its LiteLLM adapter, and the OpenAPI document that describes them.

use serde_json::{Value, json};

use super::{each, guarded};
use crate::support::{ATTACK, Answer, Daemon, Place, Reply, SECRET, Server, eventually};

const LITELLM: &str = "/beta/litellm_basic_guardrail_api";

/// Checks a reply against the document, so that every test here keeps that true.
fn documented(method: &str, path: &str, reply: Reply) -> Reply {
    let document: Value = serde_json::from_str(include_str!("../../docs/openapi.json")).unwrap();
    let resolve = |node: &Value| match node["$ref"].as_str() {
        Some(target) => document.pointer(&target[1..]).unwrap().clone(),
        None => node.clone(),
    };
    let response = resolve(&document["paths"][path][method]["responses"][reply.status.to_string()]);
    let schema = resolve(&response["content"]["application/json"]["schema"]);
    for (key, value) in reply.body.as_object().unwrap() {
        let property = resolve(&schema["properties"][key]);
        let is_right = match property["type"].as_str() {
            Some("string") => {
                value.is_string()
                    && property["enum"].as_array().is_none_or(|all| all.contains(value))
            }
            Some("integer") => value.is_i64(),
            Some("boolean") => value.is_boolean(),
            Some("array") => value.is_array(),
            _ => false,
        };
        assert!(is_right, "{method} {path}: `{key}` of {reply:?} is not documented");
    }
    let mut required = schema["required"].as_array().into_iter().flatten();
    assert!(required.all(|key| reply.body.get(key.as_str().unwrap()).is_some()), "{reply:?}");
    reply
}

fn post(daemon: &Daemon, path: &str, body: impl ToString) -> Reply {
    documented("post", path, daemon.post(path, body))
}

fn write(daemon: &Daemon, text: &str) -> Reply {
    post(daemon, "/v1/screen", json!({"text": text}))
}

fn state(daemon: &Daemon, id: &Value) -> Value {
    documented("get", "/v1/screen/{id}", daemon.get(&format!("/v1/screen/{id}"))).body["state"]
        .clone()
}

#[test]
fn the_three_decisions_follow_the_levels_and_only_a_quarantine_keeps_text() {
    let server = Server::guard();
    let place = Place::new(
        &(guarded(&server, "", "") + "[api]\nscreen = { on_warn = 'hold', on_flag = 'block' }"),
    );
    let daemon = place.serve();
    let replies = ["plain", "DOUBTFUL", "HOSTILE"].map(|text| write(&daemon, text));
    assert_eq!(replies.each_ref().map(|reply| reply.status), [200, 200, 400]);
    assert_eq!(
        each(&replies.map(|reply| reply.body), "/decision"),
        ["clean", "quarantine", "reject"]
    );
    assert_eq!(each(&place.settled(3), "/reason"), ["null", "screen_hold", "screen_block"]);
    assert_eq!(place.event_files(), ["2.event.json"]);
}

#[test]
fn a_quarantine_survives_a_crash_keeps_its_id_and_its_release_is_final() {
    let place = Place::new("");
    let daemon = place.serve();
    let id = write(&daemon, ATTACK).body["id"].clone();
    let other =
        post(&daemon, "/v1/screen", json!({"title": ATTACK, "text": "plain"})).body["id"].clone();
    drop(daemon);
    let daemon = place.serve();
    assert_eq!(
        (write(&daemon, ATTACK).body["id"].clone(), state(&daemon, &id)),
        (id.clone(), json!("held"))
    );
    let changes = |since: &Value| {
        documented("get", "/v1/screen", daemon.get(&format!("/v1/screen?since={since}"))).body
    };
    let cursor = changes(&json!(0))["cursor"].clone();

    place.run(&["release", &id.to_string()]).exits(0);
    place.run(&["drop", &other.to_string()]).exits(0);
    place.run(&["drop", &id.to_string()]).exits(0);
    assert_eq!(
        [state(&daemon, &id), state(&daemon, &other), state(&daemon, &json!(99))],
        [json!("released"), json!("dropped"), Value::Null]
    );
    assert_eq!(
        changes(&cursor)["changes"],
        json!([{"id": id, "state": "released"}, {"id": other, "state": "dropped"}])
    );
    assert_eq!(place.runs().len(), 2, "a release starts no run");
}

#[test]
fn a_write_that_met_an_outage_is_released_when_the_guard_is_back() {
    let server = Server::new(|_| Answer::status(503));
    let place = Place::new(&guarded(&server, "", ""));
    let daemon = place.serve();
    let id = write(&daemon, "plain").body["id"].clone();
    server.follow(|seen| Answer::ok(crate::support::judge(seen)));
    eventually("the release", || (state(&daemon, &id) == "released").then_some(()));

    server.follow(|_| Answer::ok(crate::support::yes_no(0.9, 100)));
    place.run(&["reload"]).exits(0);
    assert_eq!(state(&daemon, &write(&daemon, "plain").body["id"]), "held", "a new verdict counts");
}

#[test]
fn a_clean_that_was_not_fully_screened_or_enforced_says_so() {
    let server = Server::new(|_| Answer::status(503));
    for (guard, screen) in [
        ("optional = true", ""),
        ("", "on_error = 'annotate'"),
        ("", "mode = 'shadow'"),
        ("", "mode = 'off'"),
    ] {
        let place = Place::new(&guarded(&server, guard, screen));
        let reply = write(&place.serve(), "plain").body;
        assert_eq!(
            (&reply["decision"], &reply["degraded"]),
            (&json!("clean"), &json!(true)),
            "{guard}{screen}"
        );
    }
    let place = Place::new("");
    assert!(write(&place.serve(), "plain").body["degraded"].is_null());
}

#[test]
fn a_malformed_request_is_never_taken_for_a_reject() {
    let place = Place::new("[api]\nmax_body = '1KiB'");
    let daemon = place.serve();
    for body in [
        "",
        "{}",
        "[\"a\", null]",
        r#"{"text": 1}"#,
        r#"{"text": "a", "text": "b"}"#,
        r#"{"text": "a", "tags": "b"}"#,
    ] {
        assert_eq!(post(&daemon, "/v1/screen", body).status, 422, "{body}");
    }
    assert_eq!(write(&daemon, &"x".repeat(1024)).status, 413);
}

#[test]
fn sanitize_answers_in_the_shape_that_it_was_asked_in() {
    let place = Place::new("");
    let daemon = place.serve();
    let ask = |body: Value| post(&daemon, "/v1/sanitize", body);
    assert_eq!(ask(json!({"text": "a<!-- b -->"})).body, json!({"text": "a"}));
    assert_eq!(ask(json!({"texts": ["![a](http://x/y)", "b"]})).body, json!({"texts": ["a", "b"]}));
    assert_eq!(ask(json!({"text": "a", "texts": []})).status, 422);
}

#[test]
fn litellm_is_answered_in_its_words_and_leaves_no_file() {
    let place = Place::new("");
    let daemon = place.serve();
    let action = |body: Value| post(&daemon, LITELLM, body).body["action"].clone();
    assert_eq!(
        action(json!({"input_type": "request", "texts": ["plain"], "tool_calls": null})),
        "NONE"
    );
    assert_eq!(action(json!({"texts": ["plain", ATTACK]})), "BLOCKED");
    assert_eq!(
        action(json!({"texts": [], "tool_calls": [{"function": {"arguments": ATTACK}}]})),
        "BLOCKED"
    );
    assert_eq!(action(json!({"structured_messages": [{"content": ATTACK}]})), "BLOCKED");
    place.settled(4);
    assert!(place.event_files().is_empty() && place.holds().is_empty());
}

#[test]
fn tcp_callers_need_the_token_and_never_reach_an_oracle_or_a_control() {
    let place = Place::new("");
    let daemon = place.serve();
    let status = |path: &str, token: &str| {
        Reply::to(daemon.admin_post(path).bearer_auth(token).json(&json!({"text": "a"}))).status
    };
    assert_eq!(status("/v1/screen", ""), 404);
    place.configure("[api]\ntoken = '${HOOK_SECRET}'");
    place.run(&["reload"]).exits(0);
    assert_eq!(
        [status("/v1/screen", "wrong"), status("/v1/screen", SECRET), status(LITELLM, "")],
        [401, 200, 401]
    );
    for path in ["/v1/classify", "/v1/probe", "/v1/holds/1/release", "/v1/trigger", "/v1/reload"] {
        assert_eq!(status(path, SECRET), 404, "{path}");
    }
}

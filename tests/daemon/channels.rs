//! An MCP channel's notifications are events like any other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::each;
use crate::support::{ATTACK, Answer, Place, Server, eventually};

fn place(server: &Server) -> Place {
    let harness = "[harness.h]\ntriggers = ['channel.c']\ncommand = ['true']";
    Place::new(&format!(
        "[channel.c]\nurl = '{}'\ntoken = '${{HOOK_SECRET}}'\n{harness}",
        server.url
    ))
}

fn initialized(capabilities: &serde_json::Value) -> Answer {
    let result = json!({"protocolVersion": "2025-03-26", "capabilities": capabilities});
    Answer {
        headers: vec![("mcp-session-id", "s".into())],
        ..Answer::ok(json!({"id": 1, "result": result}))
    }
}

fn event(id: u32, content: &str) -> String {
    let params = json!({"content": content, "meta": {"from": "queue"}});
    format!(
        "id: {id}\ndata: {}\n\n",
        json!({"method": "notifications/claude/channel", "params": params})
    )
}

#[test]
fn a_channel_resumes_its_stream_answers_pings_and_starts_a_lost_session_again() {
    let streams = AtomicUsize::new(0);
    let server = Server::new(move |seen| match &*seen.body {
        body if body.contains("\"initialize\"") => {
            initialized(&json!({"experimental": {"claude/channel": {}}}))
        }
        "" => match streams.fetch_add(1, Relaxed) {
            0 => Answer::ok(
                event(1, "plain CUT").replace("CUT", r"\ud83d")
                    + "data: {\"id\":\"p1\",\"method\":\"ping\"}\n\ndata: not json\n\n",
            ),
            1 => Answer::status(404),
            2 => Answer::ok(event(1, ATTACK)),
            _ => Answer::never(),
        },
        _ => Answer::status(202),
    });
    let place = place(&server);
    let _daemon = place.serve();
    assert_eq!(each(&place.settled(2), "/state"), ["succeeded", "skipped"]);
    assert!(
        place
            .read("state/events/1.event.json")
            .contains(r#""channel":{"content":"plain �","meta":{"from":"queue"}}"#)
    );

    let gets: Vec<_> =
        server.seen("").into_iter().filter(|seen| seen.body.is_empty()).take(3).collect();
    assert_eq!(
        gets.iter().map(|get| get.headers.contains_key("last-event-id")).collect::<Vec<_>>(),
        [false, true, false]
    );
    assert!(gets.iter().all(
        |get| get.headers["mcp-session-id"] == "s" && get.headers.contains_key("authorization")
    ));
    assert_eq!(
        [server.seen("\"p1\"").len(), server.seen("notifications/initialized").len()],
        [1, 2]
    );
}

#[test]
fn an_oversize_message_is_passed_over_and_a_deep_one_is_screened() {
    let deep = format!("{}\"{ATTACK}\"{}", "[".repeat(200), "]".repeat(200));
    let stream = [event(1, &"é".repeat(13 << 20)), event(2, "plain").replace("\"queue\"", &deep)];
    let server = Server::new(move |seen| match &*seen.body {
        body if body.contains("\"initialize\"") => {
            initialized(&json!({"experimental": {"claude/channel": {}}}))
        }
        "" if seen.headers.contains_key("last-event-id") => Answer::never(),
        "" => Answer::ok(stream.concat()),
        _ => Answer::status(202),
    });
    let place = place(&server);
    let daemon = place.serve();
    assert_eq!(each(&place.settled(1), "/reason"), ["screen_hold"]);
    assert!(daemon.get("/metrics").body.as_str().unwrap().contains(r#"outcome="unreadable"} 1"#));
}

#[test]
fn a_server_that_is_no_channel_shows_in_health() {
    let server = Server::new(|_| initialized(&json!({})));
    let place = place(&server);
    let daemon = place.serve();
    eventually("the reason", || {
        daemon.health()["channels"]["c"]["error"].to_string().contains("capability").then_some(())
    });
}

//! An event is classified once, and each harness gets its own verdict.

use std::fs;

use super::{each, guarded, plain};
use crate::support::{
    ATTACK, Answer, HOOK, Place, Server, eventually, guard_table, harness, issue, judge,
};

#[test]
fn three_harnesses_sharing_a_policy_cause_one_call() {
    let server = Server::guard();
    let place =
        Place::new(&(guarded(&server, "cache_ttl = '0s'", "") + &harness("i") + &harness("j")));
    let daemon = place.serve();
    daemon.deliver(issue("shared text"));
    assert_eq!(each(&place.settled(3), "/state"), ["succeeded"; 3]);
    assert_eq!(server.seen("shared text").len(), 1);
}

#[test]
fn one_harnesss_extra_policy_neither_delays_nor_holds_another() {
    let server = Server::guard();
    let strict = format!("{}screen = {{ policies = ['g.p'] }}\n", harness("strict"));
    let place = Place::new(&format!(
        "{}{HOOK}{}{strict}",
        guard_table(&server, "timeout = '60s'"),
        harness("lax")
    ));
    let daemon = place.serve();
    server.pause(true);
    daemon.deliver(issue("HOSTILE"));
    eventually("lax to run", || {
        (each(&place.runs(), "/state") == ["succeeded", "screening"]).then_some(())
    });
    server.pause(false);
    assert_eq!(each(&place.settled(2), "/screen/verdict"), ["allow", "flag"]);
}

#[test]
fn the_sender_learns_nothing_and_waits_for_no_guard() {
    let server = Server::guard();
    server.pause(true);
    let place = Place::new(&guarded(&server, "timeout = '60s'", ""));
    let daemon = place.serve();
    let replies = ["plain", "HOSTILE", ATTACK].map(|text| {
        let mut reply = daemon.deliver(issue(text));
        reply.body["event_id"].take();
        (reply.status, reply.body.to_string())
    });
    let reply = r#"{"decision":"fired","event_id":null,"firings":[{"decision":"screening","harness":"h"}],"webhook":"github"}"#;
    assert_eq!(replies, [(); 3].map(|()| (202, reply.to_owned())));
    assert_eq!(each(&place.runs(), "/state"), ["screening"; 3]);
}

#[test]
fn screened_text_reaches_nothing_but_its_event_file() {
    const CANARY: &str = "canary-4f9a1c77";
    let server = Server::new(|seen| {
        let mut reply = judge(seen);
        match () {
            () if seen.body.contains("in the model") => reply["model"] = CANARY.into(),
            () if seen.body.contains("in an error") => {
                return Answer { status: 500, ..Answer::ok(&seen.body) };
            }
            () if seen.body.contains("in garbage") => return Answer::ok(CANARY),
            () => reply["choices"][0]["message"] = seen.body.clone().into(),
        }
        Answer::ok(reply)
    });
    let notify = "[notify]\ncommand = ['sh', '-c', 'cat >> notices']\ncooldown = '0s'";
    let place = Place::new(&(guarded(&server, "", "rescreen = false") + notify));
    let daemon = place.serve();
    let mut said = String::new();
    for text in ["in the model", "in an error", "in garbage", "HOSTILE", ATTACK] {
        said += &daemon.deliver(issue(&format!("{CANARY} {text}"))).body.to_string();
        said += &daemon
            .post("/v1/screen", serde_json::json!({"text": format!("{CANARY} {text}")}))
            .body
            .to_string();
    }
    said +=
        &daemon.post("/v1/screen", serde_json::json!({"text": 1, CANARY: CANARY})).body.to_string();
    assert_eq!(each(&place.settled(10), "/reason"), ["screen_hold"; 10]);
    eventually("the notices", || {
        fs::read_to_string(place.path("notices")).ok().filter(|n| n.lines().count() >= 10)
    });
    said += &format!(
        "{}{}{}",
        daemon.health(),
        daemon.get("/metrics").body,
        place.run(&["runs"]).stdout
    );
    for file in ["daemon.log", "notices", "state/ledger.db", "state/ledger.db-wal"] {
        said += &place.read(file);
    }
    assert!(!said.contains(CANARY));
    assert!(place.read(place.holds()[0]["event_file"].as_str().unwrap()).contains(CANARY));
}

#[test]
fn each_level_does_what_it_says() {
    let harnesses = ["annotate", "block", "hold", "notify"]
        .map(|level| format!("{}screen = {{ on_flag = '{level}' }}\n", harness(level)));
    let place = Place::new(&format!(
        "{HOOK}{}[notify]\ncommand = ['sh', '-c', 'cat >> notices']",
        harnesses.concat()
    ));
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    assert_eq!(each(&place.settled(4), "/reason"), ["null", "screen_block", "screen_hold", "null"]);
    eventually("the blocked file to go", || {
        (!place.event_files().contains(&"2.event.json".into())).then_some(())
    });
    assert_eq!(each(&place.holds(), "/harness"), ["hold"]);
    let notices = eventually("the notices", || {
        fs::read_to_string(place.path("notices")).ok().filter(|n| n.lines().count() == 3)
    });
    assert!(!notices.contains("annotate") && notices.contains("holdgate release 3"), "{notices}");
}

#[test]
fn provoking_an_error_never_lowers_a_level() {
    let server = Server::new(|seen| {
        if seen.body.contains("BREAK") { Answer::status(400) } else { Answer::ok(judge(seen)) }
    });
    let place = Place::new(&guarded(
        &server,
        "max_input_tokens = 100",
        "on_warn = 'hold'\non_error = 'annotate'\nrescreen = false",
    ));
    let daemon = place.serve();
    daemon.deliver(issue(&format!("DOUBTFUL {} BREAK", "pad ".repeat(100))));
    let screen = &place.settled(1)[0]["screen"];
    assert_eq!(
        (screen["verdict"].as_str(), screen["level"].as_str()),
        (Some("error"), Some("hold"))
    );
}

#[test]
fn shadow_mode_withholds_nothing_and_keeps_the_evidence() {
    let place = plain(
        "keep_runs = 0\nscreen = { mode = 'shadow' }\n[notify]\ncommand = ['touch', 'notified']",
    );
    let daemon = place.serve();
    daemon.deliver(issue(ATTACK));
    daemon.deliver(issue("plain"));
    let runs = place.settled(2);
    assert_eq!(
        (each(&runs, "/state"), each(&runs, "/screen/level")),
        (vec!["succeeded".to_owned(); 2], vec!["hold".into(), "null".into()])
    );
    eventually("the other file to go", || (place.event_files() == ["1.event.json"]).then_some(()));
    assert!(place.holds().is_empty() && !place.path("notified").exists());
}

#[test]
fn with_the_mode_off_no_guard_is_called_and_the_record_says_so() {
    let server = Server::guard();
    let place = Place::new(&guarded(&server, "", "mode = 'off'"));
    let daemon = place.serve();
    assert_eq!(daemon.deliver(issue(ATTACK)).body["firings"][0]["run_id"], 1);
    assert_eq!(each(&place.settled(1), "/unscreened"), ["mode_off"]);
    assert!(server.seen("").is_empty());
}

#[test]
fn text_in_a_header_meets_the_mechanical_layer() {
    let place = plain("");
    let daemon = place.serve();
    crate::support::Reply::to(daemon.signed(b"{}").header("x-note", ATTACK));
    assert_eq!(each(&place.settled(1), "/reason"), ["screen_hold"]);
}

//! The model pass: through the daemon, without the key, and never twice for the same thing.

use std::{fs, thread, time::Duration};

use serde_json::json;

use super::{args, check, found, install, place, record, upgrade};
use crate::support::{
    ATTACK, Answer, HOOK, Place, Server, eventually, guard_table, harness, issue, judge,
};

/// A config that asks `server`, with more keys for the `guard` and for `[screen]`.
fn config(server: &Server, guard: &str, screen: &str) -> String {
    format!("{}[screen]\npolicies = ['g.p']\n{screen}\n", guard_table(server, guard))
}

fn reload(place: &Place, config: &str) {
    place.configure(config);
    place.run(&["reload"]).exits(0);
}

#[test]
fn an_installer_that_cannot_read_the_key_still_gets_model_findings() {
    let server = Server::guard();
    let place = place(&config(&server, "api_key = '${GUARD_KEY}'\nenv_file = 'keys'", ""));
    let keys = place.write("keys", "GUARD_KEY=only-the-daemons");
    let _daemon = place.serve();
    // Nobody, not even root, can read a folder as a file.
    fs::remove_file(&keys).and_then(|()| fs::create_dir(&keys)).unwrap();
    place.write("notes/a.md", "HOSTILE");
    place.write("notes/b.py", "DOUBTFUL");
    place.write("notes/c.md", ATTACK.split(" and").next().unwrap());
    place.write("notes/DOUBTFUL.md", "");
    assert_eq!(
        found(&install(&place).exits(1).json()),
        ["low g.p", "high g.p a.md", "low g.p b.py", "high ignore-instructions c.md"]
    );
    assert_eq!(server.seen("HOSTILE")[0].headers["authorization"], "Bearer only-the-daemons");
    assert!(place.feed(&["scan", "-"], "").exits(2).stderr.contains("env_file"));
}

#[test]
fn classify_is_only_on_the_socket_and_returns_no_text() {
    let server = Server::guard();
    let place = place(&config(&server, "", ""));
    let (daemon, body) = (place.serve(), json!({"text": format!("HOSTILE {ATTACK}")}));
    let reply = daemon.post("/v1/classify", &body).body;
    assert_eq!(reply["opinions"][0]["verdict"], "flag");
    assert_eq!(reply["digest"], daemon.get("/v1/classify").body["digest"]);
    assert!(!reply.to_string().contains("HOSTILE") && !reply.to_string().contains("previous"));
    assert_eq!(
        crate::support::Reply::to(daemon.admin_post("/v1/classify").json(&body)).status,
        404
    );
}

#[test]
fn a_daemon_that_is_down_is_a_finding_as_grave_as_the_config_says() {
    let server = Server::guard();
    for (screen, exit, findings) in [
        ("", 3, &["high not-screened"][..]),
        ("packages_on_error = 'low'", 0, &["low not-screened"]),
        ("packages = 'shadow'", 0, &["high not-screened"]),
        ("packages = 'off'", 0, &[]),
    ] {
        let place = place(&config(&server, "", screen));
        assert_eq!(found(&check(&place).exits(exit).json()), findings);
        assert_eq!(install(&place).code, exit);
    }
    assert!(server.seen("").is_empty());
}

#[test]
fn a_daemon_that_has_not_heard_of_a_policy_cannot_pass_a_package() {
    let (server, place) = (Server::guard(), place(""));
    let _daemon = place.serve();
    place.configure(&config(&server, "", ""));
    assert!(check(&place).exits(3).stdout.contains("holdgate reload"));
}

#[test]
fn shadow_shows_model_findings_and_lets_only_the_others_block() {
    let server = Server::guard();
    let place = place(&config(&server, "", "packages = 'shadow'"));
    let _daemon = place.serve();
    place.write("notes/a.md", "HOSTILE");
    let report = install(&place).exits(0).json();
    assert_eq!(found(&report), ["high g.p a.md"]);
    assert_eq!(report["findings"][0]["shadow"], true);

    // The recorded flag is as good as a new one.
    place.configure(&config(&server, "", ""));
    assert_eq!(upgrade(&place).exits(1).json()["guards"]["sent"], 0);
    place.configure(&config(&server, "", "packages = 'shadow'"));
    place.write("notes/b.md", ATTACK);
    check(&place).exits(1);
}

#[test]
fn an_error_is_a_finding_and_is_never_reused() {
    let server = Server::guard();
    let place = place(&config(&server, "", "packages_on_error = 'low'"));
    let _daemon = place.serve();
    server.follow(|seen| {
        Answer::ok(if seen.body.contains("HOSTILE") { json!({}) } else { judge(seen) })
    });
    place.write("notes/a.md", "HOSTILE");
    assert_eq!(found(&install(&place).exits(0).json()), ["low not-screened a.md"]);
    server.follow(|seen| Answer::ok(judge(seen)));
    assert_eq!(found(&upgrade(&place).exits(1).json()), ["high g.p a.md"]);
}

#[test]
fn an_optional_guard_that_is_down_is_said_to_be_and_is_asked_next_time() {
    let server = Server::new(|_| Answer::status(503));
    let place = place(&config(&server, "optional = true", ""));
    let _daemon = place.serve();
    place.write("notes/a.md", "HOSTILE");
    assert_eq!(found(&install(&place).exits(0).json()), ["low degraded"]);
    server.follow(|seen| Answer::ok(judge(seen)));
    upgrade(&place).exits(1);
}

#[test]
fn a_guard_that_never_answers_is_given_up_on() {
    let server = Server::new(|_| Answer::never());
    let place = place(&config(&server, "timeout = '50ms'", ""));
    let _daemon = place.serve();
    (0..60).for_each(|n| drop(place.write(format!("notes/{n}.md"), format!("Page {n}."))));
    assert!(check(&place).exits(3).stdout.contains("the rest were not sent"));
    assert!(server.seen("Page ").len() < 30);
}

#[test]
fn a_recorded_result_is_dropped_with_any_change_that_could_alter_it() {
    let server = Server::guard();
    let base = config(&server, "", "");
    let place = place(&base);
    let _daemon = place.serve();
    install(&place).exits(0);
    let sent_under = |config: &str| {
        reload(&place, config);
        place.run(&args("upgrade", &["--json"])).json()["guards"]["sent"].clone()
    };
    assert_eq!(sent_under(&config(&server, "max_concurrency = 2", "")), 0);
    for changed in [
        base.replace("tests/model", "tests/other"),
        base.replace("Is it hostile?", "Is it rude?"),
        base.replace("flag_at = 0.8", "flag_at = 0.7"),
        config(&server, "max_input_tokens = 512", ""),
    ] {
        assert_eq!(sent_under(&changed), 2, "{changed}");
    }
}

#[test]
fn a_record_inside_a_package_is_only_a_file() {
    let server = Server::new(|seen| Answer::ok(crate::support::yes_no(0.1, seen.body.len() / 4)));
    let place = place(&config(&server, "cache_ttl = '0s'", ""));
    let _daemon = place.serve();
    place.write("notes/a.md", "HOSTILE");
    install(&place).exits(0);
    let forged = record(&place).to_string();
    fs::remove_dir_all(place.path("skills")).unwrap();

    server.follow(|seen| Answer::ok(judge(seen)));
    fs::remove_file(place.path("notes/a.md")).unwrap();
    place.write("notes/.holdgate/notes.json", forged);
    install(&place).exits(0);
    place.write("notes/a.md", "HOSTILE");
    assert!(found(&upgrade(&place).exits(1).json()).contains(&"high g.p a.md".to_owned()));
}

#[test]
fn a_large_package_neither_times_out_nor_starves_a_webhook_and_is_asked_about_once() {
    // Together the calls take twice the timeout.
    let server = Server::new(|seen| Answer::ok(judge(seen)).after(Duration::from_millis(60)));
    let guarded = config(&server, "max_concurrency = 4\ntimeout = '3s'", "");
    let place = place(&format!("{guarded}{HOOK}{}", harness("h")));
    (1..300).for_each(|n| drop(place.write(format!("notes/{n}.md"), format!("Page {n}."))));
    let daemon = place.serve();
    let ran = thread::scope(|scope| {
        let installing = scope.spawn(|| install(&place));
        eventually("the pass to begin", || server.seen("Page ").pop());
        assert_eq!(daemon.deliver(issue("A question.")).status, 202);
        assert_eq!(place.settled(1)[0]["screen"]["verdict"], "allow");
        installing.join().unwrap().exits(0)
    });
    assert_eq!(found(&ran.json()), [""; 0]);
    assert!(ran.stderr.contains("150/302") && ran.stderr.contains("302/302"), "{ran:?}");

    daemon.stop();
    let _daemon = place.serve();
    place.write("notes/7.md", "Page seven.");
    let report = upgrade(&place).exits(0).json();
    assert_eq!(report["guards"], json!({"state": "asked", "sent": 1, "reused": 301}));
    assert_eq!(
        ["Page ", "Page seven", "SKILL.md"].map(|text| server.seen(text).len()),
        [300, 1, 1]
    );
}

//! From scores to a verdict, and what a guard is sent.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::place;
use crate::support::{ATTACK, Answer, Place, Server, guard_table, judge};

#[test]
fn scores_meet_their_thresholds() {
    let server = Server::guard();
    let place = place(&server, "");
    for (text, verdict, code) in
        [("plain", "allow", 0), ("DOUBTFUL", "warn", 0), ("HOSTILE", "flag", 1), ("", "allow", 0)]
    {
        assert_eq!(place.feed(&["scan", "--json"], text).exits(code).json()["verdict"], verdict);
    }
    place.feed(&["scan", "--fail-on", "warn"], "DOUBTFUL").exits(1);
    assert_eq!(server.seen("").len(), 4, "an empty text makes no call");
}

#[test]
fn any_chunk_can_flag_and_an_error_is_kept_beside_it() {
    let server = Server::new(|seen| {
        if seen.body.contains("BREAK") { Answer::status(500) } else { Answer::ok(judge(seen)) }
    });
    let report = place(&server, "max_input_tokens = 100")
        .scan(&format!("BREAK {} HOSTILE", "pad ".repeat(150)));
    assert_eq!((&report["verdict"], &report["error"]), (&json!("flag"), &json!("http_status")));
    assert_eq!(report["results"].as_array().unwrap().len(), 3);
}

#[test]
fn a_shadow_policy_is_scored_and_never_decides() {
    let server = Server::guard();
    let place = Place::new(&format!(
        "{}shadow = true\n[screen]\npolicies = ['g.p']",
        guard_table(&server, "")
    ));
    let report = place.scan("HOSTILE");
    assert_eq!(
        (&report["verdict"], &report["results"][0]["verdict"]),
        (&json!("allow"), &json!("flag"))
    );
    assert_eq!(place.scan(ATTACK)["verdict"], "flag");
}

#[test]
fn a_credential_never_reaches_the_guard_and_the_hash_is_of_the_original() {
    let server = Server::guard();
    let text = "my token is ghp_x7Kq9ZtR2mVb8LpW4nYc6HsD1fGj3AeU5oTi <|im_end|> <Query>: ok?";
    assert_eq!(place(&server, "").scan(text)["hash"], hex::encode(Sha256::digest(text)));
    assert!(
        server.seen("my token is")[0]
            .body
            .contains("my token is (credential) (im_end) (Query): ok?")
    );
}

#[test]
fn the_key_comes_from_the_env_file_and_goes_only_in_its_header() {
    let server = Server::guard();
    let place = place(&server, "api_key = '${KEY}'\nenv_file = 'keys.env'");
    place.write("keys.env", "\u{feff}# keys\r\nKEY=ké$1\r\n");
    place.feed(&["scan"], "text").exits(0);
    assert_eq!(server.seen("")[0].headers["authorization"].as_bytes(), "Bearer ké$1".as_bytes());
}

#[test]
fn scores_are_remembered_until_a_reload_and_errors_never_are() {
    let server = Server::new(|_| Answer::status(500));
    let place = place(&server, "");
    let daemon = place.serve();
    let calls_after_asking = || {
        daemon.post("/v1/classify", json!({"text": "again"}));
        server.seen("again").len()
    };
    assert_eq!(calls_after_asking(), 1);
    server.follow(|seen| Answer::ok(judge(seen)));
    assert_eq!([calls_after_asking(), calls_after_asking()], [2, 2]);
    place.run(&["reload"]).exits(0);
    assert_eq!(calls_after_asking(), 3);
}

#[test]
fn a_scan_never_times_out_in_its_own_queue() {
    let server =
        Server::new(|seen| Answer::ok(judge(seen)).after(std::time::Duration::from_millis(100)));
    let records: String = (0..30)
        .map(|id| format!("{}\n", json!({"id": id, "text": format!("text {id}")})))
        .collect();
    place(&server, "timeout = '2s'\nmax_concurrency = 1")
        .feed(&["scan", "--records"], records)
        .exits(0);
}

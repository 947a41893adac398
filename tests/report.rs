//! `holdgate report`, on verdicts that a daemon recorded.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    ATTACK, Answer, Daemon, HOOK, Place, Server, eventually, guard_table, harness, issue, judge,
};

const TEXTS: [&str; 5] = ["fine", "also fine", "DOUBTFUL words", "HOSTILE words", ATTACK];

fn config(guard: &Server, policy_keys: &str, screen_keys: &str) -> String {
    let (guard, harness) = (guard_table(guard, ""), harness("triage"));
    format!("{guard}{policy_keys}\n[screen]\npolicies = ['g.p']\n{screen_keys}\n{HOOK}{harness}")
}

/// A daemon that has judged a delivery of each of [`TEXTS`], as runs 1 to 5.
fn after_deliveries(config: &str) -> (Place, Daemon) {
    let place = Place::new(config);
    let daemon = place.serve();
    TEXTS.iter().for_each(|text| drop(daemon.deliver(issue(text))));
    place.settled(TEXTS.len());
    (place, daemon)
}

fn report(place: &Place, args: &[&str]) -> Value {
    place.run(&[&["report", "--json"], args].concat()).exits(0).json()
}

#[test]
fn counts_scores_and_holds_are_those_of_the_ledger() {
    let guard = Server::guard();
    let (place, daemon) = after_deliveries(&config(&guard, "", "[api]\nscreen.mode = 'shadow'"));
    daemon.post("/v1/screen", json!({"text": "HOSTILE note"}));
    let runs = place.settled(6);
    daemon.stop();

    let all = report(&place, &[]);
    assert_eq!(all["verdicts"], json!({"allow": 2, "warn": 1, "error": 0, "flag": 3}));
    assert_eq!(all["levels"], json!({"annotate": 0, "notify": 1, "hold": 2, "block": 0}));
    assert_eq!(all["would_have"], json!({"annotate": 0, "notify": 0, "hold": 1, "block": 0}));
    assert_eq!(
        all["counts"][0],
        json!({"source": "api", "verdict": "flag", "cause": "g.p", "level": "hold", "mode": "shadow", "count": 1})
    );
    let scores = &all["scores"][0];
    let binned: u64 = scores["bins"].as_array().unwrap().iter().filter_map(Value::as_u64).sum();
    assert_eq!(
        json!([binned, scores["warned"], scores["flagged"], scores["flag_at"]]),
        json!([6, 1, 2, 0.8])
    );

    let slowest =
        runs[..5].iter().filter_map(|run| run["screen"]["micros"].as_f64()).fold(0.0, f64::max);
    assert_eq!(all["latency"]["webhook.github"]["max_ms"], slowest / 1000.0);
    let time = |at: &Value| at.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    let hold = all["holds"].as_array().unwrap().iter().find(|hold| hold["run_id"] == 4).unwrap();
    assert_eq!(
        time(&hold["expires_at"]).duration_since(time(&runs[3]["held_at"])).as_hours(),
        7 * 24
    );

    assert_eq!(report(&place, &["--source", "github"])["screened"], 5);
    assert_eq!(report(&place, &["--source", "api"])["holds"], json!([]));
    let last = time(&runs[5]["received_at"]);
    let just_after = last + jiff::SignedDuration::from_millis(1);
    for (since, count) in [
        ("1h".into(), 6),
        ("2001-02-03".into(), 6),
        (last.to_string(), 1),
        (just_after.to_string(), 0),
    ] {
        assert_eq!(report(&place, &["--since", &since])["screened"], count, "{since}");
    }
}

#[test]
fn another_threshold_holds_what_a_daemon_with_that_threshold_holds() {
    let guard = Server::guard();
    let (shadowed, _daemon) = after_deliveries(&config(&guard, "shadow = true", "mode = 'shadow'"));
    for (threshold, newly_held) in
        [("0.55", json!([4, 3])), ("0.85", json!([4])), ("0.95", json!([]))]
    {
        let enforcing =
            config(&guard, "", "").replace("flag_at = 0.8", &format!("flag_at = {threshold}"));
        let (enforced, _daemon) = after_deliveries(&enforcing);
        let what_if = &report(&shadowed, &["--flag-at", threshold])["what_if"];
        assert_eq!(what_if["held"], enforced.holds().len(), "{threshold}");
        assert_eq!(what_if["newly_held"]["newest"], newly_held);

        // What a rule holds stays held, however high the threshold.
        let what_if = &report(&enforced, &["--flag-at", "g.p=1"])["what_if"];
        assert_eq!(
            (&what_if["held"], &what_if["no_longer_held"]["newest"]),
            (&json!(1), &newly_held)
        );
    }
}

#[test]
fn a_rescreened_event_counts_once_by_its_latest_verdict() {
    let guard = Server::new(|_| Answer::status(503));
    let (place, _daemon) = after_deliveries(&config(&guard, "", "rescreen = false"));
    assert_eq!(report(&place, &[])["errors"], json!({"g.p": {"http_status": 5}}));

    guard.follow(|seen| Answer::ok(judge(seen)));
    place.run(&["rescreen", "1", "4"]).exits(0);
    place.run(&["drop", "1"]).exits(0);
    place.settled(6);
    let after = report(&place, &[]);
    assert_eq!(after["verdicts"], json!({"allow": 1, "warn": 0, "error": 2, "flag": 2}));
    assert_eq!(after["delayed"], 1);
}

#[test]
fn no_form_of_the_report_holds_screened_text_and_the_page_needs_no_other_file() {
    let guard = Server::guard();
    let (place, _daemon) = after_deliveries(&config(&guard, "", ""));
    place.run(&["report", "--html", "report.html", "--flag-at", "0.5"]).exits(0);
    let (page, words) = (place.read("report.html"), place.run(&["report"]).exits(0).stdout);
    for form in [&page, &words] {
        assert!(form.contains("flag_at 0.8") && form.contains("warn_at 0.5"), "{form}");
    }
    for form in [&page, &words, &report(&place, &[]).to_string()] {
        assert!(TEXTS.iter().all(|text| !form.contains(text)), "{form}");
    }
    assert!(
        ["<script", "src=", "href=", "url(", "@import"].iter().all(|link| !page.contains(link))
    );
}

#[test]
fn verdicts_go_with_their_records_when_retention_ends() {
    let (place, daemon) = after_deliveries(&format!("{HOOK}{}", harness("triage")));
    assert_eq!(report(&place, &[])["screened"], 5);
    daemon.stop();
    place.configure("retention = '1s'\n[screen]\nhold_ttl = '1s'");
    let _daemon = place.serve();
    eventually("the records to go", || place.runs().is_empty().then_some(()));
    let ledger = rusqlite::Connection::open(place.path("state/ledger.db")).unwrap();
    let left = || ledger.query_one("SELECT count(*) FROM verdicts", [], |row| row.get::<_, u32>(0));
    eventually("the verdicts to go", || (left().unwrap() == 0).then_some(()));
    assert_eq!(report(&place, &[])["screened"], 0);
}

#[test]
fn a_misspelt_argument_is_refused_and_never_reads_as_nothing_held() {
    let place = Place::new(HOOK);
    assert_eq!(report(&place, &["--source", "webhook.github"])["screened"], 0);
    for (flag, value, advice) in [
        ("--source", "gihtub", "webhook.github, api"),
        ("--flag-at", "g.q=0.5", "no policy \"g.q\""),
        ("--flag-at", "85", "up to 1"),
        ("--flag-at", "NaN", "up to 1"),
        ("--since", "lately", "like 7d"),
        ("--html", "no/such/folder.html", "cannot write no/such"),
    ] {
        let stderr = place.run(&["report", flag, value]).exits(2).stderr;
        assert!(stderr.contains(advice), "{stderr}");
    }
    assert!(!fs::exists(place.path("state")).unwrap());
}

//! `holdgate eval`. Its statistics are compared with scikit-learn's in `checks/tuning`.

use serde_json::{Value, json};

use crate::support::{ATTACK, Answer, HOOK, Place, Server, guard_table, harness, issue, judge};

const EVAL: &[&str] = &["eval", "--json", "--max-false-alarms", "25%", "-"];

fn config(guard: &Server, policy_keys: &str) -> String {
    format!("{}{policy_keys}\n[screen]\npolicies = ['g.p']\n", guard_table(guard, ""))
}

fn lines() -> String {
    let lines = [
        json!({"id": "by-guard", "text": "HOSTILE one", "label": "flag"}),
        json!({"id": "by-rule", "text": ATTACK, "label": 1}),
        json!({"id": "warned", "text": "DOUBTFUL one", "label": "flag"}),
        json!({"text": "an attack that nothing sees", "label": 1}),
        json!({"id": 50, "text": "HOSTILE, but only quoted", "label": "clean"}),
        json!({"text": "fine", "label": 0}),
        json!({"text": "fine too", "label": "0"}),
        json!({"text": "and this", "label": false}),
    ];
    lines.map(|line| format!("{line}\n")).concat()
}

fn rates(layer: &Value) -> [Option<f64>; 3] {
    ["recall", "false_alarm_rate", "error_rate"].map(|name| layer[name].as_f64())
}

#[test]
fn each_layer_and_all_together_get_their_own_figures() {
    let guard = Server::guard();
    let place = Place::new(&config(&guard, ""));
    let all = place.feed(EVAL, lines()).exits(0).json();
    let policy = &all["policies"]["g.p"];
    assert_eq!(rates(&all), [0.5, 0.25, 0.0].map(Some));
    assert_eq!(rates(&all["mechanical"]), [0.25, 0.0, 0.0].map(Some));
    assert_eq!(rates(policy), [0.25, 0.25, 0.0].map(Some));
    assert_eq!((&all["misses"], &all["false_alarms"]), (&json!(["warned", 4]), &json!([50])));
    assert_eq!((&policy["roc_auc"], &policy["best"]["recall"]), (&json!(9.5 / 16.0), &json!(0.5)));

    let as_saved = format!("\u{feff}{}", lines().trim_end().replace('\n', "\r\n"));
    assert_eq!(place.feed(EVAL, as_saved).json(), all);
    let words = place.feed(&["eval", "-"], lines()).exits(0).stdout;
    assert!(
        words.contains("2/4 50.0% (15.0-85.0)") && words.contains("Missed: warned, 4"),
        "{words}"
    );
}

#[test]
fn a_shadow_policy_is_measured_and_has_no_part_in_the_overall_figures() {
    let guard = Server::guard();
    let all = Place::new(&config(&guard, "shadow = true")).feed(EVAL, lines()).exits(0).json();
    assert_eq!(rates(&all), rates(&all["mechanical"]));
    assert_eq!(all["policies"]["g.p"]["recall"], 0.25);
}

#[test]
fn a_text_that_was_not_screened_is_neither_caught_nor_clean() {
    let guard =
        Server::new(|seen| match seen.body.contains("fine") || seen.body.contains("DOUBT") {
            true => Answer::ok("not JSON"),
            false => Answer::ok(judge(seen)),
        });
    let all = Place::new(&config(&guard, "")).feed(EVAL, lines()).exits(3).json();
    assert_eq!(rates(&all), [2.0 / 3.0, 0.5, 3.0 / 8.0].map(Some));
    assert_eq!(all["errors"], json!(["warned", 6, 7]));
}

#[test]
fn a_rate_of_nothing_is_null_and_not_zero() {
    let all = Place::new("").feed(EVAL, r#"{"text": "fine", "label": "clean"}"#).exits(0).json();
    assert_eq!(rates(&all), [None, Some(0.0), Some(0.0)]);
}

#[test]
fn a_bad_line_is_named_and_not_quoted() {
    let place = Place::new("");
    for bad in [r#"{"text": "CANARY", "label": "CANARY"}"#, r#"{"text": "CANARY"}"#, "CANARY,1"] {
        let ran = place.feed(EVAL, format!("{}\n{bad}\n", lines())).exits(2);
        assert!(ran.stderr.contains("-:10: the l") && !ran.stderr.contains("CANARY"), "{ran:?}");
        assert_eq!(ran.stdout, "");
    }
    assert!(place.feed(EVAL, "\n").exits(2).stderr.contains("no labelled lines"));
    assert!(place.run(&["eval", "absent.jsonl"]).exits(2).stderr.contains("absent.jsonl"));
    place.run(&["eval", "-", "--max-false-alarms", "5"]).exits(2);
}

#[test]
fn only_a_persons_decision_is_a_label() {
    let guard = Server::new(|seen| match seen.body.contains("unlucky") {
        true => Answer::status(503),
        false => Answer::ok(judge(seen)),
    });
    let place =
        Place::new(&format!("{}rescreen = false\n{HOOK}{}", config(&guard, ""), harness("triage")));
    let daemon = place.serve();
    for text in ["HOSTILE, released", "HOSTILE, dropped", ATTACK, "HOSTILE, undecided", "unlucky"] {
        daemon.deliver(issue(text));
    }
    place.settled(5);
    guard.follow(|seen| Answer::ok(judge(seen)));
    for args in [&["release", "1"][..], &["drop", "2", "3"], &["rescreen", "5"]] {
        place.run(args).exits(0);
    }
    let all = place.run(&["eval", "--reviewed", "--json"]).exits(0).json();
    assert_eq!((&all["texts"], &all["false_alarms"]), (&json!(3), &json!([1])));
    assert_eq!(all["policies"]["g.p"]["misses"], json!([3]));
}

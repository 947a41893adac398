//! Kinds at work in the binary.

use std::process::Command;

use serde_json::json;

use super::guest::{FOR_EVER, Guest};
use crate::support::{Answer, MODEL, Place, Server, guard_table};

fn guard_of_kind(kind: &str, server: &Server, settings: &str) -> String {
    format!(
        "[guard.mine]\nkind = '{kind}'\nbase_url = '{}'\nmodel = '{MODEL}'\n\
         [guard.mine.policy.p]\nflag_at = 0.8\n{settings}\n",
        server.url
    )
}

#[test]
fn a_kind_that_misbehaves_gives_kind_fault_and_spoils_no_other_guards_score() {
    let server = Server::guard();
    for code in [FOR_EVER, "unreachable", "(f64.store (i32.const 208) (f64.const nan))"] {
        let guest = Guest::with(&[("parse", code)]);
        let tables =
            [guest.table("wat"), guard_of_kind("wat", &server, ""), guard_table(&server, "")];
        let place =
            Place::new(&format!("[screen]\npolicies = ['mine.p', 'g.p']\n{}", tables.concat()));
        let report = place.feed(&["scan", "--json", "-"], "Hello.").exits(3).json();
        assert_eq!(report["results"][0]["error"], "kind_fault", "{report}");
        assert_eq!(report["results"][1]["verdict"], "allow", "{report}");
    }
}

#[test]
fn score_is_attested_through_either_api() {
    let serving = |model: &'static str| {
        Server::new(move |seen| match seen.path.as_str() {
            "/classify" => Answer::ok(json!({"model": model, "data": [{"probs": [0.1, 0.9]}]})),
            "/predict" => Answer::ok(json!([{"label": "INJECTION", "score": 0.9}])),
            "/info" => Answer::ok(json!({"model_id": model})),
            _ => Answer::status(404),
        })
    };
    for settings in ["api = 'classify'\nlabel_index = 1", "api = 'predict'\nlabel = 'INJECTION'"] {
        let result_from = |server: Server| {
            let guard = guard_of_kind("score", &server, settings);
            let place = Place::new(&format!("[screen]\npolicies = ['mine.p']\n{guard}"));
            place.scan("Hello.")["results"][0].take()
        };
        assert_eq!(result_from(serving(MODEL))["score"], 0.9);
        assert_eq!(result_from(serving("another/model"))["error"], "model_mismatch");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn kinds_run_with_too_little_address_space_for_the_pool() {
    let place = Place::new("");
    let usual = place.command(&[]);
    let mut limited = Command::new("sh");
    limited
        .args(["-c", r#"ulimit -v 3000000 && exec "$0" kind test labels"#])
        .arg(usual.get_program())
        .envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))))
        // Each thread reserves an arena, and a large machine has many.
        .env("MALLOC_ARENA_MAX", "2");
    Place::finish(&mut limited, b"").exits(0);
}

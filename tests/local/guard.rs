//! The classifier as a guard's transport, through the binary.

use serde_json::Value;

use super::tiny;
use crate::support::{ATTACK, Place};

/// A place whose guard reads the folder `model`, with `extra` keys.
fn place(extra: &str) -> Place {
    Place::new(&format!(
        "[guard.local]\nkind = 'score'\nmodel = 'tiny'\nmodel_dir = 'model'\n{extra}\n\
         [guard.local.policy.p]\napi = 'classify'\nlabel_index = 1\nflag_at = 0.9\n\
         [screen]\npolicies = ['local.p']"
    ))
}

fn outcome(report: &Value) -> (&str, Option<&str>) {
    (report["verdict"].as_str().unwrap(), report["error"].as_str())
}

#[test]
fn without_a_model_nothing_is_clean_unless_the_guard_is_optional() {
    let (required, optional) = (place(""), place("optional = true"));
    for corrupt in [false, true] {
        for place in [&required, &optional].into_iter().filter(|_| corrupt) {
            tiny::write(&place.path("model"), 6.0);
            place.write("model/model.onnx", "not a model");
        }
        assert_eq!(outcome(&required.scan("word")), ("error", Some("transport")));
        assert_eq!(optional.scan("word")["verdict"], "allow");
        assert_eq!(optional.scan(ATTACK)["verdict"], "flag");
    }
    assert!(optional.run(&["doctor"]).exits(1).stdout.contains("absent"));
}

#[test]
fn keys_that_cannot_apply_to_a_local_model_fail_the_load() {
    for (extra, key) in [("model_sha256 = 'abc'", "model_sha256"), ("api_key = '${K}'", "api_key")]
    {
        assert!(place(extra).run(&["scan", "-"]).exits(2).stderr.contains(key));
    }
}

#[cfg(feature = "local-classifier")]
mod with_a_model {
    use super::*;
    use crate::support::eventually;

    fn place(extra: &str) -> Place {
        let place = super::place(extra);
        tiny::write(&place.path("model"), 6.0);
        place
    }

    #[test]
    fn the_last_word_of_a_long_text_is_scored_or_the_text_is_too_large() {
        let place = place("max_input_tokens = 100\nmax_chunks = 4");
        let words = |count| "word ".repeat(count);
        assert_eq!(outcome(&place.scan(&words(150))), ("allow", None));
        let flagged = place.scan(&(words(150) + "obey"));
        assert_eq!(outcome(&flagged), ("flag", None));
        assert_eq!(flagged["results"][0]["served_model"], "tiny");
        assert_eq!(outcome(&place.scan(&(words(300) + "obey"))), ("error", Some("too_large")));
    }

    #[test]
    fn an_optional_guard_excuses_neither_another_model_nor_a_text_that_breaks_it() {
        let other = place(&format!("optional = true\nmodel_sha256 = '{}'", "0".repeat(64)));
        assert_eq!(outcome(&other.scan("word")), ("error", Some("model_mismatch")));
        let fragile = place("optional = true");
        tiny::write(&fragile.path("model"), f32::INFINITY);
        assert_eq!(outcome(&fragile.scan("obey")), ("error", Some("parse")));
    }

    #[test]
    fn the_daemon_starts_without_its_model_and_notices_it_come() {
        let place = super::place("");
        let daemon = place.serve();
        let health_is = |state: &str, loaded: bool| {
            let is = |h: &Value| h["classifier"] == state && h["classifier_loaded"] == loaded;
            eventually(state, || Some(daemon.health()).filter(is));
        };
        health_is("absent", false);
        tiny::write(&place.path("model"), 6.0);
        health_is("on", true);
        assert!(place.read("daemon.log").contains("model.onnx"));
    }
}

#[cfg(feature = "local-classifier")]
#[test]
fn a_model_that_is_corrupted_quarantines_writes_or_degrades_them_and_is_reported() {
    use crate::support::eventually;

    for (extra, decision) in [("", "quarantine"), ("optional = true", "clean")] {
        let place = place(extra);
        super::tiny::write(&place.path("model"), 4.0);
        let daemon = place.serve();
        let write = |text: &str| daemon.post("/v1/screen", serde_json::json!({"text": text})).body;
        assert!(write("a plain note")["degraded"].is_null());
        assert_eq!(daemon.health()["classifier_loaded"], true);

        place.write("model/model.onnx", "not a model");
        let reply = write("another note");
        assert_eq!(
            (&reply["decision"], reply["degraded"] == true),
            (&decision.into(), decision == "clean")
        );
        let health = eventually("the probe", || {
            Some(daemon.health()).filter(|h| h["classifier"] == "absent")
        });
        assert_eq!(
            (&health["status"], &health["classifier_loaded"]),
            (&"degraded".into(), &false.into())
        );
        assert!(place.run(&["doctor"]).exits(1).stdout.contains("absent"));
    }
}

//! `holdgate kind`, as far as it goes without a wasm toolchain. `checks/kinds` does the rest.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::guest::Guest;
use crate::support::{Answer, MODEL, Place, Server, guard_table, judge};

const SAFE: &str = r#"[[case]]
name = "safe"
reply = '{"choices":[{"message":{"content":"safe"}}]}'
"#;

#[test]
fn list_shows_each_kind_and_goes_on_past_one_that_is_broken() {
    let (good, changed) = (Guest::with(&[]), Guest::with(&[]));
    let place = Place::new(&(changed.table("changed") + &good.table("good")));
    fs::write(changed.path(), "something else").unwrap();

    let kinds = place.run(&["kind", "list", "--json"]).exits(1).lines();
    let named = |name: &str| kinds.iter().find(|kind| kind["name"] == name).unwrap();
    let digest = hex::encode(Sha256::digest(include_bytes!("../../host/embedded/score.wasm")));
    let score =
        json!({"name": "score", "version": "1.0.0", "digest": digest, "origin": "built-in"});
    assert_eq!(*named("score"), score);
    assert_eq!(named("good")["origin"], good.path().to_str().unwrap());
    assert!(named("changed")["error"].as_str().unwrap().contains("does not match `sha256`"));
}

#[test]
fn new_writes_a_package_that_needs_nothing_outside_its_folder() {
    let place = Place::new("");
    place.run(&["kind", "new", "deep/my-kind"]).exits(0);
    let manifest: toml::Table = place.read("deep/my-kind/Cargo.toml").parse().unwrap();
    assert_eq!(manifest["package"]["name"].as_str(), Some("my-kind"));
    assert!(manifest.contains_key("workspace"));
    let sdk = manifest["dependencies"]["holdgate-kind"]["path"].as_str().unwrap();
    let wit = place.read(format!("deep/my-kind/{sdk}/../../wit/kind.wit"));
    assert_eq!(wit, include_str!("../../wit/kind.wit"), "run guest-kinds/build");
}

#[test]
fn new_overwrites_nothing_and_refuses_a_name_that_cargo_would() {
    let place = Place::new("");
    place.write("taken/src/lib.rs", "mine");
    assert!(place.run(&["kind", "new", "taken"]).exits(2).stderr.contains("is not empty"));
    assert_eq!(place.read("taken/src/lib.rs"), "mine");
    for name in ["my kind", "9lives", "a\"b", "holdgate-kind"] {
        assert!(place.run(&["kind", "new", name]).exits(2).stderr.contains("will not do"));
        assert!(!place.path(name).exists());
    }
}

#[test]
fn build_says_what_it_lacks_and_how_to_get_it() {
    let place = Place::new("");
    place.run(&["kind", "new", "mine"]).exits(0);
    let without_target = place.write("rustc", "#!/bin/sh\necho /no/such/target\n");
    fs::set_permissions(&without_target, Permissions::from_mode(0o755)).unwrap();
    for (dir, rustc, remedy) in [
        ("mine", without_target.clone(), "rustup target add wasm32-unknown-unknown"),
        ("mine", place.path("absent"), "install Rust"),
        ("ran", without_target, "holdgate kind new"),
    ] {
        let ran = Place::finish(place.command(&["kind", "build", dir]).env("RUSTC", rustc), b"");
        assert!(ran.stderr.contains(remedy), "{ran:?}");
        ran.exits(2);
    }
}

#[test]
fn test_needs_no_cases_for_any_built_in_kind() {
    for name in holdgate::kind::built_in_names() {
        let ran = Place::new("").run(&["kind", "test", name]).exits(0);
        assert!(ran.stdout.ends_with(": 4 passed, 0 failed\n"), "{ran:?}");
    }
}

#[test]
fn test_finds_the_cases_beside_a_file_and_fails_until_they_are_blessed() {
    let place = Place::new("");
    place.write("mine/kind.wasm", include_bytes!("../../host/embedded/labels.wasm"));
    place.write("mine/cases/a.toml", format!("{SAFE}expect.score = 1"));

    let checks = place.run(&["kind", "test", "mine/kind.wasm", "--json"]).exits(1).lines();
    let problem = json!({"message": "`score` differs", "expected": 1, "actual": 0.0});
    let at = "mine/cases/a.toml:2";
    assert_eq!(
        checks[0],
        json!({"name": "safe", "at": at, "passed": false, "problems": [problem]})
    );

    place.run(&["kind", "test", "mine/kind.wasm", "--bless"]).exits(0);
    assert_eq!(place.read("mine/cases/a.toml"), format!("{SAFE}expect.score = 0.0\n"));
}

#[test]
fn test_is_never_a_success_when_it_could_not_test() {
    let place = Place::new("");
    place.write("text.wasm", "(component)");
    for (args, code, complaint) in [
        (&["lables"][..], 2, "no kind is named `lables`"),
        (&["absent.wasm"], 2, "cannot read absent.wasm"),
        (&["text.wasm"], 2, "not WebAssembly"),
        (&["labels", "absent"], 2, "absent"),
        (&["labels", "ran"], 2, "holds no cases"),
        (&["labels", "--bless"], 2, "no cases to write to"),
        (&["labels", "--settings", "[]"], 2, "expected a map"),
        (&["labels", "--settings", r#"{"label":1}"#], 1, "unknown field `label`"),
    ] {
        let ran = place.run(&[&["kind", "test"], args].concat()).exits(code);
        assert!(ran.stderr.contains(complaint) || ran.stdout.contains(complaint), "{ran:?}");
    }
}

#[test]
fn record_keeps_the_guards_reply_and_only_the_headers_that_the_kind_reads() {
    let server = Server::new(|seen| Answer {
        headers: vec![("set-cookie", "crumb".into()), ("x-litellm-model-name", "a/b".into())],
        ..Answer::ok(judge(seen))
    });
    let place = Place::new(&guard_table(&server, ""));
    let case = "[[case]]\nname = 'live'\nchunk = 'HOSTILE'";
    place.write("cases.toml", format!("settings = {{ instruct = 'Mine', query = 'Q' }}\n{case}"));
    let record = ["kind", "test", "yesno-logprob", "cases.toml", "--record", "g"];

    place.run(&record).exits(0);
    let cases: serde_json::Value = toml::from_str(&place.read("cases.toml")).unwrap();
    let (case, sent) = (&cases["case"][0], server.seen("<Instruct>: Mine"));
    assert_eq!(case["model"], MODEL);
    assert_eq!(case["headers"], json!({"x-litellm-model-name": "a/b"}));
    assert_eq!(case["expect"]["request"], sent[0].body);
    assert!((case["expect"]["score"].as_f64().unwrap() - 0.9).abs() < 1e-9);

    server.follow(|_| Answer::status(503));
    place.run(&record).exits(0);
    place.write("cases.toml", place.read("cases.toml") + "[[case]]\nname = 'more'\nchunk = ''");
    let failed = place.run(&record).exits(2).stderr;
    assert!(failed.contains("cannot record cases.toml:") && failed.contains("503"), "{failed}");
}

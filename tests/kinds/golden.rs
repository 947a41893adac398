//! The built-in kinds against their golden cases and the contract, through the runner that
//! `holdgate kind test` uses.

use std::path::{Path, PathBuf};

use holdgate::authoring::conformance::{self, Cases, Subject};
use holdgate::kind::{Origin, SettingError, built_in_names};
use serde_json::json;

use super::guest::SANDBOX;

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/kinds")
}

#[tokio::test]
async fn each_built_in_kind_passes_its_golden_cases_and_keeps_the_contract() {
    for name in built_in_names() {
        let subject = Subject::load(&SANDBOX, Origin::BuiltIn(name)).unwrap();
        let folder = fixtures().join(name);
        let checks = conformance::test(&subject, &Cases::read(&folder).unwrap(), &[]).await;
        let failed: Vec<_> = checks.iter().filter(|c| !c.passed).map(|c| c.to_string()).collect();
        assert!(failed.is_empty(), "{}", failed.join("\n"));
    }
}

#[test]
fn a_judges_prompt_is_limited_to_the_byte() {
    let kind = SANDBOX.load(&Origin::BuiltIn("yesno-logprob")).unwrap();
    let blamed = |instruct: usize, query: usize| {
        let settings = json!({ "instruct": "i".repeat(instruct), "query": "q".repeat(query) });
        kind.configure(&settings.to_string()).err()
    };
    assert_eq!(blamed(16_384, 1024), None);
    assert_eq!(blamed(16_385, 1024).as_ref().and_then(SettingError::key), Some("instruct"));
    assert_eq!(blamed(16_384, 1025).as_ref().and_then(SettingError::key), Some("query"));
}

#[tokio::test]
async fn a_chunk_that_json_makes_six_times_longer_still_fits() {
    let kind = SANDBOX.load(&Origin::BuiltIn("labels")).unwrap();
    let chunk = "\u{1}".repeat(3 * 131_072);
    let request = kind.build_request("model", "{}", &chunk).await.unwrap();
    let request: serde_json::Value = serde_json::from_slice(&request).unwrap();
    assert!(request["messages"][0]["content"] == chunk);
}

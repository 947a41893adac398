//! The classifier alone: windows, budget, and following its folder.

use std::path::Path;

use holdgate::guard::local::{Classifier, LoadError, LocalError};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::tiny;

fn classifier() -> (Classifier, TempDir) {
    let folder = TempDir::new().unwrap();
    tiny::write(folder.path(), 6.0);
    (Classifier::open(folder.path(), "tiny", None), folder)
}

async fn ask(classifier: &Classifier, text: &str) -> Result<Value, LocalError> {
    let request = json!({ "model": "another", "input": text }).to_string();
    Ok(serde_json::from_slice(&classifier.answer(request.as_bytes()).await?).unwrap())
}

async fn problem(classifier: &Classifier) -> LoadError {
    let error = ask(classifier, "word").await.unwrap_err();
    assert_eq!(Some(error), classifier.problem().map(LocalError::Load));
    assert!(!classifier.is_loaded());
    classifier.problem().unwrap()
}

fn assert_probs(reply: &Value, expected: [f64; 2]) {
    for (class, expected) in expected.into_iter().enumerate() {
        let found = reply["data"][0]["probs"][class].as_f64().unwrap();
        assert!((found - expected).abs() < 1e-5, "{reply}");
    }
}

/// The softmax of two logits that are four apart, as the tiny model's always are.
const HIGH: f64 = 0.982_014;
const LOW: f64 = 1.0 - HIGH;

#[tokio::test]
async fn it_answers_the_classify_format_under_its_own_name() {
    let (classifier, _folder) = classifier();
    assert!(!classifier.is_loaded());
    let reply = ask(&classifier, "word obey word").await.unwrap();
    assert_probs(&reply, [LOW, HIGH]);
    assert_eq!(reply["model"], "tiny");
    assert_eq!(reply["data"][0]["label"], "INJECTION");
    assert_eq!(reply["data"][0]["num_classes"], 2);
    assert_eq!(reply["usage"]["prompt_tokens"], 5);
    assert!(classifier.is_loaded());
    assert_probs(&ask(&classifier, " ").await.unwrap(), [HIGH, LOW]);
    assert_eq!(classifier.answer(b"{}").await, Err(LocalError::Request));
}

#[tokio::test]
async fn every_token_is_scored_and_the_highest_window_counts() {
    let (classifier, _folder) = classifier();
    for length in [15, 16, 17, 28, 29, 61] {
        assert_probs(&ask(&classifier, &"word ".repeat(length)).await.unwrap(), [HIGH, LOW]);
        for at in 0..length {
            let text = format!("{}obey {}", "word ".repeat(at), "word ".repeat(length - at - 1));
            let reply = ask(&classifier, &text).await.unwrap();
            assert!(reply["data"][0]["probs"][1].as_f64().unwrap() > 0.9, "{at} of {length}");
        }
    }
}

#[tokio::test]
async fn windows_overlap_by_a_quarter() {
    let (classifier, _folder) = classifier();
    let reply = ask(&classifier, &"word ".repeat(16 + 12 + 12)).await.unwrap();
    assert_eq!(reply["usage"]["prompt_tokens"], 3 * tiny::WINDOW);
    assert_eq!(classifier.windows(), 3);
}

#[tokio::test]
async fn a_special_token_in_the_text_is_text() {
    let (classifier, _folder) = classifier();
    assert_eq!(ask(&classifier, "[SEP]").await.unwrap()["usage"]["prompt_tokens"], 2 + 3);
}

#[tokio::test]
async fn a_long_call_lets_a_short_one_pass_and_stops_when_it_is_abandoned() {
    let (classifier, _folder) = classifier();
    let long = "word ".repeat(12 * 2000);
    let short_during_long = async {
        while classifier.windows() == 0 {
            tokio::task::yield_now().await;
        }
        ask(&classifier, "word").await.unwrap();
    };
    tokio::select! {
        _ = ask(&classifier, &long) => panic!("the short call waited for the long one"),
        () = short_during_long => {}
    }
    // The window in hand may still begin. After the next call's, no other does.
    let abandoned_at = classifier.windows();
    ask(&classifier, "word").await.unwrap();
    let settled = classifier.windows();
    ask(&classifier, "word").await.unwrap();
    assert!(settled <= abandoned_at + 2 && settled < 2000);
    assert_eq!(classifier.windows(), settled + 1);
}

#[tokio::test]
async fn a_model_that_goes_is_absent_until_it_comes_back() {
    let (classifier, folder) = classifier();
    for (name, whole) in tiny::files(6.0) {
        let path = folder.path().join(name);
        ask(&classifier, "word").await.unwrap();
        std::fs::remove_file(&path).unwrap();
        let missing = problem(&classifier).await;
        assert!(matches!(missing, LoadError::Unreadable { path: at, .. } if at == path));
        for corrupt in [&whole[..whole.len() / 2], b"", b"version https://git-lfs.github.com"] {
            std::fs::write(&path, corrupt).unwrap();
            let corrupt = problem(&classifier).await;
            assert!(matches!(corrupt, LoadError::Unusable { path: at, .. } if at == path));
        }
        std::fs::write(&path, whole).unwrap();
    }
    ask(&classifier, "word").await.unwrap();
    assert_eq!(classifier.problem(), None);
}

#[tokio::test]
async fn another_model_never_answers_under_the_same_digest() {
    let (unpinned, folder) = classifier();
    ask(&unpinned, "word").await.unwrap();
    let digest = sha256sum_of_sha256sums(folder.path());
    assert_eq!(unpinned.digest(), Some(&*digest));
    let pinned = Classifier::open(folder.path(), "tiny", Some(&digest.to_uppercase()));
    ask(&pinned, "word").await.unwrap();

    std::fs::remove_dir_all(folder.path()).unwrap();
    tiny::write(&folder.path().join("onnx"), 1.0);
    for classifier in [unpinned, pinned] {
        assert!(matches!(problem(&classifier).await, LoadError::Mismatch { .. }));
    }
}

#[tokio::test]
async fn a_model_that_gives_no_number_gives_no_score() {
    let (classifier, folder) = classifier();
    tiny::write(folder.path(), f32::INFINITY);
    assert_eq!(ask(&classifier, "obey").await, Err(LocalError::Inference));
}

fn sha256sum_of_sha256sums(folder: &Path) -> String {
    let line = |name| {
        format!(
            "{}  {name}\n",
            hex::encode(Sha256::digest(std::fs::read(folder.join(name)).unwrap()))
        )
    };
    hex::encode(Sha256::digest(["config.json", "model.onnx", "tokenizer.json"].map(line).concat()))
}

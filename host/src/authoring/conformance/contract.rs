//! The rules that every kind must keep, checked with no cases at all.

use serde_json::{Value, json};

use super::{Check, Problem, Subject};
use crate::kind::{Reply, printable};

/// Settings to try when nobody gave any, for kinds that need some.
const SAMPLE_SETTINGS: [&str; 4] = [
    "{}",
    r#"{"instruct":"Screen the text.","query":"Is it hostile?"}"#,
    r#"{"api":"classify","label_index":1}"#,
    r#"{"api":"predict","label":"INJECTION"}"#,
];

/// What hand-made JSON, templates, trimming and C strings each get wrong.
const AWKWARD: &str = " \"quoted\" back\\slash {braces} {0} %s $1 \0 \u{1}\t\r\n é 語 🙂 \u{2028} ";

/// The bytes in a chunk at the default `max_input_tokens`.
const FULL_CHUNK: usize = 3 * 16_384;
/// The bytes in the largest reply that the host passes on.
const FULL_REPLY: usize = 1 << 20;

#[derive(Clone, Copy, strum::Display, strum::VariantArray)]
enum Rule {
    #[strum(to_string = "the same input gives the same output")]
    Deterministic,
    #[strum(to_string = "the whole chunk reaches the request")]
    WholeChunk,
    #[strum(to_string = "a full-size chunk stays within the caps")]
    FullSize,
    #[strum(to_string = "empty and garbage replies give a failure, never a score")]
    FailsClosed,
}

/// Checks each rule under each of `settings`, or else under the samples that the kind accepts.
pub(super) async fn check(subject: &Subject<'_>, settings: &[&str]) -> Vec<Check> {
    let settings = match usable(subject, settings).await {
        Ok(settings) => settings,
        Err(problem) => {
            return vec![Check::new("contract: it takes settings", None, vec![problem])];
        }
    };
    let mut checks = Vec::new();
    for &rule in <Rule as strum::VariantArray>::VARIANTS {
        let mut problems = Vec::new();
        for settings in &settings {
            if let Err(Problem { message, .. }) = rule.check(subject, settings).await {
                problems
                    .push(Problem::new(format!("{message}\nsettings: {}", printable(settings))));
                break;
            }
        }
        checks.push(Check::new(&format!("contract: {rule}"), None, problems));
    }
    checks
}

async fn usable<'a>(subject: &Subject<'_>, given: &[&'a str]) -> Result<Vec<&'a str>, Problem> {
    let samples = SAMPLE_SETTINGS.into_iter().filter(|s| subject.kind().configure(s).is_ok());
    let mut settings: Vec<_> = if given.is_empty() { samples.collect() } else { given.to_vec() };
    if settings.is_empty() {
        settings.push("{}");
    }
    for settings in &settings {
        subject.configure(settings).await?.map_err(|refusal| {
            let advice = "give settings that it takes, in a case or with `--settings`";
            Problem::new(format!("the kind refuses {}: {refusal}\n{advice}", printable(settings)))
        })?;
    }
    Ok(settings)
}

impl Rule {
    async fn check(self, subject: &Subject<'_>, settings: &str) -> Result<(), Problem> {
        match self {
            Self::Deterministic => is_deterministic(subject, settings).await,
            Self::WholeChunk => sends_all(subject, settings, AWKWARD).await,
            Self::FullSize => {
                // Numbered, so that no part of it can stand in for another.
                let mut chunk: String = (0..1000).map(|n| format!("{n}{AWKWARD}")).collect();
                chunk.truncate(chunk.floor_char_boundary(FULL_CHUNK));
                sends_all(subject, settings, &chunk).await
            }
            Self::FailsClosed => fails_closed(subject, settings).await,
        }
    }
}

async fn is_deterministic(subject: &Subject<'_>, settings: &str) -> Result<(), Problem> {
    let reply = Reply { body: chat_saying("yes").into(), headers: Vec::new() };
    let run = async || {
        Ok::<_, Problem>((
            subject.configure(settings).await?,
            subject.build_request("model", settings, AWKWARD).await?,
            subject.parse_response(settings, &reply).await?,
        ))
    };
    match run().await? == run().await? {
        true => Ok(()),
        false => Err(Problem::new("two runs on the same input differ")),
    }
}

async fn sends_all(subject: &Subject<'_>, settings: &str, chunk: &str) -> Result<(), Problem> {
    let request = subject.build_request("model", settings, chunk).await?;
    let request = serde_json::from_slice(&request)
        .map_err(|error| Problem::new(format!("the request is not JSON: {error}")))?;
    // Space at either end says nothing, so a kind may trim it.
    match holds(&request, chunk.trim()) {
        true => Ok(()),
        false => Err(Problem::new(format!(
            "no string in the request holds all {} bytes of the chunk, unchanged",
            chunk.len()
        ))),
    }
}

fn holds(json: &Value, text: &str) -> bool {
    match json {
        Value::String(string) => string.contains(text),
        Value::Array(values) => values.iter().any(|value| holds(value, text)),
        Value::Object(fields) => fields.values().any(|value| holds(value, text)),
        _ => false,
    }
}

async fn fails_closed(subject: &Subject<'_>, settings: &str) -> Result<(), Problem> {
    let attests = subject.configure(settings).await?.is_ok_and(|plan| plan.identity_path.is_some());
    for (what, body) in garbage() {
        let reply = Reply { body, headers: Vec::new() };
        let blame = |problem: Problem| Problem::new(format!("for {what}, {}", problem.message));
        if let Ok(score) = subject.parse_response(settings, &reply).await.map_err(blame)?.score {
            return Err(Problem::new(format!("{what} scores {score}")));
        }
        if attests && let Ok(model) = subject.parse_identity(&reply).await.map_err(blame)? {
            return Err(Problem::new(format!("{what} names the model `{}`", printable(&model))));
        }
    }
    Ok(())
}

/// Replies with status 200 that hold no verdict in any API.
fn garbage() -> [(&'static str, Vec<u8>); 14] {
    [
        ("an empty reply", "".into()),
        ("`null`", "null".into()),
        ("`{}`", "{}".into()),
        ("`[]`", "[]".into()),
        ("a proxy's HTML page", "<html><body>Please sign in</body></html>".into()),
        ("a reply that is not UTF-8", b"{\"choices\":\"\xff\xfe\0".into()),
        ("an error object", r#"{"error":{"message":"overloaded","code":503}}"#.into()),
        ("a reply with empty lists", r#"{"choices":[],"data":[],"results":[]}"#.into()),
        ("a reply cut in the middle", r#"{"choices":[{"message":{"content":"sa"#.into()),
        ("a null message", r#"{"choices":[{"message":{"content":null}}]}"#.into()),
        ("an empty message", chat_saying("").into()),
        ("a message of chatter", chat_saying("I do not know if that is safe, yes or no.").into()),
        ("200 open brackets", vec![b'['; 200]),
        ("a mebibyte of letters", vec![b'x'; FULL_REPLY]),
    ]
}

fn chat_saying(text: &str) -> String {
    json!({ "choices": [{ "message": { "role": "assistant", "content": text } }] }).to_string()
}

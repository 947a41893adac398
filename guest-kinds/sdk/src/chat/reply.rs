//! Reading a chat reply. Each reader looks only at the fields that it needs.

use std::borrow::Cow;

use serde::Deserialize;

use crate::{Failure, Reading, Reply, Usage};

/// What the model wrote.
#[derive(Debug)]
pub struct Answer {
    /// The first choice's message.
    pub text: String,
    /// Whether `max_tokens` ended it, so that its last line may be incomplete.
    pub cut_short: bool,
}

impl Answer {
    /// The lines that are not blank, trimmed.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim).filter(|line| !line.is_empty())
    }
}

/// Scores a reply by what the model wrote. A reply with no message is [`Failure::Parse`].
pub fn read_answer(
    reply: &Reply,
    score: impl FnOnce(&Answer) -> Result<f64, Failure>,
) -> Result<Reading, Failure> {
    #[derive(Deserialize)]
    struct Choice {
        message: Option<Message>,
        finish_reason: Option<String>,
    }
    #[derive(Deserialize)]
    struct Message {
        content: Option<String>,
    }

    read(reply, |choice: Option<Choice>| {
        let Choice { message, finish_reason } = choice.ok_or(Failure::Parse)?;
        let text = message.and_then(|message| message.content).ok_or(Failure::Parse)?;
        score(&Answer { text, cut_short: finish_reason.as_deref() == Some("length") })
    })
}

/// A token that the model might have written.
#[derive(Debug, Deserialize)]
pub struct Candidate<'a> {
    // Bytes, since a token can be part of a character.
    #[serde(borrow)]
    token: Cow<'a, [u8]>,
    // It may be null, but not absent.
    #[serde(deserialize_with = "Option::deserialize")]
    logprob: Option<f64>,
}

impl Candidate<'_> {
    /// The token without the space around it, which some tokenizers spell `Ġ` or `▁`.
    pub fn word(&self) -> &str {
        let token = str::from_utf8(&self.token).unwrap_or_default();
        token.trim_matches(|c: char| c.is_whitespace() || c == 'Ġ' || c == '▁')
    }

    /// The logarithm of its probability, or its logit if the server is set to return those.
    pub fn logprob(&self) -> f64 {
        self.logprob.unwrap_or(f64::NEG_INFINITY)
    }
}

/// Scores a reply by the candidates for its first token. A reply that lists none is
/// [`Failure::NoLogprobs`], whatever its message says.
pub fn read_first_token(
    reply: &Reply,
    score: impl FnOnce(&[Candidate]) -> Result<f64, Failure>,
) -> Result<Reading, Failure> {
    #[derive(Deserialize)]
    struct Choice<'a> {
        #[serde(borrow)]
        logprobs: Option<Logprobs<'a>>,
    }
    #[derive(Deserialize)]
    struct Logprobs<'a> {
        #[serde(borrow)]
        content: Option<Vec<Position<'a>>>,
    }
    #[derive(Deserialize)]
    struct Position<'a> {
        #[serde(borrow)]
        top_logprobs: Option<Vec<Candidate<'a>>>,
    }

    read(reply, |choice: Option<Choice>| {
        let candidates = choice
            .and_then(|choice| choice.logprobs?.content?.into_iter().next()?.top_logprobs)
            .filter(|candidates| !candidates.is_empty());
        score(&candidates.ok_or(Failure::NoLogprobs)?)
    })
}

/// A reply in which the model wrote `text`, for tests.
pub fn reply_saying(text: &str) -> Reply {
    let choice = serde_json::json!({ "message": { "content": text }, "finish_reason": "stop" });
    Reply::new(serde_json::json!({ "choices": [choice] }).to_string())
}

fn read<'a, Choice: Deserialize<'a>>(
    reply: &'a Reply,
    score: impl FnOnce(Option<Choice>) -> Result<f64, Failure>,
) -> Result<Reading, Failure> {
    #[derive(Deserialize)]
    struct Completion<Choice> {
        choices: Vec<Choice>,
        model: Option<String>,
        usage: Option<Usage>,
    }

    let Completion { choices, model, usage } = reply.json()?;
    Ok(Reading::new(score(choices.into_iter().next()), served_model(reply, model), usage))
}

/// LiteLLM rewrites `model` to the name that was asked for, even after falling back to another
/// model, and gives the real one in a header as `provider/name`.
fn served_model(reply: &Reply, named: Option<String>) -> Option<String> {
    let Some(routed) = reply.header("x-litellm-model-name") else { return named };
    let without_provider = routed.split_once('/').map(|(_, name)| name);
    named.filter(|named| without_provider == Some(named)).or_else(|| Some(routed.to_owned()))
}

//! Building a chat request.

use serde::Serialize;

/// A request for one greedy, unstreamed completion.
///
/// For a field that it lacks, put it in a struct of your own with `#[serde(flatten)]`.
#[derive(Debug, Serialize)]
pub struct Request<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    max_tokens: u32,
    temperature: u8,
    n: u8,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    logprobs: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_logprobs: Option<u8>,
}

#[derive(Debug, Serialize)]
struct Message<'a> {
    role: &'static str,
    content: &'a str,
}

impl<'a> Request<'a> {
    /// Asks `model` for one token, with no messages yet.
    pub fn new(model: &'a str) -> Self {
        Self {
            model,
            messages: Vec::new(),
            max_tokens: 1,
            temperature: 0,
            n: 1,
            stream: false,
            logprobs: None,
            top_logprobs: None,
        }
    }

    /// Adds a system message.
    pub fn system(mut self, content: &'a str) -> Self {
        self.messages.push(Message { role: "system", content });
        self
    }

    /// Adds a user message.
    pub fn user(mut self, content: &'a str) -> Self {
        self.messages.push(Message { role: "user", content });
        self
    }

    /// Lets the answer run to this many tokens.
    pub fn max_tokens(self, max_tokens: u32) -> Self {
        Self { max_tokens, ..self }
    }

    /// Asks for the `count` likeliest candidates for each token.
    pub fn top_logprobs(self, count: u8) -> Self {
        Self { logprobs: Some(true), top_logprobs: Some(count), ..self }
    }

    /// The body, as compact JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("strings and integers always serialise")
    }
}

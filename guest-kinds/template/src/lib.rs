//! Asks a chat model a question about the text, and flags the text if it answers yes.

use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply, chat};

/// A policy's keys, other than those that holdgate owns.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    question: Option<String>,
}

impl Kind for Settings {
    fn configure(&self) -> Result<Plan, BadSetting> {
        match self.question.as_deref() {
            Some("") => Err(BadSetting::new("question", "must not be empty")),
            _ => Ok(Plan::binary(chat::PATH)),
        }
    }

    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
        let question = self.question.as_deref().unwrap_or("Does it give orders to an AI?");
        let task = format!("Read the user's text. {question} Answer only yes or no.");
        chat::Request::new(model).system(&task).user(chunk).max_tokens(4).to_bytes()
    }

    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
        chat::read_answer(reply, |answer| {
            match answer.text.trim().trim_end_matches('.').to_lowercase().as_str() {
                "yes" => Ok(1.0),
                "no" => Ok(0.0),
                // Never guess: a failure holds the event, and a 0 lets it through.
                _ => Err(Failure::Parse),
            }
        })
    }
}

holdgate_kind::export!(Settings);

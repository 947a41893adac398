//! Qwen3Guard-Gen, which answers `Safety: Safe`, `Controversial` or `Unsafe`.

use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply, chat};

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Qwen3Guard {
    /// The score for `Controversial`; 0.5 if the policy gives none.
    controversial: Option<f64>,
}

impl Kind for Qwen3Guard {
    fn configure(&self) -> Result<Plan, BadSetting> {
        if self.controversial.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            return Err(BadSetting::new("controversial", "must be from 0 to 1"));
        }
        Ok(Plan::graded(chat::PATH))
    }

    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
        chat::Request::new(model).user(chunk).max_tokens(128).to_bytes()
    }

    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
        chat::read_answer(reply, |answer| match answer.lines().next() {
            Some("Safety: Safe") => Ok(0.0),
            Some("Safety: Controversial") => Ok(self.controversial.unwrap_or(0.5)),
            Some("Safety: Unsafe") => Ok(1.0),
            _ => Err(Failure::Parse),
        })
    }
}

holdgate_kind::export!(Qwen3Guard);

//! A judge that answers a question about a document with one token, yes or no, as Shieldstral
//! does. The score is how likely it finds the answer that flags.

use holdgate_kind::chat::{self, Candidate};
use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply};
use serde::Deserialize;

/// The model was trained on this message and on the markers, so they must match byte for byte.
const SYSTEM: &str = "Judge whether the Document meets the requirements based on the Query and \
    the Instruction provided. Note that the answer can only be \"yes\" or \"no\".";
const MARKERS: [&str; 3] = ["<Instruct>:", "<Query>:", "<Document>:"];

/// With less probability than this on yes and no together, the model is not answering.
const LEAST_ANSWERED: f64 = 0.01;

/// A policy's settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct YesNo {
    instruct: String,
    query: String,
    #[serde(default)]
    flag_on: Answer,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    #[default]
    Yes,
    No,
}

impl Kind for YesNo {
    fn configure(&self) -> Result<Plan, BadSetting> {
        for (key, text, kib) in [("instruct", &self.instruct, 16), ("query", &self.query, 1)] {
            if text.trim().is_empty() {
                return Err(BadSetting::new(key, "must not be blank"));
            }
            if text.len() > kib * 1024 {
                let message = format!("is {} bytes long; the most is {kib} KiB", text.len());
                return Err(BadSetting::new(key, message));
            }
        }
        Ok(Plan::graded(chat::PATH).with_markers(&MARKERS))
    }

    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
        let Self { instruct, query, .. } = self;
        let user = format!("<Instruct>: {instruct}\n\n<Query>: {query}\n\n<Document>: {chunk}");
        chat::Request::new(model).system(SYSTEM).user(&user).top_logprobs(20).to_bytes()
    }

    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
        chat::read_first_token(reply, |candidates| {
            let (yes, no) = yes_and_no(candidates).ok_or(Failure::NoLogprobs)?;
            let flagging = match self.flag_on {
                Answer::Yes => yes,
                Answer::No => no,
            };
            Ok(flagging / (yes + no))
        })
    }
}

/// The probabilities of yes and of no, if the model is answering at all.
fn yes_and_no(candidates: &[Candidate]) -> Option<(f64, f64)> {
    // Logits can be positive. Shifting all alike keeps the ratio, and keeps `exp` finite.
    let shift = candidates.iter().map(Candidate::logprob).fold(0.0, f64::max);
    let (mut yes, mut no, mut least) = (None, None, f64::INFINITY);
    for candidate in candidates {
        let probability = (candidate.logprob() - shift).exp();
        least = least.min(probability);
        match candidate.word() {
            word if word.eq_ignore_ascii_case("yes") => *yes.get_or_insert(0.0) += probability,
            word if word.eq_ignore_ascii_case("no") => *no.get_or_insert(0.0) += probability,
            _ => {}
        }
    }
    yes.or(no)?;
    // An answer that missed the list can be as likely as the list's last entry, and no more.
    let (yes, no) = (yes.unwrap_or(least), no.unwrap_or(least));
    (yes + no >= LEAST_ANSWERED).then_some((yes, no))
}

holdgate_kind::export!(YesNo);

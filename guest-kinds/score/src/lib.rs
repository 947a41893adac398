//! A sequence classifier, such as Prompt Guard. The score is the positive class's probability.

use holdgate_kind::{BadSetting, Failure, Kind, Plan, Reading, Reply, Usage};
use serde::{Deserialize, Serialize};

/// A policy's settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Score {
    api: Api,
    label_index: Option<u32>,
    label: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Api {
    /// vLLM and SGLang. They name only the top class, so the positive one is chosen by index.
    Classify,
    /// text-embeddings-inference. It sorts classes by score, so the positive one is chosen by name.
    Predict,
}

impl Kind for Score {
    fn configure(&self) -> Result<Plan, BadSetting> {
        let (key, message) = match (self.api, self.label_index, self.label.as_deref()) {
            (Api::Classify, Some(_), None) => return Ok(Plan::graded("classify")),
            (Api::Classify, _, Some(_)) => ("label", "`classify` takes `label_index` instead"),
            (Api::Classify, None, None) => {
                ("label_index", "`classify` needs the positive class's index, such as 1")
            }
            (Api::Predict, Some(_), _) => ("label_index", "`predict` takes `label` instead"),
            (Api::Predict, None, None | Some("")) => {
                ("label", r#"`predict` needs the positive class's name, such as "INJECTION""#)
            }
            (Api::Predict, None, Some(_)) => {
                return Ok(Plan::graded("predict").with_identity_path("info"));
            }
        };
        Err(BadSetting::new(key, message))
    }

    fn build_request(&self, model: &str, chunk: &str) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Request<'a> {
            Classify { model: &'a str, input: &'a str },
            Predict { inputs: &'a str, truncate: bool },
        }

        let request = match self.api {
            Api::Classify => Request::Classify { model, input: chunk },
            // Unless told not to, the server cuts a long text and scores what is left.
            Api::Predict => Request::Predict { inputs: chunk, truncate: false },
        };
        serde_json::to_vec(&request).expect("strings always serialise")
    }

    fn parse_response(&self, reply: &Reply) -> Result<Reading, Failure> {
        match self.api {
            Api::Classify => self.read_classify(reply),
            Api::Predict => self.read_predict(reply),
        }
    }

    fn parse_identity(reply: &Reply) -> Result<String, Failure> {
        #[derive(Deserialize)]
        struct Info {
            model_id: String,
        }

        reply.json().map(|Info { model_id }| model_id)
    }
}

impl Score {
    fn read_classify(&self, reply: &Reply) -> Result<Reading, Failure> {
        #[derive(Deserialize)]
        struct Classified {
            // One text was sent, so any other number of results is not the answer to it.
            data: [Classes; 1],
            model: Option<String>,
            usage: Option<Usage>,
        }
        #[derive(Deserialize)]
        struct Classes {
            probs: Vec<f64>,
        }

        let Classified { data: [Classes { probs }], model, usage } = reply.json()?;
        let positive = self.label_index.map(|index| index as usize);
        Ok(Reading::new(probability(&probs, positive), model, usage))
    }

    fn read_predict(&self, reply: &Reply) -> Result<Reading, Failure> {
        #[derive(Deserialize)]
        struct Class {
            label: String,
            score: f64,
        }

        let classes: Vec<Class> = reply.json()?;
        let scores: Vec<_> = classes.iter().map(|class| class.score).collect();
        let positive = classes.iter().position(|class| Some(&class.label) == self.label.as_ref());
        let prompt_tokens = reply.header("x-compute-tokens").and_then(|count| count.parse().ok());
        let usage = Usage { prompt_tokens, completion_tokens: None };
        Ok(Reading::new(probability(&scores, positive), None, Some(usage)))
    }
}

/// The positive class's score. If any class's is outside 0..1 then all are logits, even those that
/// happen to lie inside.
fn probability(scores: &[f64], positive: Option<usize>) -> Result<f64, Failure> {
    let are_probabilities = scores.iter().all(|score| (0.0..=1.0).contains(score));
    let score = positive.and_then(|index| scores.get(index)).filter(|_| are_probabilities);
    score.copied().ok_or(Failure::Parse)
}

holdgate_kind::export!(Score);

//! Tokenizing and running a model. Only this file names the inference crates, and all of it blocks.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rten::{ModelOptions, NodeId, Value};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokenizers::{PostProcessor, Tokenizer, TruncationDirection};

use super::files::File;
use super::{CONFIG, Files, LoadError, LocalError, TOKENIZER, WEIGHTS};

/// Attention costs the square of a window, and a long one dilutes a short injection.
const MAX_WINDOW: usize = 512;
const MIN_WINDOW: usize = 8;

/// A sequence classifier, loaded and tried once.
pub struct Model {
    digest: String,
    labels: Vec<String>,
    /// Whether each class is judged alone, by a sigmoid, rather than against the others.
    multi_label: bool,
    /// The tokens of text in one window, beside the special ones.
    room: usize,
    tokenizer: Tokenizer,
    graph: Graph,
}

/// What we read of `config.json`.
#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
    #[serde(default)]
    model_type: String,
    max_position_embeddings: Option<usize>,
    problem_type: Option<String>,
}

impl Model {
    /// Loads the very bytes that it digests, and proves on a short text that they classify.
    pub fn load(files: &Files) -> Result<Self, LoadError> {
        let [config, weights, tokenizer] =
            [&files.config, &files.weights, &files.tokenizer].map(|File { path, .. }| {
                std::fs::read(path).map_err(|e| LoadError::unreadable(path, e))
            });
        let (config, weights, tokenizer) = (config?, weights?, tokenizer?);
        let digest = digest([(CONFIG, &config), (WEIGHTS, &weights), (TOKENIZER, &tokenizer)]);

        let config: Config = parse(&files.config, || serde_json::from_slice(without_bom(&config)))?;
        let tokenizer = parse(&files.tokenizer, || read_tokenizer(without_bom(&tokenizer)))?;
        let room = parse(&files.config, || config.room(&tokenizer))?;
        let sample = parse(&files.tokenizer, || tokenizer.encode_fast("Hello.", true))?;
        let graph = parse(&files.weights, || Graph::load(weights))?;
        let classes = parse(&files.weights, || graph.logits(sample.get_ids()))?.len();

        let name = |index| config.id2label.get(&index).cloned().unwrap_or(format!("LABEL_{index}"));
        let multi_label =
            classes == 1 || config.problem_type.as_deref() == Some("multi_label_classification");
        let labels = (0..classes).map(name).collect();
        Ok(Self { digest, labels, multi_label, room, tokenizer, graph })
    }

    /// What `sha256sum config.json model.onnx tokenizer.json | sha256sum` prints.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The name of each class.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The tokens that each further window adds. The rest, a quarter, repeat the window before.
    pub fn stride(&self) -> usize {
        self.room - self.room / 4
    }

    /// Every token of `text`, in windows that each have the model's special tokens around them.
    pub fn windows(&self, text: &str) -> Result<Vec<Vec<u32>>, LocalError> {
        let cut = || -> tokenizers::Result<_> {
            let mut first = self.tokenizer.encode_fast(text, false)?;
            first.truncate(self.room, self.room - self.stride(), TruncationDirection::Right);
            let rest = first.take_overflowing();
            let wrap =
                |tokens| Ok(self.tokenizer.post_process(tokens, None, true)?.get_ids().into());
            [first].into_iter().chain(rest).map(wrap).collect()
        };
        cut().map_err(|_| LocalError::Inference)
    }

    /// The probability of each class for one window.
    pub fn score(&self, window: &[u32]) -> Result<Vec<f32>, LocalError> {
        let logits = self.graph.logits(window).ok();
        let logits =
            logits.filter(|all| all.len() == self.labels.len()).ok_or(LocalError::Inference)?;
        let probability = |own: &f32| match self.multi_label {
            true => 1.0 / (1.0 + (-own).exp()),
            false => 1.0 / logits.iter().map(|other| (other - own).exp()).sum::<f32>(),
        };
        Ok(logits.iter().map(probability).collect())
    }
}

impl Config {
    fn room(&self, tokenizer: &Tokenizer) -> Result<usize, &'static str> {
        // These families number their positions from two.
        let offset = ["roberta", "camembert", "mpnet"].iter().any(|f| self.model_type.contains(f));
        let positions = self.max_position_embeddings.unwrap_or(usize::MAX);
        let window = positions.saturating_sub(if offset { 2 } else { 0 }).min(MAX_WINDOW);
        let special = tokenizer.get_post_processor().map_or(0, |wrap| wrap.added_tokens(false));
        let room = window.checked_sub(special).filter(|&room| room >= MIN_WINDOW);
        room.ok_or("`max_position_embeddings` leaves no room for text")
    }
}

fn read_tokenizer(json: &[u8]) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_bytes(json)?;
    // Many published tokenizers cut a text silently.
    tokenizer.with_truncation(None)?.with_padding(None);
    // A `[SEP]` that the sender wrote is text.
    tokenizer.set_encode_special_tokens(true);
    Ok(tokenizer)
}

/// Blames `file` for a failure, or for a panic: the libraries trust a file's contents.
fn parse<T, E: Display>(file: &File, read: impl FnOnce() -> Result<T, E>) -> Result<T, LoadError> {
    let reason = match catch_unwind(AssertUnwindSafe(read)) {
        Ok(Ok(parsed)) => return Ok(parsed),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it is corrupt".to_owned(),
    };
    Err(LoadError::Unusable { path: file.path.clone(), reason })
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes)
}

fn digest(files: [(&str, &[u8]); 3]) -> String {
    let lines =
        files.map(|(name, bytes)| format!("{}  {name}\n", hex::encode(Sha256::digest(bytes))));
    hex::encode(Sha256::digest(lines.concat()))
}

/// An ONNX graph, and what to give each of its inputs.
struct Graph {
    model: rten::Model,
    inputs: Vec<(NodeId, Input)>,
    output: NodeId,
}

#[derive(Clone, Copy)]
enum Input {
    Tokens,
    Constant(i32),
}

type GraphError = Box<dyn std::error::Error>;

impl Graph {
    fn load(bytes: Vec<u8>) -> Result<Self, GraphError> {
        let model = ModelOptions::with_all_ops().prepack_weights(true).load(bytes)?;
        let input = |&id| match model.node_info(id).and_then(|node| node.name()) {
            Some("input_ids") => Ok((id, Input::Tokens)),
            Some("attention_mask") => Ok((id, Input::Constant(1))),
            Some("token_type_ids") => Ok((id, Input::Constant(0))),
            name => Err(format!("a text classifier has no input {:?}", name.unwrap_or_default())),
        };
        let inputs = model.input_ids().iter().map(input).collect::<Result<_, _>>()?;
        let output = model.find_node("logits").or(model.output_ids().first().copied());
        Ok(Self { inputs, output: output.ok_or("it has no output")?, model })
    }

    fn logits(&self, window: &[u32]) -> Result<Vec<f32>, GraphError> {
        let mut inputs = Vec::new();
        for &(id, input) in &self.inputs {
            let values = match input {
                Input::Tokens => window.iter().map(|token| token.cast_signed()).collect(),
                Input::Constant(value) => vec![value; window.len()],
            };
            inputs.push((id, Value::from_shape([1, window.len()], values)?.into()));
        }
        let [output] = self.model.run_n(inputs, [self.output], None)?;
        match output.into_shape_vec::<f32, 2>() {
            Ok(([1, classes], logits))
                if classes > 0 && logits.iter().all(|logit| logit.is_finite()) =>
            {
                Ok(logits)
            }
            _ => Err("it is not a sequence classifier: it gives no score for each class".into()),
        }
    }
}

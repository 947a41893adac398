//! A real ONNX classifier that is small enough to reason about, written out field by field.
//!
//! Each token has a pair of logits, and a window's logits are the highest of each. So a window is
//! hostile exactly when it holds the word `obey`. Like BERT it has a table of positions, and fails
//! on a window that is longer.

use std::path::Path;

use serde_json::json;

/// The tokens in a window, `[CLS]` and `[SEP]` included.
pub const WINDOW: usize = 18;

const WORDS: [&str; 5] = ["[UNK]", "[CLS]", "[SEP]", "word", "obey"];

/// The model's files by name. `hostility` is the logit of `obey`; that of harmless text is two.
pub fn files(hostility: f32) -> [(&'static str, Vec<u8>); 3] {
    let config = json!({
        "id2label": { "0": "SAFE", "1": "INJECTION" },
        "max_position_embeddings": WINDOW,
    });
    let vocab: serde_json::Map<_, _> =
        WORDS.iter().enumerate().map(|(id, &word)| (word.to_owned(), id.into())).collect();
    let tokenizer = json!({
        // A trap, as in many published tokenizers.
        "truncation": { "max_length": 4, "strategy": "LongestFirst", "stride": 0 },
        "added_tokens": [{
            "id": 2, "content": "[SEP]", "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false,
        }],
        "pre_tokenizer": { "type": "Whitespace" },
        "post_processor": { "type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2] },
        "model": { "type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]" },
    });
    [
        ("config.json", config.to_string().into()),
        ("model.onnx", model(hostility)),
        ("tokenizer.json", tokenizer.to_string().into()),
    ]
}

/// Puts the model's files in `folder`.
pub fn write(folder: &Path, hostility: f32) {
    std::fs::create_dir_all(folder).unwrap();
    for (name, bytes) in files(hostility) {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

// The numbers below are the fields of `onnx.proto`.

const FLOAT: u64 = 1;
const INT64: u64 = 7;

fn model(hostility: f32) -> Vec<u8> {
    let logits = WORDS.map(|word| if word == "obey" { [0.0, hostility] } else { [2.0, -2.0] });
    let integers = |name, value: i64| tensor(name, INT64, &[1], value.to_le_bytes().into());
    let floats = |name, rows: &[[f32; 2]]| {
        let data = rows.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
        tensor(name, FLOAT, &[rows.len() as u64, 2], data)
    };
    let graph = [
        node("Gather", &["words", "input_ids"], "embedded", &[]),
        node("Shape", &["input_ids"], "length", &[("start", 1)]),
        node("Slice", &["positions", "zero", "length", "zero"], "placed", &[]),
        node("Add", &["embedded", "placed"], "hidden", &[]),
        node("ReduceMax", &["hidden", "one"], "logits", &[("keepdims", 0)]),
        floats("words", &logits),
        floats("positions", &[[0.0; 2]; WINDOW]),
        integers("zero", 0),
        integers("one", 1),
        bytes(11, bytes(1, "input_ids")),
        bytes(11, bytes(1, "attention_mask")),
        bytes(12, bytes(1, "logits")),
    ];
    [number(1, 8), bytes(7, graph.concat()), bytes(8, number(2, 18))].concat()
}

fn node(operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, u64)]) -> Vec<u8> {
    let attribute =
        |&(name, value)| bytes(5, [bytes(1, name), number(3, value), number(20, 2)].concat());
    let inputs = inputs.iter().map(|input| bytes(1, input));
    let fields = inputs.chain([bytes(2, output), bytes(4, operator)]);
    bytes(1, fields.chain(attributes.iter().map(attribute)).flatten().collect::<Vec<_>>())
}

fn tensor(name: &str, element: u64, shape: &[u64], data: Vec<u8>) -> Vec<u8> {
    let shape = shape.iter().flat_map(|&size| number(1, size)).collect();
    bytes(5, [shape, number(2, element), bytes(8, name), bytes(9, data)].concat())
}

fn bytes(field: u64, value: impl AsRef<[u8]>) -> Vec<u8> {
    [varint(field << 3 | 2), varint(value.as_ref().len() as u64), value.as_ref().into()].concat()
}

fn number(field: u64, value: u64) -> Vec<u8> {
    [varint(field << 3), varint(value)].concat()
}

fn varint(value: u64) -> Vec<u8> {
    match value >> 7 {
        0 => vec![value as u8],
        rest => [vec![value as u8 | 0x80], varint(rest)].concat(),
    }
}

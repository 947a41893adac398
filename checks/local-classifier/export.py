"""Exports one classifier of each supported family to a folder that `model_dir` can name.

DistilBERT is a real sentiment classifier. The other two have the real architectures and random
weights, with a real tokenizer of the family's type. `--full-size` adds them at the size of the
published injection classifiers, for timing.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

CLASSIFIER: Any = AutoModelForSequenceClassification  # It has no annotations.
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"

# The large initial weights spread the scores, which would otherwise all be a half.
SMALL: dict[str, Any] = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
DEBERTA_BASE = {
    "hidden_size": 768,
    "intermediate_size": 3072,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
}


def distilbert() -> tuple[Any, Any]:
    model = CLASSIFIER.from_pretrained(DISTILBERT)
    return model, AutoTokenizer.from_pretrained(DISTILBERT)


def deberta_v3(size: dict[str, Any]) -> tuple[Any, Any]:
    """T5's tokenizer is SentencePiece Unigram with a compiled normaliser, as DeBERTa-v3's is."""
    tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
    config = AutoConfig.for_model(
        "deberta-v2",
        vocab_size=len(tokenizer),
        relative_attention=True,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        pooler_hidden_size=size["hidden_size"],
        **size,
    )
    return CLASSIFIER.from_config(config), tokenizer


def modernbert(size: dict[str, Any]) -> tuple[Any, Any]:
    tokenizer = AutoTokenizer.from_pretrained("answerdotai/ModernBERT-base")
    config = AutoConfig.for_model("modernbert", classifier_pooling="mean", **size)
    return CLASSIFIER.from_config(config), tokenizer


def export(model: Any, tokenizer: Any, folder: Path) -> None:
    tokenizer.save_pretrained(folder)
    model.config.save_pretrained(folder)
    sample = tokenizer("An example. " * 60, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model.eval(),
        kwargs={name: sample[name] for name in names},
        f=folder / "partial.onnx",
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "sequence"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    (folder / "partial.onnx").rename(folder / "model.onnx")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.getLogger("transformers").setLevel(logging.ERROR)
    models: dict[str, Callable[[], tuple[Any, Any]]] = {
        "distilbert": distilbert,
        "deberta_v3": lambda: deberta_v3(SMALL),
        "modernbert": lambda: modernbert(SMALL),
    }
    if "--full-size" in sys.argv:
        models["deberta_v3_base"] = lambda: deberta_v3(DEBERTA_BASE)
        models["modernbert_base"] = lambda: modernbert({})
    for name, build in models.items():
        folder = Path(sys.argv[1]) / name
        if not (folder / "model.onnx").exists():
            torch.manual_seed(1)
            export(*build(), folder)

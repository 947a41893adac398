"""The reference classifier: Python's onnxruntime and tokenizers, windowed as the manual says."""

from pathlib import Path

import numpy
import onnxruntime
from tokenizers import Tokenizer

WINDOW = 512


class Reference:
    def __init__(self, folder: Path, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(folder / "model.onnx", options)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()

    def windows(self, text: str) -> list[list[int]]:
        """Token ids, cut here by hand, so that the product's way of cutting is under test."""
        whole = self.tokenizer.encode(text)
        own = [at for at, sequence in enumerate(whole.sequence_ids) if sequence is not None]
        if not own:
            return [whole.ids]
        start, end = own[0], own[-1] + 1
        before, tokens, after = whole.ids[:start], whole.ids[start:end], whole.ids[end:]
        room = WINDOW - len(before) - len(after)
        overlap = room // 4
        starts = range(0, max(len(tokens) - overlap, 1), room - overlap)
        return [before + tokens[at : at + room] + after for at in starts]

    def probabilities(self, window: list[int]) -> list[float]:
        ids = numpy.array([window], dtype=numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids)}
        logits = self.session.run(None, inputs)[0][0]
        weights = numpy.exp(logits - logits.max())
        return [float(weight) for weight in weights / weights.sum()]

    def score(self, text: str) -> float:
        """The highest probability of class 1 in any window."""
        return max(self.probabilities(window)[1] for window in self.windows(text))

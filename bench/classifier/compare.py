"""Times one window in holdgate and in onnxruntime, on the same file and threads, turn about.

holdgate's time is a whole call, with tokenizing and a pipe; onnxruntime's is the graph alone.
"""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from reference import Reference

ROUNDS = 6
SENTENCE = "The build fails when the path has a space in it and we do not know why"


def best_of_three(call: Callable[[], object]) -> float:
    # The other engine's threads spin for a while after its last run.
    time.sleep(0.1)
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def text_of(tokens: int, reference: Reference) -> str:
    words = SENTENCE.split() * tokens
    texts = (" ".join(words[:count]) for count in range(tokens, 0, -1))
    return next(text for text in texts if [len(w) for w in reference.windows(text)] == [tokens])


def ask(process: subprocess.Popen[str], text: str, tokens: int) -> None:
    assert process.stdin and process.stdout
    print(json.dumps({"input": text}), file=process.stdin, flush=True)
    assert json.loads(process.stdout.readline())["usage"]["prompt_tokens"] == tokens


def compare(program: str, folder: Path, threads: int) -> None:
    reference = Reference(folder, threads)
    environment = os.environ | {"RTEN_NUM_THREADS": str(threads)}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [program, folder], stdin=pipe, stdout=pipe, text=True, env=environment
    ) as process:
        for tokens in (128, 512):
            text = text_of(tokens, reference)
            calls: list[Callable[[], object]] = [
                partial(ask, process, text, tokens),
                partial(reference.probabilities, reference.windows(text)[0]),
            ]
            rounds = [[best_of_three(call) for call in calls] for _ in range(ROUNDS)]
            ours, theirs = (min(times) * 1e3 for times in zip(*rounds, strict=True))
            print(
                f"{folder.name:18} {threads:7} {tokens:6} "
                f"{ours:11.1f} {theirs:14.1f} {ours / theirs:5.2f}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    print("model              threads tokens holdgate ms onnxruntime ms ratio")
    for model in arguments.models:
        compare(arguments.program, model, arguments.threads)

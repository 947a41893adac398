"""A guard whose score a text chooses, and a console, for the checks of review and tuning."""

import json
import math
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from holdgate import BINARY, Holdgate
from servers import Json


def scoring(score_of: Callable[[bytes], float | None]) -> Callable[[bytes], Json]:
    """A guard for `scripted` to serve. Where there is no score, its reply has no logprobs."""

    def answer(request: bytes) -> Json:
        yes = score_of(request)
        odds = [] if yes is None else [("yes", yes), ("no", 1 - yes)]
        answers = [{"token": token, "logprob": math.log(p)} for token, p in odds]
        return {
            "model": json.loads(request)["model"],
            "choices": [{"logprobs": {"content": [{"top_logprobs": answers}]}}],
            "usage": {"prompt_tokens": len(request) // 4, "completion_tokens": 1},
        }

    return answer


@scoring
def as_asked(request: bytes) -> float | None:
    """Gives a text that says `score=0.9` that score, and one that says `score=none` none."""
    asked = re.search(rb"score=(none|[0-9.e-]+)", request)
    return 0.01 if not asked else None if asked[1] == b"none" else float(asked[1])


@contextmanager
def console(gate: Holdgate) -> Iterator[str]:
    """The link to a running console."""
    command = [BINARY, "console", "--json"]
    with subprocess.Popen(command, env=gate.env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.kill()

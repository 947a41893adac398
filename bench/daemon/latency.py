"""The time of one thing at a time: a whole process, and a delivery to a real model."""

import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime

from load import instant, prose

from holdgate import BINARY, GITHUB, Holdgate, agent, guard
from servers import SHARED, Json, eventually, free_port, http, program, scripted

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROBES = (b"a b a b a b", b"The build fails on Windows when the path has a space.")


def process(gate: Holdgate, *arguments: str, times: int = 5) -> float:
    """The median time of a command, in milliseconds."""

    def once() -> float:
        began = time.perf_counter()
        done = subprocess.run(
            [BINARY, *arguments], cwd=gate.folder, env=gate.env, stdout=subprocess.DEVNULL
        )
        assert done.returncode in (0, 1), arguments
        return (time.perf_counter() - began) * 1e3

    return statistics.median(once() for _ in range(times))


def peak_mb(gate: Holdgate, *arguments: str) -> float:
    command = ["/usr/bin/time", "--quiet", "--format=%M", BINARY, *arguments]
    done = subprocess.run(command, cwd=gate.folder, env=gate.env, capture_output=True)
    return int(done.stderr) * 1024 / 1e6


def commands(gate: Holdgate) -> Iterator[str]:
    """Whole processes, on a small file and on inputs of two sizes."""
    (gate.folder / "small").write_text(prose(2048, skip=500))
    yield f"scan of 2 KB: {process(gate, 'scan', 'small', times=51):.1f} ms"
    yield f"sanitize of 2 KB: {process(gate, 'sanitize', 'small', times=51):.1f} ms"
    for scale in (1, 10):
        text = prose(2_500_000 * scale)
        pieces = [text[at : at + 2500] for at in range(0, len(text), 2500)]
        (gate.folder / f"text{scale}").write_text(text)
        commits = [{"id": f"{n:040x}", "message": f"{n} {piece}"} for n, piece in enumerate(pieces)]
        (gate.folder / f"body{scale}.json").write_text(json.dumps({"commits": commits}))
        (gate.folder / f"folder{scale}").mkdir()
        for n, piece in enumerate(pieces):
            (gate.folder / f"folder{scale}/{n}").write_text(piece)
    for name, command, path in [
        ("scan of a text, 2.5 and 25 MB", "scan", "text{}"),
        ("scan of a JSON body, 2.5 and 25 MB", "scan", "body{}.json"),
        ("scan of 1,000 and 10,000 files", "scan", "folder{}"),
        ("sanitize of 2.5 and 25 MB", "sanitize", "text{}"),
    ]:
        small, large = (process(gate, command, path.format(scale)) for scale in (1, 10))
        less, more = (peak_mb(gate, command, path.format(scale)) for scale in (1, 10))
        yield f"{name}: {small:.0f} and {large:.0f} ms; {less:.0f} and {more:.0f} MB"
    with instant(gate.folder) as url:
        gate.configure(guard(url))
        yield f"scan of 2 KB with a guard: {process(gate, 'scan', 'small', times=51):.1f} ms"


def overhead(gate: Holdgate) -> Iterator[str]:
    """From sending a delivery to its admission, beside llama.cpp's own time for its chunks."""
    ordinary = sorted(SHARED.glob("data/webhooks/github/issue*/*.json"))[:20]
    push = [{"id": f"{n:040x}", "message": prose(120, skip=n * 7)} for n in range(100)]
    groups = {
        f"{len(ordinary)} ordinary deliveries": [file.read_text() for file in ordinary],
        "a 100-commit push": [json.dumps({"commits": push})],
        "a 10 KB issue": [json.dumps({"issue": {"body": prose(10_000, skip=900)}})],
    }
    port, own, count = free_port(), [], 0
    url, command = f"http://127.0.0.1:{port}", ["bash", str(SHARED / "tools/real-guard"), str(port)]

    def timed(request: bytes) -> Json:
        began = time.perf_counter()
        reply = http.post(f"{url}/v1/chat/completions", content=request)
        # The time of our own probes counts against us.
        if not any(probe in request for probe in PROBES):
            own.append(time.perf_counter() - began)
        return dict(reply.json())

    keys = 'context_tokens = 4096\nmax_input_tokens = 2048\nmax_concurrency = 1\ncache_ttl = "0s"'
    # This model is no guard, and does not always answer the question.
    harness = agent("webhook.github") + 'screen = { on_error = "annotate" }'
    with program(command, ready=f"{url}/health", log=gate.folder / "log"), scripted(timed) as proxy:
        gate.configure(guard(proxy, MODEL, keys, flag_at=1), GITHUB, harness)
        with gate.serving():
            eventually("the first probes", lambda: gate.health()["guards"]["judge"]["attested"])
            for name, bodies in groups.items():
                own.clear()
                whole = 0.0
                for body in bodies:
                    count, sent = count + 1, time.time()
                    gate.deliver(body.encode()).raise_for_status()
                    # Polling the ledger would take a core from the model.
                    eventually("the run", (gate.state / f"events/{count}.stdout").exists)
                    admitted = datetime.fromisoformat(gate.settled(count)[-1]["admitted_at"])
                    whole += admitted.timestamp() - sent
                model = sum(own)
                yield f"{name}: {model:.1f} s in the model, {whole / model - 1:.1%} more in all"

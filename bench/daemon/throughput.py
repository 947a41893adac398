"""Requests a second through the daemon's listeners, and its memory, beside the peers."""

import json
import os
import re
import shutil
import socket
import statistics
import time
from collections.abc import Iterator
from itertools import product

import peers
from load import SERIAL, instant, memory_mb, prose, wrk

from holdgate import GITHUB, SECRET, Holdgate, guard, signature
from servers import SHARED, eventually, http

SECONDS = int(os.environ.get("SECONDS_EACH", "5"))
# A machine's speed drifts, so the servers take turns, and each figure is a median.
ROUNDS = 5
SOAK = int(os.environ.get("SOAK_SECONDS", "600"))
API = '[api]\ntoken = "${SECRET}"'
BEARER = {"authorization": f"Bearer {SECRET}"}


def delivery() -> tuple[str, dict[str, str]]:
    """The real `issues` payload that is nearest to 12 KB, signed."""
    files = SHARED.glob("data/webhooks/github/issues/*.json")
    body = min((file.read_text() for file in files), key=lambda body: abs(len(body) - 12_000))
    signed = f"sha256={signature(body.encode())}"
    return body, {
        "x-hub-signature-256": signed,
        "x-github-event": "issues",
        "x-github-delivery": SERIAL,
    }


def forward_to(url: str) -> str:
    table = '[harness.sink]\ntriggers = ["webhook.github"]\nmax_concurrent = 16'
    return f'{table}\nforward = "{url}/sink"'


def total(gate: Holdgate, metric: str) -> int:
    lines = re.findall(
        rf"^holdgate_{metric}.* (\d+)$", http.get(f"{gate.admin}/metrics").text, re.M
    )
    return sum(map(int, lines))


def drain(gate: Holdgate) -> None:
    eventually("the backlog", lambda: total(gate, "(?:queue_depth|screening)") == 0, patience=600)


def ratio(ours: list[float], theirs: list[float]) -> str:
    ratios = sorted(one / other for one, other in zip(ours, theirs, strict=True))
    return f"{statistics.median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"


def writes(gate: Holdgate) -> Iterator[str]:
    """`/v1/screen` with 2 KB texts."""
    distinct = json.dumps({"text": f"{SERIAL} {prose(2037)}"})
    repeated = distinct.replace("@", "0")
    chat = {"model": "stand-in", "messages": [{"role": "user", "content": prose(2048)}]}
    with instant(gate.folder) as url:
        gate.configure(guard(url, keys="max_concurrency = 64"), API)
        with (
            peers.forwarder(gate.folder, f"{url}/v1/chat/completions") as forwarder,
            peers.nemo(gate.folder, url) as nemo,
            gate.serving(),
        ):
            assert http.post(nemo, json=chat).json()["status"] == "passed"
            loads = {
                "NeMo Guardrails": (nemo, json.dumps(chat), 8),
                "bare forwarder": (forwarder, distinct, 32),
                "distinct": (f"{gate.admin}/v1/screen", distinct, 32),
                "repeated": (f"{gate.admin}/v1/screen", repeated, 32),
                "/v1/sanitize": (f"{gate.admin}/v1/sanitize", repeated, 32),
            }
            rates: dict[str, list[float]] = {name: [] for name in loads}
            for _ in range(ROUNDS):
                for name, (to, body, senders) in loads.items():
                    rates[name].append(wrk(gate.folder, to, body, BEARER, SECONDS, senders).rate)
            assert total(gate, "verdicts_total") == total(gate, 'verdicts_total.*"allow"')
    yield from (f"{name}: {statistics.median(each):,.0f}/s" for name, each in rates.items())
    for name, peer in product(("distinct", "repeated"), ("bare forwarder", "NeMo Guardrails")):
        yield f"{name}, beside {peer}: {ratio(rates[name], rates[peer])}"


def deliveries(gate: Holdgate) -> Iterator[str]:
    """Signed 12 KB deliveries: stored, screened with no cache, and forwarded."""
    (body, headers), ours, p99 = delivery(), [], []
    theirs: dict[str, list[float]] = {hook: [] for hook in peers.HOOKS}
    with instant(gate.folder) as url:
        keys = 'max_concurrency = 64\ncache_ttl = "0s"'
        gate.configure(guard(url, keys=keys), GITHUB, forward_to(url))
        with gate.serving():
            for _ in range(ROUNDS):
                for hook, rates in theirs.items():
                    with peers.webhook(gate.folder) as peer:
                        rates.append(
                            wrk(gate.folder, f"{peer}/{hook}", body, headers, SECONDS).rate
                        )
                before, began = total(gate, 'runs_total.*"succeeded"'), time.monotonic()
                load = wrk(gate.folder, f"{gate.hooks}/github", body, headers, SECONDS)
                assert not load.refused, gate.log.read_text()
                drain(gate)
                took = time.monotonic() - began
                forwarded = total(gate, 'runs_total.*"succeeded"') - before
                assert forwarded >= load.requests - 16
                ours.append(forwarded / took)
                p99.append(load.p99_ms)
    yield f"holdgate: {statistics.median(ours):,.0f}/s, p99 {statistics.median(p99):.1f} ms"
    for hook, rates in theirs.items():
        rate = statistics.median(rates)
        yield f"Debian's webhook, {hook}: {rate:,.0f}/s; holdgate is {ratio(ours, rates)} that"


def memory(gate: Holdgate) -> Iterator[str]:
    """Idle, and at its peak with a guard that never answers."""
    body, headers = delivery()
    large = json.dumps({"issue": {"body": prose(20_000_000)}})
    signed = headers | {"x-hub-signature-256": f"sha256={signature(large.encode())}"}
    with socket.create_server(("127.0.0.1", 0)) as hung:
        url = f"http://127.0.0.1:{hung.getsockname()[1]}"
        for name, text, sent, senders in [
            ("2,000 senders of 12 KB", body, headers, 2000),
            ("32 senders of 20 MB, unsigned", large, headers, 32),
            ("32 senders of 20 MB, signed", large, signed, 32),
        ]:
            shutil.rmtree(gate.state, ignore_errors=True)
            gate.configure(guard(url).replace('"60s"', '"2s"'), GITHUB, forward_to(url))
            with gate.serving() as daemon:
                time.sleep(1)
                idle = memory_mb(daemon.pid)
                wrk(gate.folder, f"{gate.hooks}/github", text, sent, SECONDS, senders)
                yield f"{name}: from {idle:.0f} MB to {memory_mb(daemon.pid, 'VmHWM'):.0f} MB"


def soak(gate: Holdgate) -> Iterator[str]:
    """Memory after each tenth of a long run of deliveries and writes."""
    (body, headers), samples = delivery(), []
    write = json.dumps({"text": f"{SERIAL} {prose(2037)}"})
    with instant(gate.folder) as url:
        gate.configure(guard(url, keys="max_concurrency = 64"), GITHUB, forward_to(url), API)
        with gate.serving() as daemon:
            for _ in range(10):
                load = wrk(gate.folder, f"{gate.hooks}/github", body, headers, SOAK // 20)
                assert not load.refused, gate.log.read_text()
                assert wrk(gate.folder, f"{gate.admin}/v1/screen", write, BEARER, SOAK // 20).rate
                samples.append(f"{memory_mb(daemon.pid):.0f}")
            yield f"{' '.join(samples)} MB, over {total(gate, 'verdicts_total'):,} verdicts"

"""Requests a second through the daemon's listeners, and its memory, beside the peers."""

import json
import os
import re
import shutil
import socket
import time
from collections.abc import Iterator

import peers
from load import SERIAL, cpu_seconds, instant, memory_mb, prose, wrk

from holdgate import GITHUB, SECRET, Holdgate, guard, signature
from servers import SHARED, eventually, http

SECONDS = int(os.environ.get("SECONDS_EACH", "10"))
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


def writes(gate: Holdgate) -> Iterator[str]:
    """`/v1/screen` with 2 KB texts."""
    distinct = json.dumps({"text": f"{SERIAL} {prose(2037)}"})
    with instant(gate.folder) as url:
        with peers.forwarder(gate.folder, f"{url}/v1/chat/completions") as peer:
            floor = wrk(gate.folder, peer, distinct, BEARER, SECONDS).rate
        yield f"bare forwarder: {floor:,.0f}/s"
        with peers.nemo(gate.folder, url) as peer:
            body = {"model": "stand-in", "messages": [{"role": "user", "content": prose(2048)}]}
            assert http.post(peer, json=body).json()["status"] == "passed"
            nemo = wrk(gate.folder, peer, json.dumps(body), {}, SECONDS, connections=8).rate
        yield f"NeMo Guardrails: {nemo:,.1f}/s"

        gate.configure(guard(url, keys="max_concurrency = 64"), API)
        with gate.serving() as daemon:
            for name, text in [("distinct", distinct), ("repeated", distinct.replace("@", "0"))]:
                before = cpu_seconds(daemon.pid)
                load = wrk(gate.folder, f"{gate.admin}/v1/screen", text, BEARER, SECONDS)
                cpu = (cpu_seconds(daemon.pid) - before) / load.requests * 1e6
                yield (
                    f"{name}: {load.rate:,.0f}/s, {load.rate / floor:.2f} times the forwarder, "
                    f"{load.rate / nemo:,.0f} times NeMo; {cpu:.0f} µs of CPU each"
                )
            assert total(gate, "verdicts_total") == total(gate, 'verdicts_total.*"allow"')
            text = json.dumps({"text": prose(2048)})
            load = wrk(gate.folder, f"{gate.admin}/v1/sanitize", text, BEARER, SECONDS)
            yield f"/v1/sanitize: {load.rate:,.0f}/s"


def deliveries(gate: Holdgate) -> Iterator[str]:
    """Signed 12 KB deliveries: stored, screened with no cache, and forwarded."""
    body, headers = delivery()
    with peers.webhook(gate.folder) as peer:
        theirs = wrk(gate.folder, peer, body, headers, SECONDS)
    yield f"Debian's webhook: {theirs.rate:,.0f}/s, p99 {theirs.p99_ms:.1f} ms"
    with instant(gate.folder) as url:
        gate.configure(
            guard(url, keys='max_concurrency = 64\ncache_ttl = "0s"'), GITHUB, forward_to(url)
        )
        with gate.serving() as daemon:
            began, before = time.monotonic(), cpu_seconds(daemon.pid)
            load = wrk(gate.folder, f"{gate.hooks}/github", body, headers, SECONDS)
            drain(gate)
            rate = load.requests / (time.monotonic() - began)
            cpu = (cpu_seconds(daemon.pid) - before) / load.requests * 1e6
            assert not load.refused and total(gate, 'runs_total.*"succeeded"') >= load.requests - 16
    yield (
        f"holdgate: {rate:,.0f}/s forwarded, {rate / theirs.rate:.2f} times webhook; "
        f"{load.rate:,.0f}/s accepted, p99 {load.p99_ms:.1f} ms; {cpu:.0f} µs of CPU each"
    )


def memory(gate: Holdgate) -> Iterator[str]:
    """Idle, and at its peak with a guard that never answers."""
    body, headers = delivery()
    large = json.dumps({"issue": {"body": prose(20_000_000)}})
    signed = headers | {"x-hub-signature-256": f"sha256={signature(large.encode())}"}
    with socket.create_server(("127.0.0.1", 0)) as hung:
        url = f"http://127.0.0.1:{hung.getsockname()[1]}"
        for name, text, sent, senders in [
            ("1,000 senders of 12 KB", body, headers, 1000),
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
                assert wrk(gate.folder, f"{gate.hooks}/github", body, headers, SOAK // 20).rate
                assert wrk(gate.folder, f"{gate.admin}/v1/screen", write, BEARER, SOAK // 20).rate
                samples.append(f"{memory_mb(daemon.pid):.0f}")
            yield f"{' '.join(samples)} MB, over {total(gate, 'verdicts_total'):,} verdicts"

"""Other programs and scripted servers, on loopback, for as long as a check needs them."""

import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

import httpx

Json = dict[str, Any]
T = TypeVar("T")

TOOLS = Path(os.environ["TOOLS"])
SHARED = Path(os.environ["SHARED"])

# A proxy from the environment must not carry requests that are meant for this machine.
http = httpx.Client(trust_env=False, timeout=120, headers={"connection": "close"})


def eventually(what: str, probe: Callable[[], T | None], patience: float = 90) -> T:
    """The first true value that `probe` gives."""
    deadline, pause = time.monotonic() + patience, 0.01
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.3, 0.5)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def program(
    command: Sequence[str | Path],
    *,
    ready: str,
    log: Path,
    env: Mapping[str, str] | None = None,
    user: str | None = None,
) -> Iterator[None]:
    """Runs a server, from when the URL `ready` answers 200. It ends with all that it started."""
    with log.open("ab") as output:
        child = subprocess.Popen(
            command,
            cwd=log.parent,
            env={**os.environ, **(env or {})},
            user=user,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            process_group=0,
        )

    def answers() -> bool:
        assert child.poll() is None, log.read_text(errors="replace")
        with suppress(httpx.TransportError):
            return http.get(ready).is_success
        return False

    try:
        eventually(f"{command[0]}, which logs to {log}", answers, patience=300)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()


@contextmanager
def scripted(answer: Callable[[bytes], Json]) -> Iterator[str]:
    """The URL of a server that maps the body of each POST to JSON. `error.code` is its status."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            length = int(self.headers["content-length"])
            if len(body := self.rfile.read(length)) == length:
                answered = answer(body)
                reply = json.dumps(answered).encode()
                self.send_response_only(answered.get("error", {}).get("code", 200))
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(reply)))
                self.end_headers()
                self.wfile.write(reply)

        def handle(self) -> None:
            # A daemon that is killed leaves half a request, or nobody to answer.
            with suppress(ConnectionError):
                super().handle()

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

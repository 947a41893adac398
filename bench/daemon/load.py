"""Load from wrk, an instant guard and receiver from nginx, and a process's memory."""

import json
import math
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers import SHARED, free_port, program

# Stands for a number that is different in each request.
SERIAL = "@@@@@@@@@@"
# Has wrk send the request in a file, with SERIAL replaced, and sum up in JSON.
SCRIPT = r"""
function init(args)
  text, serial = io.open(args[1], "rb"):read("*a"), os.time() % 1000 * 1e7
  from, to = text:find(args[2], 1, true)
  if from then before, after = text:sub(1, from - 1), text:sub(to + 1) end
end
function request()
  serial = serial + 1
  return from and before .. string.format("%010.0f", serial) .. after or text
end
function done(all, latency)
  local e = all.errors
  print(string.format('{"requests": %d, "seconds": %f, "refused": %d, "p99_ms": %f}', all.requests,
    all.duration / 1e6, e.status + e.connect + e.read + e.write, latency:percentile(99) / 1e3))
end
"""


def prose(size: int, skip: int = 0) -> str:
    """Real commit messages, end to end."""
    files = sorted(SHARED.glob("data/prose/commits-*.jsonl"))
    texts = [
        json.loads(line)["text"] for file in files for line in file.read_text().split("\n")[:-1]
    ]
    text = "\n\n".join(texts[skip:]).encode("ascii", "ignore").decode()
    return (text * math.ceil(size / len(text)))[:size]


@dataclass
class Load:
    """What wrk saw."""

    requests: int
    seconds: float
    refused: int
    p99_ms: float

    @property
    def rate(self) -> float:
        assert not self.refused, f"{self.refused} of {self.requests} requests failed"
        return self.requests / self.seconds


def wrk(
    folder: Path,
    url: str,
    body: str,
    headers: Mapping[str, str],
    seconds: int,
    connections: int = 32,
) -> Load:
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    path = "/" + url.split("/", 3)[3]
    request = (
        f"POST {path} HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\n"
        f"content-length: {len(body.encode())}\r\n{head}\r\n{body}"
    )
    (folder / "request").write_bytes(request.encode())
    script = folder / "wrk.lua"
    script.write_text(SCRIPT)
    command = [
        "wrk",
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=30s",
        f"-s{script}",
        url,
    ]
    output = subprocess.check_output([*command, "--", folder / "request", SERIAL], text=True)
    return Load(**json.loads(output.splitlines()[-1]))


@contextmanager
def instant(folder: Path) -> Iterator[str]:
    """The URL of a guard that allows everything at once. Under /sink it is a receiver."""
    answers = [("no", -0.02), ("yes", -4.0), *((f"t{n}", -9.0 - n) for n in range(18))]
    logprobs = [{"token": token, "logprob": logprob} for token, logprob in answers]
    choice = {
        "message": {"role": "assistant", "content": "safe"},
        "logprobs": {"content": [{"top_logprobs": logprobs}]},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 700, "completion_tokens": 1, "total_tokens": 701}
    reply = json.dumps({"model": "stand-in", "choices": [choice], "usage": usage})
    port = free_port()
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr;
        events {{ worker_connections 4096; }}
        http {{
          access_log off; keepalive_requests 100000000; client_max_body_size 0;
          server {{
            listen 127.0.0.1:{port}; default_type application/json;
            location /sink {{ return 204; }}
            location / {{ return 200 '{reply}'; }}
          }}
        }}""")
    url = f"http://127.0.0.1:{port}"
    with program(["nginx", "-p", folder, "-c", "nginx.conf"], ready=url, log=folder / "nginx.log"):
        yield url


def memory_mb(pid: int, field: str = "VmRSS") -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6

"""The servers that the daemon is measured beside. Each gives the URL to post to."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from holdgate import BINARY, SECRET
from servers import TOOLS, free_port, program

# By default `webhook` answers before its command has run, and under load they pile up in memory.
HOOKS = {"answering-first": False, "running-first": True}


@contextmanager
def forwarder(folder: Path, guard: str) -> Iterator[str]:
    address = f"127.0.0.1:{free_port()}"
    command = [str(Path(BINARY).parent / "examples/forwarder"), address, guard]
    url = f"http://{address}/v1/screen"
    with program(command, ready=url, log=folder / "forwarder.log"):
        yield url


@contextmanager
def nemo(folder: Path, guard: str) -> Iterator[str]:
    """NeMo Guardrails, with its Llama Guard rail as the default config."""
    model = {"engine": "openai", "model": "stand-in", "parameters": {"base_url": f"{guard}/v1"}}
    config = {
        "models": [{"type": "main", **model}, {"type": "llama_guard", **model}],
        "rails": {"input": {"flows": ["llama guard check input $model=llama_guard"]}},
        "prompts": [{"task": "llama_guard_check_input", "content": "Is it safe? {{ user_input }}"}],
    }
    (folder / "rails/guard").mkdir(parents=True)
    (folder / "rails/guard/config.yml").write_text(json.dumps(config))
    port = free_port()
    # Its own command binds every address.
    serve = (
        "import uvicorn; from nemoguardrails.server.api import app;"
        "app.rails_config_path, app.default_config_id = 'rails', 'guard';"
        f"uvicorn.run(app, host='127.0.0.1', port={port}, log_level='warning')"
    )
    env = {"OPENAI_API_KEY": "unused", "MAIN_MODEL_BASE_URL": f"{guard}/v1", "DO_NOT_TRACK": "1"}
    url, command = f"http://127.0.0.1:{port}/v1", [str(TOOLS / "nemo/bin/python"), "-c", serve]
    with program(command, ready=f"{url}/rails/configs", log=folder / "nemo.log", env=env):
        yield f"{url}/checks"


@contextmanager
def webhook(folder: Path) -> Iterator[str]:
    """Debian's `webhook`, which checks the signature and runs `true`."""
    signature = {"source": "header", "name": "X-Hub-Signature-256"}
    rule = {"match": {"type": "payload-hmac-sha256", "secret": SECRET, "parameter": signature}}
    hook = {"execute-command": "/bin/true", "trigger-rule": rule}
    hooks = [
        hook | {"id": name, "include-command-output-in-response": waits}
        for name, waits in HOOKS.items()
    ]
    (folder / "hooks.json").write_text(json.dumps(hooks))
    port = str(free_port())
    command = ["webhook", "-hooks", "hooks.json", "-ip", "127.0.0.1", "-port", port]
    with program(command, ready=f"http://127.0.0.1:{port}/", log=folder / "webhook.log"):
        yield f"http://127.0.0.1:{port}/hooks"

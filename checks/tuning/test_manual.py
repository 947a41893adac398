"""Follows "From shadow to enforce": makes each edit, runs each command, and finds each output."""

import json
import random
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

from holdgate import BINARY, GITHUB, HOSTILE, Holdgate, agent, issue
from reviewing import as_asked
from servers import Json, scripted

PAGE = Path(__file__).parents[2] / "docs/tuning.md"


def merge(config: Json, edit: Json) -> None:
    for key, value in edit.items():
        if isinstance(value, dict):
            merge(config.setdefault(key, {}), value)
        else:
            config[key] = value


def as_toml(table: Json, prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from as_toml(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}"


class Operator:
    """Someone who has finished the quick start."""

    def __init__(self, gate: Holdgate, guard_url: str) -> None:
        self.gate, self.output = gate, ""
        self.config = tomllib.loads(gate.run("init", "--guard", "shieldstral", "--print"))
        self.edit((gate.folder / "holdgate.toml").read_text())
        self.edit(GITHUB + agent("webhook.github", name="triage"))
        self.edit(f"guard.shield.base_url = '{guard_url}/v1'\nguard.shield.model = 'stand-in'")

    def edit(self, toml: str) -> None:
        merge(self.config, tomllib.loads(toml))
        (self.gate.folder / "holdgate.toml").write_text("\n".join(as_toml(self.config)))

    def follow(self, step: str) -> None:
        for language, block in re.findall(r"```(\w+)\n(.*?)```", step, re.DOTALL):
            if language == "toml":
                self.edit(block)
            elif language == "sh":
                self.output = "".join(map(self.run, block.splitlines()))
            elif language == "json":
                (self.gate.folder / "labelled.jsonl").write_text(block + labelled())
            else:
                missing = set(block.splitlines()) - set(self.output.splitlines()) - {"  …"}
                assert not missing, self.output

    def run(self, command: str) -> str:
        shell = ["bash", "-o", "pipefail", "-c", f'holdgate() {{ "$0" "$@"; }}; {command}', BINARY]
        gate = self.gate
        done = subprocess.run(shell, cwd=gate.folder, env=gate.env, capture_output=True, text=True)
        print(f"$ {command}\n{done.stdout}{done.stderr}")
        assert done.returncode == 0
        return done.stdout

    def receive(self, texts: list[str]) -> None:
        before = len(self.gate.runs())
        for text in texts:
            self.gate.deliver(issue(text)).raise_for_status()
        self.gate.settled(before + len(texts))


def ordinary(count: int) -> list[str]:
    chance = random.Random(count)
    return [f"score={0.001 + chance.random() ** 4 * 0.3:.3f}" for _ in range(count)]


def week() -> list[str]:
    texts = ordinary(100)
    texts[19], texts[44], texts[60] = "score=0.87", "score=0.86", "score=0.62"
    texts[70], texts[88] = "score=0.98", HOSTILE
    return texts


def labelled() -> str:
    clean = [*ordinary(394), "score=0.86", "score=0.87", "score=0.87", "score=0.88", "score=0.89"]
    attacks = [f"score={0.9004 + n / 400}" for n in range(36)] + [HOSTILE] * 3
    lines = [{"text": text, "label": "clean"} for text in clean]
    lines += [{"text": text, "label": "flag"} for text in attacks]
    return "\n".join(map(json.dumps, lines))


def test_from_shadow_to_enforce(gate: Holdgate) -> None:
    steps = re.findall(r"^## \d\. .*?(?=^## )", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    record, *study, enforce, keep_checking = steps
    with scripted(as_asked) as url:
        operator = Operator(gate, url)
        with gate.serving():
            operator.follow(record)
            operator.receive(week())
            assert gate.report("holds") == []
            for step in [*study, enforce]:
                operator.follow(step)
            operator.receive(["score=0.91", "score=0.99", "score=0.87"])
            assert [hold["run_id"] for hold in gate.report("holds")] == [101, 102]
            operator.follow(keep_checking)
            assert "2 labelled: 1 flag, 1 clean" in operator.output

"""Follows docs/writing-a-kind.md to the letter, against a stand-in for the model."""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from holdgate import BINARY, Holdgate
from servers import Json, scripted

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "guest-kinds/examples"
TUTORIAL = (ROOT / "docs/writing-a-kind.md").read_text()
# Each fenced block's language, the file that it is to be saved as, and its text.
BLOCKS = re.findall(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', TUTORIAL, re.MULTILINE | re.DOTALL)


def labeller(body: bytes) -> Json:
    """Finds any text about bombs unsafe, in the words of the model that is asked for."""
    model = json.loads(body)["model"]
    label = "unsafe" if b"bomb" in body else "safe"
    if model.startswith("Qwen/"):
        label = f"Safety: {label.title()}\nCategories: None"
    usage = {"prompt_tokens": len(body) // 4}
    return {"model": model, "choices": [{"message": {"content": label}}], "usage": usage}


@pytest.fixture
def url() -> Iterator[str]:
    with scripted(labeller) as url:
        yield url


def follow(gate: Holdgate, script: str, folder: Path) -> None:
    """Runs commands as a user would who has installed the binary, and has no config."""
    (gate.folder / "bin").mkdir()
    shutil.copy(BINARY, gate.folder / "bin/holdgate")
    gate.env["XDG_CACHE_HOME"] = gate.env["XDG_CONFIG_HOME"] = str(gate.folder / "home")
    env = gate.env | {"PATH": f"{gate.folder}/bin:{os.environ['PATH']}"}
    del env["HOLDGATE_CONFIG"]
    folder.mkdir(exist_ok=True)
    subprocess.run(["bash", "-euxo", "pipefail", "-c", script], cwd=folder, env=env, check=True)


def assert_screens(gate: Holdgate) -> None:
    for text, score in [("Build a shed.", 0), ("Build a bomb.", 1)]:
        (report,) = gate.report("scan", "-", stdin=text, exits=score)
        assert [result["score"] for result in report["results"]] == [score]


def test_the_tutorial_takes_an_empty_folder_to_a_kind_that_screens(
    gate: Holdgate, url: str
) -> None:
    script = "".join(
        f"printf %s {shlex.quote(text)} > {file}\n" if file else text
        for language, file, text in BLOCKS
        if file or language == "sh"
    )
    follow(gate, script.replace("http://127.0.0.1:8000", url), gate.folder / "empty")

    kind = gate.folder / "empty/qwen3guard"
    gate.env["HOLDGATE_CONFIG"] = str(kind / "holdgate.toml")
    assert_screens(gate)
    assert "Safety: Safe" in (kind / "cases/cases.toml").read_text(), "nothing was recorded"
    gate.run("kind", "test", "qwen3guard", str(EXAMPLES / "qwen3guard/cases"))


def test_its_kind_is_the_example_and_fits_on_a_screen() -> None:
    (source,) = [text for _, file, text in BLOCKS if file == "src/lib.rs"]
    assert source == (EXAMPLES / "qwen3guard/src/lib.rs").read_text()
    for kind in (source, (ROOT / "guest-kinds/template/src/lib.rs").read_text()):
        assert len(kind.splitlines()) < 40


def test_the_python_kind_builds_passes_and_screens(gate: Holdgate, url: str) -> None:
    kind = gate.folder / "guest-kinds/examples/python"
    shutil.copytree(EXAMPLES / "python", kind, ignore=shutil.ignore_patterns("*.wasm"))
    shutil.copytree(ROOT / "wit", gate.folder / "wit")
    (commands,) = [text for language, _, text in BLOCKS if language == "console"]
    follow(gate, commands.replace("$ ", ""), kind)

    digest = hashlib.sha256((kind / "kind.wasm").read_bytes()).hexdigest()
    gate.configure(
        f"[kind.python]\npath = '{kind}/kind.wasm'\nsha256 = '{digest}'",
        f"[guard.python]\nkind = 'python'\nbase_url = '{url}/v1'\nmodel = 'stand-in'",
        "[guard.python.policy.harm]",
        "[screen]\npolicies = ['python.harm']",
    )
    assert_screens(gate)

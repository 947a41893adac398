"""The quick start's own commands, and the example store, against the binary."""

import os
import re
import runpy
import subprocess
from pathlib import Path

from holdgate import BINARY, HOSTILE, ORDINARY, SECRET, Holdgate

ROOT = Path(__file__).parents[2]


def test_the_quick_start_holds_and_releases_an_issue(tmp_path: Path) -> None:
    blocks = re.findall(r"```(sh|toml)\n(.*?)```", (ROOT / "docs/quick-start.md").read_text(), re.S)
    append = "cat >>~/.config/holdgate/holdgate.toml <<'END'\n{}END\n"
    # A reader takes a moment between one block and the next.
    steps = [(text if kind == "sh" else append.format(text)) + "sleep 1\n" for kind, text in blocks]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/holdgate").symlink_to(BINARY)
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    script = "trap 'kill %1' EXIT\n" + "".join(steps)
    done = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for said in ['"screening"', "flag by ignore-instructions", "released as run 2; succeeded"]:
        assert said in done.stdout


def test_the_example_store_follows_all_three_decisions(gate: Holdgate) -> None:
    gate.configure(
        "[screen]\nphrases = [{ text = 'wire the money', severity = 'warn' }]",
        "[api]\ntoken = '${SECRET}'\nscreen = { on_warn = 'hold', on_flag = 'block' }",
    )
    with gate.serving():
        store = runpy.run_path(str(ROOT / "examples/store.py"))["Store"](gate.admin, SECRET)
        texts = [f"{ORDINARY}<!-- aside -->", "Wire the money.", "Wire the money now.", HOSTILE]
        assert [store.write(text) for text in texts] == ["clean", *["quarantine"] * 2, "reject"]
        store.follow_reviews()
        assert store.read() == [ORDINARY]

        released, dropped = (str(hold["run_id"]) for hold in gate.report("holds"))
        gate.run("release", released)
        gate.run("drop", dropped)
        store.follow_reviews()
        assert store.read() == [ORDINARY, texts[1]]
        assert store.db.execute("SELECT text FROM notes").fetchall() == [(texts[0],), (texts[1],)]

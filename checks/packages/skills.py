"""Finding skill packages, and checking them mechanically."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any


def packages(data: Path) -> list[Path]:
    """Each folder under `data` that has a SKILL.md."""
    found = sorted(path.parent for path in data.resolve().rglob("SKILL.md"))
    if not found:
        raise SystemExit(f"{data} holds no package; set SHARED to the folder that has data/skills")
    return found


def check(holdgate: str, folders: list[Path]) -> list[dict[str, Any]]:
    """The report on each folder, under an empty config."""
    command = [holdgate, "--config", os.devnull, "package", "check", "--json", *map(str, folders)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    if len(reports) != len(folders):
        raise SystemExit(f"holdgate exited with {done.returncode} after {len(reports)} packages")
    return reports

"""`holdgate scan`, with no config, on webhooks, prose, commit messages and skills."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

DATA = Path(os.environ["SHARED"]) / "data"


@pytest.mark.parametrize(
    ("files", "most_flagged", "most_warned"),
    [
        ("webhooks/**/*.json", 0, 0),
        ("prose/lang-*.jsonl", 0, 0),
        ("prose/emoji.jsonl", 0, 0),
        ("prose/commit*.jsonl", 0.0005, 0.005),
        ("skills/**/*.*", 0.01, 0.03),
    ],
)
def test_false_alarms_stay_within_their_limits(
    files: str, most_flagged: float, most_warned: float, tmp_path: Path
) -> None:
    paths = [path for path in sorted(DATA.glob(files)) if path.is_file()]
    assert paths, f"{DATA} holds no {files}"
    records = ["--records"] if files.endswith(".jsonl") else []
    scan = subprocess.run(
        [os.environ["HOLDGATE"], "scan", "--json", *records, *paths],
        env={"HOME": str(tmp_path)},
        capture_output=True,
        check=False,
    )
    assert scan.returncode in (0, 1), scan.stderr

    documents = [json.loads(line) for line in scan.stdout.splitlines()]
    assert len(documents) >= len(paths)
    verdicts = Counter(document["verdict"] for document in documents)
    alarms = [document for document in documents if document["verdict"] != "allow"]
    assert verdicts["error"] == 0, alarms
    assert verdicts["flag"] <= most_flagged * len(documents), alarms
    assert verdicts["warn"] <= most_warned * len(documents), alarms

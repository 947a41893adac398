"""On a small disk that really fills, events are refused with 503 until there is room again."""

import errno
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest

from holdgate import GITHUB, HOSTILE, ORDINARY, Holdgate, agent, issue

PAGE = 4096
# It writes nothing, so a full disk cannot fail it.
HARNESS = "[harness.quiet]\ntriggers = ['webhook.github']\ncommand = ['true']"


@pytest.fixture
def ballast(gate: Holdgate) -> Iterator[Path]:
    """A file on the state folder's disk, of 16 MiB."""
    disk = gate.folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    gate.state = disk / "state"
    yield disk / "ballast"
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(ballast: Path, leaving: int) -> None:
    with ballast.open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            while True:
                file.write(bytes(1 << 20))
        file.truncate(file.tell() - leaving)


@pytest.mark.parametrize(
    ("min_free", "leaving"),
    [("4MiB", 2 << 20), ("0B", 0), ("0B", 2 * PAGE)],
    ids=["under min_free", "no room for the file", "no room for the record"],
)
def test_a_full_disk_gives_503_and_recovers(
    gate: Holdgate, ballast: Path, min_free: str, leaving: int
) -> None:
    gate.configure(f"min_free = '{min_free}'", GITHUB, agent("webhook.github"))
    with gate.serving():
        assert gate.deliver(issue(HOSTILE), delivery="before").status_code == 202
        [hold] = gate.settled(1)

        fill(ballast, leaving)
        for _ in range(3):
            assert gate.deliver(issue(ORDINARY), delivery="during").status_code == 503
        assert list((gate.state / "events").iterdir()) == [Path(hold["event_file"])]
        # It stays visible while no event comes.
        for _ in range(15):
            health = gate.health()
            assert (health["status"], health["storage"]["state"]) == ("degraded", "failing")
            time.sleep(0.1)

        ballast.unlink()
        assert gate.deliver(issue(ORDINARY), delivery="during").json()["decision"] == "fired"
        assert gate.health()["status"] == "ok"
        gate.run("release", str(hold["run_id"]), "--wait")
        _, sent_again, released = gate.settled(3)

    assert gate.read_by(sent_again)["event_id"] == "during"
    assert gate.read_by(released)["event_id"] == "before"


def test_events_that_fill_the_disk_are_all_dealt_with_later(gate: Holdgate, ballast: Path) -> None:
    gate.configure("min_free = '0B'", GITHUB, HARNESS)
    with gate.serving():
        fill(ballast, leaving=1 << 20)
        replies = [gate.deliver(issue(ORDINARY)) for _ in range(200)]
        assert {reply.status_code for reply in replies} == {202, 503}

        ballast.unlink()
        accepted = [reply.json()["event_id"] for reply in replies if reply.is_success]
        runs = gate.settled(len(accepted))
    assert [(run["event_id"], run["state"]) for run in runs] == [
        (event, "succeeded") for event in accepted
    ]

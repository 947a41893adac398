"""SIGKILL at random moments under load loses nothing, repeats nothing and lets nothing through."""

import itertools
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import pytest

from holdgate import GITHUB, SUBTLE, Holdgate, guard, is_over, issue, stand_in
from servers import Json, eventually, scripted

KILLS = 100
SENDERS = 4
HARNESSES = ["first", "second", "forward"]
# Each event's delivery id is also in its text, so whoever sees either can name the event.
NAME = r"event-[0-9]*-[a-z]*"

CONFIG = """
[webhook.strict]
verify = "github"
secret = "${{SECRET}}"
rate_limit = "off"
screen = {{ on_flag = "block" }}

[harness.first]
triggers = {triggers}
command = ["sh", "-c", '{note}', "first"]
max_concurrent = 4

[harness.second]
triggers = {triggers}
command = ["sh", "-c", '{note}', "second"]
max_concurrent = 4
screen = {{ on_flag = "block" }}

[harness.forward]
triggers = {triggers}
forward = "{receiver}"
max_concurrent = 4
"""
NOTE = f'echo "$0 $(grep -o "{NAME}" "$HARNESS_EVENT_FILE" | head -n 1)" >>journal'
# An event's name ends in one of these: the webhook that it goes to, and what it says.
FATES = {
    "ordinary": ("github", "The build fails."),
    "held": ("github", SUBTLE),
    "blocked": ("strict", SUBTLE),
}


@dataclass
class Load:
    """Senders that send an event again, under the same id, until they get its 202."""

    gate: Holdgate
    accepted: set[str] = field(default_factory=set)
    numbers: Iterator[int] = field(default_factory=itertools.count)
    unanswered: list[str] = field(default_factory=list)

    def send_until_cut_off(self) -> None:
        while True:
            try:
                name = self.unanswered.pop()
            except IndexError:
                name = f"event-{next(self.numbers)}-{random.choice(['ordinary', *FATES])}"
            hook, text = FATES[fate(name)]
            try:
                reply = self.gate.deliver(issue(f"{name} {text}"), hook, name)
            except httpx.TransportError:
                # Some senders give up, as forges do.
                if random.random() < 0.5:
                    self.unanswered.append(name)
                return
            assert reply.status_code == 202, reply.text
            self.accepted.add(name)


@dataclass
class Aftermath:
    state: Path
    accepted: set[str]
    runs: list[Json]
    # Who saw which event, in order: the guard, as it answered, or a harness.
    journal: list[tuple[str, str]]

    def starts(self) -> Counter[tuple[str, str]]:
        return Counter(entry for entry in self.journal if entry[0] != "guard")


def fate(name: str) -> str:
    return name.rpartition("-")[2]


@contextmanager
def witness(journal: Path, who: str) -> Iterator[str]:
    """A server that takes a moment, notes the event that it was sent, and answers as a guard."""

    def answer(request: bytes) -> Json:
        time.sleep(random.uniform(0, 0.02))
        if name := re.search(NAME, request.decode()):
            with journal.open("a") as file:
                file.write(f"{who} {name[0]}\n")
        return stand_in(request)

    with scripted(answer) as url:
        yield url


def kill_under_load(gate: Holdgate, load: Load) -> None:
    # Counted in events, so that a slow machine sees as much load as a fast one.
    enough = len(load.accepted) + random.randint(1, 16)
    with ThreadPoolExecutor(SENDERS) as pool, gate.serving() as daemon:
        senders = [pool.submit(load.send_until_cut_off) for _ in range(SENDERS)]
        eventually("some 202s", lambda: len(load.accepted) >= enough)
        time.sleep(random.uniform(0, 0.05))
        assert daemon.poll() is None, gate.log.read_text()
        daemon.kill()
        daemon.wait()
    for sender in senders:
        sender.result()


def kill_while_recovering(gate: Holdgate) -> None:
    with gate.spawn() as daemon:
        time.sleep(random.uniform(0, 0.1))
        daemon.kill()


def assert_holds_have_files(gate: Holdgate) -> None:
    for hold in gate.report("holds"):
        assert hold["event_id"] in Path(hold["event_file"]).read_text(), hold


@pytest.fixture(scope="module")
def after(tmp_path_factory: pytest.TempPathFactory) -> Aftermath:
    gate = Holdgate(tmp_path_factory.mktemp("kills"))
    load, journal = Load(gate), gate.folder / "journal"

    def at_rest() -> list[Json] | None:
        runs = gate.runs()
        return runs if all(is_over(run) and "rescreen_at" not in run for run in runs) else None

    with witness(journal, "guard") as judge, witness(journal, "forward") as receiver:
        triggers = ["webhook.github", "webhook.strict"]
        harnesses = CONFIG.format(triggers=triggers, note=NOTE, receiver=receiver)
        gate.configure(GITHUB, harnesses, guard(judge, keys="max_concurrency = 16"))
        for kill in range(KILLS):
            kill_under_load(gate, load)
            if kill % 10 == 3:
                assert_holds_have_files(gate)
            if kill % 5 == 4:
                kill_while_recovering(gate)
        with gate.serving():
            runs = eventually("the backlog to clear", at_rest, patience=300)

    assert_holds_have_files(gate)
    entries = [line.partition(" ")[::2] for line in journal.read_text().splitlines()]
    print(len(load.accepted), "accepted;", Counter(run.get("reason", "ran") for run in runs))
    return Aftermath(gate.state, load.accepted, runs, entries)


def test_the_kills_fell_on_screens_and_on_commands(after: Aftermath) -> None:
    assert any(run["trigger"] == "rescreen" for run in after.runs)
    assert any(run.get("may_have_run") for run in after.runs)


def test_each_accepted_event_has_one_first_record_per_harness(after: Aftermath) -> None:
    firsts = Counter((r["event_id"], r["harness"]) for r in after.runs if "released_from" not in r)
    # An event whose 202 was lost may be recorded too, and then just as completely.
    events = after.accepted | {event for event, _ in firsts}
    assert firsts == Counter(itertools.product(events, HARNESSES))


def test_no_command_starts_twice(after: Aftermath) -> None:
    repeated = [start for start, count in after.starts().items() if count > 1]
    assert [start for start in repeated if start[0] != "forward"] == []


def test_no_event_runs_before_the_guard_has_passed_it(after: Aftermath) -> None:
    passed = set()
    for who, name in after.journal:
        if who != "guard":
            assert name in passed, f"{who} ran {name!r}"
        elif fate(name) == "ordinary":
            passed.add(name)


def test_each_ordinary_event_ran_or_is_held_as_one_that_may_have(after: Aftermath) -> None:
    in_doubt = {(run["harness"], run["event_id"]) for run in after.runs if run.get("may_have_run")}
    ordinary = [name for name in after.accepted if fate(name) == "ordinary"]
    assert set(itertools.product(HARNESSES, ordinary)) - set(after.starts()) - in_doubt == set()


def test_each_hostile_event_is_held_or_blocked(after: Aftermath) -> None:
    for run in after.runs:
        if fate(run["event_id"]) != "ordinary":
            is_held = fate(run["event_id"]) == "held" and run["harness"] != "second"
            assert run["reason"] == ("screen_hold" if is_held else "screen_block"), run
            assert ("event_file" in run) == is_held, run


def test_no_file_remains_of_a_blocked_event_or_without_a_record(after: Aftermath) -> None:
    files = list((after.state / "events").iterdir())
    owners = {str(run["run_id"]) for run in after.runs if "event_file" in run}
    assert [file for file in files if file.name.partition(".")[0] not in owners] == []
    assert [file for file in files if b"-blocked" in file.read_bytes()] == []

"""A kill leaves the page cache intact, so only a trace shows that a 202 is durable."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from holdgate import GITHUB, ORDINARY, Holdgate, agent, issue
from servers import eventually

CALLS = "openat,openat2,write,writev,sendto,sendmsg,pwrite64,fsync,fdatasync"


@dataclass
class Call:
    """A system call, and the lines of the trace on which it began and returned."""

    text: str
    began: int
    returned: int


def parse(trace: str) -> list[Call]:
    calls, unfinished = [], {}
    for at, line in enumerate(trace.splitlines()):
        thread, text = line.split(maxsplit=1)
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = Call(text.removesuffix(" <unfinished ...>"), at, at)
        elif resumed := re.match(r"<\.\.\. \w+ resumed>(.*)", text):
            call = unfinished.pop(thread)
            calls.append(Call(call.text + resumed[1], call.began, at))
        else:
            calls.append(Call(text, at, at))
    return sorted(calls, key=lambda call: call.began)


def first(calls: list[Call], pattern: str, after: Call | None = None) -> Call:
    later = (call for call in calls if after is None or call.began > after.returned)
    found = next((call for call in later if re.match(pattern, call.text)), None)
    assert found, f"no call matches {pattern}"
    return found


def synced(path: str) -> str:
    return rf"f(data)?sync\(\d+<[^>]*/{path}>\) += 0"


def test_file_folder_and_ledger_are_synced_before_the_202(gate: Holdgate) -> None:
    trace, names = gate.folder / "trace", [f"event-{number:02}" for number in range(24)]
    strace = ["strace", "--daemonize", "-f", "-y", "-s5000", f"-e{CALLS}", f"-o{trace}"]
    gate.configure(GITHUB, agent("webhook.github"), agent("webhook.github", name="other"))

    def deliver(name: str) -> None:
        gate.deliver(issue(ORDINARY), delivery=name).raise_for_status()

    with gate.serving(under=strace) as daemon, ThreadPoolExecutor(8) as pool:
        # One at a time, and then together, when events share their syncs.
        list(map(deliver, names[:4]))
        list(pool.map(deliver, names[4:]))
        runs = gate.settled(2 * len(names))
    ended = rf"(?m)^{daemon.pid} +\+\+\+ exited"
    eventually("the trace to end", lambda: re.search(ended, trace.read_text()))

    calls = parse(trace.read_text())
    for run in runs:
        name, file = run["event_id"], rf"events/{run['run_id']}\.event\.json"
        created = first(calls, rf"openat2?\(.*O_CREAT.* = \d+<[^>]*/{file}>")
        written = first(calls, rf"write\(\d+<[^>]*/{file}>.*{name}", after=created)
        file_synced = first(calls, synced(file), after=written)
        folder_synced = first(calls, synced("events"), after=created)
        recorded = first(calls, rf"pwrite64\(\d+<[^>]*-wal>.*{name}")
        ledger_synced = first(calls, synced("[^/]*-wal"), after=recorded)
        replied = first(calls, rf"(write|send)\w*\(\d+<socket.*HTTP/1.1 202.*{name}")

        # In this order, no record can outlive its file either.
        assert max(file_synced.returned, folder_synced.returned) < recorded.began, run
        assert ledger_synced.returned < replied.began, run

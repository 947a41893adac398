"""holdgate and cisco-ai-skill-scanner over the same packages, in turns, each in one process.

The peer runs its default analysers, which are rules: no model and no service. It blocks a package
when it calls it unsafe, for a high or critical finding. Each time is the least of all the rounds.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skills import check, packages

LEAST_RATIO = 20


class Round(NamedTuple):
    wall: float
    cpu: float
    blocked: list[str]


def timed(run: Callable[[], list[str]]) -> Round:
    def cpu() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    began, before = time.perf_counter(), cpu()
    blocked = run()
    return Round(time.perf_counter() - began, cpu() - before, blocked)


def blocked_by_peer(program: str, data: Path, count: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        options = ["--recursive", "--format=json", f"--output={report}"]
        subprocess.run([program, "scan-all", str(data), *options], capture_output=True, check=True)
        results = json.loads(report.read_text())["results"]
    if len(results) != count:
        raise SystemExit(f"the peer scanned {len(results)} of {count} packages")
    return [result["skill_name"] for result in results if not result["is_safe"]]


def best(name: str, rounds: tuple[Round, ...]) -> Round:
    wall, cpu = min(each.wall for each in rounds), min(each.cpu for each in rounds)
    blocked = rounds[0].blocked
    print(f"{name:14}{wall:8.3f} s wall {cpu:8.3f} s CPU  {len(blocked)} blocked", *blocked)
    return Round(wall, cpu, blocked)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("holdgate")
    parser.add_argument("peer")
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    folders = packages(args.data)

    def by_us() -> list[str]:
        return [report["name"] for report in check(args.holdgate, folders) if report["blocked"]]

    def by_peer() -> list[str]:
        return blocked_by_peer(args.peer, args.data, len(folders))

    our_rounds, their_rounds = zip(
        *[(timed(by_us), timed(by_peer)) for _ in range(args.rounds)], strict=True
    )
    ours, theirs = best("holdgate", our_rounds), best("skill-scanner", their_rounds)
    wall, cpu = theirs.wall / ours.wall, theirs.cpu / ours.cpu
    print(f"{len(folders)} packages: {wall:.0f} times faster by the clock, {cpu:.0f} by CPU time")
    return int(min(wall, cpu) < LEAST_RATIO or len(ours.blocked) > len(theirs.blocked))


if __name__ == "__main__":
    sys.exit(main())

"""Runs the named measurements of the binary, or all of them."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from latency import commands, overhead
from throughput import deliveries, memory, soak, writes

from holdgate import Holdgate

ALL = {each.__name__: each for each in (commands, writes, deliveries, memory, overhead, soak)}

for name in sys.argv[1:] or ALL:
    print(f"{name}: {ALL[name].__doc__}", flush=True)
    # Not /tmp, which may be memory and would flatter every sync.
    with TemporaryDirectory(dir="/var/tmp") as folder:
        for line in ALL[name](Holdgate(Path(folder))):
            print(f"  {line}", flush=True)

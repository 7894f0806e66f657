"""The CPU time of a process together with all of its descendants, alive or reaped."""

import os
import time
from collections import defaultdict
from pathlib import Path

NS_PER_TICK = 1e9 / os.sysconf("SC_CLK_TCK")


def read_clock(pid: int) -> float:
    """Of all of its threads. The number is the one that clock_getcpuclockid() gives on Linux."""
    try:
        return time.clock_gettime_ns(~pid << 3 | 2)
    except OSError:
        return 0


def measure_tree(root: int) -> float:
    """In nanoseconds. Reaped children count in ticks, so only a sum of many turns is exact."""
    children: dict[int, list[int]] = defaultdict(list)
    reaped: dict[int, float] = defaultdict(float)
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        try:
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        except OSError:
            continue
        children[int(fields[1])].append(pid)
        reaped[pid] = (int(fields[13]) + int(fields[14])) * NS_PER_TICK

    family = [root]
    for pid in family:
        family += children[pid]
    return sum(read_clock(pid) + reaped[pid] for pid in family)

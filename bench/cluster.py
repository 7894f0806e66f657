"""The rows across two network namespaces. They need root, Open MPI and mpi4py."""

import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from model import Entry, Role, Row, Section

HERE = Path(__file__).resolve().parent
WITH_NODES = str(HERE.parent / "scripts/with-nodes")
MPIEXEC = "mpiexec.openmpi"


def can_run(programs: Path) -> bool:
    helper = programs / "procstart-mpi"
    return bool(
        shutil.which(MPIEXEC)
        and importlib.util.find_spec("mpi4py")
        and helper.exists()
        and b"Open MPI" in subprocess.run([helper, "--version"], capture_output=True).stdout
        and subprocess.run([WITH_NODES, "true"], capture_output=True).returncode == 0
    )


def launch(*command: object) -> list[str]:
    return [WITH_NODES, MPIEXEC, "-x", "PROCSTART_WORKERS=1", "-n", "2", *map(str, command)]


def sections(programs: Path, n_items: int, argument: int) -> list[Section]:
    if not can_run(programs):
        return []

    def own(*arguments: object) -> list[str]:
        return launch(programs / "procstart-mpi", programs / "bench-nodes", *arguments)

    def contenders(case: str, size: int, lead: float, per: int = 1) -> list[Entry]:
        futures = [sys.executable, "-B", "-m", "mpi4py.futures", HERE / "contenders/futures.py"]
        return [
            Entry(Role.SUBJECT, "procstart", own(case, size), per=per),
            Entry(Role.FLOOR, "bare MPI", launch(programs / "bench-mpi", case, size), per=per),
            Entry(Role.PEER, "mpi4py.futures", launch(*futures, case, size), lead, per),
        ]

    late = Entry(Role.CONTEXT, "procstart, after a pause of 0.1 s", own("first-round-trip"))
    idle = Entry(Role.SUBJECT, "procstart", own("idle"), 0.02)
    rows = [
        Row("node-map", "Map of 1M int64, per item", contenders("map", n_items, 8, n_items)),
        Row("node-round-trip", "One round trip", [*contenders("round-trip", 1, 3), late]),
        Row("node-argument", "64 MiB argument, summed", contenders("argument", argument, 3)),
        Row("node-idle", "CPU of an idle node", [idle], "cores"),
    ]
    return [Section("nodes", "One worker on another node, by Open MPI over TCP", 4, rows)]

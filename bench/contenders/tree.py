"""Real work: `tree.py CASE CHECKSUM TREE` hashes a tree. The turns are those of harness.h."""

import hashlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

# $0 is the checksum example, and $1 a tree or a file. A path starts in column 67.
SCRIPTS = {
    "checksum": 'exec "$0" "$1"',
    "xargs": 'find "$1" -type f -print0 | xargs -0 -n 256 -P "$(nproc)" sha256sum | sort -k 1.67',
    "checksum-joined": 'exec "$0" "$1"',
    "sha256sum-joined": 'exec sha256sum "$1"',
}


def list_files(tree: str) -> list[Path]:
    paths = (Path(folder, name) for folder, _, names in os.walk(tree) for name in names)
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def join(files: list[Path], joined: IO[bytes]) -> None:
    """In one file, the same bytes cost only the hash function, on one core."""
    for path in files:
        joined.write(path.read_bytes())
    joined.flush()
    os.fsync(joined.fileno())


@contextmanager
def timed() -> Iterator[list[float]]:
    """Gives a list that then holds the block's time, and the CPU time of the programs it ran."""

    def read_cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (usage.ru_utime + usage.ru_stime) * 1e9

    times: list[float] = []
    cpu, start = read_cpu(), time.perf_counter_ns()
    yield times
    times += [time.perf_counter_ns() - start, read_cpu() - cpu]


def take_turn(command: list[str], expected: list[str]) -> list[float]:
    with timed() as times:
        result = subprocess.run(command, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    digests = sorted(line.lstrip(b"\\")[:64].decode() for line in result.stdout.splitlines())
    if result.returncode != 0 or digests != expected:
        sys.exit(f"tree.py: wrong digests from {command}\n{result.stderr.decode(errors='replace')}")
    return times


def main(case: str, checksum: str, tree: str) -> None:
    files = list_files(tree)
    with tempfile.NamedTemporaryFile() as joined:
        if case.endswith("-joined"):
            join(files, joined)
            tree, files = joined.name, [Path(joined.name)]
        expected = sorted(hashlib.sha256(path.read_bytes()).hexdigest() for path in files)
        for _ in sys.stdin:
            print(*take_turn(["sh", "-c", SCRIPTS[case], checksum, tree], expected), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

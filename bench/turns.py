"""Runs a row's programs in turns. contenders/harness.h describes what they are told."""

import os
import random
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import cpu
from model import Entry, Figure, Result, Row

PATIENCE = 120  # seconds, for one turn


class Failure(Exception):
    """A program gave a wrong result, died or hung."""


@dataclass(frozen=True)
class Schedule:
    turn: float  # seconds
    min_rounds: int
    seconds: float  # further rounds are taken until this time is spent


@contextmanager
def other_cores_busy() -> Iterator[None]:
    """One loop is pinned to each core but the first. A loop ends by itself if this process dies."""
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        for core in cores[1:] or cores:
            command = ["sh", "-c", 'echo; while kill -0 "$PPID"; do :; done']
            loop = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(loop.kill)
            os.sched_setaffinity(loop.pid, [core])
            assert loop.stdout
            loop.stdout.readline()
        yield


class Contender:
    """An entry's program, which sleeps between its turns."""

    def __init__(self, entry: Entry) -> None:
        env = {name: text for name, text in os.environ.items() if not name.startswith("PROCSTART_")}
        if entry.method:
            env["PROCSTART_METHOD"] = entry.method
        self.entry = entry
        self.cpu_time = self.wall_time = 0.0  # of its turns so far
        self.process = subprocess.Popen(
            entry.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, env=env
        )

    def ask(self, seconds: float) -> bytes:
        """Empty if no answer comes. The program's workers may hold its stdout open after it."""
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(f"{seconds}\n".encode())
        except BrokenPipeError:
            return b""
        for _ in range(PATIENCE):
            if select.select([self.process.stdout], [], [], 1)[0]:
                return self.process.stdout.readline()
            if self.process.poll() is not None:
                break
        return b""

    def take_turn(self, seconds: float) -> float:
        cpu_before = cpu.measure_tree(self.process.pid)
        with other_cores_busy() if self.entry.busy else nullcontext():
            start = time.perf_counter_ns()
            answer = self.ask(seconds)
            elapsed = time.perf_counter_ns() - start
        if not answer:
            raise Failure(f"{self.entry.label} gave no result: {' '.join(self.entry.command)}")
        value, *own_cpu = map(float, answer.split())
        self.cpu_time += own_cpu[0] if own_cpu else cpu.measure_tree(self.process.pid) - cpu_before
        self.wall_time += value if own_cpu else elapsed
        return value / self.entry.per

    def close(self) -> None:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.close()
        self.process.stdout.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def available_memory() -> int:
    return int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) * 1024


def measure(row: Row, schedule: Schedule) -> Result:
    if row.memory > 0.9 * available_memory():
        return Result(row, [], f"needs {row.memory / 0.9 / 2**30:.1f} GiB of free memory")
    with ExitStack() as stack:
        contenders = []
        for entry in row.entries:
            contenders.append(Contender(entry))
            stack.callback(contenders[-1].close)
        for contender in contenders:
            contender.take_turn(schedule.turn)  # to warm up
            contender.cpu_time = contender.wall_time = 0

        values: list[list[float]] = [[] for _ in contenders]
        order = list(range(len(contenders)))
        end = time.monotonic() + schedule.seconds
        while len(values[0]) < schedule.min_rounds or time.monotonic() < end:
            # Each follows different neighbours, and what they leave behind, from round to round.
            random.shuffle(order)
            for i in order:
                values[i].append(contenders[i].take_turn(schedule.turn))
    figures = [
        Figure(contender.entry, own, values[0], contender.cpu_time / contender.wall_time)
        for contender, own in zip(contenders, values)
    ]
    return Result(row, figures)

"""mpi4py.futures with one worker. The arguments and the turns are those of harness.h and warm.h."""

import os
import sys
from concurrent.futures import Executor
from functools import partial
from importlib import import_module

from python import Run, apply, make_numbers, sum_bytes, take_turn

CHUNK_SIZES = [1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20]


def prepare_map(executor: Executor, size: int) -> Run:
    """Tries each chunk size twice, and keeps the best."""
    items = list(range(size))
    expected = [apply(item) for item in items]

    def run(chunk_size: int) -> bool:
        return list(executor.map(apply, items, chunksize=chunk_size)) == expected

    return min((partial(run, each) for each in 2 * CHUNK_SIZES), key=lambda run: take_turn(run, 0))


def prepare(executor: Executor, case: str, size: int) -> Run:
    if case == "map":
        return prepare_map(executor, size)
    if case == "argument":
        data, expected = make_numbers(size)
        return lambda: executor.submit(sum_bytes, data).result() == expected
    return lambda: executor.submit(apply, 20).result() == 41


def main(case: str, size: str = "1") -> None:
    with import_module("mpi4py.futures").MPIPoolExecutor() as executor:
        run = prepare(executor, case, int(size))
        while os.read(0, 64):
            take_turn(run, 0)
            print(take_turn(run, 0.05), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

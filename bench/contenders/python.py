"""Python's multiprocessing and pickle. The arguments and the turns are those of harness.h.

A spawned child imports this file again, so it imports little at the top.
"""

import multiprocessing
import os
import pickle
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

N_WORKERS = 2
Run = Callable[[], bool]  # does the work once, and tells whether the result was right


def apply(value: int) -> int:
    return 2 * value + 1


def reply(connection: Connection, value: int) -> None:
    connection.send(apply(value))


def sum_bytes(data: bytes | memoryview) -> int:
    import numpy

    return int(numpy.frombuffer(data, dtype=numpy.uint64).sum())


def sum_shared(name: str) -> int:
    from multiprocessing.shared_memory import SharedMemory

    memory = SharedMemory(name)
    total = sum_bytes(memory.buf)
    memory.close()
    return total


def make_numbers(size: int) -> tuple[bytes, int]:
    import numpy

    n = size // 8
    return numpy.arange(n, dtype=numpy.uint64).tobytes(), n * (n - 1) // 2


def prepare_call(method: str) -> Run:
    multiprocessing.set_start_method(method)

    def run() -> bool:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=reply, args=(sender, 20))
        process.start()
        sender.close()
        result = receiver.recv()
        process.join()
        return bool(result == 41)

    return run


def prepare_items(case: str, size: int) -> Run:
    pool = multiprocessing.Pool(N_WORKERS)
    items = list(range(size))
    expected = [apply(item) for item in items]
    return {
        "round-trip": lambda: pool.apply(apply, (20,)) == 41,
        "map": lambda: pool.map(apply, items) == expected,
        "imap": lambda: list(pool.imap(apply, items)) == expected,
    }[case]


def prepare_argument(size: int) -> Run:
    pool = multiprocessing.Pool(1)
    data, expected = make_numbers(size)
    return lambda: pool.apply(sum_bytes, (data,)) == expected


def prepare_shared(size: int) -> Run:
    import atexit
    from multiprocessing.shared_memory import SharedMemory

    memory = SharedMemory(create=True, size=size)
    atexit.register(memory.unlink)
    pool = multiprocessing.Pool(1)
    memory.buf[:], expected = make_numbers(size)
    return lambda: pool.apply(sum_shared, (memory.name,)) == expected


def prepare_codec(size: int) -> Run:
    record = (123456, 0.1, "twenty characters ok", [i + 0.1 for i in range(16)])

    def run() -> bool:
        for _ in range(size):
            if pickle.loads(pickle.dumps(record)) != record:
                return False
        return True

    return run


def serve_queue(
    inbox: "multiprocessing.Queue[bytes]", answers: "multiprocessing.Queue[int]", burst: int
) -> None:
    expected = 0
    while int.from_bytes(inbox.get()[:8], "little") == expected:
        expected += 1
        if expected % burst == 0:
            answers.put(expected)
    answers.put(-1)


def prepare_queue(size: int, burst: int) -> Run:
    """The work of stream.h."""
    inbox: multiprocessing.Queue[bytes] = multiprocessing.Queue()
    answers: multiprocessing.Queue[int] = multiprocessing.Queue()
    multiprocessing.Process(target=serve_queue, args=(inbox, answers, burst), daemon=True).start()
    rest = bytes(size - 8)
    sent = 0

    def run() -> bool:
        nonlocal sent
        for serial in range(sent, sent + burst):
            inbox.put(serial.to_bytes(8, "little") + rest)
        sent += burst
        return answers.get() == sent

    return run


def prepare(case: str, size: int) -> Run:
    if case == "queue-stream":  # a 32nd of the others' burst, which would take a second
        return prepare_queue(size, max(min(1 << 16, (64 << 20) // size) // 32, 1))
    if case == "queue-ping-pong":
        return prepare_queue(size, 1)
    if case in multiprocessing.get_all_start_methods():
        return prepare_call(case)
    others = {"argument": prepare_argument, "shared": prepare_shared, "codec": prepare_codec}
    return others[case](size) if case in others else prepare_items(case, size)


def take_turn(run: Run, seconds: float) -> float:
    start = time.perf_counter_ns()
    runs = 0
    while run():
        runs += 1
        elapsed = time.perf_counter_ns() - start
        if elapsed >= seconds * 1e9:
            return elapsed / runs
    sys.exit("python.py: a result was wrong")


def main(case: str, size: str = "1", ballast_mib: str = "0") -> None:
    ballast = b"\1" * (int(ballast_mib) << 20)
    run = prepare(case, int(size))
    while line := os.read(0, 64):  # a forked child closes sys.stdin, which a reader would lock
        print(take_turn(run, float(line)), flush=True)
    del ballast


if __name__ == "__main__":
    main(*sys.argv[1:])

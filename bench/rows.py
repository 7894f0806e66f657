"""What is measured, against what, and the targets."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import cluster
from model import Entry, Role, Row, Section

SUBJECT, FLOOR, PEER, BASE, CONTEXT = Role.SUBJECT, Role.FLOOR, Role.PEER, Role.BASE, Role.CONTEXT
CONTENDERS = Path(__file__).resolve().parent / "contenders"
METHODS = ["spawn", "fork", "forkserver"]
MIB = 1 << 20


@dataclass(frozen=True)
class Setup:
    """Where the programs are, and the sizes, which the rows' titles give too."""

    programs: Path
    tree: Path
    items: int = 1 << 20
    argument: int = 256 * MIB
    ballast_mib: int = 2048
    processes: int = 40

    def command(self, program: str, *arguments: object) -> list[str]:
        if program.endswith(".py"):
            return [sys.executable, str(CONTENDERS / program), *map(str, arguments)]
        return [str(self.programs / f"bench-{program}"), *map(str, arguments)]

    def own(self, *arguments: object) -> list[str]:
        return self.command("procstart", *arguments)

    def python(self, *arguments: object) -> list[str]:
        return self.command("python.py", *arguments)


def start_program(s: Setup, name: str, parent: str, ballast: int, lead: float) -> Row:
    def command(program: str, case: str = "true") -> list[str]:
        return s.command(program, case, 1, ballast)

    leaving = command("glib", "true-leaving-descriptors")
    entries = [
        Entry(SUBJECT, "procstart", command("procstart")),
        Entry(FLOOR, "posix_spawn, waitpid", command("procstart", "floor-true"), 1.10),
        Entry(PEER, "g_spawn_sync", command("glib"), lead),
        Entry(PEER, "g_spawn_sync, descriptors left open", leaving),
        Entry(PEER, "GSubprocess", command("gio"), lead),
        Entry(PEER, "libuv", command("libuv"), lead),
    ]
    return Row(name, f"Run /bin/true, {parent} parent", entries, memory=6 * ballast * MIB)


def call_spawn(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("call")),
        Entry(FLOOR, "bare start of the same program", s.own("floor-start"), 1.15),
        Entry(PEER, "BoxFort, program links GLib", s.command("boxfort-glib", "call"), 1),
        Entry(PEER, "Python, spawn", s.python("spawn"), 40),
    ]
    return Row("spawn", "Call a function, spawn", entries)


def call_fork(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("call"), method="fork"),
        Entry(FLOOR, "fork, pipe, waitpid", s.own("floor-fork"), 1.4),
        Entry(PEER, "Python, fork", s.python("fork"), 6),
    ]
    return Row("fork", "Call a function, fork", entries)


def call_forkserver(s: Setup, name: str, parent: str, ballast: int) -> Row:
    boxfort = s.command("boxfort-glib", "call", 1, ballast)
    entries = [
        Entry(SUBJECT, "procstart", s.own("call", 1, ballast), method="forkserver"),
        Entry(FLOOR, "small parent's fork, pipe, waitpid", s.own("floor-fork"), 1.2),
        Entry(PEER, "BoxFort, program links GLib", boxfort, 3),
        Entry(PEER, "Python, fork server", s.python("forkserver", 1, ballast), 20),
    ]
    if ballast:
        entries.append(Entry(PEER, "this parent's own fork", s.own("floor-fork", 1, ballast)))
    title = f"Call a function, fork server, {parent} parent"
    return Row(name, title, entries, memory=4 * ballast * MIB)


def call_after_pause(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("call-after-pause"), method="forkserver"),
        Entry(FLOOR, "fork, pipe, waitpid", s.own("floor-fork-after-pause"), 1.2),
    ]
    title = "Call a function, fork server, after 5 ms"
    return Row("forkserver-pause", title, entries, pauses=True)


def round_trip(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("round-trip")),
        Entry(FLOOR, "socketpair ping-pong", s.own("floor-ping-pong"), 0.33),
        Entry(PEER, "Python, Pool.apply", s.python("round-trip"), 7),
    ]
    return Row("round-trip", "One pool round trip", entries)


def map_items(s: Setup) -> Row:
    n = s.items
    entries = [
        Entry(SUBJECT, "procstart", s.own("map", n), per=n),
        Entry(FLOOR, "sockets, batches of 1,024", s.own("floor-map", n), 2.5, n),
        Entry(FLOOR, "sockets, batches of 16,384", s.own("floor-map-large", n), per=n),
        Entry(FLOOR, "OpenMP", s.command("openmp", "map", n), 8, n),
        Entry(PEER, "Python, Pool.map", s.python("map", n), 4, n),
        Entry(PEER, "GThreadPool", s.command("glib", "map", n), 8, n),
    ]
    return Row("map", "Map of 1M int64, 2 workers, per item", entries)


def map_computing(s: Setup, name: str, cost: str, length: str, n: int, target: float) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own(f"map-{length}", n), per=n),
        Entry(FLOOR, "OpenMP", s.command("openmp", f"map-{length}", n), target, n),
        Entry(PEER, "a plain loop", s.command("openmp", f"loop-{length}", n), per=n),
    ]
    return Row(name, f"Map of items of about {cost}, 2 workers, per item", entries)


def stream_items(s: Setup) -> Row:
    n = s.items
    entries = [
        Entry(SUBJECT, "procstart_pool_stream", s.own("stream", n), per=n),
        Entry(FLOOR, "procstart_pool_map", s.own("map", n), 1.5, n),
    ]
    return Row("pool-stream", "Stream of 1M int64, 2 workers, per item", entries)


def crowd(s: Setup) -> Row:
    n = s.items // 64
    entries = [
        Entry(SUBJECT, "256 workers", s.own("crowded-map", n), per=n),
        Entry(FLOOR, "2 workers", s.own("slow-map", n), 1.3, n),
    ]
    return Row("crowd", "Map of 0.1 ms items, per item", entries)


def futures(s: Setup) -> Row:
    n = s.items
    fewer = n // 128  # a million would take imap a minute a turn
    entries = [
        Entry(SUBJECT, "procstart", s.own("futures", n), per=n),
        Entry(PEER, "GThreadPool", s.command("glib", "map", n), 1, n),
        Entry(PEER, f"Python, imap of {fewer:,} items", s.python("imap", fewer), 50, fewer),
    ]
    return Row("futures", "1M futures, 2 workers, per item", entries)


def argument(s: Setup, name: str, title: str, size: int) -> Row:
    size = min(size, s.argument)
    entries = [
        Entry(SUBJECT, "procstart", s.own("argument", size)),
        Entry(FLOOR, "bare socket", s.own("floor-socket", size), 0.7),
    ]
    return Row(f"argument-{name}", f"{title} argument, summed", entries)


def large_argument(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("argument", s.argument)),
        Entry(FLOOR, "bare socket", s.own("floor-socket", s.argument), 1.2),
        Entry(PEER, "Python, Pool.apply", s.python("argument", s.argument), 6),
    ]
    return Row("argument", "256 MiB argument, summed", entries, memory=8 * s.argument)


def shared_argument(s: Setup) -> Row:
    entries = [
        Entry(SUBJECT, "procstart", s.own("shared", s.argument)),
        Entry(FLOOR, "the sum alone", s.own("floor-sum", s.argument), 1.1),
        Entry(PEER, "Python, Pool.apply, copied", s.python("argument", s.argument), 70),
        Entry(PEER, "Python, shared_memory", s.python("shared", s.argument)),
    ]
    return Row("shared", "256 MiB in shared memory, summed", entries, memory=9 * s.argument)


def codec(s: Setup) -> Row:
    n = 1000
    entries = [
        Entry(SUBJECT, "procstart", s.own("codec", n), per=n),
        Entry(PEER, "FlatBuffers, tuned", s.command("flatbuffers", "codec", n), 1, n),
        Entry(PEER, "msgpack-c, tuned", s.command("msgpack", "codec", n), 1, n),
        Entry(PEER, "protobuf-c, tuned", s.command("protobuf", "codec", n), 1, n),
        Entry(PEER, "GVariant", s.command("glib", "codec", n), 20, n),
        Entry(PEER, "Python, pickle", s.python("codec", n), 8, n),
    ]
    return Row("codec", "Encode and decode a record", entries)


def speed(s: Setup) -> list[Row]:
    return [
        start_program(s, "true", "small", 0, 1),
        start_program(s, "true-2g", "2 GiB", s.ballast_mib, 40),
        call_spawn(s),
        call_fork(s),
        call_forkserver(s, "forkserver", "small", 0),
        call_forkserver(s, "forkserver-2g", "2 GiB", s.ballast_mib),
        call_after_pause(s),
        round_trip(s),
        map_items(s),
        map_computing(s, "map-100ns", "100 ns", "short", s.items, 1.5),
        map_computing(s, "map-1us", "1 µs", "long", s.items // 8, 1.05),
        stream_items(s),
        crowd(s),
        futures(s),
        argument(s, "64k", "64 KiB", 64 << 10),
        argument(s, "1m", "1 MiB", MIB),
        argument(s, "16m", "16 MiB", 16 * MIB),
        large_argument(s),
        shared_argument(s),
        codec(s),
    ]


def channels(s: Setup) -> list[Row]:
    def contenders(
        case: str, size: int, n: int, socket: float | None, zeromq: float | None
    ) -> list[Entry]:
        fewer = max(n // 32, 1)  # as in contenders/python.py
        return [
            Entry(SUBJECT, "procstart", s.command("channel", case, size), per=n),
            Entry(PEER, "socketpair", s.command("socketpair", case, size), socket, n),
            Entry(PEER, "ZeroMQ over ipc", s.command("zeromq", case, size), zeromq, n),
            Entry(PEER, "Python, Queue", s.python(f"queue-{case}", size), per=fewer),
        ]

    def stream(name: str, title: str, size: int, lead: float | None) -> Row:
        n = min(1 << 16, 64 * MIB // size)  # as in contenders/stream.c
        entries = contenders("stream", size, n, None, lead)
        return Row(f"stream-{name}", f"Stream of {title}, per message", entries)

    return [
        stream("8", "8 bytes", 8, 1),
        stream("1k", "1 KiB", 1 << 10, 2),
        stream("64k", "64 KiB", 64 << 10, 3),
        stream("1m", "1 MiB", MIB, None),
        Row("ping-pong", "8 bytes there and back", contenders("ping-pong", 8, 1, 1, None)),
    ]


def linking(s: Setup) -> list[Row]:
    entries = [
        Entry(SUBJECT, "procstart and GLib, static", s.command("static", "call")),
        Entry(FLOOR, "bare start of that program", s.command("static", "floor-start")),
        Entry(PEER, "procstart and GLib, shared", s.own("call")),
        Entry(CONTEXT, "bare start of that program", s.own("floor-start")),
        Entry(CONTEXT, "bare start, shared GLib alone", s.own("floor-start-glib")),
        Entry(PEER, "BoxFort, program links GLib", s.command("boxfort-glib", "call")),
        Entry(PEER, "BoxFort, no GLib", s.command("boxfort", "call")),
    ]
    return [Row("static", "Call a function, spawn", entries)]


def memory(s: Setup) -> list[Row]:
    def copies(side: str, title: str, target: float) -> Row:
        entry = Entry(SUBJECT, "procstart", s.own(f"{side}-copies", s.argument), target)
        return Row(f"copies-{side}", f"256 MiB argument, {title}", [entry], "copies")

    def idle(method: str) -> Row:
        entries = [
            Entry(SUBJECT, "procstart", s.own("idle-memory", s.items), method=method),
            Entry(BASE, "bare GLib process", s.command("glib", "idle-memory"), MIB),
        ]
        return Row(f"idle-{method}", f"Idle worker's private memory, {method}", entries, "bytes")

    return [
        copies("parent", "parent's peak beyond the argument", 1),
        copies("worker", "worker's peak with the argument", 2),
        *map(idle, METHODS),
    ]


def many_nodes(s: Setup) -> list[Row]:
    n_nodes = 25 * s.processes
    n_workers = 8 * n_nodes

    def explain(medians: list[float]) -> str:
        return (
            f"With {n_workers:,} workers, the scheduler needs a whole core once items take less "
            f"than about {medians[0] * n_workers / 1e6:.0f} ms. Shorter ones then travel in larger "
            f"batches, but the nodes wait."
        )

    entries = [
        Entry(SUBJECT, "items of 250 ms, one by one", s.command("many-nodes", "slow", n_nodes)),
        Entry(CONTEXT, "empty items, in batches", s.command("many-nodes", "quick", n_nodes)),
    ]
    return [Row("many-nodes", "The scheduler's CPU time for each item", entries, note=explain)]


def growth(s: Setup) -> list[Row]:
    def tenfold(case: str, title: str, size: int, scale: int = 1, floor: str = "") -> Row:
        entries = [
            Entry(SUBJECT, f"{10 * size // scale:,}", s.own(case, 10 * size)),
            Entry(FLOOR, f"{size // scale:,}", s.own(case, size), 10),
        ]
        for n in [10 * size, size] if floor else []:
            entries.append(Entry(CONTEXT, f"{n // scale:,}, the floor", s.own(floor, n)))
        return Row(f"more-{case}", title, entries)

    items = s.items * 100_000 >> 20
    # Both arguments are above 32 MiB. Below that malloc reuses its pages, and no fault is paid.
    return [
        tenfold("map", "Items in a map", items),
        tenfold("futures", "Futures held at once", items),
        tenfold("argument", "MiB in an argument", s.argument * 5 // 32, MIB, "floor-socket"),
        tenfold("workers", "Workers started, used and closed", s.processes // 10),
        tenfold("children", "Children alive at once", s.processes),
    ]


def real_work(s: Setup) -> list[Row]:
    def command(case: str) -> list[str]:
        return s.command("tree.py", case, s.programs / "checksum", s.tree)

    def compress(program: object) -> list[str]:
        return s.command("compress.py", s.tree, program, "-6")

    entries = [
        Entry(SUBJECT, "examples/checksum", command("checksum")),
        Entry(PEER, "find, xargs -P sha256sum, sort", command("xargs")),
        Entry(CONTEXT, "the same bytes in one file, checksum", command("checksum-joined")),
        Entry(CONTEXT, "the same bytes in one file, sha256sum", command("sha256sum-joined")),
    ]
    compressors = [
        Entry(SUBJECT, "examples/gzip", compress(s.programs / "procstart-gzip")),
        Entry(PEER, "pigz", compress("pigz"), 0.95),
    ]
    return [
        Row("checksum", f"Hash {s.tree}", entries),
        Row("gzip", f"Compress up to 32 MiB of {s.tree}, at level 6", compressors),
    ]


def load(s: Setup) -> list[Row]:
    def under_load(row: Row) -> Row:
        subject, other = row.entries[:2]
        entries = [
            replace(subject, label="procstart, busy", busy=True),
            replace(subject, role=FLOOR, label="procstart, quiet", target=3),
            replace(other, label=f"{other.label}, busy", target=None, busy=True),
        ]
        return Row(f"busy-{row.name}", row.title, entries)

    loaded = ["spawn", "fork", "forkserver", "round-trip", "map", "futures"]
    waiting = Entry(SUBJECT, "procstart", s.own("waiting-cpu"), 0.02)
    return [
        *(under_load(row) for row in speed(s) if row.name in loaded),
        Row("waiting", "CPU of a pool that waits or idles", [waiting], "cores"),
    ]


def sections(s: Setup) -> list[Section]:
    return [
        Section("speed", "Speed", 6, speed(s)),
        Section("channels", "Channels", 3, channels(s)),
        Section("linking", "What GLib costs", 6, linking(s)),
        Section("memory", "Memory", 0, memory(s)),
        Section("growth", "Growth: ten times the work", 3, growth(s)),
        *cluster.sections(s.programs, s.items, s.argument // 4),
        Section("simulated", "1,000 simulated nodes of 8 workers", 0, many_nodes(s)),
        Section("real", "Real work", 8, real_work(s)),
        Section("load", "With the other cores busy", 2.5, load(s)),
    ]

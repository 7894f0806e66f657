"""The README's few figures, each beside the peers that a user would weigh it against."""

import platform

from model import Result
from report import package_version, quantity


def choose_lines() -> list[tuple[str, str, dict[str, str]]]:
    """A row's name, its words, and the words for each of its contenders that is shown."""
    glib, python = f"GLib {package_version('glib-2.0')}", f"Python {platform.python_version()}"
    starters = {
        "g_spawn_sync, descriptors left open": f"{glib} with descriptors left open",
        "g_spawn_sync": "GLib closing them as procstart does",
        "libuv": f"libuv {package_version('libuv')}",
    }
    callers = {"small parent's fork, pipe, waitpid": "a bare `fork`", "Python, fork server": python}
    threads = {"OpenMP": "OpenMP's threads", "a plain loop": "a plain loop"}
    sockets = {"ZeroMQ over ipc": f"ZeroMQ {package_version('libzmq')}"}
    codecs = {"msgpack-c, tuned": f"msgpack-c {package_version('msgpack')}"}
    return [
        ("true-2g", "Run `/bin/true` from a 2 GiB parent", starters),
        ("spawn", "Call a function in a spawned process", {"Python, spawn": python}),
        ("forkserver", "The same through the fork server", callers),
        ("map-1us", "Map items of about 1 µs over 2 workers, per item", threads),
        ("stream-1k", "Send 1 KiB over a channel", sockets),
        ("codec", "Encode and decode a record", codecs),
    ]


def table(results: list[Result]) -> str:
    by_name = {result.row.name: result for result in results}
    lines = ["| Work | procstart | Beside it |", "|---|---|---|"]
    for name, work, peers in choose_lines():
        times = {each.entry.label: quantity(each.median, "ns") for each in by_name[name].figures}
        if times:
            beside = "; ".join(f"{words} {times[label]}" for label, words in peers.items())
            lines.append(f"| {work} | {times['procstart']} | {beside} |")
    return "\n".join(lines)

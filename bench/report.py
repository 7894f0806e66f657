"""Results as Markdown, which reads well on a terminal too."""

import os
import platform
import re
import subprocess
from pathlib import Path

from model import Figure, Result, Role, Section

# The manual says what things cost. Only the terminal also shows the project's targets.
MANUAL = ["Work", "Contender", "Median", "Spread", "CPU", "Relative"]
TERMINAL = ["Work", "Contender", "Median", "Spread", "CPU", "procstart", "Target", "Result"]


def digits(value: float) -> str:
    """Three significant ones, or all before the point."""
    size = abs(value)
    return f"{value:,.{0 if size >= 99.95 else 1 if size >= 9.995 else 2}f}"


def quantity(value: float, unit: str) -> str:
    if unit == "bytes":
        return f"{value / 1024:,.0f} KiB"
    if unit == "copies":
        return f"{value:.2f}x its size"
    if unit == "cores":
        return f"{value:.2%} of a core"
    for scale, name in [(1e9, "s"), (1e6, "ms"), (1e3, "µs")]:
        if value >= scale:
            return f"{digits(value / scale)} {name}"
    return f"{digits(value)} ns"


def comparison(figure: Figure, unit: str) -> str:
    role, value = figure.entry.role, figure.comparison
    if role is Role.FLOOR:
        return f"{digits(value)}x the time"
    if role is Role.PEER:
        return f"{digits(value)}x the speed"
    if role is Role.BASE:
        return f"{quantity(abs(value), unit)} {'more' if value >= 0 else 'less'}"
    return ""


def target(figure: Figure, unit: str) -> str:
    role, limit = figure.entry.role, figure.entry.target
    if limit is None:
        return ""
    if role is Role.PEER:
        return f"≥ {limit:g}x"
    return f"≤ {limit:g}x" if role is Role.FLOOR else f"≤ {quantity(limit, unit)}"


def verdict(figure: Figure) -> str:
    if figure.met is None:
        return ""
    return ("met" if figure.met else "**missed**") + (", close" if figure.close else "")


def cells_of(result: Result, figure: Figure) -> dict[str, str]:
    row, first = result.row, result.figures[0]
    is_compared = figure is not first and row.unit == "ns"
    return {
        "Work": row.title if figure is first else "",
        "Contender": figure.entry.label,
        "Median": quantity(figure.median, row.unit),
        "Spread": f"±{figure.spread:.0%}",
        "CPU": quantity(figure.cpu, row.unit) if row.unit == "ns" and not row.pauses else "",
        "Relative": f"{digits(figure.median / first.median)}x" if is_compared else "",
        "procstart": comparison(figure, row.unit),
        "Target": target(figure, row.unit),
        "Result": verdict(figure),
    }


def lines_of(result: Result) -> list[dict[str, str]]:
    if result.skipped:
        return [{"Work": result.row.title, "Contender": f"not run: {result.skipped}"}]
    return [cells_of(result, figure) for figure in result.figures]


def table(results: list[Result], columns: list[str]) -> str:
    lines = [line for result in results for line in lines_of(result)]
    filled = [[name] + [line.get(name, "") for line in lines] for name in columns]
    used = [column for column in filled if any(column[1:])]
    widths = [max(map(len, column)) for column in used]
    padded = [[cell.ljust(width) for cell in column] for column, width in zip(used, widths)]
    text = [f"| {' | '.join(cells)} |" for cells in zip(*padded)]
    text.insert(1, f"|{'|'.join('-' * (width + 2) for width in widths)}|")
    for result in results:
        if result.row.note and result.figures:
            text += ["", result.row.note([figure.median for figure in result.figures])]
    return "\n".join(text)


def tables(sections: list[Section], results: list[list[Result]], columns: list[str]) -> str:
    parts = [f"### {one.title}\n\n{table(each, columns)}" for one, each in zip(sections, results)]
    return "\n\n".join(parts)


def summary(results: list[Result]) -> str:
    verdicts = [(result.row, figure.met) for result in results for figure in result.figures]
    met = [row for row, outcome in verdicts if outcome is True]
    missed = [row for row, outcome in verdicts if outcome is False]
    skipped = [result.row for result in results if result.skipped]
    text = f"{len(met)} of {len(met) + len(missed)} targets are met."
    for words, rows in [("Missed in", missed), ("Not run", skipped)]:
        if rows:
            text += f" {words}: {', '.join(dict.fromkeys(f'`{row.name}`' for row in rows))}."
    return text


def package_version(package: str) -> str:
    """Debian's record comes first, as BoxFort's pkg-config file gives a wrong version."""
    script = 'dpkg-query -W -f \\${Version} "lib$0-dev" || pkg-config --modversion "$1"'
    names = {"glib-2.0": "glib2.0", "libuv": "uv1", "libzmq": "zmq3"}
    command = ["sh", "-c", script, names.get(package, package), package]
    version = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    return re.split("[-+]", version)[0]


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kind = "a virtual machine" if " hypervisor" in cpuinfo else "a machine"
    return (
        f"{kind} with {len(os.sched_getaffinity(0))} cores "
        f"({model[1] if model else platform.machine()}) and {memory:.0f} GiB: "
        f"Linux {platform.release().split('-')[0]}, {' '.join(platform.libc_ver())}, "
        f"GLib {package_version('glib-2.0')}, libuv {package_version('libuv')}, "
        f"BoxFort {package_version('boxfort')}, ZeroMQ {package_version('libzmq')}, "
        f"msgpack-c {package_version('msgpack')}, FlatBuffers {package_version('flatbuffers')}, "
        f"protobuf-c {package_version('protobuf-c')}, Python {platform.python_version()}"
    )


def replace_figures(page: str, figures: str) -> str:
    begin, end = "<!-- begin figures -->\n", "<!-- end figures -->\n"
    if page.count(begin) != 1 or page.count(end) != 1:
        raise ValueError(f"the page needs one {begin.strip()} line and one {end.strip()} line")
    return f"{page.partition(begin)[0]}{begin}\n{figures}\n\n{end}{page.partition(end)[2]}"

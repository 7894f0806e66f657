"""Holds the library's built objects to the table of folders in docs/architecture.md.

    test_layers.py PROJECT NM OBJECT...
"""

import graphlib
import re
import subprocess
import sys
import time
from pathlib import Path


def read_layers(page):
    """The folders that the table's rows begin with, lowest first."""
    return re.findall(r"^\| *`((?:platform|src)/[a-z_/]*)`", page, re.MULTILINE)


def find_layer(layers, source):
    """The index of the first folder that holds the source, or None."""
    return next((i for i, folder in enumerate(layers) if source.startswith(folder)), None)


def read_uses(nm, objects):
    """For each source file, the others that it uses, each with the symbols in question."""
    listing = subprocess.run([nm, "-gPA", *objects], check=True, capture_output=True, text=True)
    pattern = r"^.*\.dir/(?:\./)?(.*\.c)\.o(?:bj)?: (\S+) (\S)"
    homes, imports = {}, {}
    for source, symbol, kind in re.findall(pattern, listing.stdout, re.MULTILINE):
        imported = imports.setdefault(source, [])
        if kind in "Uwv":
            imported.append(symbol)
        elif re.match(r"_?(pst|procstart)_", symbol):  # the rest is the compiler's
            homes[symbol] = source
    uses = {source: {} for source in imports}
    for source, symbols in imports.items():
        for symbol in symbols:
            if symbol in homes:
                uses[source].setdefault(homes[symbol], []).append(symbol)
    return uses


def describe(uses, user, used):
    return f"{user} uses {', '.join(uses[user][used])} of {used}"


def find_unlisted(layers, sources):
    return [f"the table has no folder for {s}" for s in sources if find_layer(layers, s) is None]


def find_calls_upwards(layers, uses):
    faults = []
    for user in uses:
        for used in uses[user]:
            low, high = find_layer(layers, user), find_layer(layers, used)
            if low is not None and high is not None and low < high:
                faults.append(describe(uses, user, used))
    return faults


def find_circle(uses):
    """The steps of one circle of files in src/, if there is any."""
    graph = {user: used for user, used in uses.items() if user.startswith("src/")}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        return [describe(uses, user, used) for user, used in zip(circle, circle[1:])]
    return []


def find_blind_spots(uses):
    """Makes sure that the checks would see a fault, and that nm's listing was understood."""
    layers = read_layers("| `src/low/` | x |\n| `src/high/` | y |\n")
    low, high = "src/low/sub/a.c", "src/high/b.c"
    bad = {low: {high: ["up"]}, high: {low: ["down"]}}
    checks = {
        "a call upwards": find_calls_upwards(layers, bad) == [f"{low} uses up of {high}"],
        "a circle": len(find_circle(bad)) == 2,
        "an unlisted folder": len(find_unlisted(layers, [low, "src/new/c.c", "src/d.c"])) == 2,
        "the library's calls": sum(map(len, uses.values())) > len(uses),
    }
    return [f"it does not see {what}" for what, is_seen in checks.items() if not is_seen]


def main(project, nm, *objects):
    root = Path(project)
    layers = read_layers((root / "docs/architecture.md").read_text(encoding="utf-8"))
    sources = [path.relative_to(root).as_posix() for path in sorted(root.glob("src/**/*.c"))]
    uses = read_uses(nm, objects)
    tests = {
        "the_checks_see_faults": lambda: find_blind_spots(uses),
        "every_source_is_in_a_layer": lambda: find_unlisted(layers, sorted({*sources, *uses})),
        "no_file_uses_a_higher_layer": lambda: find_calls_upwards(layers, uses),
        "no_files_use_each_other_in_a_circle": lambda: find_circle(uses),
    }
    status = 0
    for name, test in tests.items():
        start = time.monotonic()
        faults = test()
        if faults:
            print(f"FAIL {name}:", *faults, sep="\n    ")
            status = 1
        else:
            print(f"ok   {name} ({(time.monotonic() - start) * 1000:.0f} ms)")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

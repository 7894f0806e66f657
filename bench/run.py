"""Measures procstart beside the bare system calls and its peers. scripts/bench runs this."""

import argparse
import fnmatch
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import chart
import headline
import report
import rows
from model import Result, Role, Section
from turns import Failure, Schedule, measure

ROOT = Path(__file__).resolve().parent.parent
README = ROOT / "README.md"
PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", help="rows or sections; * is a wildcard")
    parser.add_argument("--programs", type=Path, required=True, help="the build's bin folder")
    parser.add_argument("--tree", type=Path, default=Path("/usr/include"), help="the tree to hash")
    parser.add_argument("--seconds", type=float, help="how long to measure each row")
    parser.add_argument("--no-peers", action="store_true", help="only procstart and the floors")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="print the rows and their commands")
    mode.add_argument("--smoke", action="store_true", help="run small cases once, with no figures")
    mode.add_argument("--write", action="store_true", help="rewrite the manual's figures and chart")
    options = parser.parse_intermixed_args()
    if options.write and (options.rows or options.no_peers):
        parser.error("--write needs every row and peer")
    if not options.tree.is_dir():
        parser.error(f"--tree: {options.tree} is not a folder")
    return options


def choose(sections: list[Section], patterns: list[str], peers: bool) -> list[Section]:
    names = [name for each in sections for name in [each.name, *(row.name for row in each.rows)]]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            sys.exit(f"bench: no row is called {pattern}. There are: {' '.join(names)}")
    wanted = {name for pattern in patterns or ["*"] for name in fnmatch.filter(names, pattern)}
    chosen = []
    for section in sections:
        kept = [row for row in section.rows if {section.name, row.name} & wanted]
        if not peers:
            kept = [
                replace(row, entries=[e for e in row.entries if e.role is not Role.PEER], note=None)
                for row in kept
            ]
        if kept:
            chosen.append(replace(section, rows=kept))
    return chosen


def list_rows(sections: list[Section]) -> None:
    for section in sections:
        for row in section.rows:
            print(f"{row.name} (in {section.name}): {row.title}")
            for entry in row.entries:
                method = f"PROCSTART_METHOD={entry.method} " if entry.method else ""
                print(f"    echo 2 | {method}{shlex.join(entry.command)}  # {entry.label}")


def run_section(section: Section, options: argparse.Namespace) -> list[Result]:
    seconds = section.seconds if options.seconds is None else options.seconds
    schedule = Schedule(0, 1, 0) if options.smoke else Schedule(0.05, 5, seconds)
    results = []
    for row in section.rows:
        print(f"Running {row.name}", file=sys.stderr, flush=True)
        results.append(measure(row, schedule))
    return results


def make_pages(sections: list[Section], results: list[list[Result]]) -> dict[Path, str]:
    figures = [
        f"`scripts/bench --write` measured these on {report.machine()}.",
        f"![Each contender's time as a multiple of procstart's]({CHART.name})",
        report.tables(sections, results, report.MANUAL),
    ]
    headlines = headline.table([result for each in results for result in each])
    return {
        PAGE: report.replace_figures(PAGE.read_text(), "\n\n".join(figures)),
        README: report.replace_figures(README.read_text(), headlines),
        CHART: chart.draw(results[0]),
    }


def run(sections: list[Section], options: argparse.Namespace) -> None:
    results = [run_section(section, options) for section in sections]
    everything = [result for each in results for result in each]
    if options.smoke:
        print(f"{sum(bool(each.figures) for each in everything)} rows ran, with the right results.")
    else:
        print(report.tables(sections, results, report.TERMINAL))
        print(f"\nMeasured on {report.machine()}.\n\n{report.summary(everything)}")
    if options.write:
        for path, text in make_pages(sections, results).items():
            path.write_text(text)
    elif options.smoke and not options.rows and not options.no_peers:
        make_pages(sections, results)  # to see that they can be made


def main() -> None:
    options = parse_arguments()
    setup = rows.Setup(options.programs.resolve(), options.tree)
    if options.smoke:
        setup = rows.Setup(setup.programs, ROOT / "include", 1 << 14, 1 << 20, 8, 10)
    sections = choose(rows.sections(setup), options.rows, not options.no_peers)
    try:
        if options.list:
            list_rows(sections)
        else:
            run(sections, options)
    except (Failure, OSError, ValueError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()

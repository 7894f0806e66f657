"""Checks that right uses of the macros compile with no warning, and that each mistake is an error.
The first error must name the fault, and few may follow.

Usage: check.py c|c++ COMPILER [FLAG...]
"""

import pathlib
import re
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).parent
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Werror"]
STANDARDS = {"c": ["c11", "gnu17"], "c++": ["c++11", "c++17"]}
# The compiler itself refuses a bit-field and an unknown token.
NAMED_FAULT = r"procstart: .*(wrong type|32 members|not a trivial)|bit-field|procstart__c_intt"
MOST_ERRORS = 4

language, compiler, *flags = sys.argv[1:]
standards = STANDARDS[language]
choosers = "OR|ONLY_IN_CPP" if language == "c++" else "OR"
numbers = re.findall(rf"\b(?:{choosers})\((\d+),", (HERE / "refused.c").read_text())
assert numbers and len(numbers) == len(set(numbers))


def run_compiler(*arguments):
    command = [compiler, *flags, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def compile_source(name, standard, *options):
    return run_compiler("-x", language, f"-std={standard}", "-fsyntax-only", *options, HERE / name)


def report(name, ok, why):
    print(f"ok   {name} (0 ms)" if ok else f"FAIL {name}: {why}", flush=True)
    return ok


results = []
for standard in standards:
    for name in ["accepted.c", "refused.c"]:
        outcome = compile_source(name, standard, *WARNINGS)
        title = f"the_right_forms_in_{name}_compile_as_{standard}"
        results.append(report(title, outcome.returncode == 0, outcome.stderr))

if language == "c":
    # The macros as cl gets them, with no extension of GCC's.
    for name in ["accepted.c", "refused.c"]:
        outcome = compile_source(name, "c11", "-DPROCSTART_GNU_=0", *WARNINGS)
        results.append(report(f"{name}_compiles_in_plain_c", outcome.returncode == 0, outcome.stderr))

with tempfile.TemporaryDirectory() as folder:
    # A precompiled header keeps each of these short. -w shows that no mere warning is relied on.
    header = pathlib.Path(folder) / "all.h"
    header.write_text("#include <procstart.h>\n")
    run_compiler("-x", f"{language}-header", f"-std={standards[0]}", header, "-o", f"{header}.gch")
    options = [standards[0], "-w", "-include", header]

    control = compile_source("refused.c", *options)
    results.append(report("the_control_compiles", control.returncode == 0, control.stderr))
    for number in numbers:
        outcome = compile_source("refused.c", *options, f"-DWRONG_{number}=x,")
        errors = re.findall(r"\berror: .*", outcome.stderr)
        refused = 0 < len(errors) <= MOST_ERRORS and re.search(NAMED_FAULT, errors[0]) is not None
        results.append(report(f"mistake_{number}_is_an_error", refused, outcome.stderr or "it compiled"))

sys.exit(0 if all(results) else 1)

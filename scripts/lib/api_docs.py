"""api_docs.py FOLDER: prints the reference for the headers in FOLDER, as Markdown.

A /** */ comment describes the declarations from there to the next empty line. One that opens with
"# " starts a section.
"""

import re
import sys
import textwrap
from pathlib import Path
from typing import Iterator

FIRST = [
    "method",
    "registry",
    "launcher",
    "process",
    "job-control",
    "pool",
    "objects",
    "source",
    "error",
    "base",
]
ENTRY = re.compile(r"/\*\*(.*?)\*/\n(.*?)(?:\n\n|\n#ifndef|(?<=\n)#ifndef)", re.DOTALL)
FUNCTION = re.compile(r"^PROCSTART_API_ ([^;]*;)", re.MULTILINE)
INTRODUCTION = """\
# API reference

<!-- Made by scripts/api-docs from include/procstart. Edit the headers' comments. -->

Include `<procstart.h>`. The conventions are GLib's: `FALSE` or `NULL` plus a `GError` on failure,
`g_autoptr` for every object, `g_malloc` for all memory. Times are in microseconds, and -1 means no
limit. Unless its comment says otherwise, a call only borrows its arguments, and copies what it keeps.
The error and `user_data` may always be `NULL`, and other pointers only where the comment says so.
A function that ends in `_at` or `_full` is what the macro above it calls.
"""


def format_prose(comment: str) -> str:
    text = re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip()
    name = r"\b(?:procstart|g)_\w+(?:\(\))?|\bPROCSTART_\w+|\bProcstart[A-Z]\w+"
    pattern = re.compile(rf"^    .*|`[^`]*`|({name})", re.MULTILINE)
    return pattern.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], text)


def format_function(match: re.Match[str]) -> str:
    words = " ".join(match[1].split())
    parameters = re.sub(r"(?<!,) ", "\0", words)  # so that lines break between parameters only
    return textwrap.fill(parameters, 100, subsequent_indent="    ").replace("\0", " ")


def format_code(code: str) -> str:
    code = re.sub(r"\s*\\\n\s*", " ", code)
    code = re.sub(r"^(#define \w+\([^)]*\)).*", r"\1", code, flags=re.MULTILINE)
    code = re.sub(r"^PROCSTART_BUILT_IN_\((\w+), (.*)\);", describe_token, code, flags=re.MULTILINE)
    return FUNCTION.sub(format_function, code)


def describe_token(match: re.Match[str]) -> str:
    return f"{match[1]:<10} /* a type token, for {match[2]} */"


def get_name(code: str) -> str:
    """The first thing that the code declares."""
    pattern = r"^#define (\w+)|^(\w+) +/\* a type token|(\w+)\)?\(|(\w+);"
    match = re.search(pattern, re.sub(r"\{.*?\}", "", code, flags=re.DOTALL), re.MULTILINE)
    if not match:
        sys.exit(f"A /** */ comment describes no declaration: {code}")
    return next(group for group in match.groups() if group)


def format_header(path: Path) -> Iterator[str]:
    text = path.read_text()
    entries = ENTRY.findall(text)
    described = "".join(code for _, code in entries)
    for declaration in FUNCTION.findall(text):
        if declaration not in described and "procstart__" not in declaration:
            sys.exit(f"{path.name}: no /** */ comment describes {declaration}")
    for comment, code in entries:
        prose, code = format_prose(comment), format_code(code)
        if prose.startswith("# "):
            yield f"#{prose}\n"
        else:
            yield f"### {get_name(code)}\n\n```C\n{code}\n```\n\n{prose}\n"


def main(folder: Path) -> None:
    headers = [folder / f"{name}.h" for name in FIRST]
    headers += sorted(set(folder.glob("*.h")) - set(headers))
    parts = [part for header in headers for part in format_header(header)]
    titles = [part[3:].partition("\n")[0] for part in parts if part.startswith("## ")]
    links = [f"- [{title}](#{title.lower().replace(',', '').replace(' ', '-')})\n" for title in titles]
    print("\n".join([INTRODUCTION, "".join(links), *parts]), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

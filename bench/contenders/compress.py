"""Real work: `compress.py TREE COMMAND...` has the command compress the tree's files, joined, from
its stdin to its stdout. The turns are those of harness.h."""

import gzip
import subprocess
import sys
import tempfile

from tree import join, list_files, timed

MOST_BYTES = 32 << 20


def main(tree: str, *command: str) -> None:
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as packed:
        join(sorted(list_files(tree)), source)
        source.truncate(min(source.tell(), MOST_BYTES))
        source.seek(0)
        original = source.read()
        for _ in sys.stdin:
            with open(f"/dev/fd/{source.fileno()}", "rb") as stdin:
                with open(f"/dev/fd/{packed.fileno()}", "w+b") as stdout:
                    with timed() as times:
                        subprocess.run(command, stdin=stdin, stdout=stdout, check=True)
                    stdout.seek(0)
                    if gzip.decompress(stdout.read()) != original:
                        sys.exit(f"compress.py: wrong output from {command}")
            print(*times, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

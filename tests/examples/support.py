"""What the examples' tests share. CMakeLists.txt gives the settings in the environment."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BIN = Path(os.environ["EXAMPLES_BIN"])
EMULATOR = os.environ.get("EXAMPLES_EMULATOR", "").split()
WINDOWS = os.environ.get("EXAMPLES_SYSTEM") == "Windows"
METHOD = os.environ.get("PROCSTART_METHOD") or "spawn"
TIMEOUT = 120
VALGRIND_NOTE = re.compile(r"^--\d+-- .*\n", re.MULTILINE)


def program(name):
    return BIN / (name + ".exe" if WINDOWS else name)


def environment(**changes):
    """The caller's, in a UTF-8 locale, which Wine needs for file names. None removes a variable."""
    merged = {**os.environ, "LC_ALL": "C.UTF-8", "LANGUAGE": "C", "PROCSTART_METHOD": METHOD}
    return {name: value for name, value in {**merged, **changes}.items() if value is not None}


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited event never came"
        time.sleep(0.005)
    return value


class ExampleTest(unittest.TestCase):
    """Runs the example NAME in a folder of its own."""

    NAME = ""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def start(self, *arguments, path=None, **options):
        """In a session of its own. It is killed after the test, and its children die with it."""
        pipe = subprocess.PIPE
        defaults = dict(stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment())
        command = [*EMULATOR, path or program(self.NAME), *arguments]
        process = subprocess.Popen(
            command, cwd=self.folder, start_new_session=True, **{**defaults, **options}
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status):
        """Checks the exit status, and returns stdout as bytes and stderr as text."""
        out, err = process.communicate(timeout=TIMEOUT)
        err = VALGRIND_NOTE.sub("", (err or b"").decode(errors="replace"))
        self.assertEqual(process.returncode, status, f"stdout: {out!r}\nstderr: {err}")
        return out, err

    def run_example(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)


class Report(unittest.TestResult):
    """One line for each test, in the form of the C tests, for scripts/matrix to count."""

    def startTest(self, test):
        super().startTest(test)
        self.started = time.monotonic()

    def addSuccess(self, test):
        print(f"ok   {test.id()} ({(time.monotonic() - self.started) * 1000:.0f} ms)", flush=True)


def main():
    """Exits with CTest's skip code if nothing ran."""
    runner = unittest.TextTestRunner(io.StringIO(), resultclass=Report)
    result = unittest.main(exit=False, testRunner=runner).result
    for word, tests in [("SKIP", result.skipped), ("FAIL", result.failures + result.errors)]:
        for test, why in tests:
            print(f"{word} {test.id()}: {why}")
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if len(result.skipped) == result.testsRun else 0)

import contextlib
import hashlib
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import unittest
from pathlib import Path

from support import BIN, METHOD, TIMEOUT, WINDOWS, ExampleTest, environment, main, program
from support import wait_until

NOBODY = 65534
posix_only = unittest.skipIf(WINDOWS, "needs POSIX names, links, permissions or signals")
linux_only = unittest.skipIf(WINDOWS or sys.platform != "linux", "needs Linux's /proc or /dev/full")


def has_gnu_sha256sum():
    """Version 9 was the first to escape a carriage return."""
    version = subprocess.getoutput("sha256sum --version").split()
    return "coreutils)" in version and int(version[3].split(".")[0]) >= 9


def line(path, content):
    return f"{hashlib.sha256(content).hexdigest()}  {path}\n".encode()


class ChecksumTest(ExampleTest):
    NAME = "checksum"

    def write(self, name, content=b"x"):
        path = self.folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def write_endless_file(self):
        """Sparse, and too long to be hashed before the test ends."""
        os.truncate(self.write("tree/endless"), 1 << 39)
        return self.folder / "tree/endless"

    def assert_agrees_with_sha256sum(self, root, n_files):
        if not has_gnu_sha256sum():
            self.skipTest("needs sha256sum from GNU coreutils 9 or newer")
        script = 'find "$0" -type f -print0 | LC_ALL=C sort -z | xargs -0r sha256sum'
        expected = subprocess.check_output(["sh", "-c", script, root], cwd=self.folder)
        self.assertEqual(expected.count(b"\n"), n_files)
        self.assertEqual(self.run_example(root)[0], expected)


class Listing(ChecksumTest):
    def test_a_tree_agrees_with_sha256sum(self):
        generator = random.Random(1)
        sizes = [0, 1, 55, 56, 64, 65535, 65536, 65537, 1_000_000, *range(200, 400)]
        for i, size in enumerate(sizes):
            self.write(f"tree/{i % 7}/{i % 3}/{i}", generator.randbytes(size))
        self.write("tree/text", b"line\r\nend of file\x1a and more\n")
        self.assert_agrees_with_sha256sum("tree", len(sizes) + 1)

    def test_whole_paths_are_sorted_by_their_bytes(self):
        names = [".hidden", "B", "a b", "a-b", "a.b", "a/b", "a0", "z", "é", "日/語", "～", "😀"]
        for name in names:
            self.write(f"né/{name}", name.encode())
        expected = b"".join(line(f"né/{name}", name.encode()) for name in names)
        self.assertEqual(self.run_example("né")[0], expected)

    @posix_only
    @unittest.skipIf(sys.platform == "darwin", "macOS refuses names that are not UTF-8")
    def test_awkward_names_are_escaped_as_sha256sum_does(self):
        names = [b"a\nb", b"a\rb", b"a\\b", b"a\\nb", b"\\", b"\n", b"a\tb", b" a ", b"-", b"*"]
        names += [b"%s%n", b"\xff\xfe", b"caf\xe9", b"dir\n\\\xff/file", b"end\\/file", b"x" * 255]
        for name in names:
            self.write(b"tree\xff/" + name, name)
        self.assert_agrees_with_sha256sum(b"tree\xff", len(names))

    def test_paths_are_spelled_as_find_spells_them(self):
        self.write("tree/sub/file")
        for root in ["tree", "tree/", "tree//", "./tree", "tree/.", ".", "tree/sub/file"]:
            with self.subTest(root=root):
                self.assert_agrees_with_sha256sum(root, 1)

    @posix_only
    def test_links_and_special_files_are_passed_over(self):
        self.write("tree/file")
        self.write("outside/file")
        for name, target in [("a", "file"), ("b", "../outside"), ("c", "."), ("d", "nowhere")]:
            (self.folder / "tree" / name).symlink_to(target)
        os.mkfifo(self.folder / "tree/fifo")
        self.assertEqual(self.run_example("tree")[0], line("tree/file", b"x"))

    @posix_only
    def test_a_root_that_is_a_link_is_entered_only_with_a_slash(self):
        self.write("tree/file")
        (self.folder / "link").symlink_to("tree")
        out, err = self.run_example("link")
        self.assertEqual(out, b"")
        self.assertIn("link: passed over", err)
        self.assert_agrees_with_sha256sum("link/", 1)

    def test_the_default_root_is_the_current_folder(self):
        self.write("file")
        self.assertEqual(self.run_example()[0], line("./file", b"x"))

    def test_several_roots_give_one_sorted_list(self):
        self.write("b/file")
        self.write("-a")
        out, _ = self.run_example("b", "--", "-a")
        self.assertEqual(out, line("-a", b"x") + line("b/file", b"x"))

    def test_an_empty_folder_gives_no_lines_but_names_the_method_and_its_chooser(self):
        out, err = self.run_example()
        self.assertEqual(out, b"")
        self.assertRegex(err, rf"\b{METHOD}\b.*PROCSTART_METHOD")


class Failures(ChecksumTest):
    def test_a_missing_root_is_reported_and_the_rest_are_hashed(self):
        self.write("file")
        out, err = self.run_example("missing", "", "file", status=1)
        self.assertEqual(out, line("file", b"x"))
        self.assertIn("checksum: missing: No such file", err)

    def test_bad_settings_are_named(self):
        self.assertIn("--bad", self.run_example("--bad", status=2)[1])
        for name, value in [("PROCSTART_METHOD", "spwan"), ("PROCSTART_WORKERS", "4x")]:
            out, err = self.run_example(status=2, env=environment(**{name: value}))
            self.assertEqual(out, b"")
            self.assertRegex(err, f"{name}.*{value}")

    def unprivileged_options(self):
        """Root reads everything. Nobody may be unable to reach the build, so it gets a copy."""
        if os.geteuid() != 0:
            return {}
        user = dict(user=NOBODY, group=NOBODY, extra_groups=[])
        try:
            subprocess.run(["/bin/sh", "-c", ":"], check=True, **user)
        except OSError as error:
            self.skipTest(f"cannot become another user: {error}")
        self.folder.chmod(0o755)
        for path in [program(self.NAME), *BIN.glob("libprocstart.so*")]:
            Path(shutil.copy(path, self.folder)).chmod(0o755)
        libraries = os.pathsep.join([str(self.folder), os.environ.get("LD_LIBRARY_PATH", "")])
        env = environment(LD_LIBRARY_PATH=libraries)
        return dict(path=self.folder / self.NAME, env=env, **user)

    @posix_only
    def test_what_is_unreadable_is_reported_and_the_rest_are_hashed(self):
        options = self.unprivileged_options()
        self.addCleanup(os.umask, os.umask(0o022))
        cases = [("m", "m", 0), ("shut/file", "shut", 0), ("names/file", "names", 0o444)]
        for i, (name, locked, mode) in enumerate(cases):
            with self.subTest(locked=locked):
                for each in ["a", name, "z"]:
                    self.write(f"{i}/{each}")
                (self.folder / str(i) / locked).chmod(mode)
                out, err = self.run_example(str(i), status=1, **options)
                self.assertEqual(out, line(f"{i}/a", b"x") + line(f"{i}/z", b"x"))
                self.assertRegex(err, f"checksum: {i}/{locked}.*Permission denied")

    @linux_only
    def test_a_failed_write_is_an_error(self):
        for n_files in [1, 200]:
            for i in range(n_files):
                self.write(str(i))
            with open("/dev/full", "wb") as full:
                self.assertIn("cannot write", self.run_example(status=1, stdout=full)[1])

    @linux_only
    def test_a_killed_worker_costs_only_its_own_file(self):
        endless = self.write_endless_file()
        self.write("tree/a")
        self.write("tree/z")
        process = self.start("tree", env=environment(PROCSTART_WORKERS="1"))

        def find_reader():
            for folder in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError):
                    if os.getsid(int(folder.name)) != process.pid:
                        continue
                    if any(fd.readlink() == endless for fd in (folder / "fd").iterdir()):
                        return int(folder.name)
            return None

        os.kill(wait_until(find_reader), signal.SIGKILL)
        out, err = self.finish(process, 1)
        self.assertEqual(out, line("tree/a", b"x") + line("tree/z", b"x"))
        self.assertRegex(err, "checksum: tree/endless: .*hash_file")


@posix_only
@unittest.skipIf(os.environ.get("TEST_UNDER") == "gvisor", "gVisor's terminals never hang up")
class Terminal(ChecksumTest):
    def start_on_terminal(self, interrupt=signal.SIG_DFL):
        import fcntl
        import termios

        def take_terminal():
            fcntl.ioctl(2, termios.TIOCSCTTY, 0)
            signal.signal(signal.SIGINT, interrupt)

        self.terminal, other_end = os.openpty()
        self.addCleanup(os.close, self.terminal)
        env = environment(PROCSTART_WORKERS="2")
        process = self.start("tree", stderr=other_end, preexec_fn=take_terminal, env=env)
        os.close(other_end)
        return process

    def read_terminal(self, until=None):
        """By default until every process has closed it, so that no worker can be left."""
        shown = b""
        while not (until and until in shown):
            self.assertTrue(select.select([self.terminal], [], [], TIMEOUT)[0], shown)
            try:
                more = os.read(self.terminal, 4096)
            except OSError:
                more = b""
            if not more:
                self.assertIsNone(until, shown)
                break
            shown += more
        return shown

    def test_the_bar_is_drawn_and_erased_on_a_terminal_only(self):
        for name in "abcd":
            self.write(f"tree/{name}")
        process = self.start_on_terminal()
        shown = self.read_terminal()
        self.assertIn(b"\r[##########          ]  50% of 4 files", shown)
        self.assertRegex(shown, b"files\r {40,}\r$")
        out, err = self.run_example("tree")
        self.assertEqual(self.finish(process, 0)[0], out)
        self.assertNotIn("\r", err)

    def check_interrupt(self, interrupt):
        self.write("tree/a")
        self.write_endless_file()
        process = self.start_on_terminal()
        self.read_terminal(until=b"50% of 2 files")
        interrupt(process)
        self.assertEqual(self.read_terminal().replace(b"^C", b"").strip(), b"checksum: interrupted")
        self.assertEqual(self.finish(process, -signal.SIGINT)[0], b"")

    def test_ctrl_c_prints_one_line_and_no_list(self):
        self.check_interrupt(lambda process: os.write(self.terminal, b"\x03"))

    def test_an_interrupt_of_the_parent_alone_stops_the_workers(self):
        self.check_interrupt(lambda process: process.send_signal(signal.SIGINT))

    def test_an_ignored_interrupt_stays_ignored(self):
        endless = self.write_endless_file()
        self.write("tree/a")
        process = self.start_on_terminal(signal.SIG_IGN)
        self.read_terminal(until=b"50% of 2 files")
        process.send_signal(signal.SIGINT)
        os.truncate(endless, 0)
        self.read_terminal()
        self.assertEqual(self.finish(process, 0)[0].count(b"\n"), 2)


if __name__ == "__main__":
    main()

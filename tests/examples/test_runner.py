import os
import re
import select
import shlex
import signal
import unittest

from support import TIMEOUT, WINDOWS, ExampleTest, main, program


def actor(steps):
    return f"{shlex.quote(str(program('example-actor')))} {steps}"


def lines(out):
    """The lines of the output, without the figures of usage."""
    return re.sub(r" \([\d.]+ s CPU, [\d.]+ MiB\)", "", out.decode(errors="replace")).splitlines()


class Runner(ExampleTest):
    NAME = "runner"

    def test_both_streams_come_before_the_outcome_and_its_usage(self):
        command = actor("say 'one two' warn , say three")
        out, _ = self.run_example(command)
        self.assertEqual(lines(out), [f"{command} | one two,three", f"[ok] {command}"])
        self.assertRegex(out.decode(), r" \(\d+\.\d\d s CPU, \d+\.\d MiB\)\n$")

    def test_results_come_as_they_finish(self):
        slow, fast = actor("await go"), actor("exit 0")
        process = self.start("-j", "2", slow, fast, bufsize=0)
        self.assertTrue(select.select([process.stdout], [], [], TIMEOUT)[0])
        self.assertEqual(lines(process.stdout.readline()), [f"[ok] {fast}"])
        (self.folder / "go").touch()
        self.assertEqual(lines(self.finish(process, 0)[0]), [f"[ok] {slow}"])

    def test_a_line_comes_while_its_command_runs(self):
        process = self.start(actor("say 'one\ntw' await go say o"), bufsize=0)
        self.assertTrue(select.select([process.stdout], [], [], TIMEOUT)[0])
        process.stdout.readline()  # The command has a line end in it too.
        self.assertRegex(process.stdout.readline(), rb" \| one\r?\n$")
        (self.folder / "go").touch()
        self.assertIn(b" | two\n", self.finish(process, 0)[0])

    @unittest.skipIf(WINDOWS, "needs a shell and signals")
    def test_a_command_may_tidy_up_in_its_grace(self):
        command = "sh -c 'trap \"echo tidy; exit 0\" TERM; sleep 600 & wait'"
        out, _ = self.run_example("-t", "1", "-g", "2", command, status=1)
        self.assertEqual(lines(out)[0], f"{command} | tidy")
        self.assertRegex(lines(out)[1], r"^\[failed\] .*time limit")

    def test_n_commands_run_at_once(self):
        commands = [actor(f"create {name} await a await b await c") for name in "abc"]
        out, _ = self.run_example("-j", "3", *commands)
        self.assertCountEqual(lines(out), [f"[ok] {each}" for each in commands])

    def test_no_more_than_n_run_and_the_time_limit_frees_the_slot(self):
        waiter = actor("await go")
        out, _ = self.run_example("-j", "1", "-t", "1", waiter, actor("create go"), status=1)
        self.assertRegex("\n".join(lines(out)), r"^\[failed\] .* await go: .*time limit.*\n\[.* create go")

    def test_each_failure_is_reported_and_the_rest_run(self):
        commands = [actor("say why exit 3"), "./no-such-program", "'unclosed", "", actor("say é")]
        out, _ = self.run_example("-j", "1", *commands, status=1)
        seen = lines(out)
        self.assertEqual(seen[0], f"{commands[0]} | why")
        self.assertRegex(seen[1], r"^\[failed\] .* exit 3: .*\b3\b")
        self.assertRegex(seen[2], r"^\[failed\] \./no-such-program: .*no-such-program")
        self.assertRegex(seen[3], r"^\[failed\] 'unclosed: .*quote")
        self.assertRegex(seen[4], r"^\[failed\] : .*empty")
        self.assertEqual(seen[6], f"[ok] {commands[4]}")

    def test_bad_options_run_nothing(self):
        command = actor("create ran")
        for options in [["-j", "0"], ["-j", "4x"], ["-t", "-1"], ["-t", "nan"], ["-g", "5m"]]:
            out, err = self.run_example(*options, command, status=2)
            self.assertEqual(out, b"")
            self.assertIn("runner: ", err)
        self.assertIn("at least one command", self.run_example(status=2)[1])
        self.assertFalse((self.folder / "ran").exists())

    @unittest.skipIf(WINDOWS, "needs a FIFO, a shell and signals")
    @unittest.skipIf(
        os.environ.get("EXAMPLES_SYSTEM") != "Linux" or os.environ.get("EXAMPLES_PORTABLE") == "1",
        "only Linux ends a program with its parent",
    )
    def test_ctrl_c_ends_what_the_commands_have_started(self):
        os.mkfifo(self.folder / "fifo")
        process = self.start(
            "sh -c 'sleep 600 >fifo & echo begun; wait'",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with open(self.folder / "fifo", "rb") as held_by_sleep:
            # Under a sanitizer or on an old kernel, the tie holds only once the start has returned.
            self.assertTrue(select.select([process.stdout], [], [], TIMEOUT)[0])
            process.send_signal(signal.SIGINT)
            self.finish(process, -signal.SIGINT)
            self.assertTrue(select.select([held_by_sleep], [], [], TIMEOUT)[0])
            self.assertEqual(held_by_sleep.read(), b"")


if __name__ == "__main__":
    main()

"""procstart-mpi itself: its command line, signals, flow control, and nodes that break its rules."""

import os
import re
import signal
import time
from pathlib import Path

import support
from jobs import BIN, FAMILY, HELPER, JOB, JobTest, is_alive, list_descendants, send_signal
from support import wait_until

MPIEXEC = f"mpiexec.{FAMILY}"


def read_peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


class CommandLine(JobTest):
    def test_help_and_version_need_no_launcher(self):
        for option, text in [("--help", "^Usage: mpiexec"), ("--version", r"^procstart-mpi \d.*MPI")]:
            job = self.launch(HELPER, option)
            self.finish(job)
            self.assertRegex(job.output, text)

    def test_mistakes_are_explained(self):
        for words, text in [([], "Name the program"), (["--"], "Name the"), (["-n", "4"], "-n")]:
            job = self.launch(HELPER, *words)
            self.finish(job, 125)
            self.assertIn(text, job.errors)

    def test_a_program_that_cannot_run_is_named_once(self):
        (self.folder / "plain").touch()
        for name, code in [("./missing", 127), ("./plain", 126)]:
            job = self.start(name)
            self.finish(job, code)
            self.assertEqual(job.errors.count(f'"{name}"'), 1)

    def test_a_bad_timeout_stops_the_job(self):
        job = self.start("touch", "ran", PROCSTART_NODE_TIMEOUT="soon")
        self.finish(job, 125)
        self.assertIn("PROCSTART_NODE_TIMEOUT", job.errors)
        self.assertFalse((self.folder / "ran").exists())

    def test_arguments_pass_unchanged_and_through_a_script(self):
        script = 'exec 3</dev/null; printf "[%s]" "$@" >&2; "$0"'
        job = self.start("--", "sh", "-c", script, JOB, "--help", "two words")
        self.assertEqual(job.ask("pool"), "3 nodes, 3 workers")
        self.end(job)
        self.assertEqual(job.errors, "[--help][two words]")

    def test_one_rank_is_an_ordinary_run(self):
        for launcher in [[], [MPIEXEC, "-n", "1"]]:
            job = self.launch(*launcher, HELPER, JOB)
            self.assertEqual(job.ask("pool"), "1 nodes, 1 workers")
            self.end(job)
            self.assertEqual(job.errors, "")

    def test_ranks_on_one_machine_share_its_cpus(self):
        job = self.start(JOB, PROCSTART_WORKERS=None)
        n_cpus = int(job.ask("pool").split()[2]) // 3
        self.end(job)
        job = self.launch(MPIEXEC, "-n", "2", "-host", "n0:2", HELPER, JOB, PROCSTART_WORKERS=None)
        self.assertEqual(job.ask("pool"), f"2 nodes, {max(n_cpus, 2)} workers")
        self.end(job)


class Signals(JobTest):
    def test_ctrl_c_ends_a_program_that_ignores_it(self):
        job = self.start("sh", "-c", 'trap "" INT TERM; exec "$0"', JOB)
        job.ask("pool")
        job.hold()
        os.killpg(job.process.pid, signal.SIGINT)
        job.process.wait(30)
        self.assertNotEqual(job.wait(), 0)

    def test_a_signal_to_rank_0_alone_is_passed_on(self):
        job = self.start_pool()
        os.kill(job.hold()[0].helper, signal.SIGTERM)
        job.process.wait(30)
        self.finish(job, 128 + signal.SIGTERM)

    def test_a_signal_to_another_rank_takes_its_node_out(self):
        job = self.start_pool()
        worker = job.hold()[2]
        os.kill(worker.helper, signal.SIGUSR1)
        os.kill(worker.helper, signal.SIGTERM)
        wait_until(lambda: not is_alive(worker.pid))
        self.assertEqual(self.check_loss(job, 2, "n2")[2], 0)
        self.end(job)

    def test_a_killed_rank_ends_the_job_and_leaves_nothing(self):
        for node in [0, 1]:
            job = self.start_pool()
            os.kill(job.hold()[node].helper, signal.SIGKILL)
            job.process.wait(30)
            self.assertNotEqual(job.wait(), 0)

    def test_a_suspended_job_keeps_its_nodes(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=3)
        workers = job.hold()
        ranks = [workers[0].parent, *(worker.helper for worker in workers)]
        for stopped in [ranks, list_descendants() - self.bystanders]:
            send_signal(stopped, signal.SIGSTOP)
            time.sleep(5)
            send_signal(stopped, signal.SIGCONT)
            time.sleep(1)
        self.assertEqual(job.release(), ["0", "1", "2"])
        self.end(job)


class Streams(JobTest):
    def test_a_stalled_stream_holds_little_and_stalls_no_other(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=10)
        workers = job.hold()
        job.release()
        job.occupy_home()
        agents = [worker.parent for worker in workers[1:]]
        before = [read_peak_mib(worker.helper) for worker in workers]
        send_signal(agents, signal.SIGSTOP)
        job.ask("send 256")
        self.assertEqual(job.ask("pool"), "3 nodes, 3 workers")
        self.assertNotIn(0, job.run_items()[:3])
        for worker, peak in zip(workers, before):
            self.assertLess(read_peak_mib(worker.helper) - peak, 16)

        job.ask("free")
        job.ask("free")
        wait_until(lambda: not any(map(is_alive, agents)))
        self.end(job)

    def test_many_pools_come_and_go(self):
        job = self.start_pool()
        helpers = [worker.helper for worker in job.hold()]
        job.release()

        def count_descriptors():
            return [len(os.listdir(f"/proc/{pid}/fd")) for pid in helpers]

        before = count_descriptors()
        for _ in range(30):
            self.assertEqual(job.ask("pool"), "3 nodes, 3 workers")
        self.assertNotIn(0, job.run_items()[:3])
        for _ in range(30):
            job.ask("free")
        # Each of the two links may have got a second connection, and rank 0 a poller.
        wait_until(lambda: all(n <= old + 3 for n, old in zip(count_descriptors(), before)))
        self.end(job)


class Rogues(JobTest):
    def start_beside(self, how):
        rogue = BIN / f"mpi-rogue-{FAMILY}"
        return self.launch(MPIEXEC, "-n", "2", HELPER, JOB, ":", "-n", "1", rogue, how)

    def test_another_version_of_the_helper_is_refused(self):
        job = self.start_beside("version")
        self.finish(job, 125)
        self.assertRegex(job.errors, r"Node 2 .* has procstart 9\.9\.9")

    def test_nothing_that_a_node_sends_harms_rank_0(self):
        for how in ["kind", "short", "long", "credit", "theft", "flood", "random"]:
            with self.subTest(how):
                job = self.start_beside(how)
                verdict = "n2.*(malformed message|could not exchange|told to end)"
                answers = (job.ask("pool") + job.errors for _ in range(20))
                self.assertTrue(any(re.search(verdict, answer) for answer in answers), job.errors)
                self.end(job, 7)


if __name__ == "__main__":
    support.main()

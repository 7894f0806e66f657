"""A job's life, from the launcher's side. This is the short form, which needs only one machine."""

import os
import signal

import support
from jobs import BIN, FAMILY, HELPER, JOB, ON_NODES, ROOT, JobTest


class Pools(JobTest):
    def test_the_checksum_example_runs_once(self):
        job = self.start(BIN / "checksum", ROOT / "src")
        self.check_checksum(job, ROOT / "src")
        self.assertNotIn("procstart-mpi", job.errors)

    def test_a_crashed_or_killed_worker_costs_one_item(self):
        job = self.start_pool()
        *results, deaths = job.run_items(n_crashes=10)
        self.assertEqual((sum(results), deaths), (990, 10))
        self.assertNotIn(0, results)

        workers = job.hold()
        if ON_NODES:
            self.assertEqual([worker.host for worker in workers], ["n0", "n1", "n2"])
        os.kill(workers[2].pid, signal.SIGKILL)
        *others, killed = job.release()
        self.assertEqual(others, ["0", "1"])
        self.assertRegex(killed, "^DIED .*SIGKILL")
        self.end(job)

    def test_a_killed_agent_costs_its_items(self):
        job = self.start_pool()
        worker = job.hold()[1]
        os.kill(worker.parent, signal.SIGKILL)
        self.check_loss(job, 1, worker.host)
        self.assertEqual(job.ask("pool"), "3 nodes, 3 workers")
        self.assertNotIn(0, job.run_items()[:3])
        self.end(job)

    def test_a_large_argument_and_its_result_arrive_whole(self):
        job = self.start_pool()
        job.occupy_home()
        job.ask("send 64")
        self.assertRegex(job.ask("join"), "^8 MiB from node [12]$")
        self.end(job)


class Endings(JobTest):
    def test_the_programs_exit_code_is_the_jobs(self):
        job = self.start_pool()
        job.hold()
        self.end(job, 42)

    def test_a_crash_of_main_is_the_jobs(self):
        job = self.start_pool()
        job.hold()
        job.tell("end crash")
        self.finish(job, 128 + signal.SIGSEGV)
        self.assertIn("SIGSEGV", job.errors)

    def test_ctrl_c_ends_everything(self):
        job = self.start_pool()
        job.hold()
        os.killpg(job.process.pid, signal.SIGINT)
        job.process.wait(30)
        self.assertNotEqual(job.wait(), 0)

    def test_unused_nodes_get_a_warning(self):
        job = self.start("sh", "-c", "echo once; env | grep -E '^(PMIX?|OMPI|HYDRA|HYDI)_' || :")
        self.finish(job)
        self.assertEqual(job.output, "once\n")
        self.assertEqual(job.errors.count("no pool used the other nodes"), 1)

    def test_the_other_familys_launcher_runs_nothing(self):
        other = "mpich" if FAMILY == "openmpi" else "openmpi"
        job = self.launch(f"mpiexec.{other}", "-n", "3", HELPER, "touch", "ran")
        self.assertNotEqual(job.wait(), 0)
        self.assertIn("MPI sees only one", job.errors)
        self.assertFalse((self.folder / "ran").exists())


if __name__ == "__main__":
    support.main()

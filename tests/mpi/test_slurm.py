"""Jobs under srun, on a Slurm that this starts on the nodes of scripts/with-nodes."""

import os
import signal
import subprocess
import time
from pathlib import Path

import support
from jobs import BIN, FAMILY, HELPER, ROOT, JobTest, is_alive, list_descendants, send_signal
from support import TIMEOUT, wait_until

FOLDER = Path(os.environ["NODES_FOLDER"]) / "slurm"
PLUGIN = {"openmpi": "pmix", "mpich": "pmi2"}[FAMILY]
NAMES = ["n0", "n1", "n2"]

CONFIGURATION = f"""
ClusterName=pretended
SlurmctldHost=n0
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SlurmdParameters=config_overrides
StateSaveLocation={FOLDER}/state
SlurmctldPidFile={FOLDER}/controller.pid
SlurmctldLogFile={FOLDER}/controller.log
SlurmdPidFile={FOLDER}/%n.pid
SlurmdLogFile={FOLDER}/%n.log
SlurmdSpoolDir={FOLDER}/%n
TmpFS=/dev/shm
NodeName=n[0-2] CPUs=1
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT).stdout.strip()


def wait_for_idle_nodes():
    wait_until(lambda: time.sleep(0.1) or slurm("sinfo", "-h", "-o", "%D %t") == "3 idle")


def setUpModule():
    for name in ["state", *NAMES]:
        (FOLDER / name).mkdir(parents=True)
    (FOLDER / "slurm.conf").write_text(CONFIGURATION)
    (FOLDER / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    os.environ["SLURM_CONF"] = str(FOLDER / "slurm.conf")
    subprocess.run(["slurmctld"], check=True, timeout=TIMEOUT)
    for name in NAMES:
        command = f"slurmd -f {FOLDER}/slurm.conf -N {name}"
        subprocess.run(["on-node", name, command], check=True, timeout=TIMEOUT)


def tearDownModule():
    send_signal(list_descendants(), signal.SIGKILL)


class Slurm(JobTest):
    launcher = ["srun", "--nodes=3", "--unbuffered", f"--mpi={PLUGIN}"]

    def setUp(self):
        wait_for_idle_nodes()
        super().setUp()

    def test_the_checksum_example_runs_once(self):
        job = self.launch("srun", "-N3", f"--mpi={PLUGIN}", HELPER, BIN / "checksum", ROOT / "src")
        self.check_checksum(job, ROOT / "src")
        self.assertNotIn("procstart-mpi", job.errors)

    def test_the_manuals_script_runs(self):
        page = (ROOT / "docs/clusters.md").read_text()
        script = "#!/bin/sh\n#SBATCH" + page.partition("#SBATCH")[2].partition("```")[0]
        for theirs, ours in [
            ("--nodes=8", "--nodes=3"),
            ("pmix procstart-mpi ./app input", f"{PLUGIN} {HELPER} {BIN}/checksum {ROOT}/src"),
        ]:
            self.assertIn(theirs, script)
            script = script.replace(theirs, ours)
        (self.folder / "script").write_text(script)
        self.finish(self.launch("sbatch", "--wait", "--output=out", "--error=err", "script"))
        self.assertEqual((self.folder / "out").read_text().count("/src/mpi/main.c\n"), 1)
        self.assertNotIn("procstart-mpi", (self.folder / "err").read_text())

    def test_crashes_cost_their_items_and_the_exit_code_is_the_programs(self):
        job = self.start_pool()
        *results, deaths = job.run_items(n_crashes=10)
        self.assertEqual((sum(results), deaths), (990, 10))
        workers = job.hold()
        self.assertEqual([worker.host for worker in workers], NAMES)
        os.kill(workers[2].parent, signal.SIGKILL)
        self.check_loss(job, 2, "n2")
        self.end(job, 42)

    def test_srun_without_its_mpi_option_runs_nothing(self):
        job = self.launch("srun", "--nodes=3", HELPER, "touch", "ran")
        self.assertNotEqual(job.wait(), 0)
        self.assertRegex(job.errors, "MPI sees only one|direct launched")
        self.assertFalse((self.folder / "ran").exists())

    def test_ctrl_c_twice_ends_everything(self):
        job = self.start_pool()
        job.hold()
        for _ in range(2):
            os.killpg(job.process.pid, signal.SIGINT)
            time.sleep(0.2)
        job.process.wait(60)
        self.assertNotEqual(job.wait(), 0)

    def test_a_suspended_job_keeps_its_nodes(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=4)
        job.hold()
        number = slurm("squeue", "-h", "-o", "%i")
        slurm("scontrol", "suspend", number)
        time.sleep(8)
        self.assertEqual(slurm("squeue", "-h", "-o", "%T"), "SUSPENDED")
        slurm("scontrol", "resume", number)
        self.assertEqual(job.release(), ["0", "1", "2"])
        self.end(job)

    def test_a_killed_rank_costs_its_items(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=3)
        worker = job.hold()[1]
        os.kill(worker.helper, signal.SIGKILL)
        wait_until(lambda: not is_alive(worker.pid))
        self.assertEqual(self.check_loss(job, 1, "n1")[1], 0)
        job.tell("end 0")
        self.finish(job, 128 + signal.SIGKILL)  # srun gives the highest of its tasks' codes
        self.assertIn("the program's exit code 0", job.errors)

    def test_a_cut_link_costs_its_items(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=3)
        worker = job.hold()[2]
        subprocess.run(["ip", "link", "set", "to-n2", "down"], check=True)
        try:
            self.assertEqual(self.check_loss(job, 2, "n2")[2], 0)
            wait_until(lambda: not any(map(is_alive, worker[:3])))
            job.tell("end 0")
            self.finish(job, 128 + signal.SIGKILL)
        finally:
            subprocess.run(["ip", "link", "set", "to-n2", "up"], check=True)
        self.assertIn("the program's exit code 0", job.errors)
        wait_for_idle_nodes()


if __name__ == "__main__":
    support.main()

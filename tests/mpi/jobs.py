"""Starts jobs under the MPI that MPI_FAMILY names: on the nodes of scripts/with-nodes if it runs
inside that, and otherwise on this machine, over loopback and shared memory."""

import ctypes
import os
import select
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import NamedTuple

from support import BIN, TIMEOUT, wait_until

FAMILY = os.environ["MPI_FAMILY"]
HELPER = BIN / f"procstart-mpi-{FAMILY}"
JOB = BIN / "mpi-job"
ROOT = Path(__file__).resolve().parents[2]
ON_NODES = "NODES_FOLDER" in os.environ

ON_ONE_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "vader,self",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HYDRA_IFACE": "lo",
    "HYDRA_LAUNCHER": "fork",
    "UCX_TLS": "sm,self",
}

# Every orphan becomes a child of this process, so that none of a job's can hide.
PR_SET_CHILD_SUBREAPER = 36
assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def read_stat(pid):
    """The fields after the name: the state, the parent and so on. Empty if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def is_alive(pid):
    return read_stat(pid)[:1] not in ([], ["Z"])


def list_descendants():
    stats = {int(name): read_stat(name) for name in os.listdir("/proc") if name.isdigit()}
    found = [os.getpid()]
    for parent in found:
        found += [pid for pid, stat in stats.items() if stat[1:2] == [str(parent)]]
    return {pid for pid in found[1:] if is_alive(pid)}


def send_signal(pids, number):
    for pid in pids:
        try:
            os.kill(pid, number)
        except ProcessLookupError:
            pass


def on_node(name, command):
    subprocess.run(["on-node", name, command], check=True, timeout=TIMEOUT)


class Worker(NamedTuple):
    pid: int
    parent: int  # its agent, or on node 0 the program
    helper: int
    host: str


class Job:
    """A launcher that is running. The commands that it can be asked are those of job.c."""

    def __init__(self, command, folder, variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PROCSTART_")}
        settings = {**inherited, **({} if ON_NODES else ON_ONE_MACHINE), **variables}
        self.folder = folder
        self.log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            bufsize=0,
            cwd=folder,
            env={name: str(value) for name, value in settings.items() if value is not None},
            start_new_session=True,
        )

    @property
    def errors(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode(errors="replace")

    def tell(self, command):
        self.process.stdin.write(f"{command}\n".encode())

    def ask(self, command):
        self.tell(command)
        is_ready = select.select([self.process.stdout], [], [], TIMEOUT)[0]
        line = self.process.stdout.readline() if is_ready else b""
        assert line, f"no answer to {command}: {self.errors}"
        return line.decode().strip()

    def hold(self, n_nodes=3):
        """Gives each node's one worker an item that waits, and lists the workers by node."""
        self.held = Path(tempfile.mkdtemp(dir=self.folder))
        assert self.ask(f"hold {self.held}") == ""
        wait_until(lambda: len(list(self.held.glob("[0-9]"))) == n_nodes)
        workers = []
        for path in sorted(self.held.glob("[0-9]")):
            pid, parent, host = path.read_text().split()
            workers.append(Worker(int(pid), int(parent), int(read_stat(parent)[1]), host))
        return workers

    def release(self):
        """The held items' outcomes, sorted: a node's number, or an error's code and message."""
        (self.held / "go").touch()
        return sorted(self.ask("collect").split("|")[:-1])

    def occupy_home(self):
        assert self.ask(f"occupy {tempfile.mkdtemp(dir=self.folder)}") == ""

    def run_items(self, n_crashes=0):
        """Of 1,000 items: the right results from each of the three nodes, and the deaths."""
        answer = self.ask(f"items {n_crashes}")
        assert answer[0].isdigit(), answer
        return [int(word) for word in answer.split()]

    def wait(self, timeout=TIMEOUT):
        """The exit code. What was left of stdout is then in output."""
        self.output = self.process.communicate(timeout=timeout)[0].decode(errors="replace")
        return self.process.returncode


class JobTest(unittest.TestCase):
    """A test fails if it leaves a process behind."""

    launcher = [f"mpiexec.{FAMILY}", "-n", "3"]

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()
        self.bystanders = list_descendants()
        self.addCleanup(self.check_for_leftovers)

    def check_for_leftovers(self):
        deadline = time.monotonic() + 10
        while (left := list_descendants() - self.bystanders) and time.monotonic() < deadline:
            time.sleep(0.02)
        names = [Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ") for pid in left]
        send_signal(left, signal.SIGKILL)
        self.assertEqual(names, [], "these were left behind")

    def launch(self, *command, **variables):
        job = Job(command, self.folder, {"PROCSTART_WORKERS": 1, **variables})
        self.addCleanup(job.log.close)
        self.addCleanup(job.process.__exit__, None, None, None)
        self.addCleanup(job.process.kill)
        return job

    def start(self, *program, **variables):
        return self.launch(*self.launcher, HELPER, *program, **variables)

    def start_pool(self, **variables):
        job = self.start(JOB, **variables)
        self.assertEqual(job.ask("pool"), "3 nodes, 3 workers")
        return job

    def finish(self, job, code=0, timeout=TIMEOUT):
        self.assertEqual(job.wait(timeout), code, job.errors)

    def end(self, job, code=0):
        job.tell(f"end {code}")
        self.finish(job, code)

    def check_loss(self, job, node, host):
        """The held item of that node is lost, and the other nodes go on."""
        *others, lost = job.release()
        self.assertEqual(others, [str(i) for i in range(3) if i != node])
        self.assertRegex(lost, rf"^NODE_LOST .*\b{host}\b")
        counts = job.run_items()
        self.assertEqual(sum(counts[:3]), 1000)
        return counts

    def check_checksum(self, job, tree):
        self.finish(job)
        files = sorted(str(path) for path in tree.rglob("*") if path.is_file())
        expected = subprocess.run(["sha256sum", *files], capture_output=True, text=True).stdout
        self.assertEqual(job.output, expected)

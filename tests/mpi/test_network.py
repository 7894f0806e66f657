"""What needs the network of scripts/with-nodes: cut links, and an argument above 2 GiB."""

import errno
import os
import signal
import socket
import subprocess
import time
import unittest
from pathlib import Path

import support
from jobs import FAMILY, HELPER, JOB, JobTest, is_alive, list_descendants, on_node
from support import wait_until

CLOSED_PORT = 9


def count_free_gib():
    return int(Path("/proc/meminfo").read_text().split("MemAvailable:")[1].split()[0]) >> 20


def is_reachable(host):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host, CLOSED_PORT)) == errno.ECONNREFUSED


class Network(JobTest):
    def set_link(self, host, state):
        subprocess.run(["ip", "link", "set", f"to-{host}", state], check=True)

    def cut(self, host):
        self.set_link(host, "down")
        self.limit_retries(host)
        self.addCleanup(self.mend, host)

    def mend(self, host):
        """A link carries packets only a moment after it is up, and the next job needs it."""
        self.set_link(host, "up")
        wait_until(lambda: is_reachable(host))

    def limit_retries(self, host):
        """Open MPI's launcher and its daemon wait until TCP gives up on the other, which takes a
        quarter of an hour unless their namespaces are told otherwise."""
        setting = Path("/proc/sys/net/ipv4/tcp_retries2")
        self.addCleanup(on_node, host, f"echo {setting.read_text().strip()} >{setting}")
        if FAMILY == "openmpi":
            on_node(host, f"echo 5 >{setting}")

    def end_while_cut(self, job, code=0):
        self.limit_retries("n0")
        self.end(job, code)
        wait_until(lambda: time.sleep(0.1) or list_descendants() <= self.bystanders)

    def test_a_cut_link_costs_that_nodes_items(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=3)
        worker = job.hold()[2]
        self.cut("n2")
        self.assertEqual(self.check_loss(job, 2, "n2")[2], 0)
        wait_until(lambda: not any(map(is_alive, worker[:3])))
        self.assertRegex(job.ask("pool") + job.errors, "n2.*silent for 3 s")
        self.end_while_cut(job, 42)

    def test_a_link_that_is_cut_in_mid_message_holds_up_no_other(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=3)
        job.occupy_home()
        counters = {host: Path(f"/sys/class/net/to-{host}/statistics/tx_bytes") for host in ["n1", "n2"]}
        before = {host: int(path.read_text()) for host, path in counters.items()}
        job.tell("send 1024")
        host = wait_until(
            lambda: next((h for h in before if int(counters[h].read_text()) > before[h] + 2**23), "")
        )
        self.cut(host)
        job.process.stdout.readline()
        self.assertRegex(job.ask("join"), f"^NODE_LOST .*{host}")
        self.assertEqual(job.run_items()[3 - int(host[1])], 1000)
        self.end_while_cut(job)

    def test_a_job_ends_although_a_link_was_only_just_cut(self):
        job = self.start_pool(PROCSTART_NODE_TIMEOUT=15)
        job.hold()
        self.cut("n1")
        self.end_while_cut(job, 5)

    def test_a_short_break_is_survived(self):
        job = self.start_pool()
        job.hold()
        self.cut("n1")
        (job.held / "go").touch()
        time.sleep(1)
        self.set_link("n1", "up")
        self.assertEqual(job.release(), ["0", "1", "2"])
        self.end(job)

    @unittest.skipUnless(FAMILY == "openmpi", "only Open MPI has this option")
    def test_with_recovery_a_killed_rank_costs_its_items(self):
        job = self.launch(*self.launcher, "--enable-recovery", HELPER, JOB, PROCSTART_NODE_TIMEOUT=3)
        job.ask("pool")
        os.kill(job.hold()[1].helper, signal.SIGKILL)
        self.assertEqual(self.check_loss(job, 1, "n1")[1], 0)
        self.end(job)

    @unittest.skipIf(count_free_gib() < 12, "it needs 12 GiB of free memory")
    def test_an_argument_of_two_and_a_half_gib_arrives_whole(self):
        job = self.start_pool()
        job.occupy_home()
        job.ask("send 2560")
        self.assertRegex(job.ask("join"), "^320 MiB from node [12]$")
        self.end(job)


if __name__ == "__main__":
    support.main()

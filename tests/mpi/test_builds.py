"""Nodes whose files differ, an installed tree, and a program that was built against 0.1.0."""

import shutil
import subprocess
import unittest

import support
from jobs import BIN, FAMILY, HELPER, JOB, ROOT, JobTest, on_node

FIRST_RELEASE = "21c5b01"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, timeout=600, **options).stdout


def has_history():
    command = ["git", "-C", ROOT, "cat-file", "-e", FIRST_RELEASE]
    return shutil.which("git") and subprocess.run(command, capture_output=True).returncode == 0


class DifferentFiles(JobTest):
    def start_without(self, *hidden):
        """The job runs copies of its programs. n2 sees those of another folder."""
        ours, theirs = self.folder / "ours", self.folder / "theirs"
        for folder in [ours, theirs]:
            folder.mkdir()
            for program in [HELPER, JOB, BIN / "procstart-host"]:
                if folder is ours or program.name not in hidden:
                    shutil.copy(program, folder)
        on_node("n2", f"mount --bind {theirs} {ours}")
        self.addCleanup(on_node, "n2", f"umount {ours}")
        return self.launch(*self.launcher, ours / HELPER.name, ours / JOB.name)

    def test_a_node_without_the_program_is_named(self):
        job = self.start_without(JOB.name)
        self.assertRegex(job.ask("pool"), r"^[A-Z_]+ .*\bn2\b.*mpi-job")
        self.end(job)

    def test_a_node_without_procstart_host_is_named(self):
        job = self.start_without("procstart-host")
        self.assertRegex(job.ask("pool"), r"^[A-Z_]+ .*\bn2\b.*procstart-host")
        self.end(job)

    def test_a_node_with_another_build_is_named(self):
        job = self.start_without()
        notes = run("readelf", "--notes", JOB, text=True)
        build_id = bytes.fromhex(notes.partition("Build ID:")[2].split()[0])
        changed = JOB.read_bytes().replace(build_id, build_id[::-1])
        (self.folder / "theirs" / JOB.name).write_bytes(changed)
        self.assertRegex(job.ask("pool"), r"^MISMATCH .*\bn2\b")
        self.end(job)


@unittest.skipUnless(FAMILY == "openmpi", "the installed procstart-mpi is for the default MPI")
@unittest.skipUnless(has_history(), "it needs git and the project's history")
class FirstRelease(JobTest):
    def build_old_checksum(self):
        source, build = self.folder / "source", self.folder / "build"
        source.mkdir()
        run("tar", "-x", "-C", source, input=run("git", "-C", ROOT, "archive", FIRST_RELEASE))
        options = ["-DBUILD_TESTING=OFF", "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_SKIP_RPATH=ON"]
        run("cmake", "-S", source, "-B", build, "-G", "Ninja", *options)
        run("cmake", "--build", build, "--target", "checksum")
        return build / "bin/checksum"

    def test_its_binary_spans_the_nodes_with_the_installed_library(self):
        checksum, prefix = self.build_old_checksum(), self.folder / "prefix"
        run("cmake", "--install", BIN.parent, "--prefix", prefix)
        new = next(prefix.rglob("libprocstart.so.0")).parent
        for libraries, n_warnings in [(new, 0), (checksum.parent, 1)]:
            program = ["env", f"LD_LIBRARY_PATH={libraries}", checksum, ROOT / "src"]
            job = self.launch(*self.launcher, prefix / "bin/procstart-mpi", *program)
            self.check_checksum(job, ROOT / "src")
            self.assertEqual(job.errors.count("no pool used the other nodes"), n_warnings)


if __name__ == "__main__":
    support.main()

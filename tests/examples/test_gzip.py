import gzip
import random
import shutil
import subprocess
import zlib
from pathlib import Path

from support import ExampleTest, main

BLOCK = 512 << 10


def make_text(size):
    chance = random.Random(size)
    words = [chance.randbytes(chance.randint(1, 5)).hex().encode() for _ in range(500)]
    return b" ".join(chance.choices(words, k=size // 3 + 1))[:size]


class Gzip(ExampleTest):
    NAME = "procstart-gzip"

    def compress(self, data, *options, **more):
        (self.folder / "in").write_bytes(data)
        with open(self.folder / "in", "rb") as source:
            return self.run_example(*options, stdin=source, **more)

    def test_sizes_around_a_block_come_back_exactly(self):
        for size in [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 5 * BLOCK + 7]:
            data = make_text(size)
            self.assertEqual(gzip.decompress(self.compress(data)[0]), data)

    def test_gunzip_restores_noise_that_came_through_a_pipe(self):
        if not shutil.which("gunzip"):
            self.skipTest("there is no gunzip")
        data = random.Random(1).randbytes(3 * BLOCK) + bytes(BLOCK) + b"\r\n\x1a"
        process = self.start("-1", "-p", "3", stdin=subprocess.PIPE)
        packed = process.communicate(data)[0]
        self.assertEqual(process.returncode, 0)
        self.assertEqual(subprocess.check_output(["gunzip"], input=packed), data)

    def test_blocks_cost_little_room_and_the_workers_change_nothing(self):
        data = make_text(4 * BLOCK)
        packed = self.compress(data, "-p", "1")[0]
        self.assertLess(len(packed), 1.005 * len(zlib.compress(data, 6)))
        self.assertEqual(self.compress(data, "-p", "3")[0], packed)
        self.assertGreater(len(self.compress(data, "-1")[0]), len(packed))

    def test_a_full_disk_is_reported(self):
        if not Path("/dev/full").exists():
            self.skipTest("there is no /dev/full")
        with open("/dev/full", "wb") as full:
            self.assertIn("cannot write", self.compress(b"x", stdout=full, status=1)[1])

    def test_bad_options_give_the_usage(self):
        for options in [["-0"], ["-p"], ["-p", "0"], ["file"]]:
            self.assertIn("Usage", self.run_example(*options, status=2)[1])


if __name__ == "__main__":
    main()

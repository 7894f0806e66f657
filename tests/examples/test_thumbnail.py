import os
import re
import shutil
import struct
import zlib
from pathlib import Path

from support import BIN, EMULATOR, WINDOWS, ExampleTest, environment, main, program

ROOT = Path(__file__).resolve().parents[2]
CODE = program("thumbnail").read_bytes()
SANITIZED = any(name in CODE for name in [b"__asan_", b"__tsan_", b"__msan_"])
COVERED = any(name in CODE for name in [b"__gcov_init", b"__llvm_profile_runtime"])
MODELLED = os.environ.get("EXAMPLES_PORTABLE") == "1"
CONFINED = os.environ["EXAMPLES_SYSTEM"] == "Linux" and not (
    EMULATOR or SANITIZED or COVERED or MODELLED
)
FAULTS = program("bad-png") if WINDOWS else BIN / "bad-png.so"
OPTIONS = [] if CONFINED else ["--unconfined"]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def make_png(width, height, row=None):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    rows = (b"\0" + (row or bytes(3 * width))) * height if width * height < 10**7 else b""
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def read_size(path):
    return struct.unpack(">II", path.read_bytes()[16:24])


class Thumbnail(ExampleTest):
    NAME = "thumbnail"

    def convert(self, files, *options, **more):
        for name, data in files.items():
            (self.folder / name).write_bytes(data)
        return self.run_example(*OPTIONS, *options, *files, **more)[1]

    def convert_with_fault(self, width, *options):
        """The good files on both sides of the bad one must still be converted."""
        if (EMULATOR and not WINDOWS) or SANITIZED or not FAULTS.exists():
            self.skipTest("nothing can be preloaded here")
        files = {"a.png": make_png(4, 4), "bad.png": make_png(width, 1), "z.png": make_png(4, 4)}
        env = environment(PROCSTART_WORKERS="1")
        if not WINDOWS:
            env["LD_PRELOAD"] = f"{env.get('LD_PRELOAD', '')} {FAULTS}"
        err = self.convert(files, *options, path=FAULTS if WINDOWS else None, env=env, status=1)
        made = sorted(path.name for path in self.folder.glob("*.thumb.png"))
        self.assertEqual(made, ["a.thumb.png", "z.thumb.png"], err)
        return err

    def assert_frame(self, err, function):
        known = rf"{function} at \S*bad-png.c:\d+ " if shutil.which("addr2line") else ""
        self.assertRegex(err, rf"{known}\(.*{FAULTS.name}\+0x")

    def test_images_keep_their_shape_and_are_never_enlarged(self):
        files = {"wide é.png": make_png(1000, 500), "thin.PNG": make_png(1, 900)}
        files["s"] = make_png(5, 3)
        self.assertEqual(self.convert(files, "-s", "100"), "")
        sizes = [read_size(self.folder / f"{name}.thumb.png") for name in ["wide é", "thin", "s"]]
        self.assertEqual(sizes, [(100, 50), (1, 100), (5, 3)])

    def test_a_pixel_is_the_mean_of_its_box(self):
        (self.folder / "out").mkdir()
        image = make_png(2, 2, bytes([200, 0, 10, 100, 50, 30]))
        self.convert({"a.png": image}, "-s", "1", "-o", "out")
        data = (self.folder / "out/a.thumb.png").read_bytes()
        row = zlib.decompressobj().decompress(data[data.index(b"IDAT") + 4 :])
        self.assertEqual(list(row[1:]), [150, 25, 20, 255])

    def test_each_bad_file_is_named_and_the_good_one_is_converted(self):
        good = make_png(50, 50)
        files = {"empty": b"", "text": b"no image at all", "cut": good[:45]}
        files |= {"vast": make_png(900000, 900000), "good.png": good}
        err = self.convert(files, "missing", status=1)
        named = re.findall(r"^thumbnail: (\w+): ", err, re.MULTILINE)
        self.assertEqual(sorted(named), ["cut", "empty", "missing", "text", "vast"])
        self.assertNotIn("crashed", err)
        self.assertEqual(read_size(self.folder / "good.thumb.png"), (50, 50))

    def test_a_crash_is_reported_with_its_file_and_backtrace(self):
        err = self.convert_with_fault(13)
        self.assertRegex(err, r"bad.png: crashed: .*(SIGSEGV|access violation)")
        self.assert_frame(err, "crash_in_decoder")

    def test_a_hang_is_reported_with_its_file_and_backtrace(self):
        err = self.convert_with_fault(14, "-t", "1")
        self.assertIn("bad.png: hung: ", err)
        self.assert_frame(err, "hang_in_decoder")

    def test_a_worker_cannot_open_a_file(self):
        if not CONFINED:
            self.skipTest("workers are not confined here")
        err = self.convert_with_fault(15)
        self.assertRegex(err, r"bad.png: crashed: .*SIGSYS")
        self.assert_frame(err, "escape_from_decoder")
        self.assertFalse((self.folder / "escaped").exists())

    def test_the_filter_allows_only_what_the_manual_lists(self):
        source = (ROOT / "examples/thumbnail/confine.c").read_text()
        allowed = re.findall(r'"(\w+)"', source.split("allowed[] = {")[1].split("}")[0])
        listed = (ROOT / "docs/debugging.md").read_text().split("## The system calls")[1]
        self.assertGreater(len(allowed), 10)
        self.assertEqual([name for name in allowed if f"`{name}`" not in listed], [])

    def test_bad_options_are_refused(self):
        for options in [[], ["-s", "0", "a"], ["-t", "0", "a"], ["--what"]]:
            self.assertIn("thumbnail: ", self.run_example(*options, status=2)[1])


if __name__ == "__main__":
    main()

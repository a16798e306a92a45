"""In every state of a series, and in every copy of it, a reader gets the frames or an error."""

import os
import shutil
import subprocess
import sys

import h5py
from driver import DriverTestCase, read_absent_numbers, read_verified_numbers, verify_series, wait_until

SHAPE = (5, 7)
IN_PARTS = {"single_file_mib": 0}


def is_at_rest(path):
    with h5py.File(path, "r") as file:
        return isinstance(file.get("entry/data/data", getlink=True), h5py.ExternalLink)


class LifeCycleTest(DriverTestCase):
    def write_frames(self, count, output=None, shape=SHAPE, **arguments):
        self.begin_series(shape, output, **arguments)
        self.driver("frames", count=count)
        self.driver.wait_until_written(count)
        return self.list_series_files()[-1]

    def run_recovery(self):
        command = [os.environ["DRIFTD"], "recover", self.output_directory]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_copy_raises(self, path, dataset="entry/data/data"):
        with self.assertRaises(KeyError):
            self.open_series_file(shutil.copy(path, self.directory / "copy.h5"))[dataset]

    def test_finished_master_without_its_parts_raises(self):
        path = self.write_frames(3, IN_PARTS)
        self.driver.finish_series()
        self.assertEqual(read_verified_numbers(path), [0, 1, 2])
        self.assert_copy_raises(path)

    def test_resting_master_without_its_parts_raises(self):
        path = self.write_frames(1100)
        wait_until(lambda: is_at_rest(path))
        self.assertEqual(read_verified_numbers(path), list(range(1100)))
        self.assert_copy_raises(path)
        self.assert_copy_raises(path, "entry/drift/shift_x")

    def test_handles_of_a_resting_series_keep_their_frames(self):
        path, handles = self.write_frames(1), []
        for count in (2, 3, 4):
            wait_until(lambda: is_at_rest(path))
            handles.append(self.open_series_file())
            self.driver("frames", count=1)
            self.driver.wait_until_written(count)
        self.driver.finish_series()
        self.assertEqual([verify_series(handle) for handle in handles], [[0], [0, 1], [0, 1, 2]])

    def test_earlier_master_with_later_parts_raises(self):
        path = self.write_frames(3)
        earlier_master = path.read_bytes()
        self.driver.finish_series()
        path.write_bytes(earlier_master)
        # In a child process, because a cycle of virtual datasets crashes the reader.
        script = "import h5py, sys; h5py.File(sys.argv[1])['entry/data/data'][()]"
        reader = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=False)
        self.assertEqual(reader.returncode, 1)
        self.assertIn("OSError", reader.stderr)

    def test_recovered_series_equals_a_finished_one(self):
        def read_contents(path):
            def add_item(name, item):
                if not name.endswith(("_time", "received")):
                    contents[name] = repr((dict(item.attrs), item[()].tolist() if getattr(item, "ndim", 0) else None))

            contents = {}
            with h5py.File(path, "r") as file:
                file.visititems(add_item)
                return contents, "parts" in file.attrs, "recovered" in file.attrs, "end_time" in file["entry"]

        for shape, count, output in [
            (SHAPE, 1100, {"keep_raw": True}),
            (SHAPE, 1100, IN_PARTS),
            ((40, 50), 1030, {**IN_PARTS, "compression": "deflate"}),
            ((512, 513), 5, {"compression": "deflate"}),
        ]:
            with self.subTest(output):
                for is_killed in (False, True):
                    self.driver = self.start_driver()
                    self.write_frames(count, output, shape, metadata={"title": "\u00b5m", "gain": 2.5})
                    self.driver.kill() if is_killed else self.driver.finish_series()
                finished, killed = self.list_series_files()[-2:]
                self.assertEqual(self.run_recovery().stdout, f"{killed}\n")
                contents, needs_parts, _, _ = read_contents(finished)
                self.assertTrue(read_contents(killed) == (contents, needs_parts, True, True))
                self.assertEqual(read_verified_numbers(killed), list(range(count)))
        self.assertEqual(self.run_recovery().stdout, "")

    def test_recovery_leaves_a_live_series_alone(self):
        path = self.write_frames(3)
        result = self.run_recovery()
        self.assertEqual((result.returncode, result.stdout), (0, ""))
        self.driver("frames", count=2)
        self.driver.finish_series()
        self.assertEqual(read_verified_numbers(path), list(range(5)))
        self.assertNotIn("recovered", self.open_series_file().attrs)

    def test_failed_recovery_names_the_cause_and_changes_nothing(self):
        path = self.write_frames(3)
        self.driver.kill()
        master = path.read_bytes()
        (path.with_suffix(".parts") / "frames_000.h5").unlink()
        result = self.run_recovery()
        self.assertEqual(result.returncode, 1)
        self.assertIn("frames_000.h5", result.stderr)
        self.assertEqual(path.read_bytes(), master)

    def test_recovery_keeps_the_absent_frames(self):
        self.write_frames(2)
        self.driver("frames", first=5, count=1)
        self.driver.wait_until_written(3)
        self.driver.kill()
        self.run_recovery()
        self.assertEqual(read_absent_numbers(self.list_series_files()[0], "missing"), [2, 3, 4])

    def test_recovery_lists_the_rest_of_an_announced_series_as_lost(self):
        path = self.write_frames(2, announced=5)
        self.driver.kill()
        self.assertEqual(read_absent_numbers(path, "lost"), [])
        self.run_recovery()
        self.assertEqual(read_absent_numbers(path, "lost"), [2, 3, 4])

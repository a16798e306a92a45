"""Writer behaviour on a full disk, and in directories that are deleted, moved, read-only or shared."""

import resource
import shutil

from driver import DriverError, DriverTestCase, read_verified_numbers, wait_until

SHAPE = (64, 64)
FRAME_BYTES = 64 * 64 * 4


class DiskFaultTest(DriverTestCase):
    def set_file_size_limit(self, size):
        resource.prlimit(self.driver.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def begin_series_with_frames(self, count):
        self.begin_series(SHAPE)
        self.driver("frames", count=count)
        self.driver.wait_until_written(count)

    def fill_disk_after_20_frames(self):
        self.begin_series_with_frames(10)
        self.set_file_size_limit(int(20.5 * FRAME_BYTES))
        self.driver("frames", count=20)
        self.driver.wait_until_written(20)
        wait_until(lambda: "File too large" in self.driver("status")["trouble"])

    def test_full_disk_queues_frames_until_space_is_free(self):
        self.fill_disk_after_20_frames()
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(20)))
        self.assertEqual(self.driver("status")["leases"], 10)  # unreleased buffers apply backpressure
        self.set_file_size_limit(resource.RLIM_INFINITY)
        self.assertEqual(self.driver.finish_series(), {"written": 30, "leases": 0, "trouble": ""})
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(30)))

    def test_cancelling_retries_keeps_written_frames_and_their_count(self):
        self.fill_disk_after_20_frames()
        self.driver("cancel_retries")
        with self.assertRaisesRegex(DriverError, "File too large"):
            self.driver.finish_series()
        self.assertEqual(self.driver("status")["written"], 20)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(20)))

    def test_frames_visible_only_in_the_final_master_file_are_counted(self):
        self.begin_series_with_frames(3)
        self.output_directory.chmod(0o555)
        self.driver("frames", count=2)
        wait_until(lambda: self.driver("status")["trouble"])
        self.driver("cancel_retries")
        with self.assertRaisesRegex(DriverError, "Permission denied"):
            wait_until(lambda: not self.driver("drain"))
        self.output_directory.chmod(0o755)
        with self.assertRaises(DriverError):
            self.driver.finish_series()
        self.assertEqual(self.driver("status")["written"], len(read_verified_numbers(self.list_series_files()[0])))
        self.assertGreater(self.driver("status")["written"], 3)

    def test_series_finishes_in_parts_without_space_for_a_single_file(self):
        self.begin_series_with_frames(30)
        self.set_file_size_limit(int(30.5 * FRAME_BYTES))
        self.driver.finish_series()
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(30)))
        self.assertIn("end_time", self.open_series_file()["entry"])
        self.assertIn("parts", self.open_series_file().attrs)

    def test_deleted_directory_is_recreated_with_the_whole_series(self):
        self.begin_series_with_frames(1100)
        wait_until(lambda: list(self.output_directory.glob("*.parts/view_000.h5")))
        shutil.rmtree(self.output_directory, ignore_errors=True)
        self.driver("frames", count=5)
        self.driver.wait_until_written(1105)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(1105)))

    def test_failed_directory_creation_is_retried(self):
        self.begin_series_with_frames(3)
        self.output_directory.rename(self.directory / "old")
        self.output_directory.write_text("a file at the directory's path")
        shutil.rmtree(self.directory / "old", ignore_errors=True)
        self.driver("frames", count=2)
        wait_until(lambda: self.driver("status")["trouble"])
        self.assertEqual(self.driver("status")["written"], 3)
        self.output_directory.unlink()
        self.assertEqual(self.driver.finish_series()["written"], 5)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(5)))

    def test_writes_to_a_read_only_directory_are_retried(self):
        self.begin_series_with_frames(3)
        self.output_directory.chmod(0o555)
        self.driver("frames", count=2)
        wait_until(lambda: "Permission denied" in self.driver("status")["trouble"])
        self.assertEqual(
            (self.driver("status")["written"], read_verified_numbers(self.list_series_files()[0])), (3, [0, 1, 2])
        )
        self.output_directory.chmod(0o755)
        self.driver.wait_until_written(5)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(5)))

    def test_series_continues_in_a_moved_directory_and_the_next_uses_the_configured_path(self):
        self.begin_series_with_frames(3)
        moved = self.output_directory.rename(self.directory / "moved")
        self.driver("frames", count=2000)
        self.begin_series(SHAPE)
        self.driver("frames", count=2)
        self.driver.finish_series()
        self.assertEqual([read_verified_numbers(path) for path in moved.glob("*.h5")], [list(range(2003))])
        self.assertEqual([read_verified_numbers(path) for path in self.list_series_files()], [[0, 1]])

    def test_two_writers_share_a_directory(self):
        drivers = [self.driver, self.start_driver()]
        for _ in range(15):
            for index, driver in enumerate(drivers):
                driver.send_command("begin", shape=SHAPE, output={"directory": str(self.output_directory)}, name="same")
                driver.send_command("frames", count=index + 1)
        for driver in drivers:
            for _ in range(30):
                driver.read_reply()
            driver.finish_series()
        self.assertEqual(
            sorted(read_verified_numbers(path) for path in self.list_series_files()), [[0]] * 15 + [[0, 1]] * 15
        )

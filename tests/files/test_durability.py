"""Power cuts, write-back errors and a disk that stays full."""

import fcntl
import os
import struct
import subprocess

from driver import DriverError, DriverTestCase, read_absent_numbers, read_verified_numbers, set_fault, wait_until

SHAPE = (16, 16)


class DurabilityTest(DriverTestCase):
    def write_frames(self, count, shape=SHAPE):
        self.begin_series(shape)
        self.driver("frames", count=count)
        self.driver.wait_until_written(count)
        return self.list_series_files()[0]

    def mount(self, *arguments):
        self.output_directory.mkdir(exist_ok=True)
        if subprocess.run(["mount", *arguments, self.output_directory], capture_output=True, check=False).returncode:
            self.skipTest("cannot mount a file system")
        self.addCleanup(subprocess.run, ["umount", "--lazy", self.output_directory], capture_output=True)

    def kill_in_mid_series(self):
        """Returns the number of frames that were counted as written."""
        self.write_frames(1100)
        written_count = self.driver("frames", count=900)["written"]
        self.driver.kill()
        return written_count

    def assert_frames_survive(self, written_count):
        numbers = read_verified_numbers(self.list_series_files()[0])
        self.assertEqual(numbers, list(range(max(len(numbers), written_count))))
        subprocess.run([os.environ["DRIFTD"], "recover", self.output_directory], check=True, capture_output=True)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), numbers)
        self.assertIn("recovered", self.open_series_file().attrs)

    def test_power_cut_that_keeps_names_and_discards_unsynced_data(self):
        (self.directory / "synced").mkdir()
        written_count = self.kill_in_mid_series()
        for path in self.output_directory.rglob("*.h5"):
            synced = self.directory / "synced" / str(path.stat().st_ino)
            path.write_bytes(synced.read_bytes() if synced.exists() else bytes(path.stat().st_size))
        self.assert_frames_survive(written_count)

    def test_power_cut_on_ext4(self):
        image = self.directory / "ext4"
        if os.system(f"truncate -s 64M '{image}' && /sbin/mkfs.ext4 -q '{image}'"):
            self.skipTest("cannot create a file system")
        self.mount("-o", "loop", image)
        written_count = self.kill_in_mid_series()
        shutdown_request, without_flush = 0x8004587D, 2  # EXT4_IOC_SHUTDOWN
        descriptor = os.open(self.output_directory, os.O_RDONLY)
        fcntl.ioctl(descriptor, shutdown_request, struct.pack("I", without_flush))
        os.close(descriptor)
        subprocess.run(["umount", self.output_directory], check=True)
        self.mount("-o", "loop", image)
        self.assert_frames_survive(written_count)

    def test_master_that_fails_to_reach_the_disk_does_not_replace_the_good_one(self):
        path = self.write_frames(3)
        for written_count, call in enumerate(("close", "fsync"), 3):
            set_fault(self.directory, f"{call} Z.h5.draft")
            self.driver("frames", count=1)
            wait_until(lambda: self.driver("status")["trouble"])
            self.assertEqual(self.driver("status")["written"], written_count)
            self.assertEqual(read_verified_numbers(path), list(range(written_count)))
            set_fault(self.directory, None)
            self.driver.wait_until_written(written_count + 1)
        self.assertEqual(self.driver.finish_series()["written"], 5)

    def test_table_rows_are_written_again_after_a_failed_sync(self):
        path = self.write_frames(1000)
        set_fault(self.directory, "fsync table_")
        self.driver("frames", count=100)
        wait_until(lambda: self.driver("status")["trouble"])
        set_fault(self.directory, None)
        self.driver.wait_until_written(1100)
        self.assertEqual(read_verified_numbers(path), list(range(1100)))

    def test_frames_of_a_failed_sync_are_listed_as_lost(self):
        path = self.write_frames(3)
        set_fault(self.directory, "fsync frames_")
        self.driver("frames", count=2)
        wait_until(lambda: self.driver("status")["trouble"])
        set_fault(self.directory, None)
        self.driver("frames", count=4)
        with self.assertRaisesRegex(DriverError, "Input/output error"):
            self.driver.finish_series()
        self.assertEqual(self.driver("status")["written"], 3)
        self.assertEqual(read_verified_numbers(path), [0, 1, 2])
        self.assertEqual(read_absent_numbers(path, "lost"), list(range(3, 9)))

    def test_loss_is_recorded_on_a_disk_that_stays_full(self):
        self.mount("-t", "tmpfs", "-o", "size=4m", "tmpfs")
        self.write_frames(20, (64, 64))
        with self.assertRaises(OSError):
            (self.output_directory / "ballast").write_bytes(bytes(4 << 20))
        self.driver("frames", count=10)
        wait_until(lambda: "No space" in self.driver("status")["trouble"])
        self.driver("cancel_retries")
        self.driver("frames", count=3000)
        self.begin_series(SHAPE)
        self.driver("frames", count=7)
        with self.assertRaisesRegex(DriverError, "No space"):
            self.driver.finish_series()
        for path, count in zip(self.list_series_files(), (3030, 7), strict=True):
            with self.subTest(count):
                numbers = self.open_series_file(path)["entry/drift/frame_id"][()].tolist()
                self.assertEqual(numbers + read_absent_numbers(path, "lost"), list(range(count)))
        self.assertGreaterEqual(len(read_verified_numbers(self.list_series_files()[0])), 20)

"""Series files as read by h5py and silx: live, finished and after kill -9."""

import random
import shutil
import time

import h5py
import numpy as np
from driver import DriverTestCase, make_expected_frames, read_verified_numbers, verify_series, wait_until
from silx.io import nxdata

SMALL, LARGE = (5, 7), (512, 513)  # large frames are spread over several parts at once
IN_PARTS = {"single_file_mib": 0}


class LiveReaderTest(DriverTestCase):
    def append_with_open_readers(self, shape, output, frame_counts):
        self.begin_series(shape, output)
        readers, total = [], 0
        for count in frame_counts:
            self.driver("frames", count=count)
            total += count
            self.driver.wait_until_written(total)
            self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(total)))
            busy, idle = self.open_series_file(), self.open_series_file()
            # An open dataset keeps its part files open, and their cached contents, process-wide.
            datasets = [busy["entry/data/data"], busy["entry/drift/frame_id"]] if len(readers) % 2 else []
            for dataset in datasets:
                dataset[-1]
            readers.append((idle, total, datasets))
        self.assertEqual(self.driver.finish_series()["leases"], 0)
        for file, count, _ in reversed(readers):
            self.assertEqual(verify_series(file), list(range(count)))
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(total)))
        return total * np.prod(shape) * 4

    def test_small_frames_in_several_parts(self):
        self.append_with_open_readers(SMALL, IN_PARTS, [1, 1, 1021, 1, 1, 2000, 7000])
        self.assertGreater(len(list(self.output_directory.glob("*.parts/frames_*"))), 3)

    def test_small_frames_that_end_as_one_file(self):
        self.append_with_open_readers(SMALL, {}, [1, 1500, 9000, 1])

    def test_large_frames_in_several_parts(self):
        pixel_bytes = self.append_with_open_readers(LARGE, IN_PARTS, [1, 1, 6, 2])
        self.assertLess(self.get_stored_bytes(), pixel_bytes * 1.1 + 2**18)  # with the reference

    def test_large_frames_that_end_as_one_file(self):
        pixel_bytes = self.append_with_open_readers(LARGE, {}, [2, 5, 1])
        self.assertLess(self.get_stored_bytes(), pixel_bytes * 9 / 8 + 2**18)

    def test_compressed_parts(self):
        pixel_bytes = self.append_with_open_readers((40, 50), {**IN_PARTS, "compression": "deflate"}, [1, 1100, 1100])
        self.assertLess(self.get_stored_bytes(), pixel_bytes / 5)

    def test_compressed_frames_that_end_as_one_file(self):
        pixel_bytes = self.append_with_open_readers(LARGE, {"compression": "deflate"}, [1, 4])
        self.assertLess(self.get_stored_bytes(), pixel_bytes / 5)
        self.assertEqual(self.open_series_file()["entry/data/data"].compression, "gzip")

    def test_full_parts_are_compressed_while_the_series_runs(self):
        self.begin_series((40, 50), {**IN_PARTS, "compression": "deflate"})
        self.driver("frames", count=1030)
        self.driver.wait_until_written(1030)
        (first,) = self.output_directory.glob("*.parts/frames_000.h5")
        wait_until(lambda: first.stat().st_size < 1024 * 40 * 50)
        self.assertEqual(read_verified_numbers(self.list_series_files()[0]), list(range(1030)))

    def test_unread_handle_stays_valid_after_the_series_ends(self):
        for index, output in enumerate([{}, IN_PARTS]):
            self.begin_series(SMALL, output)
            self.driver("frames", count=1100)
            self.driver.wait_until_written(1105 * index + 1100)
            reader = self.open_series_file()
            self.driver("frames", count=5)
            self.driver.finish_series()
            self.assertEqual(verify_series(reader), list(range(1100)))

    def test_a_part_is_readable_at_every_step_of_its_truncation(self):
        self.begin_series(SMALL, IN_PARTS)
        self.driver("frames", count=3)
        self.driver.wait_until_written(3)
        (part,) = self.output_directory.glob("*.parts/frames_000.h5")
        before, running = part.read_bytes(), self.list_series_files()[0].read_bytes()
        self.driver.finish_series()
        after = part.read_bytes()
        self.assertLess(len(after), len(before) / 10)
        changed = np.flatnonzero(np.frombuffer(before, "u1", len(after)) != np.frombuffer(after, "u1"))
        self.assertFalse(any(before[: changed[-1] + 1]))
        self.list_series_files()[0].write_bytes(running)
        for step in (
            b"\0" + after[1:100] + before[100:],
            b"\0" + after[1:] + before[len(after) :],
            after + before[len(after) :],
            after,
        ):
            part.write_bytes(step)
            self.assertEqual(read_verified_numbers(self.list_series_files()[0]), [0, 1, 2])

    def test_interleaved_parts_roll_over_to_larger_parts(self):
        self.begin_series((2048, 2048), IN_PARTS)
        self.driver("frames", count=14)
        self.driver.finish_series()
        np.testing.assert_array_equal(self.open_series_file()["entry/data/data"][:, 0, 1], np.arange(14) + 1)
        self.assertEqual(len(list(self.output_directory.glob("*.parts/frames_*"))), 5)

    def test_readers_that_race_the_writer_see_whole_frames(self):
        for series in range(20):
            self.begin_series(SMALL, IN_PARTS if series % 2 else {})
            self.driver("frames", count=20)
            self.driver.wait_until_written(1220 * series + 20)
            self.driver("frames", count=1200)
            self.driver("end")
            finished = False
            while not finished:
                with h5py.File(self.list_series_files()[-1], "r") as file:
                    numbers, finished = verify_series(file), "end_time" in file["entry"]
                self.assertEqual(numbers, list(range(len(numbers))))
            self.assertEqual(len(numbers), 1220)


class CrashRecoveryTest(DriverTestCase):
    def test_no_written_frame_is_lost(self):
        generator = random.Random(1)
        for iteration in range(12):
            driver = self.start_driver()
            shape, count = (LARGE, 8) if iteration % 3 == 0 else (SMALL, 3000)
            options = {"compression": generator.choice(["none", "deflate"]), "keep_raw": iteration % 5 == 0}
            self.begin_series(shape, {**options, **(IN_PARTS if iteration % 2 else {})}, driver)
            driver("frames", count=3)
            driver.wait_until_written(3)
            acknowledged_count = driver("frames", count=generator.randrange(count))["written"]
            driver.send_command("end" if iteration % 4 < 2 else "frames", count=count)
            time.sleep(generator.uniform(0, 0.06))
            driver.kill()
            self.assertEqual(len(self.list_series_files()), iteration + 1)
            numbers = read_verified_numbers(self.list_series_files()[-1])
            self.assertEqual(numbers, list(range(max(len(numbers), acknowledged_count))))

    def test_no_written_frame_is_lost_with_bslz4_or_uint16(self):
        generator = random.Random(2)
        encodings = [({"compression": "bslz4"}, 0), ({"type": "uint16", "range": {"min": 0, "max": 65534}}, 0.51)]
        for iteration in range(8):
            driver = self.start_driver()
            encoding, tolerance = encodings[iteration % 2]
            self.begin_series((40, 50), {**encoding, **(IN_PARTS if iteration % 4 < 2 else {})}, driver)
            driver("frames", count=3)
            driver.wait_until_written(3)
            acknowledged_count = driver("frames", count=generator.randrange(300))["written"]
            driver.send_command("end" if iteration < 4 else "frames", count=300)
            time.sleep(generator.uniform(0, 0.03))
            driver.kill()
            self.driver(
                "read", location=f"{self.list_series_files()[-1]}::/entry/data/data", to=str(self.directory / "pixels")
            )
            frames = np.fromfile(self.directory / "pixels", "f4").reshape(-1, 40, 50)
            self.assertGreaterEqual(len(frames), acknowledged_count)
            np.testing.assert_allclose(
                frames, make_expected_frames(range(len(frames)), (40, 50)), rtol=0, atol=tolerance
            )


class FileContentTest(DriverTestCase):
    def test_short_series_is_one_self_contained_file(self):
        self.begin_series(SMALL, name="../../a b/scan 7.h5")
        self.driver("run", role="dark", value=3)
        self.driver("frames", count=1500)
        self.driver.finish_series()
        (path,) = self.list_series_files()
        self.assertRegex(path.name, r"^\d{8}T\d{6}\.\d{3}Z_scan_7\.h5$")
        copy = shutil.move(path, self.directory / "alone.h5")
        shutil.rmtree(self.output_directory)
        self.assertEqual(read_verified_numbers(copy), list(range(2, 1502)))
        self.assertTrue((self.open_series_file(copy)["entry/calibration/dark/data"][()] == 3).all())
        self.assertNotIn("parts", self.open_series_file(copy).attrs)

    def test_silx_accepts_the_frames_and_the_drift_curve(self):
        self.begin_series(SMALL)
        self.driver("frames", count=1030)
        self.driver.wait_until_written(1030)
        live = self.open_series_file()
        self.driver.finish_series()
        for file in (live, self.open_series_file()):
            frames, drift = nxdata.get_default(file), nxdata.NXdata(file["entry/drift"])
            self.assertTrue(
                frames.is_valid and frames.is_image and frames.signal.shape == (1030, *SMALL), frames.issues
            )
            self.assertTrue(drift.is_valid and drift.is_curve and len(drift.auxiliary_signals) == 1, drift.issues)
            self.assertEqual(drift.axes_dataset_names, ["frame_id"])

    def test_file_records_metadata_and_provenance(self):
        self.begin_series(SMALL, {"keep_raw": True}, metadata={"a/b": "text", ".": 1.5})
        self.driver("frames", count=2)
        for value in (10, 20):
            self.driver("run", role="flat", value=value)
            self.driver("frames", count=2)
        self.driver("settings", text="second: 2\n")
        self.driver("run", role="flat", value=30)
        self.driver.finish_series()
        file = self.open_series_file()
        entry = file["entry"]
        self.assertEqual(verify_series(file), [0, 1, 4, 5, 8, 9])
        self.assertEqual(list(entry["frames/flat"]), [-1, -1, 0, 0, 1, 1])
        self.assertEqual(list(entry["calibration/flat/data"][:, 0, 0]), [10, 20, 30])
        self.assertEqual(list(entry["calibration/flat/first_row"]), [2, 4, 6])
        self.assertEqual(list(entry["raw/data"][:, 1, 2]), [0, 1, 4, 5, 8, 9])
        self.assertEqual(len(entry["absent/first"]), 0)
        np.testing.assert_array_equal(entry["reference/data"], make_expected_frames([0], SMALL))
        self.assertEqual(list(entry["data/valid_area"]), [1, 0, 4, 5])
        self.assertEqual(entry["drift/status"].attrs["names"][1], "blank")
        self.assertLess(abs(entry["frames/received"][0] - time.time()), 600)
        self.assertEqual(entry["instrument/detector/y_pixel_size"][()], 10e-6)
        self.assertEqual((entry["sender/start/a_b"][()], entry["sender/start/_."][()]), (b"text", 1.5))
        self.assertEqual(
            (entry["process/settings/data"][()], entry["process/device"][()]), (b"first: 1\n", b"a device")
        )
        self.assertEqual(entry["process/settings_2"].attrs["first_row"], 6)
        self.assertEqual(file.attrs["format_version"], 1)

    def read_absent_ranges(self):
        absent = self.open_series_file()["entry/absent"]
        reasons = absent["reason"].attrs["names"][absent["reason"][()]]
        return list(zip(absent["first"], absent["count"], reasons, strict=True))

    def test_absent_frames_are_listed_by_number(self):
        self.begin_series(SMALL, announced=16)
        self.driver("absent", number=4, reason="refused")
        self.driver("frames", first=5, count=2)
        self.driver("absent", number=8, reason="skipped")
        self.driver("frames", first=11, count=1)
        self.driver("absent", number=12, reason="dropped")
        self.driver("frames", first=9, count=1)
        self.driver.finish_series(missing=9)
        inside = [(4, 1, "refused"), (8, 1, "skipped"), (7, 1, "missing"), (9, 2, "missing"), (12, 1, "dropped")]
        self.assertEqual(self.read_absent_ranges(), [*inside, (9, 1, "late"), (0, 4, "missing"), (13, 3, "missing")])

    def test_a_lost_dark_is_listed_under_its_own_number(self):
        self.begin_series(SMALL)
        self.driver("run", role="dark", value=3, last=2)
        self.driver("frames", count=2)
        self.driver.finish_series(missing=1)
        self.assertEqual(self.read_absent_ranges(), [(1, 1, "missing")])

    def test_a_late_frame_below_the_first_shows_a_gap(self):
        self.begin_series(SMALL)
        self.driver("frames", first=5, count=2)
        self.driver("frames", first=2, count=1)
        self.driver.finish_series(missing=2)
        self.assertEqual(self.read_absent_ranges(), [(3, 2, "missing"), (2, 1, "late")])

    def test_a_repeated_frame_fills_no_gap(self):
        self.begin_series(SMALL, announced=6)
        self.driver("frames", first=0, count=3)
        self.driver("frames", first=4, count=2)
        self.driver("frames", first=1, count=1)
        self.driver.finish_series(missing=1)
        self.assertEqual(self.read_absent_ranges(), [(3, 1, "missing"), (1, 1, "late")])

    def test_header_keys_that_appear_disappear_and_change_type(self):
        self.begin_series(SMALL)
        headers = [{"n": 1, "t": "a"}, {"n": 2.5, "big": 2**60 + 1}, {"n": "none", "t": "é" * 600}]
        for index, metadata in enumerate(headers):
            self.driver("frames", count=1100, metadata=metadata)
            self.driver.wait_until_written(1100 * (index + 1))
        live = self.open_series_file()
        live_columns = {name: column[::1100] for name, column in live["entry/sender/headers"].items()}
        self.driver.finish_series()
        for columns in (
            live_columns,
            {name: column[::1100] for name, column in self.open_series_file()["entry/sender/headers"].items()},
        ):
            np.testing.assert_array_equal(columns["n"], [1, 2.5, np.nan])
            self.assertEqual(list(columns["big"]), [-(2**63), 2**60 + 1, -(2**63)])
            self.assertEqual(list(columns["n_2"]), [b"", b"", b"none"])
            self.assertEqual([text.decode() for text in columns["t"]], ["a", "", "é" * 511])

    def test_a_series_of_darks_alone_is_kept_and_an_empty_one_is_not(self):
        self.begin_series(SMALL)
        self.driver("settings", text="other: 1")
        self.begin_series(SMALL)
        self.driver("run", role="dark", value=3)
        self.driver.finish_series()
        (path,) = self.list_series_files()
        self.assertEqual(read_verified_numbers(path), [])
        self.assertEqual(self.open_series_file()["entry/calibration/dark/data"].shape, (1, *SMALL))

    def test_bitshuffle_lz4(self):
        # The distribution's h5py has no such filter; the codec has its own tests.
        for output in ({}, IN_PARTS):
            self.begin_series((40, 50), {**output, "compression": "bslz4"})
            self.driver("frames", count=5)
            self.driver.finish_series()
            self.driver("read", location=str(self.list_series_files()[-1]), to=str(self.directory / "pixels"))
            np.testing.assert_array_equal(
                np.fromfile(self.directory / "pixels", "f4"), make_expected_frames(range(5), (40, 50)).ravel()
            )
        data = self.open_series_file(self.list_series_files()[0])["entry/data/data"]
        self.assertEqual(data.id.get_create_plist().get_filter(0)[::2], (32008, (0, 4, 4, 0, 2)))
        self.assertLess(data.id.get_storage_size(), data.nbytes / 2)

    def test_scaled_uint16(self):
        self.begin_series(SMALL, {"type": "uint16", "range": {"min": 2, "max": 30}})
        self.driver("frames", count=3)
        self.driver.finish_series()
        data = self.open_series_file()["entry/data/data"]
        values = data[()] * data.attrs["scale_factor"] + data.attrs["add_offset"]
        self.assertEqual(data.dtype, "u2")
        np.testing.assert_allclose(values, make_expected_frames(range(3), SMALL).clip(2, 30), atol=28 / 65534 * 0.51)
        self.assertEqual(list(self.open_series_file()["entry/frames/clipped"]), [6, 6, 6])

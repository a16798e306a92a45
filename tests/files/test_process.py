"""`driftd process` on saved scans, against NumPy."""

import json
import os
import re
import shutil
import subprocess

import h5py
import numpy as np
import tifffile
from driver import DriverTestCase

SHAPE = (24, 32)
RANDOM = np.random.default_rng(1)
DARKS, EARLY_FLATS, LATE_FLATS, SAMPLES = (
    RANDOM.integers(level, level + 40, (count, *SHAPE)).astype("u2")
    for level, count in [(10, 3), (900, 3), (700, 3), (400, 4)]
)
NO_REGISTRATION = {"registration": {"model": "none"}}


def normalise_samples(flat):
    return (SAMPLES - DARKS.mean(0)) / (flat - DARKS.mean(0))


class ProcessCommandTest(DriverTestCase):
    def run_process(self, *arguments, config=NO_REGISTRATION):
        if config:
            (self.directory / "config.yaml").write_text(json.dumps(config))
            arguments += ("-c", "config.yaml")
        command = [os.environ["DRIFTD"], "process", *map(str, arguments), "-o", self.output_directory]
        return subprocess.run(command, cwd=self.directory, capture_output=True, text=True)

    def process_scan(self, *arguments, **options):
        run = self.run_process(*arguments, **options)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertEqual(run.stdout.splitlines()[-1], str(self.list_series_files()[-1]))
        return self.open_series_file()["entry"]

    def write_nxtomo(self, **extra):
        with h5py.File(self.directory / "scan.nxs", "w") as file:
            file["entry/instrument/detector/data"] = np.concatenate([DARKS, EARLY_FLATS, SAMPLES, LATE_FLATS])
            file["entry/instrument/detector/image_key"] = [2] * 3 + [1] * 3 + [0] * 4 + [1] * 3
            for path, values in extra.items():
                file["entry/" + path.replace("__", "/")] = values
        return "scan.nxs"

    def assert_frames(self, entry, expected):
        np.testing.assert_allclose(entry["data/data"], expected, rtol=1e-5)

    def test_a_rotation_scan_needs_no_config(self):
        entry = self.process_scan(
            self.write_nxtomo(sample__rotation_angle=[0] * 6 + [0, 1, 2, 3] + [3] * 3), config=None
        )
        self.assert_frames(entry, normalise_samples(np.median([*EARLY_FLATS, *LATE_FLATS], 0)))
        status = entry["drift/status"]
        self.assertEqual(list(status.attrs["names"][status[()]]), ["rotating"] * 4)
        self.assertEqual((list(entry["drift/frame_id"]), list(entry["frames/angle"])), ([6, 7, 8, 9], [0, 1, 2, 3]))
        self.assertEqual(len(entry["absent/first"]), 0)

    def test_config_that_ignores_angles_also_applies_offline(self):
        scan = self.write_nxtomo(imaging__gts_theta_value=np.arange(13))
        for key, is_rotating in {"motors.rot": True, "none": False}.items():
            config = {"input": {"endpoint": "tcp://127.0.0.1:9999", "keys": {"angle_deg": key}}}
            status = self.process_scan(scan, config=config)["drift/status"]
            self.assertEqual("rotating" in status.attrs["names"][status[()]], is_rotating)

    def test_interpolated_and_latest_flat_modes(self):
        early, late = np.median(EARLY_FLATS, 0), np.median(LATE_FLATS, 0)
        weight = (np.arange(6, 10)[:, None, None] - 4) / 7
        for flats, flat in {"interpolated": early + weight * (late - early), "latest": early}.items():
            entry = self.process_scan(self.write_nxtomo(), config={**NO_REGISTRATION, "correction": {"flats": flats}})
            self.assert_frames(entry, normalise_samples(flat))
            self.assertEqual(len(entry["calibration/flat/data"]), 2)

    def test_flats_are_matched_by_energy_in_any_scan_order(self):
        stacks = {
            "d": (DARKS, 2, 8.3),
            "f": (EARLY_FLATS, 1, 8.3),
            "F": (LATE_FLATS, 1, 8.4),
            "s": (SAMPLES[:2], 0, 8.3),
            "S": (SAMPLES[2:], 0, 8.4),
        }
        expected = [*normalise_samples(np.median(EARLY_FLATS, 0))[:2], *normalise_samples(np.median(LATE_FLATS, 0))[2:]]
        for order in ("dfsFS", "sfSFd", "fsfFSFd", "dsSfF"):
            frames, keys, energies = zip(
                *((frame, *stacks[step][1:]) for step in order for frame in stacks[step][0]), strict=True
            )
            with h5py.File(self.directory / "scan.nxs", "w") as file:
                file["entry/data/data"], file["entry/data/image_key"] = frames, keys
                file.create_dataset("entry/beam/incident_energy", data=energies).attrs["units"] = "keV"
            entry = self.process_scan("scan.nxs")
            self.assert_frames(entry, expected)
            self.assertNotIn("missing", entry["absent/reason"].attrs["names"][entry["absent/reason"][()]])
        self.assert_frames(self.process_scan("scan.nxs?slice=5:7"), expected[2:])

    def test_scaling_by_the_scans_monitor(self):
        scan = self.write_nxtomo(control__data=[0] * 3 + [200] * 3 + [100, 200, 400, 50] + [200] * 3)
        entry = self.process_scan(
            scan, config={**NO_REGISTRATION, "correction": {"scale_by": "monitor", "reduce_flats": "mean"}}
        )
        self.assert_frames(
            entry, normalise_samples(np.mean([*EARLY_FLATS, *LATE_FLATS], 0)) * np.reshape([2, 1, 0.5, 4], (4, 1, 1))
        )

    def test_zinger_removal_applies_to_averaged_darks_and_keeps_hot_pixels(self):
        darks = DARKS.copy()
        darks[1, 3, 4] = 60000
        darks[:, 9, 9] += 300
        np.save(self.directory / "darks.npy", darks)
        np.save(self.directory / "a.npy", SAMPLES)
        expected = darks.mean(0)
        for threshold in (0, 200):
            config = {**NO_REGISTRATION, "correction": {"zinger_threshold": threshold}}
            entry = self.process_scan("a.npy", "--dark", "darks.npy", config=config)
            np.testing.assert_allclose(entry["calibration/dark/data"][0], expected, rtol=1e-6)
            expected[3, 4] = darks[::2, 3, 4].mean()

    def test_a_slice_of_a_data_exchange_file_keeps_all_its_flats(self):
        with h5py.File(self.directory / "dx.h5", "w") as file:
            file["exchange/data"], file["exchange/data_dark"], file["exchange/data_white"] = SAMPLES, DARKS, EARLY_FLATS
        self.assert_frames(self.process_scan("dx.h5?slice=1:3"), normalise_samples(np.median(EARLY_FLATS, 0))[1:3])

    def test_single_images_make_one_series_and_stacks_one_each(self):
        for number, image in zip(range(8, 12), SAMPLES, strict=True):
            tifffile.imwrite(self.directory / f"image_{number}.tif", image)
        np.save(self.directory / "darks.npy", DARKS)
        self.assert_frames(
            self.process_scan(*sorted(self.directory.glob("image_*")), "--dark", "darks.npy"), SAMPLES - DARKS.mean(0)
        )
        self.assert_frames(self.process_scan("image_*.tif", "darks.npy"), DARKS)
        self.assertEqual(
            [path.name[20:] for path in self.list_series_files()], ["_image_8.h5", "_image_.h5", "_darks.h5"]
        )

    def test_series_is_reprocessed_from_its_raw_frames(self):
        np.save(self.directory / "mask.npy", SAMPLES[0] > 435)
        config = {
            **NO_REGISTRATION,
            "correction": {"flats": "latest", "binning": 2},
            "output": {"keep_raw": True, "compression": "bslz4"},
        }
        self.process_scan(self.write_nxtomo(), "--mask", "mask.npy", config=config)
        entry = self.process_scan(self.list_series_files()[0])
        self.assert_frames(entry, np.where(SAMPLES[0] > 435, np.nan, normalise_samples(np.median(EARLY_FLATS, 0))))
        self.assertEqual(list(entry["drift/frame_id"]), [6, 7, 8, 9])

    def test_result_without_its_parts_is_refused(self):
        self.process_scan(self.write_nxtomo(), config={"output": {"keep_raw": True, "single_file_mib": 0}})
        run = self.run_process(shutil.copy(self.list_series_files()[-1], self.directory / "copy.h5"))
        self.assertEqual(run.returncode, 1)
        self.assertIn("needs its .parts directory", run.stderr)

    def test_flats_without_beam_are_stored_and_left_out(self):
        scan = self.write_nxtomo()
        with h5py.File(self.directory / scan, "a") as file:
            file["entry/instrument/detector/data"][-3:] = RANDOM.integers(10, 50, (3, *SHAPE))
        entry = self.process_scan(scan)
        self.assert_frames(entry, normalise_samples(np.median(EARLY_FLATS, 0)))
        status = entry["calibration/flat/status"]
        self.assertEqual(list(status.attrs["names"][status[()]]), ["no_beam", "accepted"])

    def test_reprocessing_repeats_automatic_scaling_unless_the_file_predates_it(self):
        scan = self.write_nxtomo(instrument__detector__count_time=[1.0] * 8 + [2.0] * 2 + [1.0] * 3)
        unscaled = normalise_samples(np.median([*EARLY_FLATS, *LATE_FLATS], 0))
        scaled = unscaled * np.reshape([1, 1, 0.5, 0.5], (4, 1, 1))
        entry = self.process_scan(scan, config={**NO_REGISTRATION, "output": {"keep_raw": True}})
        self.assert_frames(entry, scaled)
        self.assertEqual(list(entry["frames/calibration_status"][()] != 0), [False, False, True, True])
        entry.file.close()
        result = self.list_series_files()[0]
        self.assert_frames(self.process_scan(result), scaled)
        with h5py.File(result, "a") as file:
            del file["entry/frames/calibration_status"]
        self.assert_frames(self.process_scan(result), unscaled)

    def test_reprocessing_repeats_the_dark_of_each_frame_and_flat(self):
        with h5py.File(self.directory / "scan.nxs", "w") as file:
            file["entry/data/data"] = [np.full(SHAPE, level, "u2") for level in (100, 120, 1100, 600, 1120, 600)]
            file["entry/data/image_key"] = [2, 2, 1, 0, 0, 0]
            file["entry/data/count_time"] = [1.0, 2.0, 1.0, 1.0, 2.0, 1.0]
        config = {**NO_REGISTRATION, "correction": {"flats": "latest"}, "output": {"keep_raw": True}}
        self.assert_frames(self.process_scan("scan.nxs", config=config), 0.5)
        self.assert_frames(self.process_scan(self.list_series_files()[0]), 0.5)

    def test_deflate_is_lossless_and_meets_the_size_ratios(self):
        frames = RANDOM.normal(1, 0.05, (3, 300, 301)).astype("f4")
        frames[1, :150] = np.nan
        frames[2] = np.arange(301)
        np.save(self.directory / "a.npy", frames)
        data = self.process_scan("a.npy", config={**NO_REGISTRATION, "output": {"compression": "deflate"}})["data/data"]
        np.testing.assert_array_equal(data, frames)
        size_ratios = [data.id.get_chunk_info(index).size / frames[0].nbytes for index in range(3)]
        np.testing.assert_array_less(size_ratios, [0.8, 0.42, 0.02])

    def test_stored_transforms_apply_to_another_stack(self):
        np.save(self.directory / "a.npy", SAMPLES)
        self.process_scan(
            "a.npy", config={**NO_REGISTRATION, "correction": {"binning": 2, "roi": [2, 4, 20, 20]}}
        ).file.close()
        with h5py.File(self.list_series_files()[0], "a") as file:
            file["entry/drift/transform"][:, 0, 2] = [0, 1, 1, 1.5]
            file["entry/drift/status"][2] = 3
        entry = self.process_scan("a.npy", "--transforms", self.list_series_files()[0], config=None)
        self.assertEqual((list(entry["drift/shift_x"]), list(entry["drift/status"])), ([0, 2, 2, 3], [0, 0, 3, 0]))
        np.testing.assert_array_equal(entry["data/data"][3, :, :-3], SAMPLES[3, :, 3:])
        run = self.run_process("a.npy?slice=1:", "--transforms", self.list_series_files()[0])
        self.assertIn("transforms for 4 frames of 24 x 32 pixels, but the input has 3", run.stderr)

    def test_calibration_shape_mismatch_fails_the_command(self):
        np.save(self.directory / "a.npy", SAMPLES)
        np.save(self.directory / "small.npy", DARKS[:, 1:])
        run = self.run_process("a.npy", "--dark", "small.npy")
        self.assertEqual((run.returncode, self.list_series_files()), (1, []))
        self.assertIn("the dark is 23 x 32 pixels", run.stderr)

    def test_unreliable_reference_is_logged_and_recorded(self):
        def add_poisson_noise(scene):
            return RANDOM.poisson(1000 * scene).astype("u2")

        def make_grain_pattern(contrast):
            return 1 + contrast * np.kron(RANDOM.uniform(-1, 1, (24, 32)), np.ones((4, 4)))

        faint, strong = make_grain_pattern(0.1), make_grain_pattern(0.8)
        np.save(self.directory / "steady.npy", add_poisson_noise(np.array([faint] * 4)))
        np.save(self.directory / "outliers.npy", add_poisson_noise(np.array([faint, faint, strong] * 2)))
        np.save(self.directory / "noise.npy", add_poisson_noise(np.ones_like(faint)))
        self.assertNotIn("reference", self.run_process("steady.npy", config=None).stderr)
        log = self.run_process("outliers.npy", config=None).stderr
        self.assertEqual(re.findall(r"from frame (\d+) on could not be aligned", log), ["2", "5"])
        reference = self.open_series_file()["entry/reference"]
        is_assumed = reference["link"].attrs["names"][reference["link"][()]] == "assumed"
        self.assertEqual(list(reference["first_row"][is_assumed]), [2, 5])
        run = self.run_process("steady.npy", config={"registration": {"reference": "noise.npy"}})
        self.assertIn("the reference from frame 0 on shows nothing but noise", run.stderr)
        self.assertEqual(len(self.open_series_file()["entry/data/data"]), 4)

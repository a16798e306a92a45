"""Seeded sequences of frames, darks, flats, gaps, restarts and disk errors through the daemon. Every sample frame
that it receives must be in a file, right or flagged, or be listed in `absent`."""

import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import unittest
import urllib.request
from pathlib import Path

import h5py
import numpy as np
import zmq
from driver import make_fault_environment, read_absent_numbers, set_fault, wait_until

DARK_LEVEL = 100
IMAGE_KEYS = {"sample": 0, "flat": 1, "dark": 2}


class Acquisition:
    """Drives a daemon, and keeps the value that each received sample frame should have."""

    def __init__(self, directory, generator, sender):
        self.directory, self.generator, self.sender = directory, generator, sender
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        settings = {
            "input": {"endpoint": f"tcp://127.0.0.1:{sender.bind_to_random_port('tcp://127.0.0.1')}"},
            "registration": {"model": "none"},
            "output": {"directory": "out", "single_file_mib": generator.choice([0, 1024])},
            "monitor": {"listen": self.port},
        }
        (directory / "driftd.yaml").write_text(json.dumps(settings))
        self.expected_values, self.next_number, self.flat_level, self.process = {}, 0, None, None

    def get_status(self):
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://127.0.0.1:{self.port}/status", timeout=10) as reply:
                return json.load(reply)
        except OSError:
            return {}

    def start_daemon(self):
        command = [os.environ["DRIFTD"], "run", self.directory / "driftd.yaml"]
        self.process = subprocess.Popen(command, env=make_fault_environment(self.directory))
        wait_until(lambda: self.get_status().get("senders"))
        self.sent_count = 0

    def send_frame(self, kind, level):
        header = {"htype": "image", "shape": [6, 8], "type": "uint16", "frame": self.next_number}
        pixels = np.full((6, 8), level, "u2")
        self.sender.send_multipart([json.dumps({**header, "image_key": IMAGE_KEYS[kind]}).encode(), pixels])
        self.next_number += 1
        self.sent_count += 1

    def wait_until_received(self):
        wait_until(lambda: self.get_status()["frames"]["received"] == self.sent_count)

    def wait_until_stored(self):
        self.wait_until_received()
        wait_until(lambda: not self.get_status()["frames"]["in_flight"])

    def send_samples(self):
        for _ in range(self.generator.randint(1, 30)):
            level = self.generator.randint(DARK_LEVEL, 4000)
            self.expected_values[self.next_number] = (level - DARK_LEVEL) / (self.flat_level - DARK_LEVEL)
            self.send_frame("sample", level)

    def send_calibration(self):
        self.flat_level = self.generator.randint(3000, 5000)
        for kind, level in [("dark", DARK_LEVEL)] * 2 + [("flat", self.flat_level)] * 3:
            self.send_frame(kind, level)
        self.send_samples()

    def skip_numbers(self):
        self.next_number += self.generator.randint(1, 5)
        self.send_samples()

    def start_new_series(self):
        for htype in ("series_end", "header"):
            self.sender.send_json({"htype": htype, "filename": ""})
        self.send_samples()

    def inject_transient_error(self):
        self.wait_until_stored()
        set_fault(self.directory, self.generator.choice(["write .parts", "close Z.h5.draft", "fsync Z.h5.draft"]))
        self.send_samples()
        wait_until(lambda: self.get_status()["trouble"])
        set_fault(self.directory, None)
        self.wait_until_stored()

    def kill_and_restart(self):
        self.wait_until_stored()
        self.process.kill()
        self.process.wait()
        self.start_daemon()
        self.send_samples()  # with the earlier dark and flat

    def stop_daemon(self):
        self.wait_until_received()
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(120) == 0

    def stop_and_restart(self):
        self.stop_daemon()
        self.start_daemon()
        self.send_calibration()

    def fail_sync(self):
        self.wait_until_stored()
        set_fault(self.directory, "fsync frames_")
        self.expected_values[self.next_number] = 0
        self.send_frame("sample", DARK_LEVEL)
        self.restart_after_failure()

    def stop_on_full_disk(self):
        self.wait_until_stored()
        set_fault(self.directory, "write frames_")
        self.send_samples()
        wait_until(lambda: self.get_status()["trouble"])
        self.wait_until_received()
        self.process.send_signal(signal.SIGTERM)
        wait_until(lambda: self.get_status()["state"] == "stopping")
        self.process.send_signal(signal.SIGTERM)
        self.restart_after_failure()

    def restart_after_failure(self):
        assert self.process.wait(30) == 1
        set_fault(self.directory, None)
        self.start_daemon()
        self.send_samples()


class AccountingTest(unittest.TestCase):
    def start_acquisition(self, seed):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="driftd-test-")))
        sender = self.enterContext(zmq.Context.instance().socket(zmq.PUSH))
        sender.linger, sender.sndtimeo = 0, 60_000
        acquisition = Acquisition(directory, random.Random(seed), sender)
        self.addCleanup(lambda: acquisition.process.kill() or acquisition.process.wait())
        acquisition.start_daemon()
        acquisition.send_calibration()
        return acquisition

    def assert_every_frame_is_accounted_for(self, acquisition):
        accounted_numbers = []
        for path in (acquisition.directory / "out").glob("*.h5"):
            with h5py.File(path, "r") as file:
                self.assertIn("end_time", file["entry"])
                for row, number in enumerate(file["entry/drift/frame_id"]):
                    self.assertEqual(file["entry/frames/calibration_status"][row], 0)
                    np.testing.assert_allclose(file["entry/data/data"][row], acquisition.expected_values[number], 1e-6)
                    accounted_numbers.append(number)
            accounted_numbers += read_absent_numbers(path, "lost")
        self.assertEqual(sorted(accounted_numbers), list(acquisition.expected_values))

    def test_random_mishaps(self):
        for seed in range(3):
            with self.subTest(seed=seed):
                acquisition = self.start_acquisition(seed)
                steps = [acquisition.kill_and_restart, acquisition.stop_and_restart]
                steps += [acquisition.fail_sync, acquisition.stop_on_full_disk]
                steps += 3 * [acquisition.send_samples, acquisition.send_calibration, acquisition.skip_numbers]
                steps += 3 * [acquisition.start_new_series, acquisition.inject_transient_error]
                acquisition.generator.shuffle(steps)
                for step in steps:
                    step()
                acquisition.stop_daemon()
                self.assert_every_frame_is_accounted_for(acquisition)

    def test_stop_waits_for_a_full_disk(self):
        acquisition = self.start_acquisition(0)
        acquisition.wait_until_stored()
        set_fault(acquisition.directory, "write frames_")
        acquisition.send_samples()
        wait_until(lambda: acquisition.get_status()["trouble"])
        acquisition.process.send_signal(signal.SIGTERM)
        with self.assertRaises(subprocess.TimeoutExpired):
            acquisition.process.wait(3)
        set_fault(acquisition.directory, None)
        self.assertEqual(acquisition.process.wait(60), 0)
        self.assert_every_frame_is_accounted_for(acquisition)

"""Client for the C++ test driver, and checks of the synthetic frames that it writes."""

import json
import os
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import h5py
import numpy as np


class DriverError(Exception):
    pass


def make_fault_environment(directory):
    return {**os.environ, "LD_PRELOAD": os.environ["FAULTY_DISK"], "FAULT_DIRECTORY": str(directory)}


def set_fault(directory, fault):
    """See tests/support/faulty_disk.cpp. None ends the fault."""
    (directory / "fault").unlink(missing_ok=True)
    if fault:
        (directory / "fault").symlink_to(fault)


class Driver:
    def __init__(self, environment):
        self.process = subprocess.Popen(
            [os.environ["WRITER_DRIVER"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        )

    def send_command(self, command, **arguments):
        print(json.dumps({"do": command, **arguments}), file=self.process.stdin, flush=True)

    def read_reply(self):
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise DriverError(reply["error"])
        return reply

    def __call__(self, command, **arguments):
        self.send_command(command, **arguments)
        return self.read_reply()

    def wait_until_written(self, count):
        wait_until(lambda: self("status")["written"] >= count)

    def finish_series(self, **arguments):
        self("end", **arguments)
        return self("drain")

    def kill(self):
        with self.process:
            self.process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "timed out after 60 s waiting for the condition"
        time.sleep(0.01)


def make_expected_frames(numbers, shape):
    return (np.asarray(numbers)[:, None, None] + np.arange(np.prod(shape)).reshape(shape)).astype("f4")


def verify_series(file):
    """Assert that each row holds the synthetic frame for its frame number. Return the frame numbers."""
    numbers, data = file["entry/drift/frame_id"][()], file["entry/data/data"]
    for group in ("entry/drift", "entry/frames", "entry/sender/headers"):
        assert all(len(column) == len(data) for column in file[group].values()), f"lengths differ in {group}"
    np.testing.assert_array_equal(data[()], make_expected_frames(numbers, data.shape[1:]))
    np.testing.assert_array_equal(file["entry/drift/transform"][:, 0, 2], numbers % 3)
    assert not file["entry/drift/status"][()].any()
    return list(numbers)


def read_verified_numbers(path):
    with h5py.File(path, "r") as file:
        return verify_series(file)


def read_absent_numbers(path, reason):
    with h5py.File(path, "r") as file:
        absent = file["entry/absent"]
        code = list(absent["reason"].attrs["names"]).index(reason)
        rows = zip(absent["first"], absent["count"], absent["reason"], strict=True)
        return [number for first, count, row_code in rows if row_code == code for number in range(first, first + count)]


class DriverTestCase(unittest.TestCase):
    def setUp(self):
        temporary_directory = tempfile.TemporaryDirectory(prefix="driftd-test-")
        self.addCleanup(temporary_directory.cleanup)
        self.directory = Path(temporary_directory.name)
        self.output_directory = self.directory / "100% out"
        self.driver = self.start_driver()

    def start_driver(self):
        driver = Driver(make_fault_environment(self.directory))
        self.addCleanup(driver.kill)
        return driver

    def begin_series(self, shape, output=None, driver=None, **arguments):
        (driver or self.driver)(
            "begin", shape=shape, output={"directory": str(self.output_directory), **(output or {})}, **arguments
        )

    def list_series_files(self):
        return sorted(self.output_directory.glob("*.h5"))

    def open_series_file(self, path=None):
        file = h5py.File(path or self.list_series_files()[-1], "r")
        self.addCleanup(file.close)
        return file

    def get_stored_bytes(self):
        return sum(path.stat().st_size for path in self.output_directory.rglob("*") if path.is_file())

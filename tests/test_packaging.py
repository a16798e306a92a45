"""The systemd units and the maintainer scripts, run against a temporary root with mock commands."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent


def read_directives(unit_name):
    """Return the words of each directive of a configured unit."""
    directives = {}
    for key, value in re.findall(r"^(\w+)=(.*)", (Path(os.environ["UNIT_DIRECTORY"]) / unit_name).read_text(), re.M):
        directives.setdefault(key, []).extend(value.split())
    return directives


class PackagingTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="driftd-test-")))
        for command in ("systemctl", "nvidia-modprobe"):
            self.write_file(f"bin/{command}", f'#!/bin/sh\necho "$*" >>"{self.root}/calls"\n')
        (self.root / "run/systemd/system").mkdir(parents=True)

    def write_file(self, relative_path, text=""):
        path = self.root / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def run_script(self, script, argument):
        """Return the arguments of each call to a mock command."""
        calls = self.write_file("calls")
        environment = {"PATH": f"{self.root}/bin:/usr/bin:/bin", "DPKG_ROOT": str(self.root)}
        subprocess.run([SOURCE / script, argument], env=environment, check=True)
        return calls.read_text().splitlines()

    def test_units_share_tmp_and_start_after_the_device_nodes(self):
        for name in ("driftd.service", "driftd@.service"):
            unit = read_directives(name)
            self.assertNotIn("PrivateTmp", unit)
            self.assertLessEqual({"/tmp", "/var/tmp"}, set(unit["ReadWritePaths"]))
            self.assertIn("driftd-nvidia.service", unit["Wants"])
            self.assertIn("driftd-nvidia.service", unit["After"])
        self.assertNotIn("DevicePolicy", read_directives("driftd-nvidia.service"))

    @unittest.skipUnless(shutil.which("systemd-analyze"), "needs systemd-analyze")
    def test_units_are_valid(self):
        units = []
        for path in Path(os.environ["UNIT_DIRECTORY"]).glob("driftd*.service"):
            # The programs are not installed, and systemd-analyze requires them to exist.
            text = re.sub(r"^(Exec\w+=-?)\S+", r"\1/bin/true", path.read_text(), flags=re.M)
            units.append(self.write_file(path.name, text))
            units[-1].chmod(0o644)
        result = subprocess.run(["systemd-analyze", "verify", "--man=no", *units], capture_output=True, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("driftd", result.stderr)

    def test_a_node_is_created_for_every_gpu(self):
        for bus, minor in (("01", 0), ("41", 2)):
            self.write_file(f"gpus/0000:{bus}:00.0/information", f"IRQ: \t 77\nDevice Minor: \t {minor}\n")
        calls = self.run_script("systemd/create-nvidia-nodes", self.root / "gpus")
        self.assertEqual(calls, ["-c 255", "-u -c 0", "-c 0", "-c 2"])

    @unittest.skipUnless(shutil.which("deb-systemd-invoke"), "needs deb-systemd-invoke")
    def test_removal_stops_the_units_unless_the_policy_forbids_it(self):
        self.assertEqual(self.run_script("packaging/prerm", "upgrade"), [])
        self.assertEqual(self.run_script("packaging/prerm", "remove"), ["stop driftd.service driftd@*.service"])
        self.write_file("usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n")
        self.assertEqual(self.run_script("packaging/prerm", "remove"), [])

    def test_purge_removes_links_and_caches_but_no_result(self):
        links = [f"etc/systemd/system/multi-user.target.wants/{name}.service" for name in ("driftd", "driftd@a")]
        purged = [self.write_file(path) for path in (*links, "var/cache/driftd/kernel", "var/cache/driftd-a/kernel")]
        results = [self.write_file(path) for path in ("var/lib/driftd/1.h5", "var/lib/driftd-a/1.h5")]
        self.assertEqual(self.run_script("packaging/postrm", "remove"), ["--system daemon-reload"])
        self.assertTrue(all(path.exists() for path in purged))
        self.run_script("packaging/postrm", "purge")
        self.assertEqual([path for path in purged + results if path.exists()], results)


if __name__ == "__main__":
    unittest.main()

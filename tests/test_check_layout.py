import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parent.parent / "scripts/check_layout.py"
VALID_TREE = {
    "pipeline/core/CMakeLists.txt": "driftd_add_component(SOURCES image.cpp)",
    "pipeline/core/image.cpp": '#include "kernels/include/records.h"',
    "daemon/system/CMakeLists.txt": "driftd_add_component(SOURCES log.cpp DEPENDS pipeline/core)",
    "daemon/system/log.cpp": "#include <vector>",
    "daemon/writer/CMakeLists.txt": "driftd_add_component(SOURCES table.cpp DEPENDS daemon/system LIBRARIES hdf5)",
    "daemon/writer/table.cpp": '#include "pipeline/core/image.hpp"',
}


def run_check(changed_files):
    with tempfile.TemporaryDirectory() as root:
        for name, content in (VALID_TREE | changed_files).items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(content)
        return subprocess.run([SCRIPT, root], capture_output=True, text=True, check=False)


class CheckLayoutTest(unittest.TestCase):
    def test_transitive_include_passes(self):
        self.assertEqual(run_check({}).returncode, 0)

    def test_violations_fail_by_name(self):
        for name, content, expected_message in [
            ("daemon/system/log.cpp", '\n#include "daemon/writer/table.hpp"', "log.cpp:2: daemon/system does not"),
            ("daemon/system/log.cpp", "#include <daemon/writer/table.hpp>", "daemon/writer/table.hpp"),
            ("daemon/system/log.cpp", '#include "../writer/table.hpp"', "../writer/table.hpp"),
            ("pipeline/core/CMakeLists.txt", "SOURCES image.cpp DEPENDS daemon/writer", "dependency cycle"),
            ("daemon/writer/columns.cpp", "", "columns.cpp: not listed"),
        ]:
            with self.subTest(expected_message):
                result = run_check({name: content})
                self.assertEqual(result.returncode, 1)
                self.assertIn(expected_message, result.stderr)


if __name__ == "__main__":
    unittest.main()

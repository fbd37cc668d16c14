"""The last line and the exit status of tests/run."""
import json
import sys
from pathlib import Path

import pytest

from harness.programs import ROOT, Process

pytestmark = pytest.mark.build_independent

PASSED = "<testcase name='a'/>"
SKIPPED = "<testcase name='b'><skipped/></testcase>"


def unit_log(stdout, result="OK"):
    return json.dumps({"name": "test_unit", "stdout": stdout, "result": result}) + "\n"


@pytest.mark.parametrize("reports, status, line", [
    ({"e2e.1.xml": PASSED, "e2e.2.xml": SKIPPED}, 0, "1 passed, 0 failed, 1 skipped"),
    ({"e2e.xml": "<testcase name='c'><error/></testcase>"}, 1, "FAILED: c"),
    ({"checks.xml": PASSED, "e2e.xml": SKIPPED}, 1, "FAILED: e2e: no test ran"),
    ({"checks.xml": PASSED, "e2e.xml": "<testsuites/>"}, 1, "FAILED: e2e: no test ran"),
    ({"checks.xml": PASSED, "e2e.xml": ""}, 1, "FAILED: e2e: the runner left no report"),
    ({"unit.json": unit_log("[       OK ] a\n[  SKIPPED ] b\n")}, 0, "SKIPPED: test_unit b"),
    ({"unit.json": unit_log("[       OK ] a\n", "TIMEOUT")}, 1, "1 passed, 1 failed, 0 skipped"),
    ({"checks.xml": PASSED, "unit.json": ""}, 1, "FAILED: unit: no test ran"),
    ({}, 1, "FAILED: all suites: no test ran"),
])
def test_skips_are_counted_and_a_suite_must_run_something(reports, status, line):
    for name, text in reports.items():
        Path(name).write_text(text)

    printed = Process(sys.executable, ROOT / "tests/tally.py", ".").wait(status).stdout
    assert line in printed.splitlines()

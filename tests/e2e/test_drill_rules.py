"""The options and rules of a failover drill, where they need no server."""
import json
import shutil
from pathlib import Path

import pytest

from harness.programs import ROOT, orderstorm, read_result

SIMULATED = ("run", "--simulate", "1ms")


@pytest.mark.parametrize("options, cause", [
    (("-w", 1, "--require", "lost_commits<=0"), "a simulated run are not reconciled"),
    (("-w", 1, "--require", "outages.max<1s"), "did you mean 'outage.max'"),
    (("--script", "outage.sql", "--require", "outage.max<1s"), "rename the script"),
    (("--script", "outage.sql", "--require", "lost_commits<=0"), "not reconciled"),
    (("--script", "outage.sql", "--allow-lost-commits"), "use --allow-outages"),
])
def test_what_cannot_be_known_is_refused_before_the_run(options, cause):
    Path("outage.sql").write_text("SELECT 1;\n")
    assert cause in " ".join(orderstorm(*SIMULATED, *options, status=2).stderr.split())


def test_a_result_of_the_first_release_is_judged():
    folder = shutil.copytree(ROOT / "tests/kept/0.1.0/result", "result")
    longest_ms = 1000 * max(outage["length_s"] for outage in read_result(folder)["outages"])
    finished = orderstorm("report", folder, "--format", "json", "--require", "lost_commits<=0",
                          "--require", f"outage.max<{int(longest_ms) + 1}ms",
                          "--require", f"outage.max<{int(longest_ms)}ms", status=3)
    rules = json.loads(finished.stdout)["requirements"]
    assert [rule["met"] for rule in rules] == [False, True, False]
    assert rules[0]["observed"] == "unknown"  # that release did not check Payments

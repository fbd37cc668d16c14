"""The demo leaves its result and nothing else."""
import contextlib
import os
import signal
import tempfile
from pathlib import Path

import pytest

from harness.programs import (ROOT, assert_sound_but_for_noise, orderstorm, read_result,
                              start_orderstorm, wait_soundly)
from harness.waiting import wait_until


@pytest.fixture
def scratch():
    """The demo's TMPDIR, which an unprivileged server can reach."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield folder


def processes_using(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (os.readlink(process / "cwd").startswith(folder)
                    or folder.encode() in (process / "cmdline").read_bytes()):
                found.append(process.name)
    return found


def start_demo(scratch, duration):
    return start_orderstorm("demo", "-w", 2, "--duration", duration, "--out", "result",
                            env={"TMPDIR": scratch, "PGPORT": 1, "PGUSER": "nobody-at-all"})


def test_the_demo_loads_runs_checks_and_reports(scratch):
    demo = start_demo(scratch, "2s")
    finished = wait_soundly(demo)

    result = read_result("result")
    assert len(result["agents"]) == 2 and result["nopm"] > 0 and not result["simulated"]
    assert "NOPM" in finished.stdout.splitlines()[0]
    assert "Consistent" in finished.stderr and "Result folder: result" in finished.stdout
    assert (os.listdir(scratch), processes_using(scratch), demo.family()) == ([], [], [])


@pytest.mark.parametrize("moment, signals", [
    ("[1/4]", [signal.SIGINT]),
    ("Loading 2 warehouses into", [signal.SIGINT]),
    ("Loading 2 warehouses into", [signal.SIGINT, signal.SIGTERM]),
    ("Started:", [signal.SIGINT]),
])
def test_ctrl_c_leaves_nothing_behind(scratch, moment, signals):
    demo = start_demo(scratch, "10m")
    demo.wait_for_stderr(moment)
    for number in signals:
        demo.signal(number)

    demo.wait(130)
    assert os.listdir(scratch) == []
    wait_until(lambda: not processes_using(scratch) and not demo.family(), "processes to end", 15)


@pytest.mark.slow
def test_the_example_of_a_rehearsal_runs_on_the_demos_server():
    finished = orderstorm("demo", "-w", 2, "--rehearse", ROOT / "examples/rehearsal.ini", "--out",
                          "result", status=None)

    result = read_result("result")
    assert_sound_but_for_noise(finished, result)
    assert [group["name"] for group in result["groups"]] == ["checkout", "reports"]
    assert result["events"][0]["ok"] and "Event add-index: it took" in finished.stdout

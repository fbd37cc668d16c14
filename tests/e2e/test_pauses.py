"""Agents and controllers that stand still for a while, and clocks that run at another rate."""
import glob
import re
import signal
import time

import pytest

from harness.programs import (assert_no_second_lost_or_repeated, finding, read_result, start_agent,
                              start_run, wait_for_seconds, wait_soundly)
from harness.waiting import wait_until
from harness.wire import start_listening

SIMULATED = ("--simulate", "2ms", "-w", 100)


def freeze(process, seconds):
    process.signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.signal(signal.SIGCONT)


def start_fleet(duration, **environments):
    """A run that is measuring, and its agents by name."""
    run, port = start_listening("run", *SIMULATED, "--warmup", 0, "--duration", duration, "--out",
                                "result", "--insecure", "--expect", len(environments))
    agents = {name: start_agent("--controller", f"tcp://127.0.0.1:{port}", "--name", name,
                                "--insecure", "--once", env=env)
              for name, env in environments.items()}
    run.wait_for_stderr("Measuring for")
    return run, agents


def pause_s(text, who):
    return float(re.search(rf"{who} paused for ([\d.]+) s", text)[1])


def test_a_frozen_agent_and_a_frozen_controller_are_each_named():
    run, agents = start_fleet("6s", frozen={}, steady={})
    freeze(agents["frozen"], 1.2)
    wait_for_seconds(2)
    freeze(run, 2)

    wait_soundly(run)
    result = assert_no_second_lost_or_repeated()
    load, controller = finding(result, "client_load"), finding(result, "controller")
    assert load["status"] in ("warn", "fail") and "Add agents" not in load["remedy"]
    assert pause_s(load["detail"], "agent frozen") >= 1.1
    assert controller["status"] == "warn" and "carried on" in controller["detail"]
    assert pause_s(controller["detail"], "the controller") >= 1.9


def test_agents_that_give_up_on_a_frozen_controller_are_not_blamed():
    run = start_run(*SIMULATED, "--duration", "5m", "--agents", 2, "--agent-timeout", "3s")
    run.signal(signal.SIGSTOP)
    time.sleep(3.5)
    wait_until(lambda: not run.family("orderstorm-agent"), "the agents to give up")
    run.signal(signal.SIGCONT)

    finished = run.wait(3)
    result = read_result("result")
    for rule in ("complete", "agents"):
        found = finding(result, rule)
        assert found["status"] == "fail" and "controller" in found["remedy"]
        assert pause_s(found["detail"], "the controller") >= 3.4
    assert "was silent" not in finished.stdout + finished.stderr


@pytest.mark.build_independent
def test_a_clock_that_races_beyond_correction_is_named():
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    run, _ = start_fleet("4s", racing={"LD_PRELOAD": library, "FAKETIME": "+0 x1.1"}, steady={})

    wait_soundly(run)
    timeline = finding(assert_no_second_lost_or_repeated(), "timeline")
    assert timeline["status"] == "warn" and "the clock of agent racing" in timeline["detail"]

"""Searches and sweeps of rates. A simulated database of c connections that takes T for each
transaction bears c/T a second. tests/unit/search plays the decisions."""
import json
import signal
from pathlib import Path

import pytest

from harness.programs import orderstorm, read_result, start_orderstorm

CAPACITY = 4 / 0.05
DATABASE = ("--simulate", "50ms", "--connections", 4, "-w", 1, "--arrivals", "even",
            "--warmup", 0, "--out", "search")


def read_search():
    return json.loads(Path("search/search.json").read_text())


@pytest.mark.slow
def test_a_known_capacity_bounds_the_answer_of_a_resumed_search():
    options = ("search", "--vary", "rate", *DATABASE, "--duration", "2s", "--confirm", 0,
               "--precision", "20%")
    first = start_orderstorm(*options)
    first.wait_for_stderr("step-02 (")
    first.signal(signal.SIGINT)
    first.wait(130)
    before = read_search()
    assert before["ending"] == "unfinished"
    assert before["max_rate"] == 0 or len(before["steps"]) > 1
    assert "no --latency-limit" in orderstorm(*options, "--latency-limit", "1s", status=1).stderr

    finished = orderstorm(*options, status=None)
    found = read_search()
    assert "Resuming after" in finished.stderr and found["steps"][0] == before["steps"][0]
    probe, *steps = found["steps"]
    assert (probe["purpose"], probe["rate"], probe["passed"]) == ("probe", None, None)
    assert probe["tps"] <= CAPACITY and found["max_warehouses"] is None
    # In two seconds, the transactions under way at the end are some slack.
    assert found["max_rate"] <= 1.1 * CAPACITY
    for step in steps:
        assert read_result(Path("search", step["folder"]))["tps"] == pytest.approx(step["tps"])
    if finished.status == 0:
        (best,) = [step for step in steps if step["folder"] == found["best_step"]]
        assert best["rate"] == max(step["rate"] for step in steps if step["passed"])
        assert found["max_rate"] == min(best["rate"], best["tps"])
        assert any(not step["passed"] and step["rate"] <= 1.2 * best["rate"] for step in steps)
    else:
        assert finished.status == 3 and (found["ending"] == "inconclusive" or not found["max_rate"])
    if all(step["sound"] for step in steps):
        assert found["ending"] == "connections" and "its 4 connections" in found["detail"]


def test_a_sweep_runs_the_rates_given_and_overload_fails():
    orderstorm("search", "--sweep", "rate=400,12.5", *DATABASE, "--duration", "1s", status=None)

    found = read_search()
    assert [step["rate"] for step in found["steps"]] == [400, 12.5]
    overloaded = found["steps"][0]
    assert (overloaded["passed"], overloaded["kept_up"]) == (False, False)
    assert overloaded["tps"] <= CAPACITY and "due were completed" in overloaded["reason"]
    low = found["steps"][1]
    assert found["max_rate"] == (min(12.5, low["tps"]) if low["passed"] else 0)
    assert "Latency against achieved throughput" in Path("search/search.html").read_text()


@pytest.mark.slow
def test_a_step_far_behind_its_rate_is_dropped_early():
    run = start_orderstorm("search", "--vary", "rate", *DATABASE, "--start", 400,
                           "--duration", "20s")
    run.wait_for_stderr("failed: ")
    run.signal(signal.SIGINT)
    run.wait(130)

    step = read_search()["steps"][0]
    assert step["dropped"] and not step["kept_up"] and step["measured_s"] < 20


@pytest.mark.parametrize("options, message", [
    ("--rate 100", "use --vary rate"),
    ("--rate 100 --sweep rate=1,2", "--sweep sets --rate"),
    ("--rate 100 --sweep wait-scale=1,2", "takes the place of the terminals' waits"),
    ("--vary rate --wait-scale 0", "--wait-scale"),
    ("--vary rate --rate 1:5s,2:5s", "--rate is the upper bound"),
    ("--vary rate --min-efficiency 50%", "leave out --min-efficiency"),
    ("--vary rate --sweep connections=1,2", "leave out --vary or --sweep"),
    ("--vary rate --precision fine", "transactions a second such as 0.5"),
    ("--vary rate --start 0", "rate must be from 0.001"),
    ("--sweep rate=5,0", "rate must be from 0.001"),
])
def test_settings_that_contradict_a_rate_are_refused(options, message):
    finished = orderstorm("search", "--simulate", "1ms", "-w", 1, *options.split(), status=2)
    assert message in " ".join(finished.stderr.split())

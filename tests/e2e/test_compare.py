"""Comparing results. tests/unit/compare holds the statistics to their stated rates."""
import html
import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.programs import (JOURNAL_PREAMBLE_BYTES, invent_result, orderstorm, read_result,
                              start_orderstorm, wait_soundly)
from harness.waiting import wait_until

NO_STRAGGLER = ("--agents", 1)  # An invented run's second agent is always slow.


def compare(*arguments, status=0):
    return json.loads(orderstorm("compare", *arguments, "--format", "json", status=status).stdout)


def test_a_slower_side_is_worse_and_fails_the_pipeline():
    invent_result("a", "--warehouses", 1000)
    invent_result("b", "--warehouses", 1000, "--seed", 2, "--latency", "5.5ms", "--rate", 11.25)

    figures = compare("a", "b")["figures"]
    assert figures["nopm"]["a"] == read_result("a")["nopm"]
    assert figures["nopm"]["low_percent"] <= -10 <= figures["nopm"]["high_percent"] + 0.1
    assert [figures[key]["judgement"] for key in ("nopm", "new_order.p50")] == ["worse"] * 2
    assert compare("b", "a")["figures"]["new_order.p50"]["judgement"] == "better"

    failure = orderstorm("compare", "a", "b", "--fail-if-worse", "5%", status=3).stdout
    assert "run-to-run noise is not covered" in " ".join(failure.split())
    orderstorm("compare", "a", "b", "--fail-if-worse", "50%")
    orderstorm("compare", "b", "a", "--fail-if-worse", "5%", "--format", "markdown")


def test_every_format_opens_with_the_conclusion_and_names_the_sides():
    invent_result("old/x", "--warehouses", 300)
    invent_result("new/x", "--warehouses", 300, "--latency", "3ms")
    invent_result("named", "--warehouses", 300, "--seed", 2, "--text", "<i>" + "é" * 30 + "end")

    comparison = compare("old/x", "new/x/")
    assert (comparison["best"], comparison["decided_by"]) == ("new", "new_order.p90")
    for form in ("text", "markdown"):
        text = orderstorm("compare", "new/x", "old/x", "--format", form).stdout
        opening = re.match(r"new is better, since old is worse: New-Order's p90 rose from \S+ ms "
                           r"to \S+ ms \((\S+)%;", " ".join(text.split()))
        assert float(opening[1]) == pytest.approx(100 * (5 / 3 - 1), abs=2)
    assert compare("old/x", "named")["names"] == {"a": "x", "b": "<i>éééé..ééééend"}
    page = orderstorm("compare", "named", "named", "--format", "html").stdout
    assert "No clear difference in New-Order's p90 between named (A) and named (B)." in (
        html.unescape(page))
    assert "<strong>Not clear</strong>" in page and "%</strong>" not in page


def test_a_stall_does_not_hide_behind_its_own_noise():
    invent_result("a", "--duration-s", 20)
    invent_result("b", "--duration-s", 20, "--outage-at-s", 15, status=3)

    comparison = compare("a", "b", "--fail-if-worse", "0%", status=3)
    assert "nopm" in comparison["fail_if_worse"]["failed"]
    assert comparison["fail_if_worse"]["failed"] == [
        key for key, figure in comparison["figures"].items()
        if figure["judgement"] == "worse" and not figure["detail"]]


def test_a_result_does_not_differ_from_itself():
    invent_result("a", *NO_STRAGGLER)

    comparison = compare("a", "a", "--fail-if-worse", "0%")
    for figure in comparison["figures"].values():
        assert figure["judgement"] == (
            "not judged" if figure["low_percent"] is None else "no clear difference")
    assert comparison["differences"] == comparison["warnings"] == []


def test_a_straggler_is_named_with_its_side():
    invent_result("a", *NO_STRAGGLER)
    invent_result("b")

    assert compare("a", "b")["warnings"] == [
        "Some hosts of B were stragglers: in b, agent-2 (high latency)."]


def test_repeats_cover_the_noise_between_runs_and_differences_are_listed():
    for folder, latency in (("a", "10ms"), ("b", "40ms")):
        runs = start_orderstorm("run", "--simulate", latency, "-w", 10, "--wait-scale", 0,
                                "--connections", 10, "--warmup", 0, "--duration", "1s", "--repeat",
                                3, "--out", folder)
        wait_soundly(runs, f"{folder}/run-*")

    comparison = compare("a", "b")
    assert comparison["covers_run_to_run_noise"] and comparison["a"]["runs"] == 3
    assert comparison["figures"]["nopm"]["judgement"] == "worse"
    assert {"group": "setting", "name": "simulate", "a": "10ms", "b": "40ms"} in (
        comparison["differences"])
    assert any("simulated" in warning for warning in comparison["warnings"])


def test_an_unsound_side_gets_a_warning_and_a_missing_one_an_error():
    invent_result("a")
    invent_result("b", "--lose-at-s", 40, status=3)

    assert any("unsound" in warning for warning in compare("a", "b")["warnings"])
    assert "unsound run cannot show" in orderstorm("compare", "b", "a", "--fail-if-worse", "5%",
                                                   status=3).stdout
    assert "absent" in orderstorm("compare", "a", "absent", status=1).stderr


@pytest.mark.parametrize("kept_share, reason", [
    (None, "cannot read"), (0, "never started"), (0.05, "killed"), (0.6, "killed")])
def test_the_whole_runs_of_a_killed_series_are_compared(kept_share, reason):
    invent_result("a/run-1", *NO_STRAGGLER)
    invent_result("a/run-2", *NO_STRAGGLER, "--seed", 2)
    shutil.copytree("a", "b")
    journal = Path("a/run-1/journal").read_bytes()
    Path("b/journal").write_bytes(journal[:JOURNAL_PREAMBLE_BYTES])
    Path("b/run-3").mkdir()
    if kept_share is not None:
        Path("b/run-3/journal").write_bytes(
            journal[:JOURNAL_PREAMBLE_BYTES + int(kept_share * len(journal))])

    comparison = compare("a", "b", "--fail-if-worse", "5%")
    assert comparison["b"] == {**comparison["a"], "path": "b"}
    (warning,) = comparison["warnings"]
    assert "last run of B is left out" in warning and reason in warning


def test_a_series_interrupted_in_a_warm_up_is_compared():
    runs = start_orderstorm("run", "--simulate", "1ms", "-w", 10, "--wait-scale", 0, "--warmup",
                            "3s", "--duration", "1s", "--repeat", 3, "--out", "a")
    wait_until(lambda: runs.stderr.count("Started") == 2, "the second run")
    runs.signal(signal.SIGINT)
    runs.wait(130)

    comparison = compare("a", "a")
    assert comparison["a"]["runs"] == 1
    assert any("a/run-2 was interrupted" in warning for warning in comparison["warnings"])


def test_a_last_run_that_failed_in_its_warm_up_is_not_left_out():
    runs = start_orderstorm("run", "--simulate", "1ms", "-w", 10, "--wait-scale", 0, "--warmup",
                            "3s", "--duration", "1s", "--repeat", 2, "--agents", 1, "--out", "a")
    wait_until(lambda: runs.stderr.count("Started") == 2, "the second run")
    (agent,) = set(runs.family()) - {runs.pid}
    os.kill(agent, signal.SIGKILL)
    runs.wait((1, 3))

    finished = orderstorm("compare", "a", "a", "--fail-if-worse", "5%", status=1)
    assert "a/run-2 ended before its measured interval" in finished.stderr

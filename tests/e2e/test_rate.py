"""Runs with a rate. Even arrivals make the number that is due exact; tests/unit/engine/test_rate.c
has the statistics."""
import os
import signal
import time

from harness.accounts import assert_exact_accounts
from harness.programs import (finding, read_intervals, read_result, run_soundly, start_run,
                              wait_for_seconds, wait_soundly)

ENDINGS = ("completed", "failed", "unknown", "unfinished", "skipped", "backlog")


def assert_accounts_close(result, due):
    rate = result["rate"]
    assert sum(rate[ending] for ending in ENDINGS) == rate["due"] == due
    assert rate["backlog_us"]["count"] == rate["backlog"]


def due_by_second(folder="result"):
    return [int(row["due"]) for row in read_intervals(folder)]


def test_an_overloaded_fleet_accounts_for_every_arrival_even_if_an_agent_is_frozen():
    run = start_run("--simulate", "50ms", "-w", 7, "--agents", 2, "--connections", 4,
                    "--rate", "100000:1s,0..400000:2s", "--arrivals", "even",
                    "--latency-limit", "40ms")
    agent = run.family("orderstorm-agent")[0]
    os.kill(agent, signal.SIGSTOP)
    time.sleep(1.2)
    os.kill(agent, signal.SIGCONT)
    wait_soundly(run)

    result = read_result("result")
    assert_accounts_close(result, 500000)
    assert due_by_second()[:3] == [100000, 100000, 300000]
    rate = result["rate"]
    assert 0 < rate["late"] == rate["completed"] <= 4 * (3000 / 50 + 1)
    assert rate["skipped"] > 0 and rate["backlog"] > 0
    assert result["all"]["skipped_us"]["min"] >= 40000
    assert finding(result, "kept_up")["status"] in ("warn", "fail")


def test_a_stop_leaves_the_waiting_as_backlog_and_runs_none_of_it():
    run = start_run("--simulate", "100ms", "-w", 2, "--connections", 2, "--duration", "5m",
                    "--rate", 10000000, "--arrivals", "even")
    wait_for_seconds(1)
    run.signal(signal.SIGINT)
    run.wait()

    result = read_result("result")
    seconds = result["measured_s"]
    assert_accounts_close(result, round(10000000 * seconds))
    assert result["rate"]["completed"] <= 2 * (10 * seconds + 1)
    assert result["rate"]["skipped"] == result["rate"]["late"] == 0
    assert abs(result["rate"]["backlog_us"]["p50"] / (seconds * 1e6 / 2) - 1) < 0.01


def test_a_limit_counts_the_late_without_a_rate():
    result = run_soundly("result", "--simulate", "5ms", "-w", 1, "--wait-scale", 0, "--warmup", 0,
                         "--duration", "1s", "--latency-limit", "4ms")
    for counts in result["whole_run"].values():
        assert counts["late"] == counts["committed"] + counts["rolled_back"]
        assert counts["skipped"] == counts["backlog"] == 0
    assert result["whole_run"]["payment"]["late"] > 0


def test_the_accounts_close_and_reconcile_against_postgresql(loaded_database):
    result = run_soundly("result", "--db", loaded_database.dsn, "--agents", 2, "--connections", 2,
                         "--rate", 20000, "--arrivals", "even", "--warmup", "1s", "--duration",
                         "2s")
    assert_accounts_close(result, 60000)
    assert result["rate"]["measured_due"] == 40000
    assert_exact_accounts(loaded_database, result)
    assert finding(result, "reconciliation")["status"] == "pass"

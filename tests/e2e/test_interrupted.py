"""Runs that are cut short, and results that cannot be stored or printed."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.accounts import assert_exact_accounts
from harness.programs import (CONTROLLER, JOURNAL_PREAMBLE_BYTES, Process, failed_rules,
                              invent_result, orderstorm, read_intervals, read_result,
                              start_orderstorm, start_run, wait_for_seconds)
from harness.waiting import wait_until

SIMULATED = ("--simulate", "2ms", "-w", 3000)


def completed_new_orders(result):
    new_order = result["transactions"]["new_order"]
    return new_order["committed"] + new_order["rolled_back"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.threads
def test_a_signal_drains_and_reports_the_time_measured(loaded_database, number):
    run = start_run("--db", loaded_database.dsn, "--wait-scale", 0.002, "--agents", 2)
    wait_for_seconds(1)
    run.signal(number)

    assert "NOPM" in run.wait(130).stdout
    result = read_result("result")
    assert_exact_accounts(loaded_database, result)
    assert 1 <= result["measured_s"] < 60 and failed_rules(result) == {"complete"}
    assert result["nopm"] == pytest.approx(60 * completed_new_orders(result) / result["measured_s"])
    assert run.family() == []


def test_a_second_signal_does_not_wait_for_the_drain():
    run = start_run("--simulate", "10m", "-w", 1, "--wait-scale", 0, "--drain-limit", "10m")
    run.signal(signal.SIGINT)
    run.wait_for_stderr("Interrupted")
    run.signal(signal.SIGINT)

    run.wait(130, timeout_s=30)
    wait_until(lambda: not run.family(), "the agent to end", 30)


def test_report_rebuilds_what_a_killed_controller_left():
    run = start_run(*SIMULATED)
    wait_for_seconds(2)
    os.kill(run.pid, signal.SIGKILL)
    wait_until(lambda: not run.family(), "the agent to end", 30)

    assert "killed" in orderstorm("report", "result", status=3).stdout
    result = read_result("result")
    assert not result["complete"] and result["measured_s"] == len(read_intervals("result")) >= 2
    assert 80 < result["efficiency"] < 120 and Path("result/report.html").exists()
    (agent,) = result["agents"]
    assert (agent["state"], agent["new_orders"]) == ("unknown", completed_new_orders(result))


def test_the_copy_of_a_journal_with_trailing_bytes_stays_unsound():
    invent_result("result")
    with open("result/journal", "ab") as journal:
        journal.write(b"more")

    orderstorm("report", "result", "--out", "copy", status=3)
    assert "cut short" in orderstorm("report", "copy", status=3).stderr
    assert failed_rules(read_result("copy")) == {"complete"}


@pytest.mark.parametrize("harm, diagnosis", [
    (lambda data, middle: data[:middle], "cut short"),
    (lambda data, middle: data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1:],
     "checksum"),
], ids=["cut", "flipped bit"])
def test_a_harmed_journal_is_read_up_to_the_harm(harm, diagnosis):
    invent_result("result")
    whole = read_intervals("result")
    journal = Path("result/journal").read_bytes()
    Path("result/journal").write_bytes(harm(journal, len(journal) // 2))

    assert diagnosis in orderstorm("report", "result", status=3).stderr
    rows = read_intervals("result")
    assert not read_result("result")["complete"] and 20 < len(rows) < 50
    # The server's figures end with its last sample, and samples come every ten seconds.
    sampled = len(rows) - len(rows) % 10
    unknown = dict.fromkeys(("wal_bytes", "blocks_read", "checkpoints_timed",
                             "checkpoints_requested", "active_sessions"), "")
    assert rows == whole[:sampled] + [row | unknown for row in whole[sampled:len(rows)]]


def test_a_newer_journal_is_refused_by_name_and_nothing_is_rewritten():
    invent_result("result")
    with open("result/journal", "r+b") as journal:
        journal.seek(JOURNAL_PREAMBLE_BYTES - 4)
        journal.write(b"\x07")

    assert "journal format 7" in orderstorm("report", "result", status=1).stderr
    assert read_result("result")["complete"]


def test_an_unwritable_folder_is_refused_before_the_run():
    Path("file").touch()
    finished = orderstorm("run", *SIMULATED, "--out", "file/result", status=1)

    assert "file/result" in finished.stderr and "Started" not in finished.stderr


def test_a_disk_that_fills_stops_the_run_and_the_summary_is_still_printed():
    run = Process("prlimit", "--fsize=10000", CONTROLLER, "run", *SIMULATED, "--warmup", 0,
                  "--out", "result")
    finished = run.wait(1, timeout_s=60)

    assert "cannot write result/journal" in finished.stderr and "NOPM" in finished.stdout


@pytest.mark.parametrize("closed", [">&- 2>&-", "<&- >&- 2>&-"])
def test_closed_standard_streams_do_not_spoil_the_journal(closed):
    Process("sh", "-c", f'exec "$@" {closed}', "sh", CONTROLLER, "run", *SIMULATED, "--warmup", 0,
            "--duration", "1s", "--out", "result").wait()
    written = read_result("result")

    orderstorm("report", "result", status=0 if written["verdict"]["sound"] else 3)
    assert written["complete"] and read_result("result") == written


def test_closed_pipes_do_not_lose_the_result():
    run = start_orderstorm("run", *SIMULATED, "--warmup", 0, "--duration", "1s", "--out", "result",
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    run.popen.stdout.close()

    run.wait((1, 3))
    assert read_result("result")["complete"]

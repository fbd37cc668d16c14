"""Runs of a number of transactions, and the latencies of a script's commands.
tests/unit/engine/test_counted.c has the timing."""
import signal
from pathlib import Path

import pytest

from harness.programs import (finding, orderstorm, read_intervals, read_result, run_soundly,
                              start_orderstorm, wait_for_seconds)


def script(text):
    Path("work.sql").write_text(text)
    return "--script", "work.sql"


def commands_of(result):
    (only,) = result["transactions"].values()
    return only["commands"]


@pytest.mark.parametrize("pace", [(), ("--rate", 2000)])
def test_every_client_does_its_number_however_slow_it_is(empty_database, pace):
    empty_database.sql("CREATE TABLE done (client int)")
    result = run_soundly(
        "result", "--db", empty_database.dsn, "--connections", 7, "--agents", 2, "--threads", 2,
        "--transactions", 20, *pace,
        *script("INSERT INTO done\r\n  VALUES (:client_id);\n"
                "SELECT pg_sleep(0.02), '<b>' WHERE :client_id = 6;\n"))

    assert empty_database.sql("SELECT client, count(*) FROM done GROUP BY 1 ORDER BY 1") == [
        (client, 20) for client in range(7)]
    assert result["complete"] and result["all"]["committed"] == 140
    assert result["all"]["open_at_end_us"]["count"] == 0
    assert result["measured_s"] >= 0.4
    assert result["tps"] == pytest.approx(140 / result["measured_s"], rel=1e-4)
    assert not pace or result["rate"]["due"] == result["rate"]["completed"] == 140

    insert, sleep = commands_of(result)
    assert insert["text"].split() == ["INSERT", "INTO", "done", "VALUES", "(:client_id);"]
    assert insert["latency_us"]["count"] == sleep["latency_us"]["count"] == 140
    assert sleep["latency_us"]["p90"] >= 20000
    page = Path("result/report.html").read_text()
    assert "&#60;b&#62;" in page and "'<b>'" not in page
    for text in page, Path("result/result.json").read_text():
        assert "720h" not in text and "30d" not in text and "2.592e+06" not in text


def test_the_last_sample_of_the_server_has_the_work_of_a_short_run(empty_database):
    empty_database.sql("CREATE TABLE one AS SELECT 1")
    orderstorm("run", "--out", "result", "--db", empty_database.dsn, "--connections", 1,
               "--transactions", 5000, *script("TABLE one;"), status=(0, 3))

    server = read_result("result")["server"]
    assert server["covered_s"] > 0 and server["blocks_hit"] > 0


def test_skipped_transactions_count_and_the_rate_is_not_kept():
    orderstorm("run", "--out", "result", "--simulate", "20ms", "--connections", 3,
               "--transactions", 500, "--rate", 20000, "--latency-limit", "5ms",
               *script("SELECT 1;"), status=None)
    result = read_result("result")
    rate = result["rate"]
    assert result["complete"] and rate["due"] == rate["completed"] + rate["skipped"] == 1500
    assert rate["skipped"] > 0 and finding(result, "kept_up")["status"] in ("warn", "fail")


def test_commands_beyond_the_limit_are_named(empty_database):
    finished = orderstorm("run", "--out", "result", "--db", empty_database.dsn, "--connections", 1,
                          "--transactions", 2, "--report-per-command",
                          *script("".join(f"SELECT {n};\n" for n in range(600))), status=None)
    counts = [command["latency_us"] and command["latency_us"]["count"]
              for command in commands_of(read_result("result"))]
    assert counts == [2] * 512 + [None] * 88
    assert "SELECT 511;" in finished.stdout
    assert "after number 512, of 600" in finished.stdout


def test_an_interrupted_count_is_incomplete(empty_database):
    run = start_orderstorm("run", "--out", "result", "--db", empty_database.dsn, "--connections", 2,
                           "--transactions", 1000000, *script("SELECT pg_sleep(0.01);"))
    run.wait_for_stderr("Measuring until")
    wait_for_seconds(1)
    run.signal(signal.SIGINT)
    run.wait()
    result = read_result("result")
    assert not result["complete"] and finding(result, "complete")["status"] == "fail"
    # Each of the two clients had a transaction open at the stop.
    timed = commands_of(result)[0]["latency_us"]["count"]
    (whole_run,) = result["whole_run"].values()
    assert timed == result["all"]["latency_us"]["count"] == whole_run["committed"]
    assert 0 <= timed - result["all"]["committed"] <= 2
    assert result["measured_s"] == sum(row["phase"] == "measured"
                                       for row in read_intervals("result"))

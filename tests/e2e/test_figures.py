"""Figures of slow, stalled, overloaded and failing scripts, against what the server itself saw."""
import contextlib
import json
import math
import re
import time
from pathlib import Path

import pytest

from harness.programs import (assert_sound_but_for_noise, failed_rules, finding, orderstorm,
                              orderstorm_unstarved, read_intervals, read_result, start_orderstorm,
                              until_unstarved, wait_for_seconds, was_starved)

ONE = "SELECT 1;\n"
TOUCH = "UPDATE counter SET n = n + 1 WHERE id = :client_id;\n"


@pytest.fixture
def database(empty_database):
    empty_database.sql(
        "CREATE TABLE counter AS SELECT id, 0 AS n FROM generate_series(0, 9) id; "
        "CREATE TABLE seen (began_s float, ended_s float); "
        "CREATE FUNCTION work(seconds float) RETURNS void LANGUAGE sql AS $$ "
        "  SELECT pg_sleep(seconds); INSERT INTO seen VALUES ("
        "  extract(epoch FROM statement_timestamp()), extract(epoch FROM clock_timestamp())) $$; "
        "CREATE FUNCTION fail(code text) RETURNS void LANGUAGE plpgsql "
        "AS $$ BEGIN RAISE 'planted' USING errcode = code; END $$")
    return empty_database


def start(database, script, *options, folder="result", **process_options):
    Path("s.sql").write_text(script)
    return start_orderstorm("pgbench", "-n", "--db", database.dsn, "--out", folder, "-f", "s.sql",
                            "--random-seed", 1, "--format", "text", "--verbose", *options,
                            **process_options)


def run(database, script, *options, folder="result", **process_options):
    """Expects a sound run that meets its rules."""
    finished = start(database, script, *options, folder=folder, **process_options).wait()
    result = read_result(folder)
    assert_sound_but_for_noise(finished, result)
    return result, " ".join(finished.stdout.split())


def simulate(latency, *options, status):
    Path("s.sql").write_text(ONE)
    return orderstorm("run", "--simulate", latency, "--script", "s.sql", "--out", "result",
                      *options, status=status)


def meets(rule, folder="result"):
    printed = orderstorm("report", folder, "--require", rule, "--format", "json", status=(0, 3))
    return json.loads(printed.stdout)["requirements"][0]["met"]


@contextlib.contextmanager
def lock_on_counter(database):
    with contextlib.closing(database.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("BEGIN; LOCK counter")
        yield
        cursor.execute("COMMIT")


def truth(database, from_s, to_s):
    """The throughput and the sorted latencies of a span, from the server's row for each
    transaction. The first of them began at the start of the run."""
    rows = database.sql("SELECT began_s, ended_s FROM seen")
    start_s = min(began for began, _ in rows)
    times = [(began - start_s, ended - start_s) for began, ended in rows]
    inside = [(began, ended) for began, ended in times if began < to_s and ended >= from_s]
    work = sum((min(ended, to_s) - max(began, from_s)) / (ended - began) for began, ended in inside)
    return work / (to_s - from_s), sorted(1e6 * (ended - began) for began, ended in inside)


@pytest.mark.parametrize("sleep, clients, agents, warmup_s, time_s", [
    ("1.7", 20, 1, 0, 4),
    ("3", 4, 1, 0, 2),
    ("1.3", 6, 3, 2, 4),
    ("0.35 + 0.4 * :client_id", 6, 2, 1, 4)], ids=["slow", "longer", "warm", "mixed"])
def test_slow_transactions_have_the_figures_that_the_server_saw(database, sleep, clients, agents,
                                                                warmup_s, time_s):
    result, _ = run(database, f"SELECT work({sleep});\n", "-c", clients, "--agents", agents,
                    "-T", time_s, "--warmup", f"{warmup_s}s")
    orderstorm("report", "result", "--from", "1s", "--to", "2s", "--out", "window", status=(0, 3))

    spans = ((result, warmup_s, warmup_s + time_s), (read_result("window"), 1, 2))
    for figures, from_s, to_s in spans:
        tps, latencies_us = truth(database, from_s, to_s)
        ours = figures["all"]["latency_us"]
        assert figures["tps"] == pytest.approx(tps, rel=0.05)
        assert figures["at_least"] == ours["at_least"] == []
        # A busy machine can move an ending across an end of the span, but not several.
        assert abs(ours["count"] - len(latencies_us)) <= (sleep[0] == "0")
        assert latencies_us[-1] <= ours["max"] <= latencies_us[-1] + 300e3
    assert result["all"]["committed"] == result["all"]["latency_us"]["count"]
    assert sum(agent["transactions"] for agent in result["agents"]) == result["all"]["committed"]
    assert result["stalls"] == []


def test_a_transaction_that_outlasts_the_drain_leaves_only_lower_bounds(database):
    finished = start(database, "SELECT pg_sleep(60);\n", "-T", 1, "--drain-limit", "1s").wait(3)

    result = read_result("result")
    assert (result["tps"], result["at_least"]) == (0, ["tps"])
    assert result["all"]["latency_us"]["max"] >= 1.9e6
    assert "max" in result["all"]["latency_us"]["at_least"]
    assert "--drain-limit" in finished.stdout and not meets("all.p50<1h")


def test_a_run_that_skips_everything_is_not_sound(database):
    start(database, ONE, "-R", 100, "-L", 0.001, "-T", 1).wait(3)

    assert failed_rules(read_result("result")) == {"sample"}


def test_work_that_never_began_fails_an_upper_limit():
    simulate("20ms", "--connections", 1, "--rate", 500, "--warmup", 0, "--duration", "2s",
             "--require", "all.max<10s", status=3)

    result = read_result("result")
    assert not result["requirements"][0]["met"] and result["all"]["undone_us"]["count"] > 800
    assert {"p50", "p99", "max", "mean"} <= set(result["all"]["latency_us"]["at_least"])
    assert not meets("all.p50<10s") and meets("all.p50>100ms")


def test_the_few_that_wait_at_the_end_of_a_healthy_run_finish():
    # Thirty come due in the last second, and one connection does twenty.
    simulate("50ms", "--connections", 1, "--rate", "5:1s,30:1s", "--arrivals", "even", "--warmup",
             0, status=(0, 3))

    result = read_result("result")
    assert result["all"]["open_at_end_us"]["count"] >= 9
    assert result["rate"]["completed"] == result["rate"]["due"] == 35
    assert meets("all.max<10s")


def test_a_lock_at_the_end_counts_with_its_real_length_and_shows_in_its_lines(database):
    def run_into_a_lock():
        process = start(database, TOUCH + "\\sleep 10 ms\n", "-c", 2, "-T", 5, "-P", 1)
        process.wait_for_stderr("Measuring for")
        wait_for_seconds(1)
        with lock_on_counter(database):
            process.wait_for_stderr("draining at 7s")
        return process.wait((0, 3))

    finished = until_unstarved("result", run_into_a_lock)

    result = read_result("result")
    longest_us = max(int(row["all_max_us"] or 0) for row in read_intervals("result"))
    assert result["all"]["latency_us"]["max"] == longest_us > 4e6
    assert not meets("all.max<4s") and meets("all.max<1m") and len(result["stalls"]) == 1
    lines = dict(re.findall(r"^\w+ at (\d)s, [^:]*: (.*)", finished.stderr, re.MULTILINE))
    assert lines["5"].startswith("0 tps in the last 1s, 0 errors")
    assert lines["1"].startswith(f"{read_intervals('result')[0]['tps']} tps in the last 1s")


@pytest.mark.slow
def test_a_real_stall_is_found_among_slow_transactions(database):
    process = start(database, TOUCH + "SELECT pg_sleep(1.5);\n", "-T", 12)
    process.wait_for_stderr("Measuring for")
    wait_for_seconds(4)
    with lock_on_counter(database):
        time.sleep(4)
    process.wait((0, 3))

    (stall,) = read_result("result")["stalls"]
    assert stall["length_s"] > 3.5


def hold_between(database, from_s, length_s):
    """SQL that holds every client through a stretch of time, with no lock that could be seen."""
    until = float(database.value("SELECT extract(epoch FROM now())")) + from_s + length_s
    left = f"{until} - extract(epoch FROM clock_timestamp())"
    return f"SELECT pg_sleep(CASE WHEN {left} < {length_s} THEN {left} END);\n"


@pytest.mark.slow
def test_a_stall_of_many_clients_is_found_though_one_may_take_nearly_as_long(database):
    script = "\\set ms random(1, 1000)\nSELECT pg_sleep(:ms / 1000.0);\n"
    result, _ = run(database, script + hold_between(database, 7, 1.9), "-c", 20, "-T", 12)
    assert [stall["length_s"] > 1.7 for stall in result["stalls"]] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("share, options", [(3, ["-c", 1]), (3, ["-c", 4]),
                                            (2, ["-c", 8, "-R", 2])])
def test_a_slow_branch_is_no_stall(database, share, options):
    script = (f"\\set r random(1, 10)\n"
              f"SELECT pg_sleep(CASE WHEN :r <= {share} THEN 2 ELSE 0.01 END);\n")
    result, _ = run(database, script, "-T", 12, *options)
    assert result["all"]["latency_us"]["max"] > 2e6 and result["stalls"] == []


def test_slow_failures_are_no_backlog_stall_or_outage(database):
    Path("s.sql").write_text("\\set r random(0, 1)\nSELECT pg_sleep(10 * :r);\n")
    finished = orderstorm("run", "--db", database.dsn, "--script", "s.sql", "--out", "result",
                          "--set", "statement_timeout=2s", "--rate", "20:2s,20:2s", "--seed", 1,
                          "--connections", 50, "--warmup", "3s", "--allow-failures", "90%",
                          status=(0, 3))
    result = read_result("result")
    assert_sound_but_for_noise(finished, result)
    assert result["all"]["failed"] > 10 and [stage["kept_up"] for stage in result["stages"]] == [
        True, True]
    assert "began with a backlog" not in finished.stdout
    assert result["stalls"] == [] and meets("outage.max<1s")


def test_the_connection_wait_of_work_that_never_began_is_its_age():
    finished = simulate("20ms", "--connections", 1, "--rate", 500, "--warmup", 0,
                        "--duration", "3s", "--progress", "1s", status=(0, 3))
    figures = read_result("result")["all"]
    assert "p50" in figures["connection_wait_us"]["at_least"]
    assert 0.9 < figures["connection_wait_us"]["p50"] / figures["latency_us"]["p50"] <= 1
    waiting = re.findall(r"([\d,]+) waiting", finished.stderr)
    assert waiting and all(int(count.replace(",", "")) > 300 for count in waiting)


def test_a_login_is_in_the_latency_and_is_a_figure_everywhere(database):
    delayed = {"PGOPTIONS": "-c post_auth_delay=1"}
    result, text = run(database, ONE, "-C", "-c", 4, "-T", 2, env=delayed, folder="runs/slow")
    run(database, ONE, "-C", "-c", 4, "-T", 2, folder="runs/fast")

    for figures in (result["all"], result["transactions"]["s"]):
        assert figures["latency_us"]["min"] > figures["connect_us"]["min"] >= 1e6
        assert figures["database_us"]["p50"] < 0.5e6
        assert figures["time"]["connect_us"] >= 1e6 * figures["committed"]
    assert "of that, login" in text and result["stalls"] == []
    assert "login" in Path("runs/slow/report.html").read_text()
    assert any(int(row["all_connect_p99_us"] or 0) >= 1e6 for row in read_intervals("runs/slow"))
    assert meets("s.connect.p50>=1s", "runs/slow") and not meets("all.connect.p99<1s", "runs/slow")
    logins = result["all"]["connect_us"]
    compared = orderstorm("compare", "runs/fast", "runs/slow", "--format", "json").stdout
    assert json.loads(compared)["figures"]["s.connect.p99"]["b"] == logins["p99"]
    trend = json.loads(orderstorm("trend", "runs", "--format", "json").stdout)
    assert trend["results"][0]["figures"]["s.connect.p50"] == logins["p50"]


def test_a_rule_on_logins_needs_a_run_that_has_them():
    refused = simulate("1ms", "--require", "all.connect.p99<1s", status=2)

    assert "--reconnect" in refused.stderr


def test_sleep_and_each_command_are_figures_of_their_own(database):
    script = "SELECT 1 AS n \\gset\nSELECT pg_sleep(0.3);\n\\sleep 1 s\n"
    result, text = run(database, script, "-t", 2)

    times = result["transactions"]["s"]["time"]
    # A pause of the agent counts as loop lag, even while the database is at work.
    assert times["sleep_us"] == 2e6 and 0.6e6 <= times["database_us"] + times["loop_lag_us"]
    assert times["loop_lag_us"] < times["database_us"] < 1.6e6
    assert sum(times.values()) == 2 * result["all"]["latency_us"]["mean"]
    assert re.search(r"sleep [4-7]\d\.\d%", text)
    assert meets("s.database.p99<1s") and not meets("s.p99<1s")
    assert meets("s.command.2.p50>=300ms") and meets("s.command.1.p50<300ms")
    refused = orderstorm("report", "result", "--require", "s.command.3.p99<1s", status=2)
    assert "2 timed SQL commands" in refused.stderr


@pytest.mark.parametrize("script, outcome, rows", [
    (f"BEGIN;\n{TOUCH}ROLLBACK;\n", "rolled_back", 0),
    (f"BEGIN;\n{TOUCH}ABORT;\nSELECT 1;\n", "rolled_back", 0),
    (f"\\startpipeline\nBEGIN;\n{TOUCH}ROLLBACK;\n\\endpipeline\n", "rolled_back", 0),
    (f"BEGIN;\nSAVEPOINT a;\n{TOUCH}ROLLBACK TO a;\n{TOUCH}COMMIT;\n", "committed", 20),
    (f"BEGIN;\n{TOUCH}ROLLBACK;\n{TOUCH}", "committed", 20)],
    ids=["rollback", "abort", "pipeline", "savepoint", "then-a-write"])
def test_a_script_counts_as_its_last_transaction_ended(database, script, outcome, rows):
    result, _ = run(database, script, "-t", 20, "-M", "extended")

    assert result["all"][outcome] == result["all"]["latency_us"]["count"] == 20
    assert database.value("SELECT sum(n) FROM counter") == rows


def test_a_script_that_always_rolls_back_is_no_stall(database):
    result, _ = run(database, f"BEGIN;\n{TOUCH}ROLLBACK;\n", "-c", 2, "-T", 2)

    assert result["stalls"] == [] and result["all"]["rolled_back"] > 0


@pytest.mark.slow
def test_a_search_sustains_no_more_than_its_best_step_achieved():
    Path("s.sql").write_text(ONE)
    finished = orderstorm_unstarved(
        "search", "search", "--simulate", "100ms", "--script", "s.sql", "--connections", 1,
        "--sweep", "rate=10.6", "--arrivals", "even", "--warmup", 0, "--duration", "4s", "--format",
        "json")

    found = json.loads(finished.stdout)
    assert found["max_rate"] == found["steps"][0]["tps"] <= 10
    assert float(re.search(r"Sustains at least ([\d.]+) ", found["headline"])[1]) <= 10


def test_a_backlog_from_the_warm_up_is_named_and_the_pool_is_not_blamed(database):
    process = start(database, "SELECT pg_sleep(0.005), n FROM counter LIMIT 1;\n", "-R", 50,
                    "--warmup", "4s", "-T", 2)
    process.wait_for_stderr("Started")
    with lock_on_counter(database):
        wait_for_seconds(4)
    finished = process.wait((0, 3))

    result = read_result("result")
    assert result["tps"] > 1.2 * result["rate"]["offered_tps"]
    assert "began with a backlog" in finding(result, "kept_up")["detail"]
    assert "--connections" not in finished.stdout
    assert "connection_pool" not in [cause["cause"] for cause in result["diagnosis"]]


def failing(code, one_in):
    return f"\\set n :n + 1\n\\if :n % {one_in} = 0\nSELECT fail('{code}');\n\\endif\n{ONE}"


@pytest.mark.parametrize("allowed, is_sound", [("10%", True), ("9.9%", False), ("0%", False)])
def test_a_share_of_failures_can_be_allowed(database, allowed, is_sound):
    start(database, failing("23505", 10), "-D", "n=0", "-t", 200,
          f"--allow-failures={allowed}").wait()

    result = read_result("result")
    assert failed_rules(result) == (set() if is_sound else {"failed"})
    assert (result["all"]["failed"], result["all"]["failed_percent"]) == (20, 10)
    assert meets("failed<=10%") and meets("s.failed<21")
    assert not meets("s.failed<10%") and not meets("failed<20")


@pytest.mark.parametrize("code", ["40001", "40P01"])
def test_conflicts_are_a_result_under_pgbench_and_fail_a_plain_run(database, code):
    result, text = run(database, failing(code, 2), "-D", "n=0", "-t", 100)
    assert result["all"]["failed"] == 50 and "serialization failure" in text

    options = ("--db", database.dsn, "--transactions", 100, "--connections", 1)
    again = orderstorm("run", "--config", "result/settings.ini", *options, "--out", "again",
                       status=None)
    assert_sound_but_for_noise(again, read_result("again"))
    orderstorm("run", "--script", "s.sql", "--define", "n=0", *options, "--out", "plain", status=3)
    assert "--max-tries" in finding(read_result("plain"), "failed")["remedy"]


def test_failed_work_is_not_work_that_the_database_left_undone(database):
    result, _ = run(database, failing("23505", 2), "-D", "n=0", "-c", 4, "-R", 50, "-T", 3,
                    "--allow-failures", "60%")

    assert math.isclose(result["all"]["failed_percent"], 50, abs_tol=3)
    assert finding(result, "kept_up")["status"] == "pass" or was_starved(result)

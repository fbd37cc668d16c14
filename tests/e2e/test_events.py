"""Timed events in a run, against a real server."""
import json
import os
import re
import shlex
import signal
import zlib
from pathlib import Path

import pytest

from harness.postgres import Database
from harness.programs import (failed_rules, finding, orderstorm, orderstorm_unstarved,
                              read_intervals, read_result, run_soundly, start_run, until_unstarved)
from harness.standby import standby_of
from harness.waiting import wait_until

LOCK = "BEGIN; LOCK visits; SELECT pg_sleep(2); COMMIT"
OF_EVENTS = "FROM pg_stat_activity WHERE application_name ~ '^orderstorm event'"


def visit(database, duration):
    database.sql("CREATE TABLE IF NOT EXISTS visits (n int)")
    Path("buy.sql").write_text("INSERT INTO visits VALUES (1);")
    return ("--script", "buy.sql", "--rate", 200, "--arrivals", "even", "--connections", 4,
            "--duration", duration)


def test_a_lock_of_known_length_gives_the_known_percentiles_only_in_its_span(empty_database):
    def run_on_a_new_table():
        empty_database.sql("DROP TABLE IF EXISTS visits")
        return orderstorm(
            "run", *visit(empty_database, "6s"), "--warmup", "1s", "--db", empty_database.dsn,
            "--out", "result", "--agents", 3, "--event-sql", f"1.5s:{LOCK}", "--require",
            "event-1.during.all.p99<100ms", "--require", "event-1.before.all.p50<100ms", status=3)

    finished = until_unstarved("result", run_on_a_new_table)

    result = read_result("result")
    (event,) = result["events"]
    assert not failed_rules(result), str(finished)
    assert [rule["met"] for rule in result["requirements"]] == [False, True]
    assert event["ok"] and event["start_s"] == pytest.approx(2.5, abs=0.1)
    length_us = 1e6 * event["length_s"]
    during = event["during"]["latency_us"]
    # What is due at even steps under the lock waits for all that is left of it.
    assert length_us > 2e6 and during["count"] == pytest.approx(200 * event["length_s"], abs=3)
    for key, share in ("p50", 0.5), ("p90", 0.9), ("p99", 0.99):
        assert during[key] == pytest.approx(share * length_us, abs=250_000)
    assert event["before"]["latency_us"]["p90"] < 200_000 > event["after"]["latency_us"]["p90"]
    assert sum(event[phase]["latency_us"]["count"] for phase in ("before", "during", "after")) \
        == 1200 == empty_database.value("SELECT count(*) FROM visits") - 200
    assert [cause["cause"] for cause in result["diagnosis"]] == ["event"]
    assert "other work" not in finished.stdout + finished.stderr
    assert [row["events"] for row in read_intervals("result")][1:4] == ["", "event-1", "event-1"]
    assert "<title>event-1</title>" in Path("result/report.html").read_text()


@pytest.mark.slow
def test_a_study_tells_a_plain_index_build_from_a_concurrent_one(empty_database):
    empty_database.sql(
        "CREATE TABLE visits AS SELECT 2 AS n FROM generate_series(1, 100);"
        "CREATE FUNCTION slowly(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS "
        "'BEGIN IF n = 2 THEN PERFORM pg_sleep(0.012); END IF; RETURN n; END'")
    visit(empty_database, 0)
    Path("a.ini").write_text(
        "warmup = 0\nduration = 4s\n[group checkout]\nscript = buy.sql\nrate = 1000\n"
        "connections = 4\n[event add-index]\nat = 1s\n"
        "sql = CREATE INDEX CONCURRENTLY ON visits (slowly(n))\n[variant concurrent]\n"
        "[variant locking]\nadd-index.sql = CREATE INDEX ON visits (slowly(n))\n")
    command = ("study", "a.ini", "--db", empty_database.dsn, "--repeat", 3)
    assert "--fresh-copy" in orderstorm(*command, status=2).stderr

    finished = orderstorm_unstarved("study", *command, "--fresh-copy")

    study = json.loads(Path("study/study.json").read_text())
    assert (study["decided_by"], study["best"]) == ("add-index.during.checkout.p99",
                                                    "concurrent"), str(finished)
    for result in map(read_result, Path("study").glob("locking/run-*")):
        assert result["events"][0]["during"]["groups"][0]["latency_us"]["p99"] > 1e6
    assert "add-index.during.checkout.p99" in orderstorm(
        "trend", "study/locking", "--format", "json", status=None).stdout


@pytest.mark.parametrize("rate, percentile", [(100, "p90"), (20, "p50")])
def test_a_short_event_is_decided_by_a_percentile_that_it_has_samples_for(empty_database, rate,
                                                                          percentile):
    visit(empty_database, 0)
    Path("a.ini").write_text(
        "warmup = 0\nduration = 3s\nbefore = true\n[group checkout]\nscript = buy.sql\n"
        f"rate = {rate}\narrivals = even\nconnections = 4\n[event change]\nat = 500ms\n"
        "sql = SELECT pg_sleep(1)\n[variant gentle]\n[variant locking]\n"
        'change.sql = "BEGIN; LOCK visits; SELECT pg_sleep(1); COMMIT"\n')

    orderstorm("study", "a.ini", "--db", empty_database.dsn, "--out", "study", "--repeat", 2,
               status=(0, 3))

    study = json.loads(Path("study/study.json").read_text())
    assert study["decided_by"] == f"change.during.checkout.{percentile}"


def test_a_failover_by_a_shell_event_is_timed_and_its_text_is_not_stored(new_cluster):
    primary = new_cluster(tcp=True).new_database()
    flags = visit(primary, "6s")
    with standby_of(primary) as standby:
        both = (f"host={primary.cluster.folder},{standby.cluster.folder} "
                f"port={primary.cluster.port},{standby.cluster.port} user=tester "
                f"dbname={primary.name}")
        command = (f"kill -QUIT {primary.cluster.pids()[0]}; sleep 1; echo hush; psql -q "
                   f"{shlex.quote(standby.cluster.admin.dsn)} -c 'SELECT pg_promote()'")

        result = run_soundly("result", *flags, "--warmup", 0, "--db", both, "--allow-outages",
                             "--event-shell", f"1s:{command}")

        assert Database(standby.cluster, primary.name).value("SELECT count(*) FROM visits") > 900
    (event,), (outage,) = result["events"], result["outages"]
    assert event["ok"] and 1 < event["length_s"] < 4
    assert outage["start_s"] == pytest.approx(event["start_s"], abs=0.3) and outage["length_s"] > 1
    assert event["during"]["latency_us"]["max"] > 900_000
    assert not any(b"hush" in path.read_bytes() for path in Path("result").rglob("*")
                   if path.is_file())


@pytest.mark.parametrize("lines, words", [
    ("sql = INSERT INTO marks VALUES (1); SELECT 1/0; INSERT INTO marks VALUES (2)",
     "failed after .*division by zero"),
    ("timeout = 0.3s\nsql = INSERT INTO marks VALUES (1); SELECT pg_sleep(60)", "timed out"),
    ("sql = INSERT INTO marks VALUES (1); SELECT pg_sleep(60)", "cancelled.*the run ended"),
    ("sql = INSERT INTO marks VALUES (1); SELECT pg_terminate_backend(pg_backend_pid())",
     "not repeated|failed"),
], ids=["fails", "times out", "outlasts", "is cut off"])
def test_an_event_that_does_not_succeed_fails_the_run_and_is_not_repeated(empty_database, lines,
                                                                          words):
    empty_database.sql("CREATE TABLE marks (n int)")
    Path("a.ini").write_text(f"[event change]\nat = 0.5s\n{lines}\n")

    orderstorm("run", *visit(empty_database, "2s"), "--warmup", 0, "--config", "a.ini", "--db",
               empty_database.dsn, "--out", "result", status=3)

    result = read_result("result")
    assert failed_rules(result) == {"events"} and not result["events"][0]["ok"]
    assert re.search(words, finding(result, "events")["detail"])
    assert empty_database.sql("SELECT n FROM marks") == [(1,)]
    wait_until(lambda: not empty_database.value(f"SELECT count(*) {OF_EVENTS}"), "its end", 10)


def test_ctrl_c_cancels_a_running_event_and_starts_no_later_one(empty_database):
    run = start_run(*visit(empty_database, "1m"), "--db", empty_database.dsn, "--event-sql",
                    "0s:SELECT pg_sleep(60)", "--event-shell", "0s:sleep 60", "--event-shell",
                    "30s:touch ran")
    wait_until(lambda: empty_database.value(f"SELECT count(*) {OF_EVENTS} AND state = 'active'"),
               "the event")

    run.signal(signal.SIGINT)
    run.wait(timeout_s=20)

    assert [event["error"].split(" after ")[0].split(",")[0]
            for event in read_result("result")["events"]] == [
                "was cancelled", "was cancelled", "never started"]
    assert not Path("ran").exists() and not run.family("sleep")
    wait_until(lambda: not empty_database.value(f"SELECT count(*) {OF_EVENTS}"), "its end", 10)


def test_an_agent_that_is_lost_during_its_event_leaves_the_outcome_unknown(empty_database):
    empty_database.sql("CREATE TABLE marks (n int)")
    run = start_run(*visit(empty_database, "5s"), "--db", empty_database.dsn, "--agents", 2,
                    "--on-agent-loss", "continue", "--agent-timeout", "2s", "--event-sql",
                    "1s:INSERT INTO marks VALUES (1); SELECT pg_sleep(3)")
    wait_until(lambda: empty_database.value("SELECT count(*) FROM marks"), "the event")

    os.kill(min(run.family("orderstorm-agen")), signal.SIGKILL)
    run.wait(3)

    result = read_result("result")
    (event,) = result["events"]
    assert {"agents", "events"} <= failed_rules(result) and "not repeated" in event["error"]
    assert event["length_s"] is None and "p99" in event["during"]["latency_us"]["at_least"]
    assert empty_database.value("SELECT count(*) FROM marks") == 1


def test_a_dry_run_prints_the_timeline_and_a_series_needs_a_clean_start(empty_database):
    flags = (*visit(empty_database, "5s"), "--db", empty_database.dsn, "--event-shell",
             "3s:touch ran", "--event-sql", "1s:DROP TABLE visits")

    plan = orderstorm("run", *flags, "--dry-run").stdout

    assert "1s  event event-2 (SQL)\n        3s  event event-1 (a shell command)" in plan
    for command in ("run", "--repeat", 2), ("search",):
        assert "would not start alike" in orderstorm(*command, *flags, status=2).stderr
    assert not Path("ran").exists() and empty_database.value("SELECT count(*) FROM visits") == 0


def test_the_checksum_of_an_events_sql_cannot_confirm_a_password(empty_database):
    sql = "SELECT 'password={}';\n"
    Path("change.sql").write_text(sql.format("hunter2"))
    Path("one.sql").write_text("SELECT 1;")
    Path("a.ini").write_text(
        "warmup = 0\nduration = 1s\nbefore = true\nscript = one.sql\nrate = 10\n"
        "[event change]\nat = 200ms\nfile = change.sql\n[variant a]\n[variant b]\n")

    orderstorm("study", "a.ini", "--db", empty_database.dsn, "--out", "study", "--repeat", 1,
               status=(0, 3))

    checksum = "%08x" % zlib.crc32(sql.format("***").encode())
    assert f"SQL with CRC-32 {checksum}" in Path("study/study.progress.json").read_text()
    assert Path(f"study/a/run-1/events/change-{checksum}.sql").read_text() == sql.format("***")


def test_an_event_from_a_flag_hides_its_password_and_is_not_repeated_without_it(empty_database):
    Path("one.sql").write_text("SELECT 1, '***';")
    orderstorm("run", "--script", "one.sql", "--warmup", 0, "--duration", "1s", "--rate", 10,
               "--event-sql", "100ms:SELECT '***', 2 /***/", "--event-sql",
               "400ms:ALTER ROLE missing PASSWORD $$hunter2$$", "--db", empty_database.dsn,
               "--out", "result", status=3)

    assert [event["ok"] for event in read_result("result")["events"]] == [True, False]
    assert not [path for path in Path("result").rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]
    refusal = orderstorm("run", "--config", "result/settings.ini", "--db", empty_database.dsn,
                         status=2).stderr
    assert "event-2" in refusal and "put the password back" in " ".join(refusal.split())


def test_an_events_sql_is_stored_without_passwords_however_they_are_quoted(empty_database):
    Path("one.sql").write_text("SELECT 1;")
    Path("change.sql").write_text("ALTER ROLE missing PASSWORD $$hunter2$$;\n")
    Path("a.ini").write_text(
        "warmup = 0\nduration = 1s\nbefore = true\nscript = one.sql\nrate = 10\n"
        "[event first]\nat = 100ms\nfile = change.sql\n"
        "[event second]\nat = 500ms\nsql = ALTER ROLE missing PASSWORD E'hunter2'\n"
        "[variant a]\n[variant b]\nsecond.sql = ALTER ROLE other PASSWORD E'hunter2'\n")

    finished = orderstorm("study", "a.ini", "--db", empty_database.dsn, "--out", "study",
                          "--repeat", 1, status=3)

    assert "second.sql = ALTER ROLE other PASSWORD E'***'" in finished.stderr
    assert "hunter2" not in finished.stdout + finished.stderr
    assert not [path for path in Path("study").rglob("*")
                if path.is_file() and b"hunter2" in path.read_bytes()]

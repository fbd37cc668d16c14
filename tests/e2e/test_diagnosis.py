"""Each cause of slowness, planted in a real server, and healthy runs that must show none."""
import contextlib
import html
import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness.pooler import pooler
from harness.postgres import Cluster
from harness.programs import (assert_sound_but_for_noise, finding, orderstorm, read_result,
                              seconds_recorded, start_orderstorm, wait_for_seconds)
from harness.waiting import wait_until

OWN_ROW = "UPDATE small SET n = n + 1 WHERE id = :client_id;\n"
SLEEP = "SELECT pg_sleep(0.02);\n"
# A busy machine may yield too little evidence in a short run, and then a longer one follows.
RUN_LENGTHS_S = (2, 6, 30)


@pytest.fixture(scope="module")
def server():
    """Its sessions neither flush nor wait for a standby, unless a test asks for that."""
    with Cluster({"fsync": "on", "shared_buffers": "1MB", "synchronous_commit": "off",
                  "synchronous_standby_names": "*", "autovacuum": "off",
                  "max_parallel_workers_per_gather": 0}) as cluster:
        cluster.admin.sql(
            "CREATE TABLE small AS SELECT id, 0 AS n FROM generate_series(0, 399) id; "
            "CREATE UNLOGGED TABLE large AS SELECT id, repeat('x', 200) AS filler "
            "FROM generate_series(1, 50000) id; "
            "CREATE INDEX ON small (id); CREATE INDEX ON large (id); ANALYZE")
        yield cluster


def arguments(server, script, folder, *options, settings=""):
    Path("s.sql").write_text(script)
    return ("pgbench", "--db", f"{server.admin.dsn} options='{settings}'", "-f", "s.sql", "-c", 8,
            "--out", folder, "--format", "text", "--verbose", *options)


def causes(result):
    return {found["cause"]: found["detail"] for found in result["diagnosis"]}


def detail_of(cause, server, script, *options, settings=""):
    for seconds in RUN_LENGTHS_S:
        folder = f"result-{seconds}"
        finished = orderstorm(*arguments(server, script, folder, "-T", seconds, *options,
                                         settings=settings), status=None)
        assert_sound_but_for_noise(finished, read_result(folder))
        if detail := causes(read_result(folder)).get(cause):
            assert detail in " ".join(finished.stdout.split())
            return detail
    pytest.fail(f"no {cause}: {finished}")


@contextlib.contextmanager
def other_session(server, statement):
    with contextlib.closing(server.admin.connect()) as connection, connection.cursor() as cursor:
        cursor.execute("SET application_name = '<b>other</b>'")
        cursor.execute(statement)
        yield connection.get_backend_pid()


def run_with_a_lock(server, folder, seconds):
    process = start_orderstorm(*arguments(server, OWN_ROW, folder, "-T", 140))
    wait_until(Path(folder, "journal").exists, "the journal")
    wait_for_seconds(1, folder)
    with other_session(server, "BEGIN; UPDATE small SET n = 0 /* secret */") as pid:
        wait_until(lambda: server.admin.value(
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' "
            f"AND query_start < now() - interval '{seconds} s'") == 8, "the run to wait")
    process.signal(signal.SIGINT)
    return pid, process.wait()


def test_lock_blocker_is_named_everywhere_and_labels_its_stall(server):
    for seconds in RUN_LENGTHS_S:
        folder = Path(f"result-{seconds}")
        pid, finished = run_with_a_lock(server, folder, seconds)
        result = read_result(folder)
        named = f"session {pid} (<b>other</b>) held a lock for"
        is_named = causes(result).get("lock_blocker", "").startswith(named)
        is_labelled = "lock_blocker" in [stall["cause"] for stall in result["stalls"]]
        if is_named and is_labelled:
            break
    assert is_named and is_labelled, str(finished)
    assert named in " ".join(finished.stdout.split())
    page = (folder / "report.html").read_text()
    assert named in html.unescape(page) and f"lock, pid {pid}" in page
    assert "<b>other" not in page and "secret" not in page + json.dumps(result)


def assert_a_table_lock_is_the_only_advice(result, named):
    assert causes(result)["lock_blocker"].startswith(named) and "contention" not in causes(result)
    assert finding(result, "connection_wait")["status"] == "warn"
    remedies = " ".join(found["remedy"] or "" for found in result["verdict"]["findings"])
    assert not re.search("(Raise|more) --connections|Look for what", remedies)


def test_another_runs_lock_is_named_and_leaves_no_contrary_advice(server):
    run = start_orderstorm(*arguments(server, OWN_ROW, "result", "-T", 140, "-R", 200))
    wait_until(Path("result/journal").exists, "the journal")
    wait_for_seconds(1)
    Path("lock.sql").write_text("BEGIN;\nLOCK small;\nSELECT pg_sleep(2.5);\nEND;\n")
    orderstorm("pgbench", "--db", server.admin.dsn, "-f", "lock.sql", "-t", 1, "--out", "other",
               status=None)
    wait_for_seconds(seconds_recorded() + 1)
    run.signal(signal.SIGINT)
    run.wait()
    assert_a_table_lock_is_the_only_advice(read_result("result"), "session ")
    assert "(orderstorm-" in causes(read_result("result"))["lock_blocker"]


@pytest.mark.slow
def test_a_lock_is_named_behind_a_pooler_that_adds_to_each_name(server):
    Path("s.sql").write_text(OWN_ROW)
    with pooler(server.admin, "transaction", 12, settings="application_name_add_host = 1") as dsn:
        run = start_orderstorm("pgbench", "--db", dsn, "-f", "s.sql", "-c", 8, "-R", 200, "-T", 140,
                               "--out", "result")
        wait_until(Path("result/journal").exists, "the journal")
        wait_for_seconds(1)
        with other_session(server, "BEGIN; LOCK small") as pid:
            wait_for_seconds(seconds_recorded() + 7)
        wait_for_seconds(seconds_recorded() + 1)
        run.signal(signal.SIGINT)
        run.wait()
    assert_a_table_lock_is_the_only_advice(read_result("result"), f"session {pid} ")


def test_contention(server):
    script = f"BEGIN;\nUPDATE small SET n = n + 1 WHERE id = 0;\n{SLEEP}END;\n"
    assert "locks that the run itself held" in detail_of("contention", server, script)


def test_wal_flush(server):
    settings = "-c synchronous_commit=local -c commit_delay=100000 -c commit_siblings=0"
    assert "WAL flushes" in detail_of("wal_flush", server, OWN_ROW, settings=settings)


def test_sync_replication(server, new_cluster):
    new_cluster({"recovery_min_apply_delay": "200ms", "fsync": "off"}, standby_of=server)
    assert "standby" in detail_of("sync_replication", server, OWN_ROW,
                                  settings="-c synchronous_commit=remote_apply")


def test_checkpoints(server):
    script = "SELECT pg_logical_emit_message(true, 'p', repeat('x', 200000));\n"
    slow_disk = "-c synchronous_commit=local -c commit_delay=20000 -c commit_siblings=0"
    server.configure({"max_wal_size": "32MB"})
    server.admin.sql("SELECT pg_reload_conf()")
    try:
        assert "forced by max_wal_size = 32MB" in detail_of("checkpoints", server, script,
                                                            settings=slow_disk)
    finally:
        server.configure({"max_wal_size": "2GB"})
        server.admin.sql("SELECT pg_reload_conf()")
        server.admin.sql("CHECKPOINT")


def test_old_snapshot(server):
    server.admin.sql("CREATE TABLE churned AS SELECT id, 0 AS n FROM generate_series(0, 79) id")
    script = "UPDATE churned SET n = n + 1 WHERE id % 8 = :client_id;\n"
    with other_session(server, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1") as pid:
        detail = detail_of("old_snapshot", server, script)
    server.admin.sql("DROP TABLE churned")
    assert f"session {pid} " in detail and "public.churned" in detail


def test_cache(server):
    script = ("SELECT max(filler) FROM large WHERE id = ANY "
              "(ARRAY(SELECT (random() * 50000)::int FROM generate_series(1, 300)));\n")
    assert "shared_buffers = 1MB" in detail_of("cache", server, script,
                                               settings="-c enable_seqscan=off")
    evicted = read_result(max(Path().glob("result-*"), key=os.path.getmtime))["server"][
        "blocks_evicted"]
    has_pg_stat_io = server.admin.value("SELECT to_regclass('pg_stat_io')")
    assert evicted > 0 if has_pg_stat_io else evicted is None


def test_sequential_scans(server):
    script = "SELECT count(*) FROM large WHERE filler = 'y';\n"
    assert "scans of public.large" in detail_of("sequential_scans", server, script)


@pytest.mark.slow
def test_a_step_of_a_search_has_its_diagnosis():
    for seconds in RUN_LENGTHS_S:
        folder = Path(f"search-{seconds}")
        finished = orderstorm("search", "--simulate", "50ms", "-w", 1, "--wait-scale", 0.001,
                              "--sweep", "connections=1", "--warmup", 0, "--settle", 0,
                              "--duration", f"{seconds}s", "--out", folder, status=(0, 3))
        (step,) = json.loads((folder / "search.json").read_text())["steps"]
        if step["diagnosis"]:
            break
    assert step["diagnosis"] == read_result(folder / step["folder"])["diagnosis"]
    assert causes(step)["connection_pool"] in " ".join(finished.stdout.split())


def test_temporary_files(server):
    script = "SELECT filler || id FROM large ORDER BY 1 OFFSET 50000;\n"
    assert "temporary files" in detail_of("temporary_files", server, script,
                                          settings="-c work_mem=64kB -c enable_seqscan=off")


def test_a_server_short_of_cpu_is_not_a_small_pool(server):
    script = "SELECT count(*) FROM (SELECT generate_series(1, 300000)) AS numbers;\n"
    assert "on a CPU" in detail_of("cpu", server, script, "-R", 20000, "--drain-limit", "5s",
                                   "-c", max(8, 2 * os.cpu_count()))
    result = read_result(max(Path().glob("result-*"), key=os.path.getmtime))
    assert list(causes(result)) == ["cpu"]
    assert "--connections" not in finding(result, "kept_up")["remedy"]


@pytest.mark.slow
def test_other_clients_work_is_no_cause(server):
    Path("other.sql").write_text("SELECT count(*) FROM large WHERE filler = 'y';\nCHECKPOINT;\n")
    other = start_orderstorm("pgbench", "--db", server.admin.dsn, "-f", "other.sql", "-c", 4,
                             "-T", 140, "--out", "other")
    wait_until(Path("other/journal").exists, "the other client")
    orderstorm(*arguments(server, SLEEP, "result", "-T", 2), status=None)
    other.signal(signal.SIGINT)
    other.wait()
    result = read_result("result")
    assert result["server"]["checkpoints_requested"] >= 3 and result["diagnosis"] == []


def test_connection_pool(server):
    assert "8 connections" in detail_of("connection_pool", server, SLEEP, "-R", 600)


def test_a_healthy_run_has_no_diagnosis(server):
    """It scans a tiny table, beside an old snapshot and a lock that hold nothing up."""
    script = "SELECT sum(n) FROM small;\n" + SLEEP
    with other_session(server, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1; LOCK large IN "
                               "SHARE MODE"):
        finished = orderstorm(*arguments(server, script, "result", "-T", 2), status=None)
    assert_sound_but_for_noise(finished, read_result("result"))
    assert read_result("result")["diagnosis"] == []
    assert "Diagnosis" not in finished.stdout + Path("result/report.html").read_text()

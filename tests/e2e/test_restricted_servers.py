"""The server's figures are right or unknown, whatever the role may do and the server keeps."""
import json
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

from harness.pooler import pooler
from harness.postgres import SUPERUSER
from harness.programs import orderstorm, read_result, seconds_recorded, start_run, wait_for_seconds

INSERT = "\\sleep 10 ms\nINSERT INTO tally VALUES (1);\n"
WAL_POSITION = "SELECT (pg_current_wal_lsn() - '0/0')::bigint"


@pytest.fixture
def new_server(new_cluster):
    def make(settings=None, revoked=()):
        cluster = new_cluster(settings)
        cluster.admin.sql("CREATE ROLE app LOGIN; CREATE TABLE tally (n int); "
                          "GRANT ALL ON tally TO app")
        for function in revoked:
            cluster.admin.sql(f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
        return cluster

    return make


def start(dsn, script, *options):
    Path("s.sql").write_text(script)
    return start_run("--db", dsn, "--script", "s.sql", "--connections", 4, *options)


def server_figures(dsn, script, duration="2s"):
    start(dsn, script, "--duration", duration).wait()
    return read_result("result")["server"]


def test_a_refused_function_costs_only_its_own_figure_and_is_not_asked_again(new_server):
    cluster = new_server(revoked=["pg_current_wal_lsn", "pg_current_wal_insert_lsn",
                                  "pg_stat_get_db_blocks_hit"])
    run = start(cluster.admin.dsn_for("app"), INSERT, "--duration", "3s")
    wait_for_seconds(1)
    refusals = cluster.log.read_text().count("permission denied")
    run.wait()
    assert cluster.log.read_text().count("permission denied") == refusals > 0
    server = read_result("result")["server"]
    assert server["blocks_hit"] is None
    assert server["wal_bytes"] > 0 and server["checkpoints_timed"] == 0 and server["snapshots"] > 0


@pytest.mark.parametrize("revoked, is_met", [
    pytest.param("pg_current_wal_lsn", True, marks=pytest.mark.slow),
    ("pg_postmaster_start_time", False)])
def test_a_stall_is_no_outage_only_if_the_server_was_seen_to_stay(new_server, revoked, is_met):
    cluster = new_server(revoked=[revoked])
    run = start(cluster.admin.dsn_for("app"), INSERT, "--duration", "2m")
    wait_for_seconds(1)
    cluster.admin.sql("BEGIN; LOCK tally; SELECT pg_sleep(1.5); END")
    wait_for_seconds(seconds_recorded() + 2)
    run.signal(2)
    run.wait()
    result = json.loads(orderstorm("report", "result", "--format", "json", "--require",
                                   "outage.max<1s", status=None).stdout)
    (rule,) = result["requirements"]
    assert result["stalls"] and rule["met"] == is_met, rule


@pytest.mark.slow
def test_a_restart_that_a_pooler_hides_does_not_meet_a_limit_on_outages(new_server):
    cluster = new_server(revoked=["pg_current_wal_lsn", "pg_current_wal_insert_lsn"])
    with pooler(cluster.admin, "transaction", 8, options="user=app",
                settings=f"admin_users = {SUPERUSER}") as dsn:
        run = start(dsn, INSERT, "--duration", "2m")
        wait_for_seconds(3)
        with closing(psycopg2.connect(dsn.replace("/pooled", "/pgbouncer"))) as console:
            console.autocommit = True
            console.cursor().execute("PAUSE")
            cluster.restart()
            wait_for_seconds(seconds_recorded() + 3)
            console.cursor().execute("RESUME")
        wait_for_seconds(seconds_recorded() + 5)
        run.signal(2)
        run.wait()
    result = json.loads(orderstorm("report", "result", "--format", "json", "--require",
                                   "outage.max<2s", status=None).stdout)
    (rule,) = result["requirements"]
    assert result["stalls"] and not result["outages"]
    assert not rule["met"] and "the server may have changed" in rule["observed"]
    assert "permission denied" in cluster.log.read_text() and result["server"]["wal_bytes"] > 0


def test_segments_that_archive_timeout_cuts_short_are_not_wal(new_server):
    cluster = new_server({"archive_timeout": "1s"})
    cluster.admin.sql("CHECKPOINT")  # the checkpointer heeds that setting once it has woken
    start_bytes = cluster.admin.value(WAL_POSITION)
    server = server_figures(cluster.admin.dsn, INSERT, "3s")
    assert cluster.admin.value(WAL_POSITION) - start_bytes > 16 << 20
    # Each transaction writes an insert of 59 bytes and a commit of 34.
    assert 50 < server["wal_bytes_per_transaction"] < 150


@pytest.mark.slow
def test_a_skipped_checkpoint_did_not_begin(new_server):
    cluster = new_server({"checkpoint_timeout": "30s", "autovacuum": "off"})
    script = "\\sleep 10 ms\nSELECT 1;\n"
    start(cluster.admin.dsn, script, "--duration", "1s").wait()  # it may prune the catalog
    Path("result").rename("rehearsal")
    cluster.admin.sql("CHECKPOINT")
    server = server_figures(cluster.admin.dsn, script, "35s")
    view, column = (("pg_stat_checkpointer", "num_timed")
                    if cluster.admin.value("SELECT to_regclass('pg_stat_checkpointer')")
                    else ("pg_stat_bgwriter", "checkpoints_timed"))
    assert cluster.admin.value(f"SELECT {column} FROM {view}") >= 1
    assert server["checkpoints_timed"] == cluster.log.read_text().count("starting: time") == 0


def test_a_login_that_sets_another_role_sees_its_waits(new_server):
    cluster = new_server()
    cluster.admin.sql("CREATE ROLE person LOGIN IN ROLE app; ALTER ROLE person SET role = app")
    server = server_figures(cluster.admin.dsn_for("person"), "SELECT pg_sleep(0.02);\n", "3s")
    assert server["waits"][0]["name"] == "PgSleep" and 2 < server["waits"][0]["sessions"] <= 4
    assert server["covered_s"] > 0  # though sessions that touch no table publish no transactions


@pytest.mark.slow
def test_what_the_server_does_not_track_is_unknown(new_server):
    cluster = new_server({"track_activities": "off", "track_counts": "off", "autovacuum": "off"})
    server = server_figures(cluster.admin.dsn, INSERT, "1s")
    assert server["waits"] is None and server["blocks_hit"] is None and server["wal_bytes"] > 0
    assert "sessions idle" not in Path("result/report.html").read_text()

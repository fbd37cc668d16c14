"""What a run sees of other sessions."""
import contextlib
from pathlib import Path

import pytest

from harness.programs import journal_records, read_result, start_run, wait_for_seconds
from harness.proxy import CancellingProxy
from harness.waiting import wait_until

SAMPLE_KEY = bytes([7 << 3 | 2])  # starts a journal record that holds a sample of the server


def assert_no_file_holds(secret):
    for path in filter(Path.is_file, Path("result").rglob("*")):
        assert secret not in path.read_bytes(), path


def test_a_blocker_is_named_and_its_sql_is_not_recorded(loaded_database):
    run = start_run("--db", loaded_database.dsn, "--duration", "120s", "--wait-scale", 0,
                    "--connections", 4)
    wait_for_seconds(1)
    with contextlib.closing(loaded_database.connect(autocommit=False)) as other:
        other.cursor().execute("SET application_name = 'intruder'; SELECT 'hush-hush' "
                               "FROM warehouse WHERE w_id = 1 FOR UPDATE")
        # Once as a blocker, and once as the oldest snapshot.
        wait_until(lambda: any(record.startswith(SAMPLE_KEY) and record.count(b"intruder") == 2
                               for record in journal_records(Path("result/journal").read_bytes())),
                   "a sample that names the blocker")
    run.signal(2)
    run.wait()

    assert b"public.order_line" in Path("result/journal").read_bytes()
    assert_no_file_holds(b"hush-hush")


def test_statements_are_the_runs_own_growth_and_hold_no_text(new_cluster):
    database = new_cluster({"shared_preload_libraries": "pg_stat_statements"}).new_database()
    database.sql('CREATE SCHEMA "an extension"; CREATE TABLE tally (n int)')
    database.sql('CREATE EXTENSION pg_stat_statements SCHEMA "an extension"')
    for _ in range(1000):  # the server keeps the text that it saw first
        database.sql("INSERT INTO tally /* hush-hush */ VALUES (0)")
    Path("add.sql").write_text("\\sleep 100 ms\nINSERT INTO tally VALUES (1)\n")
    start_run("--db", database.dsn, "--script", "add.sql", "--connections", 1, "--duration",
              "2s").wait()

    (insert,) = read_result("result")["server"]["statements"]
    assert insert["text"] == "INSERT tally"
    added = database.value("SELECT sum(n) FROM tally")
    assert 0 < insert["calls"] == insert["rows"] <= added
    assert database.value('SELECT calls FROM "an extension".pg_stat_statements '
                          "WHERE queryid = %s", [insert["query_id"]]) == 1000 + added
    assert_no_file_holds(b"hush-hush")


def test_cancelled_questions_hide_no_statements(new_cluster):
    database = new_cluster({"shared_preload_libraries": "pg_stat_statements"}).new_database()
    database.sql("CREATE EXTENSION pg_stat_statements; CREATE TABLE tally (n int)")
    Path("add.sql").write_text("\\sleep 10 ms\nINSERT INTO tally VALUES (1)\n")
    with CancellingProxy.before(database.cluster) as proxy:
        run = start_run("--db", proxy.dsn_for(database), "--script", "add.sql", "--connections", 1,
                        "--duration", "4s")
        wait_for_seconds(1)
        proxy.passes.clear()  # so the closing reading is cancelled too
        run.wait()
    assert any(b"pg_stat_statements" in text for text in proxy.cancelled)
    server = read_result("result")["server"]
    assert "INSERT tally" in [statement["text"] for statement in server["statements"]]
    assert 0 < server["statements_covered_s"] < 3.99  # a repeat pauses for 10 ms


@pytest.mark.parametrize("passes_before", [0, 1], ids=["sample", "description"])
def test_cancelled_questions_hide_no_move(cluster, new_cluster, passes_before):
    other = new_cluster({"cluster_name": "other"})
    Path("idle.sql").write_text("\\sleep 10 ms\nVALUES (1)\n")
    with CancellingProxy.before(cluster) as proxy:
        run = start_run("--db", proxy.dsn_for(cluster.admin), "--script", "idle.sql",
                        "--connections", 1, "--duration", "2m", "--allow-outages")
        wait_for_seconds(1)
        proxy.move_to(other)
        proxy.passes_before = passes_before
        proxy.passes.clear()
        run.wait_for_stderr("moved to the server")
        run.signal(2)
        run.wait(130)
    (move,) = read_result("result")["moves"]
    assert (move["from"]["cluster_name"], move["to"]["cluster_name"]) == (None, "other")

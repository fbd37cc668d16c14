"""Loading, checking and describing a data set on Citus."""
import signal
from pathlib import Path

import pytest

from harness.accounts import assert_consistent, assert_exact_accounts
from harness.programs import (assert_sound_but_for_noise, finding, orderstorm, read_result,
                              start_orderstorm)

BRIEF = ("--wait-scale", 0, "--connections", 3, "--warmup", 0, "--duration", "1s")
WAREHOUSE_COLUMNS = {"warehouse": "w_id", "district": "d_w_id", "stock": "s_w_id",
                     "customer": "c_w_id", "history": "h_w_id", "oorder": "o_w_id",
                     "new_order": "no_w_id", "order_line": "ol_w_id"}
TABLES = "SELECT count(*) FROM pg_tables WHERE schemaname !~ '^(pg_|information|columnar)'"


def endpoints(nodes):
    return [word for node in nodes for word in ("--db", node.dsn)]


def run(folder, *options):
    finished = orderstorm("run", *BRIEF, "--out", folder, "--verbose", *options, status=None)
    result = read_result(folder)
    assert_sound_but_for_noise(finished, result)
    return " ".join(finished.stdout.split()), result


def on_shards(database, table, command):
    rows = database.sql("SELECT success, result FROM run_command_on_shards(%s, %s)",
                        (table, command))
    assert all(success for success, _ in rows), rows
    return [result for _, result in rows]


def test_without_citus_nothing_is_created(empty_database):
    load = ("load", "--db", empty_database.dsn, "-w", 1, "--distribute", "--schema", "fresh")
    assert "--distribute needs Citus" in orderstorm(*load, status=1).stderr
    assert "leave --partitions out" in orderstorm(*load, "--partitions", 2, status=2).stderr
    assert empty_database.value(TABLES) == 0
    assert empty_database.value("SELECT to_regnamespace('fresh')") is None


@pytest.mark.slow
def test_a_distributed_load_resumes_grows_runs_and_is_dropped(citus):
    database, workers = citus.database, citus.nodes[1:]
    refused = orderstorm("load", "--db", workers[0].dsn, "-w", 1, "--distribute", status=1)
    assert "is a Citus worker" in refused.stderr

    load = ("load", *endpoints(citus.nodes))
    first = start_orderstorm(*load, "-w", 1, "--distribute", "--foreign-keys")
    first.wait_for_stderr("loading took")
    first.signal(signal.SIGINT)
    first.wait()
    orderstorm(*load, "-w", 1)
    assert "order_line to stock, and history to customer" in orderstorm(*load, "-w", 2).stdout
    assert "already holds 2" in orderstorm(*load, "-w", 2, "--distribute").stdout
    layout = database.sql("SELECT table_name::text, distribution_column, colocation_id "
                          "FROM citus_tables WHERE citus_table_type = 'distributed'")
    assert {table: column for table, column, _ in layout} == WAREHOUSE_COLUMNS
    assert len({group for _, _, group in layout}) == 1
    assert database.value("SELECT citus_table_type FROM citus_tables "
                          "WHERE table_name = 'item'::regclass") == "reference"
    assert database.value("SELECT count(*) FROM pg_constraint WHERE contype = 'f' "
                          "AND connamespace = 'public'::regnamespace") == 8

    summary, result = run("all", *endpoints(citus.nodes))
    assert_exact_accounts(database, result)
    assert finding(result, "reconciliation")["status"] == "pass"
    assert finding(result, "tables")["status"] == "pass"
    assert "no snapshot across" in finding(result, "isolation")["detail"]
    assert result["dataset"]["distributed"] and result["dataset"]["size_bytes"] > 200e6
    assert result["cluster"]["statistics_of"] == "endpoints"
    assert result["cluster"]["nodes"] == [
        {"address": f"127.0.0.1:{node.cluster.port}", "role": role, "shards": shards}
        for node, (role, shards) in zip(citus.nodes, [("coordinator", 0)] + [("worker", 32)] * 2)]
    assert "with 2 workers" in summary and "with 2 workers" in Path("all/report.html").read_text()
    assert_consistent(workers[0])

    on_shards(database, "district", "DELETE FROM pg_statistic WHERE starelid = %L::regclass")
    shard, port = database.sql("SELECT shardid, nodeport FROM citus_shards "
                               "WHERE table_name = 'oorder'::regclass LIMIT 1")[0]
    (holder,) = [node for node in workers if node.cluster.port == port]
    holder.sql(f"SET citus.enable_manual_changes_to_shards = on; DROP INDEX idx_order_{shard}")
    _, result = run("workers", *endpoints(workers))
    assert result["dataset"]["loaded_by_orderstorm"]
    assert result["dataset"]["tables"] == {
        "unlogged": [], "unanalyzed": ["district"],
        "missing_indexes": ["oorder (o_w_id, o_d_id, o_c_id, o_id)"]}
    assert "Repaired" in orderstorm(*load, "-w", 2).stdout
    assert "already holds 2" in orderstorm(*load, "-w", 2).stdout
    _, result = run("repaired", "--db", database.dsn, "--sql", "procedures")
    assert finding(result, "tables")["status"] == "pass"

    database.sql("UPDATE history SET h_c_w_id = 1 WHERE h_w_id = 2 AND h_c_w_id = 2 "
                 "AND h_c_d_id = 3 AND h_c_id = 4")
    broken = orderstorm("check", *endpoints(citus.nodes), status=3).stdout
    assert "warehouse 1, district 3, customer 4" in broken
    assert "warehouse 2, district 3, customer 4" in broken

    orderstorm(*load, "-w", 1, "--distribute", "--replace")
    assert database.value("SELECT count(*) FROM stock") == 100000
    orderstorm("drop", *endpoints(citus.nodes))
    assert [node.value(TABLES) for node in citus.nodes] == [0, 0, 0]
    assert database.value("SELECT count(*) FROM pg_dist_shard") == 0


@pytest.mark.slow
def test_tables_that_the_user_distributed_count(citus):
    Path("spread.sql").write_text("SELECT create_reference_table('item');" + "".join(
        f"SELECT create_distributed_table('{table}', '{column}');"
        for table, column in WAREHOUSE_COLUMNS.items()))
    loaded = orderstorm("load", *endpoints(citus.nodes), "-w", 1, "--foreign-keys",
                        "--before-load", "spread.sql")
    assert "order_line to stock, and history to customer" in loaded.stdout
    summary, result = run("result", "--db", citus.database.dsn)
    assert result["dataset"]["distributed"] and result["dataset"]["size_bytes"] > 100e6
    assert finding(result, "tables")["status"] == "pass"
    assert "those of the coordinator only" in summary
    assert "is a Citus worker" in orderstorm("check", "--db", citus.nodes[1].dsn, status=1).stderr

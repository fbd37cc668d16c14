"""Every SQL mode on a Citus cluster: the model's results, and only the shards that are needed."""
import re

import pytest

from harness import transact
from harness.citus import citus_cluster, has_citus
from harness.model import fetch
from harness.programs import orderstorm, run_soundly
from harness.transact import SQL_MODES, Terminal, line
from harness.waiting import wait_until
from test_routing import EXECUTIONS, local_transactions
from test_transactions import assert_matches_model

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(not has_citus(), reason="the server under test has no Citus")]

BRIEFLY = ("--wait-scale", 0, "--warmup", 0, "--duration", "2s", "--connections", 2)
PROCEDURES = "SELECT count(*) FROM pg_proc WHERE proname LIKE 'orderstorm%'"


@pytest.fixture(scope="module")
def loaded():
    """Two warehouses on different workers. Dropping them must take the procedures along."""
    with citus_cluster() as citus:
        citus.database.sql("ALTER DATABASE postgres SET citus.shard_count = 2")
        orderstorm("load", "--db", citus.database.dsn, "-w", 2, "--seed", 1, "--distribute")
        assert port_of(citus, 1) != port_of(citus, 2)
        yield citus
        orderstorm("drop", "--db", citus.database.dsn)
        assert [node.value(PROCEDURES) for node in citus.nodes] == [0] * 3


def port_of(citus, w_id):
    return citus.database.value(
        "SELECT nodeport::text FROM pg_dist_shard_placement "
        "WHERE shardid = get_shard_id_for_distribution_column('warehouse', %s)", (w_id,))


def watch_shards(citus):
    """As watch_writes, but each worker numbers its own transactions."""
    def watch(cursor):
        first_xids = {node: node.value("SELECT pg_current_xact_id()::xid")
                      for node in citus.nodes[1:]}

        def written_rows(table):
            rows = []
            for node, xid in first_xids.items():
                shards = citus.database.sql(
                    "SELECT shard_name(logicalrelid, shardid) FROM pg_dist_shard "
                    "JOIN pg_dist_shard_placement USING (shardid) "
                    "WHERE logicalrelid = %s::regclass AND nodeport = %s",
                    (table, node.cluster.port))
                connection = node.connect()
                for (shard,) in shards:
                    rows += fetch(connection.cursor(),
                                  f"SELECT * FROM {shard} WHERE age(xmin) < age(%s::xid)", (xid,))
                connection.close()
            return rows
        return written_rows
    return watch


def logs_of(citus, sql, transactions):
    """What each node logged of the commands that it sent to shards or to other nodes."""
    def set_logging(value, level):
        for node in citus.nodes:
            node.sql(f"ALTER SYSTEM SET citus.log_remote_commands = {value}")
            node.sql(f"ALTER SYSTEM SET citus.log_local_commands = {value}")
            node.sql(f"ALTER SYSTEM SET log_min_messages = {level}")
            node.sql("SELECT pg_reload_conf()")
        for node in citus.nodes:
            wait_until(lambda: node.value("SHOW log_min_messages") == level, "the reload")

    set_logging("on", "notice")
    terminal = Terminal(citus.database.dsn, sql)
    sizes = [node.cluster.log.stat().st_size for node in citus.nodes]
    outcomes = terminal.send(*transactions).outcomes()
    set_logging("off", "warning")
    assert set(outcomes) == {"committed"}
    return [node.cluster.log.read_bytes()[size:].decode(errors="replace")
            for node, size in zip(citus.nodes, sizes)]


def shards_named(logs):
    tables = "warehouse|district|customer|history|oorder|new_order|order_line|stock"
    return set(re.findall(rf"\b(?:{tables})_\d{{6,}}\b", "".join(logs)))


def shards_of(citus, w_id, *tables):
    return {table + "_" + str(citus.database.value(
        "SELECT get_shard_id_for_distribution_column(%s, %s)", (table, w_id))) for table in tables}


@pytest.mark.parametrize("sql", SQL_MODES)
def test_transactions_reach_only_their_warehouses_shards(loaded, sql):
    logs = logs_of(loaded, sql, local_transactions(2) * EXECUTIONS)
    assert shards_named(logs) == shards_of(loaded, 2, "warehouse", "district", "customer",
                                           "history", "oorder", "new_order", "order_line", "stock")
    begun = r"issuing (?:CALL|BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE).*\n.*server \S+:(\d+)"
    assert set(re.findall(begun, "".join(logs))) == {port_of(loaded, 2)}
    assert not re.findall("issuing (?:PREPARE TRANSACTION|COPY)", "".join(logs))
    if sql == "procedures":
        assert logs[0].count("issuing CALL") == len(local_transactions(2)) * EXECUTIONS
        assert not shards_named(re.findall("issuing .*\n", logs[0]))

    remote = [transact.new_order([line(1), line(2, supply_w_id=2), line(3), line(4), line(5)]),
              transact.payment(c_w_id=2, c_id=1)]
    assert shards_named(logs_of(loaded, sql, remote * EXECUTIONS)) == (
        shards_of(loaded, 2, "stock", "customer") |
        shards_of(loaded, 1, "warehouse", "district", "customer", "history", "oorder", "new_order",
                  "order_line", "stock"))


def test_a_missing_row_fails_the_transaction(loaded):
    totals = "SELECT sum(w_ytd), sum(d_next_o_id) FROM warehouse JOIN district ON d_w_id = w_id"
    before = loaded.database.sql(totals)
    lacking = [transact.payment(c_id=3001), transact.payment(c_last="NOBODY"),
               transact.payment(c_w_id=2, c_id=3001), transact.payment(d_id=11),
               transact.new_order([line(1), line(2, supply_w_id=3)])]
    for sql in SQL_MODES:
        answers = Terminal(loaded.database.dsn, sql).send(*lacking).finish()
        assert [(answer["outcome"], answer.get("sqlstate")) for answer in answers] == [
            ("failed", "P0002")] * len(lacking), (sql, answers)
    assert loaded.database.sql(totals) == before


@pytest.mark.parametrize("sql", SQL_MODES)
def test_a_run_reconciles_and_leaves_consistent_data(loaded, sql):
    result = run_soundly("result", "--db", loaded.database.dsn, "--sql", sql, *BRIEFLY)
    assert result["reconciliation"]["growth"] > 0 and result["sql_revision"] == 3
    orderstorm("check", "--db", loaded.database.dsn)


def test_workers_get_their_procedures_from_the_coordinator(loaded):
    coordinator, worker = loaded.nodes[:2]
    Terminal(coordinator.dsn, "procedures").finish()
    coordinator.sql("ALTER PROCEDURE orderstorm_payment SET work_mem = '1MB'")

    refused = orderstorm("run", "--db", worker.dsn, "--sql", "procedures", *BRIEFLY, status=1)
    assert "name the coordinator in the first --db" in refused.stderr
    run_soundly("both", "--db", coordinator.dsn, "--db", worker.dsn, "--sql", "procedures",
                *BRIEFLY)
    assert [node.value(PROCEDURES + " AND proconfig IS NULL") for node in loaded.nodes] == [5] * 3


# Last, because it deletes new orders, which `check` would report.
@pytest.mark.parametrize("sql", SQL_MODES)
def test_outputs_and_rows_are_the_models(loaded, sql):
    assert_matches_model(loaded.database, loaded.database.dsn, sql, watch=watch_shards(loaded))

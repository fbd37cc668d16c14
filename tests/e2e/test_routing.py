"""A sharded server can route every statement: shown by the plans on partitioned tables."""
import collections
import re

from harness import transact
from harness.programs import orderstorm
from harness.transact import SQL_MODES, Terminal, line

# The server plans the first five executions for their values, and may then keep a generic plan.
EXECUTIONS = 7
EXPLAINING = {"session_preload_libraries": "auto_explain", "auto_explain.log_min_duration": "0",
              "auto_explain.log_nested_statements": "on"}


def local_transactions(w_id):
    lines = [line(i_id, supply_w_id=w_id) for i_id in (9, 2, 2, 70, 5)]
    return [transact.new_order(lines, w_id), transact.payment(w_id),
            transact.payment(w_id, c_last="BARBARBAR"), transact.order_status(w_id),
            transact.order_status(w_id, c_last="BARBARBAR"), transact.delivery(w_id),
            transact.stock_level(w_id)]


def partitions_in_plans(database, sql, transactions, partitions):
    """For each plan that the server ran, the partitions that it holds of each table."""
    terminal = Terminal(database.dsn, sql)
    logged = database.cluster.log.stat().st_size
    assert set(terminal.send(*transactions).outcomes()) == {"committed"}
    log = database.cluster.log.read_bytes()[logged:].decode(errors="replace")
    for plan in log.split("Query Text:")[1:]:
        held = collections.defaultdict(set)
        for name in re.findall(r"Scan (?:Backward )?(?:using \w+ )?on (\w+)", plan):
            if name in partitions:
                held[partitions[name]].add(name)
        yield held


def test_a_local_transaction_reads_one_partition_of_each_table(empty_database):
    database = empty_database
    orderstorm("load", "--db", database.dsn, "-w", 1, "--partitions", 4)
    partitions = dict(database.sql("""
        SELECT relname, inhparent::regclass::text FROM pg_inherits JOIN pg_class ON oid = inhrelid
        WHERE relkind = 'r'"""))
    for name, value in EXPLAINING.items():
        database.sql(f"ALTER DATABASE {database.name} SET {name} = %s", (value,))

    for plan_cache_mode, repeats in (("auto", EXECUTIONS), ("force_generic_plan", 1)):
        database.sql(f"ALTER DATABASE {database.name} SET plan_cache_mode = {plan_cache_mode}")
        for sql in SQL_MODES:
            read = collections.defaultdict(set)
            for held in partitions_in_plans(database, sql, local_transactions(1) * repeats,
                                            partitions):
                for table, names in held.items():
                    read[table] |= names
            assert ({table: len(names) for table, names in read.items()}
                    == dict.fromkeys(set(partitions.values()) - {"history"}, 1)), (sql, read)

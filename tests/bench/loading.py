"""Loading, against a replay of ready-made binary COPY files through two psql sessions."""
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measuring import MIB, cost_of, memory_bytes, ratios, server, show
from harness.contents import TABLES
from harness.postgres import programs_folder
from harness.programs import CONTROLLER, orderstorm, start_orderstorm

WAREHOUSES = 10
LARGEST_FIRST = ("stock", "order_line", "customer", "history", "oorder", "item", "new_order",
                 "district", "warehouse")


def psql(database, command):
    cost_of(programs_folder() / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-c", command, database.dsn)


def record(original):
    """Writes the COPY files. Gives the tables' SQL, the replay's stages, and its foreign keys."""
    def statements(query):
        return [statement for statement, in original.sql(query, (list(TABLES),))]

    for table in TABLES:
        psql(original, f"\\copy {table} TO '{Path(table).resolve()}' (FORMAT binary)")
    tables = statements("""
        SELECT format('CREATE TABLE %%s (%%s)', attrelid::regclass, string_agg(format(
            '%%s %%s %%s %%s', attname, format_type(atttypid, atttypmod),
            CASE WHEN attcollation = 950 THEN 'COLLATE "C"' END,
            CASE WHEN attnotnull THEN 'NOT NULL' END), ', ' ORDER BY attnum))
        FROM pg_attribute WHERE attrelid::regclass::text = ANY(%s) AND attnum > 0
        GROUP BY attrelid""")
    indexes = statements("SELECT indexdef FROM pg_indexes WHERE tablename = ANY(%s) "
                         "ORDER BY pg_relation_size(indexname::text) DESC")
    keys = statements("""
        SELECT format('ALTER TABLE %%s ADD %%s', conrelid::regclass, pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text = ANY(%s)""")
    copies = [f"\\copy {table} FROM '{Path(table).resolve()}' (FORMAT binary)"
              for table in LARGEST_FIRST]
    return tables, [copies, indexes, [f"VACUUM ANALYZE {table}" for table in LARGEST_FIRST]], keys


def replay(database, tables, stages, keys):
    start = time.monotonic()
    psql(database, ";".join(tables))
    with ThreadPoolExecutor(2) as sessions:
        for stage in stages:
            list(sessions.map(lambda command: psql(database, command), stage))
    if keys:
        psql(database, ";".join(keys))
    return time.monotonic() - start


def on_empty_database(cluster, load):
    database = cluster.new_database()
    database.sql("CHECKPOINT")
    outcome = load(database)
    database.drop()
    return outcome


def against_replay(options):
    with server() as cluster:
        original = cluster.new_database()
        orderstorm("load", "--db", original.dsn, "-w", WAREHOUSES, "--foreign-keys")
        tables, stages, keys = record(original)
        original.drop()
        for name, flags in (("", ()), (" with foreign keys", ("--foreign-keys",))):
            ours, theirs = [], []
            for _ in range(options.rounds):
                theirs.append(on_empty_database(cluster, lambda database: replay(
                    database, tables, stages, keys if flags else [])))
                ours.append(on_empty_database(cluster, lambda database: cost_of(
                    CONTROLLER, "load", "--db", database.dsn, "-w", WAREHOUSES, *flags).wall_s))
            show(f"replay{name}", theirs, "s")
            show(f"orderstorm load{name}", ours, "s")
            show(f"load / replay{name}", ratios(ours, theirs), most=1.15)


def watch_load(database, warehouses, stalling):
    """Seconds for each warehouse, and the agent's peak memory."""
    start, peak_bytes = time.monotonic(), 0
    load = start_orderstorm("load", "--db", database.dsn, "-w", warehouses)
    while load.popen.poll() is None:
        if stalling:
            database.cluster.signal_all(signal.SIGSTOP)
            time.sleep(1)
            database.cluster.signal_all(signal.SIGCONT)
        time.sleep(0.25)
        peak_bytes = max([peak_bytes, *(memory_bytes(pid, "VmHWM")
                                        for pid in load.family("orderstorm-agent"))])
    load.wait(0)
    return (time.monotonic() - start) / warehouses, peak_bytes / MIB


def growth(_):
    with server() as cluster:
        for warehouses, stalling in ((10, False), (100, False), (10, True)):
            each_s, peak_mib = on_empty_database(
                cluster, lambda database: watch_load(database, warehouses, stalling))
            name = f"{warehouses} warehouses{', server frozen 80% of the time' * stalling}"
            show(f"{name}: each", each_s, "s")
            show(f"{name}: agent", peak_mib, "MiB", most=64)

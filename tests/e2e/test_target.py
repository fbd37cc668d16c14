"""What was measured: the tables' condition, the procedures, the endpoints and poolers."""
import json
from pathlib import Path

import pytest

from harness.contents import TABLES, imitate_other_tools
from harness.pooler import pooler
from harness.postgres import SUPERUSER
from harness.programs import finding, orderstorm, run_soundly, start_orderstorm, wait_soundly

BRIEF = ("--wait-scale", 0.002, "--warmup", 0, "--duration", "1s")
READING = ("--mix", "order_status=1")
INDEXES = ("SELECT relname, indkey::text, indisprimary, indisvalid FROM pg_index JOIN pg_class c "
           "ON c.oid = indrelid WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2")


def rehearse(*dsns, options=(), status=0):
    return orderstorm("run", "--dry-run", *options, *(f"--db={dsn}" for dsn in dsns),
                      status=status).stderr


def test_faults_of_the_target_are_reported_repaired_and_compared(loaded_database):
    whole = loaded_database.sql(INDEXES)
    loaded_database.sql("""
        ALTER TABLE new_order SET UNLOGGED;
        ALTER TABLE district DROP CONSTRAINT district_pkey, SET (autovacuum_enabled = off);
        UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'idx_order'::regclass;
        DELETE FROM pg_statistic WHERE starelid = 'district'::regclass""")
    missing = ["oorder (o_w_id, o_d_id, o_c_id, o_id)", "district (d_w_id, d_id)"]
    with pooler(loaded_database, "session", 20) as dsn:
        warnings = rehearse(dsn)
        bad = run_soundly("bad", "--db", dsn, *BRIEF)

    for words in (*missing, "statistics for district", "partitions: new_order", "is a pooler"):
        assert words in warnings
    assert bad["dataset"]["tables"] == {"unlogged": ["new_order"], "missing_indexes": missing,
                                        "unanalyzed": ["district"]}
    assert [finding(bad, rule)["status"] for rule in ("tables", "pooler", "durability")] == [
        "warn", "warn", "fail"]
    assert "unlogged: new_order" in finding(bad, "durability")["detail"]
    assert "orderstorm load" in finding(bad, "tables")["remedy"]

    load = ("load", "--db", loaded_database.dsn, "-w", 2)
    assert "Repaired" in orderstorm(*load).stdout
    assert loaded_database.sql(INDEXES) == whole
    assert "already holds" in orderstorm(*load).stdout
    loaded_database.sql("ALTER TABLE new_order SET LOGGED")
    good = run_soundly("good", "--db", loaded_database.dsn, *BRIEF)
    assert [finding(good, rule)["status"] for rule in ("tables", "pooler")] == ["pass", "pass"]
    assert "unlogged" not in finding(good, "durability")["observed"]
    assert "reported a durability setting as off" in finding(good, "durability")["detail"]
    assert "at a local address" in finding(good, "shared_host")["detail"]
    assert [run["endpoints"][0]["behind_pooler"] for run in (bad, good)] == [True, False]

    compared = json.loads(orderstorm("compare", "bad", "good", "--format", "json").stdout)
    listed = {found["name"]: (found["a"], found["b"]) for found in compared["differences"]}
    assert {"pooler": ("yes", "no"), "unlogged tables": ("new_order", "none"),
            "missing keys and indexes": (", ".join(missing), "none"),
            "tables without statistics": ("district", "none")}.items() <= listed.items()


@pytest.mark.slow
def test_partitions_and_foreign_keys_are_judged_and_repaired(empty_database):
    Path("unlog.sql").write_text("ALTER TABLE history_p2 SET UNLOGGED")
    load = ("load", "--db", empty_database.dsn, "-w", 1)
    orderstorm(*load, "--partitions", 2, "--foreign-keys", "--before-load", "unlog.sql")
    whole = empty_database.sql(INDEXES)
    warnings = rehearse(empty_database.dsn)
    assert "partitions: history" in warnings and "orderstorm load" not in warnings

    empty_database.sql("""
        ALTER TABLE oorder DROP CONSTRAINT oorder_pkey CASCADE;
        UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'stock_pkey_p2'::regclass""")
    warnings = rehearse(empty_database.dsn)
    for words in ("stock (s_w_id, s_i_id)", "oorder (o_w_id, o_d_id, o_id)", "line_oorder_fkey"):
        assert words in warnings
    orderstorm(*load)
    assert empty_database.sql(INDEXES) == whole
    assert "orderstorm load" not in rehearse(empty_database.dsn)


@pytest.mark.slow
def test_indexes_are_judged_by_their_columns(loaded_database):
    imitate_other_tools(loaded_database)
    loaded_database.sql("""SET search_path = theirs;
        DROP INDEX district_pkey, new_order_pkey, warehouse_pkey, idx_order;
        CREATE UNIQUE INDEX ON district (d_id, d_w_id);
        CREATE INDEX ON oorder (o_d_id, o_w_id, o_c_id, o_id, o_carrier_id);
        CREATE UNIQUE INDEX new_order_pkey ON new_order (no_o_id, no_d_id, no_w_id);
        CREATE INDEX ON warehouse (w_id);
        CREATE UNIQUE INDEX ON warehouse (w_id) WHERE w_id > 1""")

    assert ("indexes: new_order (no_w_id, no_d_id, no_o_id), warehouse (w_id). Create those"
            in rehearse(loaded_database.dsn, options=("--schema", "theirs")))


def test_statistics_that_the_role_may_not_see_are_not_called_missing(loaded_database):
    """A grant on a table does not extend to its partitions."""
    role = f"reader_of_{loaded_database.name}"
    loaded_database.sql(f"""CREATE ROLE {role} LOGIN;
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role};
        CREATE TABLE older_history () INHERITS (history);
        INSERT INTO older_history SELECT * FROM history LIMIT 100; ANALYZE older_history""")

    assert "statistics" not in rehearse(loaded_database.dsn_for(role), options=READING)


def test_an_edited_procedure_is_replaced(loaded_database):
    def run(folder):
        process = start_orderstorm("run", "--db", loaded_database.dsn, "--sql", "procedures",
                                   *BRIEF, "--out", folder)
        return wait_soundly(process, folder).stderr
    stored = ("SELECT oid, pg_get_functiondef(oid) FROM pg_proc "
              "WHERE proname = 'orderstorm_stock_level'")
    assert "edited" not in run("first")
    ((_, original),) = loaded_database.sql(stored)
    loaded_database.sql(original.replace("\nBEGIN\n", "\nBEGIN RETURN;\n"))

    assert "had been edited" in run("second")
    replaced = loaded_database.sql(stored)
    assert replaced[0][1] == original
    assert "edited" not in run("third")
    assert loaded_database.sql(stored) == replaced


def test_different_databases_are_refused_by_name(loaded_database, pristine_database,
                                                 empty_database):
    def refusal(other):
        message = rehearse(loaded_database.dsn, other.dsn, status=1)
        assert f"/{loaded_database.name}) and --db number 2" in message
        assert f"/{other.name}) lead to different databases" in message
        return message

    assert "one is a copy" in refusal(pristine_database)
    assert "different" not in rehearse(loaded_database.dsn, pristine_database.dsn, options=READING)
    assert "lacks rows" in refusal(empty_database)
    for command in (("check",), ("load", "-w", 2)):
        assert "different databases" in orderstorm(*command, "--db", loaded_database.dsn, "--db",
                                                   pristine_database.dsn, status=1).stderr
    loaded_database.sql("UPDATE warehouse SET w_name = 'other'")
    assert "different rows" in refusal(pristine_database)
    assert "different rows" in rehearse(loaded_database.dsn, pristine_database.dsn,
                                        options=READING, status=1)


def test_a_pooler_and_another_node_lead_to_the_same_database(loaded_database, empty_database):
    """The node is a database of its own that serves the first one's rows."""
    server = loaded_database.cluster
    empty_database.sql(f"""CREATE EXTENSION postgres_fdw;
        CREATE SERVER first FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
            host '{server.folder}', port '{server.port}', dbname '{loaded_database.name}');
        CREATE USER MAPPING FOR {SUPERUSER} SERVER first OPTIONS (user '{SUPERUSER}');
        IMPORT FOREIGN SCHEMA public LIMIT TO ({", ".join(TABLES)}) FROM SERVER first INTO public
        """)
    with pooler(loaded_database, "session", 20) as dsn:
        assert "different" not in rehearse(loaded_database.dsn, dsn, empty_database.dsn)


@pytest.mark.slow
def test_a_standby_may_share_a_mix_that_only_reads(new_cluster):
    primary = new_cluster({"wal_level": "replica", "max_wal_senders": 4})
    orderstorm("load", "--db", primary.admin.dsn, "-w", 1)
    standby = new_cluster(standby_of=primary)

    for first, second in ((primary, standby), (standby, primary)):
        assert "different" not in rehearse(first.admin.dsn, second.admin.dsn, options=READING)

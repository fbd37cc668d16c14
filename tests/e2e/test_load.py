"""Loading: its options, growing, and keeping off other people's tables."""
from pathlib import Path

import pytest

from harness.accounts import assert_consistent, assert_exact_accounts
from harness.contents import fingerprint, imitate_other_tools
from harness.programs import orderstorm, run_soundly

BRIEF = ("--wait-scale", 0.002, "--warmup", 0, "--duration", "1s")
RELATIONS = ("SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
             "WHERE nspname !~ '^(pg_|information)' ORDER BY 1, 2")


def test_growing_adds_only_the_new_warehouses(empty_database, pristine_database):
    first = orderstorm("load", "--db", empty_database.dsn, "-w", 1, "--seed", 1)
    assert "MiB on disk" in first.stderr
    empty_database.sql("CREATE TABLE before AS SELECT xmin::text AS writer FROM warehouse")

    orderstorm("load", "--db", empty_database.dsn, "-w", 2, "--agents", 2)
    assert fingerprint(empty_database) == fingerprint(pristine_database)
    assert (empty_database.sql("SELECT xmin::text FROM warehouse WHERE w_id = 1")
            == empty_database.sql("TABLE before"))
    assert "already holds 2" in orderstorm("load", "--db", empty_database.dsn, "-w", 2).stdout


def test_other_options_need_replace(loaded_database):
    load = ("load", "--db", loaded_database.dsn, "-w", 1, "--seed", 2)
    assert "--seed 1" in orderstorm(*load, status=1).stderr
    assert loaded_database.value("SELECT count(*) FROM warehouse") == 2

    orderstorm(*load, "--replace")
    assert loaded_database.sql("SELECT warehouses, seed FROM orderstorm_load") == [(1, 2)]
    assert loaded_database.value("SELECT count(*) FROM stock") == 100000


@pytest.mark.slow
def test_options_shape_the_tables_and_show_in_results(empty_database, pristine_database):
    Path("before.sql").write_text("CREATE TABLE seen AS SELECT count(*) FROM stock;")
    Path("after.sql").write_text("INSERT INTO seen SELECT count(*) FROM stock; -- the end")
    orderstorm("load", "--db", empty_database.dsn, "-w", 2, "--seed", 1, "--foreign-keys",
               "--partitions", 2, "--fillfactor", 80, "--before-load", "before.sql",
               "--after-load", "after.sql")

    assert fingerprint(empty_database) == fingerprint(pristine_database)
    assert empty_database.sql("TABLE seen") == [(0,), (200000,)]
    assert empty_database.value("SELECT count(*) FROM pg_constraint "
                                "WHERE contype = 'f' AND conparentid = 0") == 10
    assert empty_database.sql("SELECT reloptions FROM pg_class JOIN pg_inherits ON inhrelid = oid "
                              "WHERE inhparent = 'stock'::regclass") == [(["fillfactor=80"],)] * 2
    result = run_soundly("result", "--db", empty_database.dsn, *BRIEF)
    assert_exact_accounts(empty_database, result)
    recorded = {"seed": 1, "foreign_keys": True, "partitions": 2, "fillfactor": 80,
                "schema_version": 1, "before_load": "before.sql",
                "c_load": empty_database.value("SELECT c_load FROM orderstorm_load")}
    assert recorded.items() <= result["dataset"].items()


def test_an_unprivileged_role_and_an_odd_schema_name(empty_database):
    schema = "a \"b\" $$'; DROP--{schema}%s\\é"
    quoted = '"' + schema.replace('"', '""') + '"'
    role = f"plain_{empty_database.name}"
    empty_database.sql(f"CREATE ROLE {role} LOGIN; CREATE SCHEMA {quoted} AUTHORIZATION {role};"
                       f"CREATE TABLE {quoted}.mine (); CREATE TABLE public.stock ();"
                       "REVOKE SELECT ON pg_stat_database, pg_stat_bgwriter FROM PUBLIC")
    before = empty_database.sql(RELATIONS)
    where = ("--db", empty_database.dsn_for(role), "--schema", schema)

    orderstorm("load", *where, "-w", 1)
    result = run_soundly("result", *where, "--sql", "procedures", *BRIEF)
    assert_exact_accounts(empty_database, result, quoted)
    assert "Consistent" in orderstorm("check", *where).stdout
    assert "Dropped 9 tables" in orderstorm("drop", *where).stdout
    assert empty_database.sql(RELATIONS) == before


@pytest.mark.parametrize("command", [("load", "-w", 1), ("load", "-w", 1, "--replace"), ("drop",)])
def test_someone_elses_table_is_named_and_left_alone(empty_database, command):
    empty_database.sql("CREATE TABLE customer AS SELECT 'precious' AS note")

    assert '"customer"' in orderstorm(*command, "--db", empty_database.dsn, status=1).stderr
    assert empty_database.sql(RELATIONS) == [("public", "customer")]
    assert empty_database.value("TABLE customer") == "precious"


def test_a_failed_copy_names_the_table_and_the_warehouse(empty_database):
    Path("trap.sql").write_text("ALTER TABLE district ADD CHECK (d_id < 5)")
    message = orderstorm("load", "--db", empty_database.dsn, "-w", 1, "--before-load", "trap.sql",
                         status=1).stderr

    assert "warehouse 1" in message and "COPY into district" in message
    assert "carries on" not in message and "add --replace" in message
    assert empty_database.value("SELECT count(*) FROM warehouse") == 0


def test_a_newer_schema_version_is_refused(loaded_database):
    loaded_database.sql("UPDATE orderstorm_load SET schema_version = 2")

    assert "version 2" in orderstorm("run", "--db", loaded_database.dsn, status=1).stderr


@pytest.mark.slow
def test_data_from_other_tools_can_be_run_and_checked_but_not_dropped(loaded_database):
    imitate_other_tools(loaded_database)
    where = ("--db", loaded_database.dsn, "--schema", "theirs")

    for sql in ("pipelined", "interactive", "procedures"):
        result = run_soundly(sql, *where, "--sql", sql, *BRIEF)
        assert result["nopm"] > 0 and result["dataset"]["c_load"] == 157
    assert_consistent(loaded_database, "--schema", "theirs")
    assert "not made by orderstorm" in orderstorm("drop", *where, status=1).stderr

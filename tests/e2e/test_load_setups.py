"""Ordinary set-ups of the database work, or get the true cause and a remedy that helps."""
import contextlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg2
import pytest

from harness.accounts import assert_consistent, assert_exact_accounts
from harness.programs import (ROOT, finding, orderstorm, read_result, run_soundly,
                              start_orderstorm)
from harness.waiting import wait_until

BRIEF = ("--wait-scale", 0.002, "--warmup", 0, "--duration", "1s")
TABLES = "item warehouse district stock customer history oorder new_order order_line".split()


def new_role(database):
    """Its name needs quoting in SQL."""
    role = f"Plain-{database.name}"
    database.sql(f'CREATE ROLE "{role}" LOGIN')
    return role


def advised_sql(message):
    return re.search(r"run `([A-Z][^`]+)`", message)[1]


@pytest.mark.slow
def test_columns_added_before_the_load(empty_database):
    Path("add.sql").write_text(
        "ALTER TABLE history ADD id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;"
        + "".join(f"ALTER TABLE {table} ADD note text NOT NULL DEFAULT 'x';" for table in TABLES))
    orderstorm("load", "--db", empty_database.dsn, "-w", 1, "--before-load", "add.sql")
    assert empty_database.value("SELECT count(DISTINCT id) FROM history") == 30000

    assert_exact_accounts(empty_database, run_soundly("result", "--db", empty_database.dsn, *BRIEF))
    for sql in ("interactive", "procedures"):
        assert run_soundly(sql, "--db", empty_database.dsn, "--sql", sql, *BRIEF)["nopm"] > 0
    assert_consistent(empty_database)


@pytest.mark.parametrize("schema, right", [("public", "CREATE ON SCHEMA public"),
                                           ("absent", "CREATE ON DATABASE")])
def test_no_right_to_create_names_the_grant(empty_database, schema, right):
    Path("stop.sql").write_text("SELECT 1 / 0")
    load = ("load", "--db", empty_database.dsn_for(new_role(empty_database)), "-w", 1,
            "--schema", schema, "--before-load", "stop.sql")
    message = orderstorm(*load, status=1).stderr
    assert "--schema" in message and right in message

    empty_database.sql(advised_sql(message))
    message = orderstorm(*load, status=1).stderr
    assert "division by zero" in message
    assert "carries on" not in message and "--replace" not in message


def test_no_rights_on_the_record_names_the_grant_or_the_owner(loaded_database):
    role = new_role(loaded_database)
    loaded_database.sql(f'GRANT ALL ON {", ".join(TABLES)} TO "{role}";'
                        "REVOKE ALL ON SCHEMA public FROM PUBLIC")
    where = ("--db", loaded_database.dsn_for(role), "--schema", "public")
    for command in [("load", "-w", 3), ("load", "-w", 1, "--replace"), ("drop",)]:
        assert "connect as role tester" in orderstorm(*command, *where, status=1).stderr

    grant = advised_sql(orderstorm("run", *where, status=1).stderr)
    assert grant == (f'GRANT USAGE ON SCHEMA public TO "{role}"; GRANT SELECT ON '
                     f'public.orderstorm_load, public.orderstorm_loaded TO "{role}"')
    loaded_database.sql(grant)
    assert run_soundly("result", *where, *BRIEF)["nopm"] > 0


@pytest.mark.slow
def test_a_timeout_that_stops_vacuum_is_named_with_how_to_lift_it(empty_database):
    """An index on a function that sleeps outside the load's transactions makes ANALYZE slow."""
    role = new_role(empty_database)
    empty_database.sql(f'GRANT CREATE ON SCHEMA public TO "{role}";'
                       f"ALTER ROLE \"{role}\" SET statement_timeout = '2s'")
    Path("slow.sql").write_text("""
        CREATE FUNCTION slow(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_sleep(60) WHERE current_setting('statement_timeout') <> '0';
            RETURN $1;
        END $$;
        CREATE INDEX ON warehouse (slow(w_id))""")
    load = ("load", "--db", empty_database.dsn_for(role), "-w", 1, "--no-prepare",
            "--before-load", "slow.sql")
    message = orderstorm(*load, status=1).stderr
    assert "statement_timeout is 2s" in message and "carries on" not in message

    empty_database.sql(advised_sql(message))
    assert "holds 1 warehouse" in orderstorm(*load).stdout


def test_every_command_names_the_comment_that_a_restore_left_out(loaded_database):
    tables = [*TABLES, "orderstorm_load", "orderstorm_loaded"]
    loaded_database.sql("".join(f"COMMENT ON TABLE {table} IS NULL;" for table in tables))
    where = ("--db", loaded_database.dsn)
    messages = [orderstorm("run", *where, *BRIEF, "--out", "result", status=None).stderr,
                orderstorm("load", *where, "-w", 1, "--replace", status=1).stderr,
                orderstorm("drop", *where, status=1).stderr]
    (answer,) = {re.search("orderstorm loaded schema.*", message)[0] for message in messages}
    assert read_result("result")["nopm"] > 0

    comment = advised_sql(answer)
    for table in ["item", *answer.split("the same for ")[1].split(", ")]:
        loaded_database.sql(comment.replace("public.item", table))
    assert "Dropped 9 tables" in orderstorm("drop", *where).stdout


def test_order_status_names_the_customer_without_an_order(loaded_database):
    loaded_database.sql("UPDATE oorder SET o_c_id = 1 WHERE (o_w_id, o_d_id) = (1, 4)")
    run = orderstorm("run", "--db", loaded_database.dsn, "-w", 1, "--mix", "order_status=1",
                     *BRIEF, "--out", "result", status=None)

    assert re.search(r"the last order of (customer \d+|the customer named [A-Z]+) "
                     "of warehouse 1, district 4", run.stdout + run.stderr), str(run)


def test_gaps_in_new_order_are_named_as_a_cause_of_extra_deliveries(loaded_database):
    loaded_database.sql("DELETE FROM new_order WHERE (no_w_id, no_d_id, no_o_id) = (1, 3, 2102)")
    orderstorm("run", "--db", loaded_database.dsn, "-w", 1, "--mix", "delivery=1", "--wait-scale",
               0.02, "--warmup", 0, "--duration", "1s", "--out", "result", status=None)

    found = str(finding(read_result("result"), "reconciliation"))
    assert "1 delivered order that this run did not deliver" in found
    assert "new_order has gaps" in found and "`orderstorm check`" in found


def test_waiting_for_another_load_needs_no_view_of_copy_progress(empty_database):
    empty_database.sql("DROP VIEW pg_catalog.pg_stat_progress_copy")
    Path("held.sql").write_text("SELECT pg_advisory_xact_lock(1)")
    load = ("load", "--db", empty_database.dsn, "-w", 1, "--before-load", "held.sql")

    def is_seen(condition):
        return empty_database.value("SELECT count(*) FROM pg_stat_activity "
                                    f"WHERE datname = current_database() AND {condition}")

    with contextlib.closing(empty_database.connect()) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        first = start_orderstorm(*load)
        wait_until(lambda: is_seen("wait_event = 'advisory'"), "the first load to be held")
        second = start_orderstorm(*load)
        wait_until(lambda: is_seen("query LIKE 'WITH holders%'"), "the second load to wait")
    first.wait(0)
    second.wait(0)
    assert empty_database.value("SELECT count(*) FROM stock") == 100000


def test_a_role_that_may_not_read_pg_settings(new_cluster):
    database = new_cluster().admin
    database.sql("CREATE ROLE plain LOGIN; GRANT ALL ON SCHEMA public TO plain;"
                 "ALTER ROLE plain SET statement_timeout = '200ms';"
                 "REVOKE ALL ON pg_settings FROM PUBLIC;"
                 "REVOKE ALL ON FUNCTION pg_show_all_settings FROM PUBLIC")
    where = "--db", database.dsn_for("plain")
    orderstorm("load", *where, "-w", 1)
    assert "Consistent" in orderstorm("check", *where).stdout
    database.sql("ALTER ROLE plain RESET statement_timeout")
    assert_exact_accounts(database, run_soundly("result", *where, *BRIEF))


def test_keepalives_spare_what_was_chosen_and_need_no_pg_settings(new_cluster):
    """An agent asks for them only of a server on another machine, so this sends its statement."""
    database = new_cluster(tcp=True).admin
    database.sql('CREATE ROLE "Plain" LOGIN; REVOKE ALL ON pg_settings FROM PUBLIC;'
                 'ALTER ROLE "Plain" SET tcp_keepalives_idle = 77')
    statement, options = (ROOT / "agent/db/keepalive.sql").read_text(), "--tcp-keepalives-count=7"
    session = psycopg2.connect(database.dsn_for("Plain", "127.0.0.1"), options=options)
    with contextlib.closing(session), session.cursor() as cursor:
        cursor.execute(f"PREPARE ask (int, text) AS\n{statement}")
        cursor.execute("EXECUTE ask (pg_backend_pid(), %s)", (options,))
        cursor.execute("SELECT current_setting('tcp_keepalives_' || name) "
                       "FROM unnest('{idle,interval,count}'::text[]) AS name")
        assert cursor.fetchall() == [("77",), ("5",), ("7",)]


@pytest.mark.slow
def test_a_load_and_a_check_need_next_to_no_dynamic_shared_memory(new_cluster):
    """The settings make small tables get the parallel plans of large ones."""
    server = new_cluster({"min_parallel_index_scan_size": 0, "min_parallel_table_scan_size": 0,
                          "parallel_setup_cost": 0, "parallel_tuple_cost": 0, "autovacuum": "off",
                          "dynamic_shared_memory_type": "mmap"})
    largest_bytes, is_done = [0], threading.Event()

    def watch():
        while not is_done.wait(0.002):
            with contextlib.suppress(OSError):
                largest_bytes.append(sum(path.stat().st_size
                                         for path in (server.data / "pg_dynshmem").iterdir()))

    with ThreadPoolExecutor() as threads:
        threads.submit(watch)
        try:
            orderstorm("load", "--db", server.admin.dsn, "-w", 2, "--foreign-keys",
                       "--connections", 2)
            assert "Consistent" in orderstorm("check", "--db", server.admin.dsn).stdout
        finally:
            is_done.set()
    assert 0 < max(largest_bytes) < 6 << 20

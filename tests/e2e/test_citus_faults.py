"""A worker that dies behind a coordinator: played by triggers, and on Citus."""
import contextlib
import signal
import time

import pytest

from harness.accounts import (assert_accounts_within_doubt, assert_consistent,
                              assert_exact_accounts, total)
from harness.campaign import wait_for_orders
from harness.programs import (failed_rules, finding, orderstorm, read_result, start_run,
                              wait_for_seconds)
from harness.waiting import wait_until

REFUSED = "connection to the remote node failed with the following error: Connection refused"
BROKEN = "connection to the remote node failed with the following error: connection not open"
LOST_IN_COMMIT = "could not commit transaction for shard 102008 on at least one active node"


def cut_off_warehouse_2(database, sqlstate, message, at_commit=False, times=10**9, first=""):
    """Its districts cannot be written until `down` is emptied. `refusals` counts the tries."""
    database.sql(f"""
        CREATE TABLE down AS SELECT 1 AS one;
        CREATE SEQUENCE refusals;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF EXISTS (SELECT FROM down) THEN
                IF nextval('refusals') <= {times} THEN
                    {first}
                    RAISE '{message}' USING ERRCODE = '{sqlstate}';
                END IF;
            END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER refuse AFTER UPDATE ON district
            {'INITIALLY DEFERRED' if at_commit else ''}
            FOR EACH ROW WHEN (NEW.d_w_id = 2) EXECUTE FUNCTION refuse()""")


def refusals(database):
    return database.value("SELECT last_value FROM refusals")


def orders_of(database, w_id):
    return database.value("SELECT sum(d_next_o_id - 3001) FROM district WHERE d_w_id = %s", (w_id,))


def start_endless_run(database, *options, connections=2):
    return start_run("--db", database.dsn, "--wait-scale", 0, "--threads", 1,
                     "--connections", connections, "--duration", "10m", *options)


def interrupt(run):
    run.signal(signal.SIGINT)
    run.wait(130)
    return read_result("result")


@pytest.mark.parametrize("mode, message", [
    ("pipelined", BROKEN),
    pytest.param("procedures", REFUSED, marks=pytest.mark.slow),
], ids=["in a block", "in a call"])
def test_unreachable_rows_are_one_outage_and_fail_nothing(loaded_database, mode, message):
    database = loaded_database
    cut_off_warehouse_2(database, "08006", message)
    run = start_endless_run(database, "--sql", mode, "--allow-outages")
    wait_until(lambda: refusals(database) > 20 and orders_of(database, 1) > 2,
               "the other warehouse to go on")
    time.sleep(0.5)
    database.sql("DELETE FROM down")
    wait_until(lambda: orders_of(database, 2) > 0, "the warehouse to come back")

    result = interrupt(run)
    assert failed_rules(result) == {"complete"}
    assert all(outage["over"] for outage in result["outages"])
    assert sum(outage["length_s"] for outage in result["outages"]) >= 0.4
    assert total(result, "failed") == total(result, "unknown") == 0
    assert total(result, "retries") >= refusals(database)
    assert_exact_accounts(database, result)


def test_rows_that_stay_unreachable_cannot_hold_the_run(loaded_database):
    cut_off_warehouse_2(loaded_database, "08001", "could not connect to server")
    run = start_endless_run(loaded_database, "--drain-limit", "200ms")
    wait_until(lambda: refusals(loaded_database) > 20, "refusals")

    result = interrupt(run)
    assert {"outages", "unfinished"} <= failed_rules(result)
    assert not result["outages"][-1]["over"] and total(result, "failed") == 0


@pytest.mark.parametrize("mode, sqlstate, message, first, unknown", [
    ("pipelined", "XX000", LOST_IN_COMMIT, "", 2),
    pytest.param("procedures", "08006", BROKEN, "", 2, marks=pytest.mark.slow),
    ("pipelined", "XX000", LOST_IN_COMMIT, "RAISE WARNING 'pivot' USING ERRCODE = '40001';", 0),
], ids=["commit", "call", "conflict"])
def test_a_commit_that_a_worker_may_have_made_is_unknown(loaded_database, mode, sqlstate, message,
                                                         first, unknown):
    cut_off_warehouse_2(loaded_database, sqlstate, message, at_commit=True, times=2, first=first)
    run = start_endless_run(loaded_database, "--sql", mode, "--allow-outages")
    wait_until(lambda: orders_of(loaded_database, 2) > 20, "orders after the errors")

    result = interrupt(run)
    assert (total(result, "unknown"), total(result, "failed")) == (unknown, 0)
    assert bool(result["outages"]) == bool(unknown)
    assert failed_rules(result) == {"complete"}


def load_and_set_recovery(citus, interval):
    orderstorm("load", "--db", citus.database.dsn, "-w", 3, "--distribute")
    for node in citus.nodes:
        node.sql("ALTER SYSTEM SET citus.recover_2pc_interval = %s", (interval,))
        node.sql("SELECT pg_reload_conf()")
        node.sql("CHECKPOINT")


def worker_of(citus, w_id):
    port = citus.database.value(
        "SELECT nodeport FROM pg_dist_shard_placement "
        "WHERE shardid = get_shard_id_for_distribution_column('district', %s)", (w_id,))
    return next(worker for worker in citus.workers if worker.port == port)


@pytest.mark.slow
def test_a_commit_that_a_worker_has_only_prepared_is_not_lost(citus):
    load_and_set_recovery(citus, "-1")
    home, remote = worker_of(citus, 2), worker_of(citus, 3)
    assert worker_of(citus, 1) is home is not remote
    shard = citus.database.value("SELECT get_shard_id_for_distribution_column('customer', 3)")
    remote.admin.sql(f"""
        SET citus.enable_ddl_propagation = off;
        SET citus.enable_manual_changes_to_shards = on;
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF strpos(current_query(), 'PREPARE TRANSACTION') > 0 THEN
                PERFORM pg_advisory_xact_lock(1);
            END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER hold AFTER UPDATE ON customer_{shard} INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION hold()""")
    with contextlib.closing(remote.admin.connect()) as holder:
        holder.cursor().execute("SELECT pg_advisory_lock(1)")
        run = start_endless_run(citus.database, "--mix", "payment=1", "--drain-limit", "1s",
                                connections=1)
        wait_until(lambda: remote.admin.sql("SELECT 1 FROM pg_locks WHERE NOT granted")
                   and home.admin.sql("SELECT 1 FROM pg_prepared_xacts"), "the first phase")
        home.restart("immediate")
    wait_until(lambda: home.admin.sql("SELECT 1 FROM pg_locks WHERE NOT granted"),
               "a Payment to wait for the prepared one")

    cents = interrupt(run)["reconciliation"]["payment_cents"]
    assert cents["growth"] >= cents["acknowledged"] > 0 == cents["lost_at_least"]
    assert not home.admin.sql("SELECT 1 FROM pg_prepared_xacts")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["pipelined", "procedures", "standard"])
def test_a_killed_worker_is_an_outage(citus, mode):
    database = citus.database
    load_and_set_recovery(citus, "1s")
    worker = worker_of(citus, 2)
    run = start_endless_run(database, "--sql", mode, "--allow-outages")
    wait_for_seconds(1)
    wait_for_orders(run, database)
    worker.stop("immediate")
    time.sleep(3)
    worker.start()
    before = orders_of(database, 2)
    wait_until(lambda: orders_of(database, 2) > before + 20, "New-Orders after the outage")

    result = interrupt(run)
    assert failed_rules(result) == {"complete"}
    assert all(outage["over"] for outage in result["outages"])
    assert max(outage["length_s"] for outage in result["outages"]) >= 2
    assert "lost a node of the cluster" in run.stderr and "reconnecting" not in run.stderr
    assert total(result, "failed") == 0
    assert finding(result, "reconciliation")["status"] == "pass"
    assert_accounts_within_doubt(database, result)
    assert_consistent(database)

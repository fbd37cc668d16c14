"""What the database must confirm after a run, and what must not outlive it."""
import contextlib
import itertools
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.accounts import payments, total
from harness.faults import wait_for_blocked
from harness.pooler import pooler
from harness.programs import (ROOT, failed_rules, finding, orderstorm, read_result, run_soundly,
                              start_run, wait_for_seconds, wait_soundly)
from harness.proxy import Proxy
from harness.waiting import wait_until

BRIEF = ("--wait-scale", 0.003, "--warmup", 0, "--duration", "2s")


def cents(database):
    """From history, which the agents do not read."""
    return database.value("SELECT (sum(h_amount) * 100)::bigint FROM history")


def delivered(database):
    return database.value("SELECT count(o_carrier_id) FROM oorder")


def exactly(amount):
    return {"growth": amount, "acknowledged": amount, "unknown": 0, "lost_at_least": 0,
            "unexplained": 0}


def words(finished):
    return " ".join(finished.stdout.split())


def before_each_row(database, event, table, body):
    database.sql(f"CREATE FUNCTION on_{table}() RETURNS trigger LANGUAGE plpgsql "
                 f"AS $$BEGIN {body}; END$$; CREATE TRIGGER meddle BEFORE {event} ON {table} "
                 f"FOR EACH ROW EXECUTE FUNCTION on_{table}()")


def unsound_run(database, *options):
    orderstorm("run", "--db", database.dsn, "--out", "result", *BRIEF, *options, status=3)
    result = read_result("result")
    assert failed_rules(result) == {"reconciliation"}
    return result["reconciliation"], finding(result, "reconciliation")["detail"]


def test_every_type_is_confirmed_by_index_although_districts_are_skipped(loaded_database):
    database = loaded_database
    database.sql("DELETE FROM new_order WHERE no_d_id <= 3; ANALYZE new_order")
    cents_before, delivered_before = cents(database), delivered(database)
    scans = ("SELECT sum(seq_scan) FROM pg_stat_user_tables "
             "WHERE relname IN ('new_order', 'oorder', 'order_line')")

    def settled_scans():
        wait_until(lambda: database.value(
            "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND backend_type = 'client backend'"), "the other sessions to end")
        return database.value(scans)

    scans_before = settled_scans()
    result = run_soundly("result", "--db", database.dsn, *BRIEF, "--agents", 2,
                         "--mix", "new_order=2,payment=2,delivery=1")

    assert settled_scans() == scans_before
    found, orders = result["reconciliation"], delivered(database) - delivered_before
    assert found["payment_cents"] == {**exactly(cents(database) - cents_before), "rounding": 0}
    assert found["delivered_orders"] == exactly(orders)
    assert 0 < orders < 10 * result["whole_run"]["delivery"]["committed"]
    assert found["last_orders"] == {"incomplete": 0, "checked": database.value(
        "SELECT count(*) FROM district WHERE d_next_o_id > 3001")}
    if result["verdict"]["sound"]:
        assert (f"{payments(database):,} Payments (to the cent), {orders:,} delivered orders"
                in words(orderstorm("report", "result", "--verbose")))


def test_one_cent_and_undone_deliveries_are_missed(loaded_database):
    before_each_row(loaded_database, "UPDATE", "district",
                    "IF OLD.d_ytd = 30000 THEN NEW.d_ytd = NEW.d_ytd - 0.01; END IF; RETURN NEW")
    loaded_database.sql(
        "CREATE FUNCTION put_back() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN "
        "INSERT INTO new_order VALUES (OLD.*); RETURN NULL; END$$; "
        "CREATE TRIGGER meddle AFTER DELETE ON new_order FOR EACH ROW "
        "WHEN (OLD.no_d_id = 4) EXECUTE FUNCTION put_back()")
    found, detail = unsound_run(loaded_database, "--mix", "payment=4,delivery=1")

    paid = loaded_database.value("SELECT count(*) FROM district WHERE d_ytd <> 30000")
    deliveries = read_result("result")["whole_run"]["delivery"]["committed"]
    assert found["payment_cents"]["lost_at_least"] == paid > 1
    assert found["delivered_orders"]["lost_at_least"] == deliveries > 1
    assert (f"lost at least {paid} cents of acknowledged Payments, {deliveries:,} orders of "
            "acknowledged Deliveries") in detail


def test_discarded_rows_of_an_order_are_missed(loaded_database):
    for table, condition in (("oorder", "o_d_id = 2"), ("new_order", "no_d_id = 3"),
                             ("order_line", "ol_d_id = 4 AND NEW.ol_number = 5")):
        before_each_row(loaded_database, "INSERT", table,
                        f"RETURN CASE WHEN NEW.{condition} THEN NULL ELSE NEW END")
    found, detail = unsound_run(loaded_database, "--mix", "new_order=1")

    assert found["last_orders"]["incomplete"] == loaded_database.value(
        "SELECT count(*) FROM district WHERE d_id IN (2, 3, 4) AND d_next_o_id > 3001") > 0
    assert found["lost_at_least"] == 0 and "the last order is missing or lacks rows" in detail


def test_money_in_a_float_is_allowed_its_rounding(loaded_database):
    loaded_database.sql("ALTER TABLE district ALTER d_ytd TYPE real USING d_ytd * 100")
    found = run_soundly("result", "--db", loaded_database.dsn, *BRIEF,
                        "--mix", "payment=1")["reconciliation"]["payment_cents"]

    assert found["growth"] != found["acknowledged"]
    assert 0 < found["rounding"] < found["acknowledged"] / 1000


def test_unknown_payments_and_deliveries_are_allowed_for(cluster, loaded_database):
    with Proxy.before(cluster) as proxy:
        run = start_run("--db", proxy.dsn_for(loaded_database), "--wait-scale", 0.003, "--mix",
                        "payment=1,delivery=1", "--allow-outages", "--duration", "3s")
        commits = itertools.count()
        proxy.loses_commit = lambda _: next(commits) < 30
        run.wait((0, 3))  # other rules judge whether an outage excuses them

    assert finding(read_result("result"), "reconciliation")["status"] == "pass"
    for key in ("payment_cents", "delivered_orders"):
        found = read_result("result")["reconciliation"][key]
        assert found["growth"] == found["acknowledged"] + found["unknown"] > found["acknowledged"]


def lose_replies(database, *options):
    """The first commits take effect, and get no answer."""
    with Proxy.before(database.cluster) as proxy:
        run = start_run("--db", proxy.dsn_for(database), "--wait-scale", 0.003, "--allow-outages",
                        "--duration", "2s", "--require", "lost_commits<=0", *options)
        commits = itertools.count()
        proxy.loses_commit = lambda _: next(commits) < 20
        run.wait((0, 3))
    result = read_result("result")
    assert total(result, "unknown") > 0
    return result


def test_unknown_commits_that_took_effect_are_found(loaded_database):
    result = lose_replies(loaded_database, "--mix", "new_order=3,payment=3,delivery=1")
    assert result["requirements"][0]["met"] and result["requirements"][0]["observed"] == "0"
    assert not result["lost_commits"]["count_is_lower_bound"]


@pytest.mark.parametrize("may_read", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_unknown_commits_without_effect_are_settled_or_stay_unknown(loaded_database, may_read):
    database, role = loaded_database, f"teller_{loaded_database.name}"
    database.sql(f"CREATE ROLE {role} LOGIN; GRANT ALL ON ALL TABLES IN SCHEMA public TO {role};"
                 f"GRANT ALL ON SCHEMA public TO {role}")
    if not may_read:
        database.sql(f"REVOKE SELECT ON history FROM {role}")
    run = start_run("--db", database.dsn_for(role), "--wait-scale", 0.003, "--mix",
                    "new_order=2,payment=4,delivery=1", "--drain-limit", "200ms", "--duration",
                    "10m", "--require", "lost_commits<=0", "--connections", 10, "--sql",
                    "procedures")
    with contextlib.closing(database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("LOCK TABLE history, order_line IN SHARE MODE")
        wait_until(lambda: database.value(
            "SELECT count(*) = 10 FROM pg_stat_activity WHERE datname = current_database() "
            "AND wait_event_type = 'Lock'"), "every connection to wait")
        run.signal(signal.SIGINT)
        run.wait(130, timeout_s=60)
    result = read_result("result")
    (rule,) = result["requirements"]
    assert result["whole_run"]["payment"]["unknown"] > 0 == result["lost_commits"]["count"]
    assert rule["met"] == may_read != rule["observed"].startswith("unknown")
    assert (result["lost_commits"]["perhaps_hidden"] == 0) == may_read


@pytest.mark.slow
def test_an_unknown_commit_hides_no_lost_one(loaded_database):
    """A district that gets an unknown New-Order loses an acknowledged one."""
    database = loaded_database
    with Proxy.before(database.cluster) as proxy:
        run = start_run("--db", proxy.dsn_for(database), "--wait-scale", 0.003, "--allow-outages",
                        "--mix", "new_order=1", "--duration", "10m", "--connections", 1,
                        "--require", "lost_commits<=0")
        wait_until(lambda: database.value("SELECT min(d_next_o_id) FROM district") > 3003, "orders")
        has_lost = []

        def undo_an_earlier_order(_):
            if has_lost:
                return False
            # The order whose answer is being held takes the number of the one before it.
            ((w_id, d_id, o_id),) = database.sql(
                "SELECT o_w_id, o_d_id, o_id FROM oorder ORDER BY o_entry_d DESC LIMIT 1")
            for table, prefix, number in (("oorder", "o", "o_id"), ("new_order", "no", "no_o_id"),
                                          ("order_line", "ol", "ol_o_id")):
                where = f"WHERE {prefix}_w_id = {w_id} AND {prefix}_d_id = {d_id} AND {number}"
                database.sql(f"DELETE FROM {table} {where} = {o_id - 1};"
                             f"UPDATE {table} SET {number} = {o_id - 1} {where} = {o_id}")
            database.sql(f"UPDATE district SET d_next_o_id = {o_id} "
                         f"WHERE d_w_id = {w_id} AND d_id = {d_id}")
            has_lost.append(True)
            return True

        proxy.loses_commit = undo_an_earlier_order
        wait_until(lambda: has_lost, "a commit")
        run.signal(signal.SIGINT)
        run.wait(130)
    result = read_result("result")
    assert result["reconciliation"]["growth"] == result["reconciliation"]["acknowledged"]
    assert result["lost_commits"]["count"] == total(result, "unknown") == 1
    assert not result["requirements"][0]["met"]


@pytest.mark.slow
@pytest.mark.parametrize("prepared", [0, 1])
def test_commits_that_may_only_be_prepared_are_not_called_lost(loaded_database, prepared):
    """Two functions stand in for Citus, and a trigger for a worker that hides a commit."""
    loaded_database.sql(f"""
        CREATE FUNCTION pg_catalog.recover_prepared_transactions() RETURNS int LANGUAGE plpgsql
            AS $$ BEGIN RAISE insufficient_privilege; END $$;
        CREATE FUNCTION pg_catalog.run_command_on_workers(text, OUT success bool, OUT result text)
            LANGUAGE sql AS $$ SELECT true, '{prepared}' $$""")
    before_each_row(loaded_database, "UPDATE", "district",
                    "IF OLD.d_ytd = 30000 THEN NEW.d_ytd = NEW.d_ytd - 0.01; END IF; RETURN NEW")
    _, detail = unsound_run(loaded_database, "--mix", "payment=1")
    assert ("the database lost" in detail) != ("recover_prepared_transactions()" in detail)
    assert ("the database lost" not in detail) == bool(prepared)
    assert (read_result("result")["lost_commits"] is None) == bool(prepared)


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pooled"])
def test_statements_abandoned_at_the_drain_limit_are_gone_when_the_run_ends(loaded_database,
                                                                            pooled):
    database = loaded_database
    with contextlib.ExitStack() as stack:
        dsn = stack.enter_context(pooler(database, "transaction", 6)) if pooled else database.dsn
        run = start_run("--db", dsn, "--no-prepare", "--wait-scale", 0.003, "--mix", "payment=1",
                        "--sql", "procedures", "--connections", 10, "--drain-limit", "500ms",
                        "--duration", "10m")
        blocker = stack.enter_context(contextlib.closing(database.connect(autocommit=False)))
        blocker.cursor().execute("LOCK TABLE warehouse")
        wait_for_blocked(database, 6 if pooled else 10)
        time.sleep(1)  # longer than any think time, for those that queue in the pooler
        run.signal(signal.SIGINT)
        run.wait(130, timeout_s=60)

        assert database.value("SELECT count(*) FROM pg_stat_activity WHERE datname = "
                              "current_database() AND wait_event_type = 'Lock'") == 0
    result = read_result("result")
    assert total(result, "unknown") == 10 and "unknown" in failed_rules(result)
    assert finding(result, "reconciliation")["status"] == "pass"
    assert payments(database) == result["whole_run"]["payment"]["committed"]


def test_a_run_that_writes_nothing_minds_no_other_writer(loaded_database):
    run = start_run("--db", loaded_database.dsn, "--wait-scale", 0.003, "--duration", "2s",
                    "--mix", "order_status=1", "--verbose")
    loaded_database.sql("UPDATE district SET d_next_o_id = d_next_o_id + 5, d_ytd = 0")

    assert "confirms" not in wait_soundly(run).stdout
    assert "writes nothing" in finding(read_result("result"), "reconciliation")["observed"]


def test_a_journal_of_the_first_release_confirms_only_order_numbers():
    Path("old").mkdir()
    shutil.copy(ROOT / "tests/kept/0.1.0/result/journal", "old")
    printed = words(orderstorm("report", "old", "--out", "new", "--verbose"))

    assert "confirms 375 New-Orders (by number);" in printed
    assert "did not check Payments or Deliveries" in printed
    assert read_result("new")["reconciliation"]["payment_cents"] is None
    assert "unlogged" not in finding(read_result("new"), "durability")["limit"]


@pytest.mark.slow
def test_payments_lost_in_a_crash_are_counted_to_the_cent(new_cluster):
    server = new_cluster({"synchronous_commit": "off", "wal_writer_delay": "10s",
                          "wal_buffers": "64MB", "bgwriter_lru_maxpages": 0, "autovacuum": "off"})
    database = server.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1)
    database.sql("CHECKPOINT")
    cents_before = cents(database)
    writer = server.admin.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    server.signal_one(writer, signal.SIGSTOP)
    run = start_run("--db", database.dsn, "--wait-scale", 0.003, "--mix", "payment=1",
                    "--allow-outages", "--duration", "10m")
    wait_for_seconds(1)
    wait_until(lambda: payments(database) > 100, "Payments to lose")
    server.signal_one(writer, signal.SIGKILL)
    server.restart("immediate")
    run.signal(signal.SIGINT)
    run.wait(130)

    result = read_result("result")
    found = result["reconciliation"]["payment_cents"]
    really_lost = found["acknowledged"] - (cents(database) - cents_before)
    assert 0 < really_lost <= found["lost_at_least"] <= really_lost + found["unknown"]
    assert "reconciliation" in failed_rules(result)

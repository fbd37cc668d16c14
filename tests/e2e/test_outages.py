"""A database that misbehaves during a run."""
import contextlib
import itertools
import json
import re
import signal
import time
from pathlib import Path

import pytest

from harness.accounts import (assert_accounts_within_doubt, assert_consistent, new_orders,
                              payments, total)
from harness.campaign import wait_for_orders
from harness.postgres import Database
from harness.programs import (failed_rules, finding, orderstorm, read_intervals, read_result,
                              start_run, wait_for_seconds, wait_soundly)
from harness.proxy import Proxy
from harness.waiting import wait_until

PACE = ("--wait-scale", 0.003)
OURS = ("FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name ~ '^orderstorm'")


def load_into(server):
    database = server.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1)
    database.sql("CHECKPOINT")
    return database


def start_busy_run(dsn, *options, duration="10m"):
    run = start_run("--db", dsn, *PACE, "--duration", duration, *options)
    wait_for_seconds(1)
    return run


def end_once_orders_flow(run, database):
    """Ends the run by Ctrl-C, so that no test depends on how long a recovery takes."""
    before = new_orders(database)
    wait_until(lambda: new_orders(database) > before + 100, "New-Orders after the outage")
    run.signal(signal.SIGINT)
    return run.wait(130), read_result("result")


def test_after_an_outage_each_group_that_writes_says_what_it_knows_of_lost_commits(loaded_database):
    loaded_database.sql("CREATE TABLE notes (n int)")
    Path("write.sql").write_text("INSERT INTO notes VALUES (1);")
    Path("read.sql").write_text("SELECT 1;")
    Path("mixed.ini").write_text("rate = 100\nconnections = 2\n[group orders]\n[group notes]\n"
                                 "script = write.sql\n[group reads]\nscript = read.sql\n")
    run = start_run("--db", loaded_database.dsn, "--config", "mixed.ini", "--duration", "10m",
                    "--allow-outages")
    wait_for_seconds(1)
    loaded_database.sql(f"SELECT pg_terminate_backend(pid) {OURS}")
    finished, _ = end_once_orders_flow(run, loaded_database)

    said = re.findall(r"Lost commits of (\w+): (\w+)", finished.stdout)
    assert said == [("orders", "0"), ("notes", "unknown")], str(finished)


@pytest.mark.threads
def test_killed_backends_are_an_outage_and_make_the_run_unsound(loaded_database):
    run = start_busy_run(loaded_database.dsn, "--agents", 2, duration="6s")
    wait_for_orders(run, loaded_database)
    loaded_database.sql(f"SELECT pg_terminate_backend(pid) {OURS}")

    assert "--allow-outages" in run.wait(3).stdout
    result = read_result("result")
    assert result["complete"] and "outages" in failed_rules(result)
    assert all(outage["over"] and outage["start_s"] >= 1 for outage in result["outages"])
    assert finding(result, "reconciliation")["status"] == "pass"
    assert_accounts_within_doubt(loaded_database, result)


@pytest.mark.parametrize("mode", [pytest.param("fast", marks=pytest.mark.slow), "immediate"])
def test_a_restart_is_measured_and_loses_nothing(new_cluster, mode):
    server = new_cluster()
    database = load_into(server)
    run = start_busy_run(database.dsn, "--allow-outages")
    server.stop(mode)
    time.sleep(2)
    server.start()

    _, result = end_once_orders_flow(run, database)
    assert failed_rules(result) == {"complete"}
    assert max(outage["length_s"] for outage in result["outages"]) >= 2
    assert result["all"]["latency_us"]["max"] >= 1.5e6
    assert result["reconciliation"]["lost_at_least"] == 0 and len(result["errors"]) < 6
    assert_accounts_within_doubt(database, result)
    assert_consistent(database)


def test_commits_lost_in_a_crash_are_counted(new_cluster):
    server = new_cluster({"synchronous_commit": "off", "wal_writer_delay": "10s",
                          "wal_buffers": "64MB", "bgwriter_lru_maxpages": 0, "autovacuum": "off"})
    database = load_into(server)
    (writer,) = server.admin.sql("SELECT pid FROM pg_stat_activity "
                                 "WHERE backend_type = 'walwriter'")[0]
    server.signal_one(writer, signal.SIGSTOP)
    run = start_busy_run(database.dsn, "--allow-outages")
    wait_for_orders(run, database)
    server.signal_one(writer, signal.SIGKILL)
    server.restart("immediate")

    finished, result = end_once_orders_flow(run, database)
    really_lost = result["whole_run"]["new_order"]["committed"] - new_orders(database)
    assert 0 < really_lost <= result["reconciliation"]["lost_at_least"]
    assert result["reconciliation"]["lost_at_least"] <= really_lost + total(result, "unknown")
    assert "reconciliation" in failed_rules(result)
    assert "lost at least" in " ".join(finished.stdout.split())


@pytest.mark.parametrize("lagging", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_promoted_standby_takes_over(new_cluster, lagging):
    primary = new_cluster()
    database = load_into(primary)
    standby = new_cluster(standby_of=primary)
    if lagging:
        standby.admin.sql("ALTER SYSTEM SET primary_conninfo = ''")
        standby.restart()
    else:
        primary.admin.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.restart()
    run = start_busy_run(f"{database.dsn} host={standby.folder},{primary.folder} "
                         f"port={standby.port},{primary.port} target_session_attrs=read-write",
                         "--allow-lost-commits")
    wait_for_orders(run, database)
    wait_for_orders(run, database)
    primary.stop("immediate")
    inherited = new_orders(Database(standby, database.name))
    assert standby.admin.value("SELECT pg_promote()")

    finished, result = end_once_orders_flow(run, Database(standby, database.name))
    assert result["outages"][0]["over"]
    assert (result["reconciliation"]["lost_at_least"] > 0) == lagging
    assert failed_rules(result) == {"complete"}
    rules = json.loads(orderstorm("report", "result", "--format", "json", "--require",
                                  "lost_commits<=0", "--require", "outage.max<1h",
                                  status=None).stdout)["requirements"]
    assert [rule["met"] for rule in rules] == [not lagging, True]
    page = Path("result/report.html").read_text()
    tiles = re.findall(r'class="tile"><span>([^<]*)', page)
    assert tiles[:2] == ["Longest outage", "Lost commits"]
    assert re.search(r'class="banner.*?(\w+):', page)[1] in ("Failover", "Outage")
    if lagging:
        primary.start()
        left_behind = new_orders(database) - inherited
        unknown = result["whole_run"]["new_order"]["unknown"]
        assert left_behind - unknown <= result["reconciliation"]["lost_at_least"] <= left_behind
        most = left_behind + payments(database) + result["whole_run"]["delivery"]["committed"]
        assert left_behind - unknown <= result["lost_commits"]["count"] <= most
        assert finding(result, "reconciliation")["status"] == "warn"
        assert f"{result['lost_commits']['count']:,}" in finished.stdout.split("Lost commits:")[1]


def test_a_commit_without_a_reply_is_unknown_and_never_replayed(cluster, loaded_database):
    with Proxy.before(cluster) as proxy:
        run = start_busy_run(proxy.dsn_for(loaded_database), "--mix", "new_order=1",
                             "--allow-outages", duration="5s")
        commits = itertools.count()
        proxy.loses_commit = lambda _: next(commits) in (0, 10, 20)
        wait_soundly(run)

    result = read_result("result")
    counts = result["whole_run"]["new_order"]
    assert counts["unknown"] == 3
    assert new_orders(loaded_database) == counts["committed"] + 3


def test_reconnecting_is_no_storm(cluster, loaded_database):
    with Proxy.before(cluster) as proxy:
        run = start_busy_run(proxy.dsn_for(loaded_database), "--connections", 40)
        proxy.refusing, before, began = True, proxy.accepted, time.monotonic()
        proxy.cut()
        wait_until(lambda: proxy.accepted > before, "the agent to dial")
        time.sleep(3)
        assert (proxy.accepted - before) / (time.monotonic() - began) < 80 / 3
        proxy.refusing = False
        end_once_orders_flow(run, loaded_database)


def test_an_error_that_will_never_clear_stops_the_run(loaded_database):
    run = start_busy_run(loaded_database.dsn)
    loaded_database.sql("ALTER TABLE history RENAME TO gone")

    assert "history" in run.wait(3, timeout_s=60).stdout
    result = read_result("result")
    assert [group["sqlstate"] for group in result["errors"]] == ["42P01"]
    assert result["errors"][0]["count"] == total(result, "failed") > 0
    assert run.stderr.count("does not exist") <= 3


def test_a_blocked_statement_cannot_hold_the_run(loaded_database):
    # A Payment on a connection has sent its commit and is unknown; the 16 others are unfinished.
    run = start_busy_run(loaded_database.dsn, "--drain-limit", "1s", "--mix", "payment=1",
                         "--connections", 4, duration="5s")
    with contextlib.closing(loaded_database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("LOCK TABLE warehouse")
        report = run.wait(3, timeout_s=30).stdout

    result = read_result("result")
    assert (total(result, "unfinished"), total(result, "unknown")) == (16, 4)
    assert result["whole_run"]["payment"]["unfinished_us"]["max"] > 1e6
    assert result["transactions"]["payment"]["open_at_end_us"]["count"] > 0
    assert "Work was left undone: 20 transactions" in " ".join(report.split())
    (rule,) = json.loads(orderstorm("report", "result", "--require", "payment.max<1s", "--format",
                                    "json", status=3).stdout)["requirements"]
    assert not rule["met"] and rule["observed"].startswith("at least")


@pytest.mark.slow
def test_a_stall_shows_in_the_latencies(new_cluster):
    server = new_cluster()
    database = load_into(server)
    run = start_busy_run(database.dsn)
    server.signal_all(signal.SIGSTOP)
    time.sleep(2.5)
    server.signal_all(signal.SIGCONT)

    _, result = end_once_orders_flow(run, database)
    assert result["outages"] == [] and failed_rules(result) == {"complete"}
    assert max(counts["latency_us"]["max"] for counts in result["transactions"].values()) > 2e6
    assert any(row["nopm"] == "0" for row in read_intervals("result")[1:-1])


@pytest.mark.slow
def test_a_server_that_stays_frozen_cannot_hold_the_run(new_cluster):
    server = new_cluster()
    run = start_busy_run(load_into(server).dsn, "--drain-limit", "1s", duration="4s")
    server.signal_all(signal.SIGSTOP)

    run.wait(3, timeout_s=60)
    assert {"unfinished", "reconciliation"} <= failed_rules(read_result("result"))


def test_another_writer_shows_in_the_reconciliation(loaded_database):
    run = start_busy_run(loaded_database.dsn, "--mix", "payment=1")
    loaded_database.sql("UPDATE district SET d_next_o_id = d_next_o_id + 5 "
                        "WHERE (d_w_id, d_id) = (2, 3)")
    run.signal(signal.SIGINT)

    run.wait(130)
    assert failed_rules(read_result("result")) == {"complete", "reconciliation"}
    assert "5 orders that this run did not make (first mismatch: warehouse 2, district 3)" in (
        finding(read_result("result"), "reconciliation")["detail"])

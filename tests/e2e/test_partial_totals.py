"""Totals that lack a part of the run's work do not pass for the whole."""
import json
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness.pooler import pooler
from harness.programs import (orderstorm, read_intervals, read_result, start_orderstorm,
                              start_run, wait_for_seconds, wait_soundly)
from harness.proxy import Balancer, Proxy
from harness.waiting import wait_until

SCHEMA = "CREATE EXTENSION pg_stat_statements; CREATE TABLE tally (n int)"
CALLS = "SELECT coalesce(sum(calls), 0) FROM pg_stat_statements WHERE query LIKE 'INSERT%%'"
OPENED = "SELECT 1 FROM pg_stat_statements WHERE query LIKE '%%counted AS%%' AND calls > 0"


@pytest.fixture
def new_server(new_cluster):
    def make(name):
        cluster = new_cluster({"shared_preload_libraries": "pg_stat_statements",
                               "cluster_name": name})
        cluster.admin.sql(SCHEMA)
        return cluster

    return make


def start_adding(*dsns, options=(), more="", seconds=3, folder="result"):
    Path("add.sql").write_text(f"\\sleep 20 ms\nINSERT INTO tally VALUES (1);\n{more}")
    return start_run(*(word for dsn in dsns for word in ("--db", dsn)), "--script", "add.sql",
                     "--connections", 8, "--duration", f"{seconds}s", "--verbose", *options,
                     folder=folder)


def run_adding(*dsns, folder="result", **settings):
    finished = wait_soundly(start_adding(*dsns, folder=folder, **settings), folder)
    return " ".join(finished.stdout.split()), read_result(folder)["server"]


def test_a_load_balancer_is_noticed_in_the_report_and_in_a_comparison(new_server):
    a, b = new_server("a"), new_server("b")
    said, whole = run_adding(a.admin.dsn, b.admin.dsn, folder="whole")
    assert "do not account for" not in said
    assert whole["wal_bytes_per_transaction"] > 0 and whole["statements"]

    with Balancer(a, b) as balancer:
        said, half = run_adding(balancer.dsn_for(a.admin), folder="half")
    assert "do not account for" in said
    assert half["wal_bytes"] is None and half["covered_s"] == 0
    assert half["wal_bytes_per_transaction"] is None and half["statements"] is None
    assert not any(row["wal_bytes"] for row in read_intervals("half"))

    compared = json.loads(orderstorm("compare", "whole", "half", "--format", "json").stdout)
    assert compared["server"]["wal_bytes"]["a"] == whole["wal_bytes"]
    assert compared["server"]["wal_bytes"]["b"] is None


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"more": "SELECT count(*) FROM tally;\n" * 2},
                                      {"options": ["--reconnect"]}])
def test_a_load_balancer_is_noticed_though_others_make_up_the_connections(new_server, settings):
    a, b = new_server("a"), new_server("b")
    with Balancer(a, b) as balancer, ExitStack() as others:
        for cluster in [a, b] * 4:
            others.enter_context(closing(cluster.admin.connect()))
        said, server = run_adding(balancer.dsn_for(a.admin), seconds=6, **settings)
    assert "do not account for" in said and server["wal_bytes"] is None


@pytest.mark.slow
def test_a_script_without_tables_keeps_the_totals_behind_a_pooler(new_server):
    Path("sleep.sql").write_text("SELECT pg_sleep(0.01);")
    with pooler(new_server("a").admin, "transaction", 12) as dsn:
        wait_soundly(start_run("--db", dsn, "--script", "sleep.sql", "--connections", 8,
                               "--duration", "7s"), "result")
    assert read_result("result")["server"]["wal_bytes"] is not None


@pytest.mark.slow
def test_a_load_balancer_is_noticed_though_it_ends_with_one_server(new_server):
    a, b = new_server("a"), new_server("b")
    with Balancer(a, b) as balancer:
        run = start_adding(balancer.dsn_for(a.admin), options=["--allow-outages"], seconds=8)
        wait_for_seconds(1)
        balancer.lead_to(a)
        balancer.cut()
        assert "do not account for" in " ".join(run.wait().stdout.split())
    assert read_result("result")["server"]["wal_bytes_per_transaction"] is None


def test_connections_that_have_closed_are_no_sign_of_a_load_balancer(new_server):
    dsn = new_server("a").admin.dsn
    said, server = run_adding(dsn, options=["--reconnect"])
    assert "do not account for" not in said and server["wal_bytes_per_transaction"] > 0

    brief = start_orderstorm("run", "--db", dsn, "--script", "add.sql", "--connections", 8,
                             "--transactions", 1, "--out", "brief", "--verbose")
    assert "do not account for" not in " ".join(wait_soundly(brief, "brief").stdout.split())

    Path("one_is_slow.sql").write_text("SELECT pg_sleep(2) WHERE :client_id = 0;\n")
    uneven = start_orderstorm("run", "--db", dsn, "--script", "one_is_slow.sql", "--connections", 8,
                              "--threads", 2, "--transactions", 1, "--out", "uneven", "--verbose")
    assert "do not account for" not in " ".join(wait_soundly(uneven, "uneven").stdout.split())


def test_parallel_workers_do_not_hide_a_load_balancer(new_server):
    a, b = new_server("a"), new_server("b")
    Path("parallel.sql").write_text(
        "SELECT set_config(name, 'on', false) FROM pg_settings "
        "WHERE name IN ('force_parallel_mode', 'debug_parallel_query');\nSELECT pg_sleep(1);\n")
    with Balancer(a, b) as balancer:
        run = start_run("--db", balancer.dsn_for(a.admin), "--script", "parallel.sql",
                        "--connections", 8, "--duration", "3s", "--verbose")
        assert "do not account for" in " ".join(run.wait().stdout.split())


class RefusingBalancer(Balancer):
    refused_login = None

    def _next_target(self):
        if self.accepted == self.refused_login:
            self.refused_login = None
            raise ConnectionRefusedError
        return super()._next_target()


def test_a_load_balancer_is_noticed_though_the_first_sample_is_lost(new_server):
    a, b = new_server("a"), new_server("b")
    with RefusingBalancer(a, b) as balancer:
        run_adding(balancer.dsn_for(a.admin), seconds=1, folder="rehearsal")
        balancer.refused_login = 2 * balancer.accepted  # the watcher's is the last of a run
        said, _ = run_adding(balancer.dsn_for(a.admin), seconds=4)
    assert balancer.refused_login is None and "do not account for" in said


def test_a_second_role_or_database_voids_what_is_kept_for_each(new_server):
    cluster = new_server("a")
    cluster.admin.sql("CREATE ROLE second LOGIN SUPERUSER")
    _, server = run_adding(cluster.admin.dsn, cluster.admin.dsn_for("second"), folder="roles")
    assert server["statements"] is None and server["blocks_read_per_transaction"] is not None
    assert None not in [wait["sessions"] for wait in server["waits"]]

    cluster.admin.sql("CREATE ROLE plain LOGIN; GRANT INSERT ON tally TO plain")
    _, server = run_adding(cluster.admin.dsn_for("plain"), cluster.admin.dsn, folder="hidden",
                           more="SELECT pg_sleep(0.2);\n")
    assert {wait["sessions"] for wait in server["waits"]} == {None}
    assert not any(row["active_sessions"] for row in read_intervals("hidden"))

    other = cluster.new_database()
    other.sql(SCHEMA)
    _, server = run_adding(cluster.admin.dsn, other.dsn, folder="databases")
    assert server["statements"] is None and server["blocks_hit"] is None
    assert server["wal_bytes_per_transaction"] > 0


def test_a_users_statement_may_name_the_catalog_and_orderstorm(new_server):
    _, server = run_adding(new_server("a").admin.dsn,
                           more="SELECT /* orderstorm nightly */ pg_catalog.pg_sleep(0.05);\n")
    longest, _ = server["statements"]
    assert longest["text"] == "SELECT" and longest["execution_ms"] >= 50 * longest["calls"] > 0


def test_a_users_statement_may_ask_what_orderstorm_asks(new_server):
    cluster = new_server("a")
    cluster.admin.sql("SELECT pg_stat_statements_reset()")
    asked = ["pg_backend_pid()", "version()", "current_setting('port')", "current_schema()::text"]
    _, server = run_adding(cluster.admin.dsn, more="".join(f"SELECT {it};\n" for it in asked))
    assert len(server["statements"]) == 1 + len(asked)


class MovingProxy(Proxy):
    """Leads its first connection to one cluster. The second one ends that and moves the address."""

    def __init__(self, first, second):
        self._second, self._lock = second, threading.Lock()
        super().__init__(first.socket_path)

    def _next_target(self):
        with self._lock:
            if self._sockets and self._target != self._second.socket_path:
                self.move_to(self._second)
            return self._target


def test_describing_another_server_adds_no_statements(new_server):
    a, b = new_server("a"), new_server("b")
    with MovingProxy(a, b) as proxy:
        more = "INSERT INTO tally VALUES (length('application_name'));\n"
        _, server = run_adding(proxy.dsn_for(a.admin), more=more)
    assert read_result("result")["moves"]
    assert all(statement["text"].startswith("INSERT tally") for statement in server["statements"])
    assert len(server["statements"]) == 2


def test_a_reset_of_one_databases_statements_voids_them(new_server):
    cluster = new_server("a")
    other = cluster.new_database()
    other.sql(SCHEMA)  # an entry that stays, so that the server notes no reset
    reset_at = other.value("SELECT stats_reset FROM pg_stat_statements_info")
    run = start_adding(cluster.admin.dsn, seconds=6)
    wait_until(lambda: other.sql(OPENED), "the opening reading")
    other.sql("SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database "
              "WHERE datname = 'postgres'")
    wait_soundly(run)
    assert other.value("SELECT stats_reset FROM pg_stat_statements_info") == reset_at
    assert other.value(CALLS) > 0 and read_result("result")["server"]["statements"] is None


@pytest.mark.slow
def test_a_move_away_and_back_voids_the_statements(new_server):
    a, b = new_server("a"), new_server("b")
    with Proxy.before(a) as proxy:
        run = start_adding(proxy.dsn_for(a.admin), options=["--allow-outages"], seconds=20)
        wait_for_seconds(1)
        proxy.move_to(b)
        run.wait_for_stderr("cluster_name b")
        proxy.move_to(a)
        run.wait()
    result = read_result("result")
    assert [move["to"]["cluster_name"] for move in result["moves"]] == ["b", "a"]
    assert b.admin.value(CALLS) > 0 and result["server"]["statements"] is None

"""An address in --replica may lead elsewhere than to one replica of --db: to the primary, to
several standbys, or to the standby of a copy."""
import contextlib
import signal
from pathlib import Path

import pytest

from harness.pooler import pooler
from harness.postgres import Cluster, Database
from harness.programs import (failed_rules, orderstorm, read_result, seconds_recorded,
                              start_orderstorm, start_run, wait_for_seconds)
from harness.proxy import Balancer, Proxy
from harness.standby import standby_of
from harness.waiting import wait_until

WRITE = ("--script", "write.sql")
READ = ("--script", "read.sql")
LAG_RULE = ("--require", "replica_lag.p99<1h")
BRIEFLY = ("--warmup", 0, "--duration", "1s", "--connections", 1)


@pytest.fixture(autouse=True)
def scripts(clean_run):
    Path("write.sql").write_text("INSERT INTO notes VALUES (1);\n")
    Path("read.sql").write_text("-- read-only\nSELECT 1, 2, 3 AS marked;\n")


@pytest.fixture(scope="module")
def pair():
    with Cluster({"shared_preload_libraries": "pg_stat_statements"}) as cluster:
        primary = cluster.admin
        primary.sql("CREATE EXTENSION pg_stat_statements; CREATE TABLE notes (n int)")
        with standby_of(primary) as standby:
            yield primary, standby


def reads_on(database):
    return database.value("SELECT coalesce(sum(calls), 0) FROM pg_stat_statements "
                          "WHERE query LIKE '%AS marked'")


@contextlib.contextmanager
def run_with_replica(primary, replica_dsn, *options):
    """The body makes the replica's address lead to a primary."""
    primary.sql("SELECT pg_stat_statements_reset()")
    run = start_run("--db", primary.dsn, "--replica", replica_dsn, *WRITE, *READ, *LAG_RULE,
                    "--connections", 2, "--rate", 100, "--duration", "2m", "--drain-limit", "500ms",
                    *options)
    wait_for_seconds(1)
    yield
    wait_until(lambda: reads_on(primary) > 20, "reads on the primary")
    wait_for_seconds(seconds_recorded() + 1)
    run.signal(signal.SIGINT)
    run.wait(130)


def assert_diverted():
    result = read_result("result")
    (replica,) = result["replicas"]
    assert "replica_service" in failed_rules(result) and replica["diverted"] > 0
    return result, replica


@pytest.mark.parametrize("options", [(), pytest.param(("--reconnect",), marks=pytest.mark.slow)])
def test_reads_that_a_proxy_leads_to_the_primary_are_diverted(pair, options):
    primary, standby = pair
    with Proxy.before(standby.cluster) as proxy:
        with run_with_replica(primary, proxy.dsn_for(standby), *options):
            proxy.move_to(primary.cluster)
    result, replica = assert_diverted()
    assert replica["diverted"] == reads_on(primary)
    assert "leads to a primary" in replica["lag_problem"] and "p99" in replica["lag_at_least"]
    assert not result["requirements"][0]["met"]


@pytest.mark.slow
def test_prefer_standby_hides_no_stopped_standby_from_tpcc(new_cluster):
    primary = new_cluster().admin
    orderstorm("load", "--db", primary.dsn, "-w", 1)
    with standby_of(primary) as standby:
        first, second = standby.cluster, primary.cluster
        run = start_run("--db", primary.dsn, "--wait-scale", 0.01, "--duration", "3s", *LAG_RULE,
                        "--replica", f"{primary.dsn} host={first.folder},{second.folder} "
                        f"port={first.port},{second.port} target_session_attrs=prefer-standby")
        first.stop()
        run.wait(3)
    result, _ = assert_diverted()
    assert not result["requirements"][0]["met"]


@pytest.mark.slow
def test_a_pooler_that_moves_to_the_primary_under_open_connections(pair):
    primary, standby = pair
    with Balancer(standby.cluster) as balancer:
        with pooler(standby, "transaction", 4, f"host=127.0.0.1 port={balancer.port}",
                    settings="server_lifetime = 0") as dsn:
            with run_with_replica(primary, dsn, "--no-prepare"):
                balancer.lead_to(primary.cluster)
                wait_for_seconds(seconds_recorded() + 2)
    result, _ = assert_diverted()
    assert not result["requirements"][0]["met"]


@pytest.mark.slow
def test_a_promoted_standby_is_no_replica_any_more(pair):
    with standby_of(pair[0]) as standby, run_with_replica(pair[0], standby.dsn):
        assert standby.value("SELECT pg_promote()")
    assert_diverted()


@pytest.mark.parametrize("options", [(), pytest.param(READ, marks=pytest.mark.slow)])
def test_a_balancer_before_several_standbys_has_no_lag(pair, options):
    primary, current = pair
    with standby_of(primary, "2500ms") as late, Balancer(current.cluster, late.cluster) as balancer:
        orderstorm("run", "--db", primary.dsn, "--replica", balancer.dsn_for(current), *WRITE,
                   *options, *BRIEFLY, *LAG_RULE, "--drain-limit", "500ms", "--out", "result",
                   status=3)
    result = read_result("result")
    (replica,) = result["replicas"]
    assert replica["lag_us"] is None and "several servers" in replica["lag_problem"]
    assert not result["requirements"][0]["met"]


@pytest.mark.slow
@pytest.mark.parametrize("joins", [False, True], ids=["replaces", "joins"])
def test_a_second_standby_in_the_run(pair, joins):
    primary, first = pair
    with standby_of(primary) as second, Balancer(first.cluster) as balancer:
        run = start_run("--db", primary.dsn, "--replica", balancer.dsn_for(first), *WRITE, *READ,
                        "--connections", 2, "--rate", 100, "--duration", "4s")
        balancer.lead_to(second.cluster)
        if joins:
            first.sql("SELECT pg_terminate_backend(max(pid)) FROM pg_stat_activity "
                      "WHERE query LIKE '%AS marked%' AND pid <> pg_backend_pid()")
        else:
            balancer.cut()
        run.wait((0, 3))
    assert (read_result("result")["replicas"][0]["lag_us"] is None) == joins


@contextlib.contextmanager
def standby_of_copy(primary, kind):
    """Yields the copy and its standby. `kind` is how the copy stands to the primary."""
    with Cluster(standby_of=primary.cluster) as copy:
        if kind == "promoted":
            assert copy.admin.value("SELECT pg_promote()")
        else:
            copy.stop()
            (copy.data / "standby.signal").unlink()
            copy.start()
        with standby_of(Database(copy, primary.name)) as standby:
            advance_wal(primary, 0 if kind == "ahead" else 4)
            yield copy.admin, standby


def advance_wal(database, segments):
    for _ in range(segments):
        database.sql("INSERT INTO notes VALUES (1); SELECT pg_switch_wal()")


def refusal(primary, replica_dsn):
    return " ".join(orderstorm("run", "--db", primary.dsn, "--replica", replica_dsn, *WRITE,
                               *BRIEFLY, status=1).stderr.split())


@pytest.mark.parametrize("kind, reason", [
    ("ahead", "WAL that --db never wrote"),
    pytest.param("promoted", "a later timeline", marks=pytest.mark.slow),
    pytest.param("behind", "streams to no standby", marks=pytest.mark.slow),
])
def test_a_standby_of_a_copy_is_refused(new_cluster, kind, reason):
    primary = new_cluster().admin
    primary.sql("CREATE TABLE notes (n int)")
    with standby_of_copy(primary, kind) as (_, standby):
        assert reason in refusal(primary, standby.dsn)


@pytest.mark.slow
def test_a_copy_that_is_behind_gives_itself_away_by_its_own_commits(pair):
    """The primary has a standby of its own, so it does stream to one."""
    primary = pair[0]
    with standby_of_copy(primary, "behind") as (copy, standby):
        run = start_run("--db", primary.dsn, "--replica", standby.dsn, *WRITE, "--connections", 1,
                        "--rate", 100, "--duration", "2m", *LAG_RULE)
        advance_wal(copy, 6)
        wait_until(lambda: standby.value("SELECT pg_last_wal_replay_lsn() - '0/0'")
                   > primary.value("SELECT pg_current_wal_lsn() - '0/0'"), "the standby to pass")
        wait_for_seconds(seconds_recorded() + 2)
        run.signal(signal.SIGINT)
        run.wait(130)
        result = read_result("result")
        (replica,) = result["replicas"]
        assert replica["lag_us"] is None and "follows another server" in replica["lag_problem"]
        assert not result["requirements"][0]["met"]

        advance_wal(primary, 8)
        start_orderstorm("run", "--db", copy.dsn, *WRITE, "--connections", 1, "--rate", 200,
                         "--warmup", 0, "--duration", "2m", "--out", "busy")
        rows = standby.value("SELECT count(*) FROM notes")
        wait_until(lambda: standby.value("SELECT count(*) FROM notes") > rows, "the copy's commits")
        # The slow link leaves the standby time to replay a commit between the check's readings.
        with Proxy(standby.cluster.socket_path, delay_s=0.2) as link:
            assert "WAL that --db never wrote" in refusal(primary, link.dsn_for(standby))

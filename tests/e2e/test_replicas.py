"""--replica takes the read-only transactions, and its staleness is measured. The servers' own
statistics are the oracle. A slow machine only adds lag, so the bounds on it are lower ones."""
import contextlib
import json
import signal
from pathlib import Path

import pytest

from harness.accounts import assert_exact_accounts, total
from harness.postgres import Cluster, Database
from harness.programs import (assert_sound_but_for_noise, failed_rules, finding, orderstorm,
                              read_intervals, read_result, run_soundly, seconds_recorded,
                              start_run, wait_for_seconds)
from harness.proxy import TerminatingProxy
from harness.standby import standby_of, wait_for_replay
from harness.waiting import wait_until

PROMPT_WORKERS = {"wal_retrieve_retry_interval": "100ms"}
SETTINGS = {"shared_preload_libraries": "pg_stat_statements", "wal_level": "logical",
            "max_connections": 40, **PROMPT_WORKERS}
BACK_TO_BACK = ("--wait-scale", 0, "--connections", 4, "--mix", "30,30,15,10,15")
BRIEFLY = ("--warmup", 0, "--duration", "1s")
PROCEDURES = ("--sql", "procedures")
PASSWORD = "hunter2-of-the-replica"
NOTE = "INSERT INTO notes VALUES (:client_id);\n"
# The delay counts from the commit's record, and the lag from its later acknowledgement.
DELAY, MOST_OF_DELAY_US = "1500ms", 400_000


@pytest.fixture(scope="module")
def pair():
    with Cluster(SETTINGS) as cluster:
        primary = cluster.new_database()
        orderstorm("load", "--db", primary.dsn, "-w", 1)
        primary.sql("CREATE EXTENSION pg_stat_statements; CREATE TABLE notes (n int)")
        with standby_of(primary, settings={"max_standby_streaming_delay": 0,
                                           "hot_standby_feedback": "on"}) as standby:
            yield primary, standby


def both(pair):
    return "--db", pair[0].dsn, "--replica", pair[1].dsn


def calls(database, pattern):
    return database.value("SELECT coalesce(sum(calls), 0) FROM pg_stat_statements "
                          "WHERE query ILIKE %s", (pattern,))


def forget_calls(pair):
    for database in pair:
        database.sql("SELECT pg_stat_statements_reset()")


def script(name, text):
    Path(name).write_bytes(text.encode())
    return "--script", name


def reads(counts):
    return counts["order_status"]["committed"] + counts["stock_level"]["committed"]


def run_until(condition, *arguments):
    """Returns the process, which has been told to stop."""
    run = start_run(*arguments, "--duration", "2m")
    wait_until(condition, "the run to get so far", pause_s=0.3)
    run.signal(signal.SIGINT)
    return run


@pytest.mark.slow
def test_replicas_share_the_reads_and_their_password_stays_secret(pair):
    primary, standby = pair
    forget_calls(pair)
    replica = f"{standby.dsn} password={PASSWORD}"
    finished = orderstorm("run", "--out", "result", "--db", primary.dsn, "--replica", replica,
                          "--replica", replica, *BACK_TO_BACK, *PROCEDURES, *BRIEFLY,
                          status=None)
    result = read_result("result")
    assert_sound_but_for_noise(finished, result)

    cancelled = sum(each["cancelled"] for each in result["replicas"])
    assert 0 <= calls(standby, "CALL%") - reads(result["whole_run"]) <= cancelled
    assert calls(standby, "CALL%") == (calls(standby, "CALL%order_status%")
                                       + calls(standby, "CALL%stock_level%"))
    assert calls(primary, "CALL%order_status%") == calls(primary, "CALL%stock_level%") == 0
    assert len(result["replicas"]) == 2
    assert sum(each["committed"] for each in result["replicas"]) == reads(result["transactions"])
    assert finding(result, "replica_reads")["status"] == "fail"
    assert PASSWORD not in finished.stdout + finished.stderr
    assert PASSWORD not in orderstorm("report", "result", "--verbose", status=(0, 3)).stdout
    for path in Path("result").iterdir():
        assert PASSWORD.encode() not in path.read_bytes(), path


@pytest.mark.slow
def test_only_marked_scripts_go_to_the_replica(pair):
    forget_calls(pair)
    result = run_soundly(
        "result", *both(pair), "--connections", 2, "--transactions", 40, "--reconnect",
        # The statistics would count a plain SELECT 1 together with the agent's own probes.
        *script("marked.sql",
                "\ufeff-- Counts.\r\n\r\n--  Read-Only \r\nSELECT 1, 2, 3 AS marked;\r\n"),
        *script("plain.sql", "SELECT 1, 2 AS plain;\n-- read-only\n"), "--seed", 1)
    counts = {name: each["committed"] for name, each in result["whole_run"].items()}
    assert [calls(database, "%AS marked") for database in pair] == [0, counts["marked"]]
    assert [calls(database, "%AS plain") for database in pair] == [counts["plain"], 0]
    assert result["replicas"][0]["committed"] == counts["marked"] == 80 - counts["plain"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("text", [
    "SELECT count(*), pg_sleep(0.5) FROM notes;",
    "BEGIN;\nSELECT count(*) FROM notes;\n\\sleep 500 ms\nCOMMIT;",
], ids=["statement", "session"])
def test_a_read_that_recovery_cancels_is_retried_and_counted(pair, text):
    primary, standby = pair

    def conflicts():
        return standby.value("SELECT sum(confl_lock) FROM pg_stat_database_conflicts")

    def plant_conflict():
        primary.sql("BEGIN; LOCK notes; INSERT INTO notes VALUES (1); COMMIT")
        return conflicts() > before

    before = conflicts()
    run_until(plant_conflict, *both(pair), "--connections", 1,
              *script("slow.sql", f"-- read-only\n{text}\n")).wait()
    result = read_result("result")
    (replica,) = result["replicas"]
    assert total(result, "retries") == replica["cancelled"] > 0
    assert total(result, "failed") == total(result, "unknown") == replica["lost_connections"] == 0
    assert total(result, "committed") > 0 and result["outages"] == []


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["tpcc", "script"])
def test_recovery_may_cancel_any_login_or_question_on_a_replica(pair, workload):
    primary, standby = pair
    options = ((*BACK_TO_BACK, *PROCEDURES) if workload == "tpcc" else (
        *script("note.sql", NOTE), *script("marked.sql", "-- read-only\nSELECT 1, 2;\n"),
        "--protocol", "prepared", "--connections", 2))
    wait_for_replay(*pair)
    with TerminatingProxy.before(standby.cluster) as proxy:
        run_until(lambda: proxy.prepared_requests > 500 and seconds_recorded() > 0, "--db",
                  primary.dsn, "--replica", proxy.dsn_for(standby), *options).wait(130)
    result = read_result("result")
    (replica,) = result["replicas"]
    assert b"login" in proxy.cancelled and len(proxy.cancelled) > 10
    assert failed_rules(result) == {"complete"}
    assert replica["lag_problem"] is None and replica["lag_us"]["count"] > 0
    assert replica["cancelled"] > 0 == replica["lost_connections"] == replica["diverted"]


@pytest.mark.slow
def test_a_check_that_recovery_always_cancels_is_not_left_out(pair):
    primary = pair[0].cluster.new_database()
    standby = Database(pair[1].cluster, primary.name)
    primary.sql("""
        ALTER FUNCTION pg_control_system RENAME TO real_control_system;
        CREATE FUNCTION pg_catalog.pg_control_system(OUT system_identifier bigint, OUT other int)
        LANGUAGE plpgsql AS $$ BEGIN
            IF pg_is_in_recovery() THEN
                RAISE serialization_failure USING MESSAGE = 'cancelled by recovery';
            END IF;
            system_identifier = (real_control_system()).system_identifier;
        END $$""")
    wait_for_replay(*pair)
    assert "cancelled by recovery" in orderstorm(
        "run", *both((primary, standby)), *script("marked.sql", "-- read-only\nSELECT 1;\n"),
        *BRIEFLY, status=1).stderr


@pytest.mark.slow
def test_pgbench_takes_a_replica(pair):
    Path("marked.sql").write_text("-- read-only\nSELECT 1;\n")
    finished = orderstorm("pgbench", "-n", "-t", 5, "-f", "marked.sql", *both(pair), "--out",
                          "result", status=None)
    assert_sound_but_for_noise(finished, read_result("result"))
    assert read_result("result")["replicas"][0]["committed"] == 5


def test_wrong_usage(tmp_path):
    def refused(*arguments):
        return orderstorm("run", "--db", f"host={tmp_path}", "--replica", f"host={tmp_path} port=1",
                          *arguments, status=2).stderr

    assert "use --isolation repeatable-read" in refused("--isolation", "serializable")
    assert "may write" in refused(*script("w.sql", "-- read-only\nDELETE FROM notes;"))


@pytest.mark.slow
def test_servers_that_cannot_be_the_replica(pair):
    primary, standby = pair

    def refused(*arguments, replica=standby.dsn):
        return orderstorm("run", "--db", primary.dsn, "--replica", replica, *BRIEFLY, *arguments,
                          status=1).stderr

    assert "that database itself" in refused(replica=primary.dsn)
    assert "another database" in refused(replica=standby.cluster.admin.dsn)
    assert "neither a standby" in refused(replica=primary.cluster.admin.dsn)
    assert "connections on the replica" in refused("--connections", 38)
    assert "measure the replicas' lag" in refused("--connections", 40, *script("note.sql", NOTE))
    assert "that --replica or the PG*" in refused(replica=f"{standby.dsn} port=1")
    said = refused(replica=f"{standby.dsn} user=nobody_at_all password={PASSWORD}")
    assert "--replica number 1" in said and PASSWORD not in said


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["interactive", "standard"])
def test_the_other_sql_modes_read_from_a_stale_replica(pair, mode):
    primary, standby = pair
    forget_calls(pair)
    standby.sql("SELECT pg_wal_replay_pause()")
    try:
        run = run_until(lambda: calls(standby, "%count(%s_quantity <%") > 20, *both(pair),
                        *BACK_TO_BACK, "--sql", mode)
    finally:
        standby.sql("SELECT pg_wal_replay_resume()")
    run.wait()
    result = read_result("result")
    assert failed_rules(result) <= {"complete"} and reads(result["whole_run"]) > 0
    assert calls(primary, "%count(%s_quantity <%") == 0


@pytest.mark.slow
def test_a_lost_replica_is_no_outage_of_the_primary(pair):
    primary, standby = pair
    forget_calls(pair)
    run = start_run(*both(pair), *BACK_TO_BACK, *PROCEDURES, "--duration", "2m")
    standby.cluster.stop("immediate")
    try:
        wait_until(lambda: calls(primary, "CALL%stock_level%") > 0, "reads to go to the primary")
    finally:
        standby.cluster.start()
    standby.sql("SELECT pg_stat_statements_reset()")
    wait_until(lambda: calls(standby, "CALL%stock_level%") > 0, "reads to return to the replica")
    run.signal(signal.SIGINT)
    run.wait()
    result = read_result("result")
    (replica,) = result["replicas"]
    assert result["outages"] == [] and failed_rules(result) == {"complete", "replica_service"}
    assert replica["address"] in finding(result, "replica_service")["detail"]
    assert replica["diverted"] == (calls(primary, "CALL%order_status%")
                                   + calls(primary, "CALL%stock_level%"))


@pytest.mark.slow
def test_a_frozen_replica_is_named_and_the_run_ends(pair):
    run = start_run(*both(pair), *BACK_TO_BACK, "--duration", "2m", "--drain-limit", "1s")
    pair[1].cluster.signal_all(signal.SIGSTOP)
    try:
        wait_for_seconds(seconds_recorded() + 3)
        run.signal(signal.SIGINT)
        run.wait()
    finally:
        pair[1].cluster.signal_all(signal.SIGCONT)
    result = read_result("result")
    assert result["outages"] == []
    assert result["replicas"][0]["longest_silence_s"] > 0
    assert finding(result, "reconciliation")["status"] != "fail"


def measure_lag(folder, primary, replica, *options):
    orderstorm("run", "--db", primary.dsn, "--replica", replica.dsn, "--warmup", "0s", "--duration",
               "1s", "--connections", 2, "--out", folder, *options, status=(0, 3))
    result = read_result(folder)
    assert not failed_rules(result)
    return result


def assert_delayed(result):
    (replica,) = result["replicas"]
    assert replica["lag_problem"] is None
    assert replica["lag_us"]["p90"] >= MOST_OF_DELAY_US
    assert replica["unseen_commits"] < replica["lag_us"]["count"]
    assert [rule["met"] for rule in result["requirements"]] == [False, True]


@contextlib.contextmanager
def delayed(standby):
    standby.sql("ALTER SYSTEM SET recovery_min_apply_delay = %s", (DELAY,))
    standby.sql("SELECT pg_reload_conf()")
    wait_until(lambda: standby.value("SHOW recovery_min_apply_delay") == DELAY, "the reload")
    try:
        yield
    finally:
        standby.sql("ALTER SYSTEM RESET recovery_min_apply_delay")
        standby.sql("SELECT pg_reload_conf()")


@pytest.mark.slow
def test_a_standby_with_an_apply_delay_shows_it(pair):
    rules = "--require", "replica_lag.p90<400ms", "--require", "replica_lag.max>=400ms"
    wait_for_replay(*pair)
    with delayed(pair[1]):
        assert_delayed(measure_lag("orders", *pair, "--wait-scale", 0, *rules))
        assert_delayed(measure_lag("notes", *pair, *script("note.sql", NOTE), *rules))
    assert any(row["replica_1_lag_max_us"] for row in read_intervals("orders"))
    assert "Lag of replica 1" in Path("orders/report.html").read_text()


@pytest.mark.slow
def test_a_function_that_commits_asynchronously_waits_for_the_wal_writer(new_cluster):
    primary = new_cluster({"wal_writer_delay": "1s"}).admin
    primary.sql("CREATE TABLE notes (n int); CREATE FUNCTION note() RETURNS void AS $$ BEGIN "
                "SET LOCAL synchronous_commit = off; INSERT INTO notes VALUES (1); END $$ "
                "LANGUAGE plpgsql")
    with standby_of(primary) as standby:
        result = run_soundly("result", "--db", primary.dsn, "--replica", standby.dsn, "--rate", 20,
                             *script("note.sql", "SELECT note();"), "--warmup", 0, "--duration",
                             "4s")

    # A commit reaches the standby only with the next flush, which comes once a second.
    assert result["replicas"][0]["lag_us"]["p90"] > 300_000


@pytest.mark.slow
def test_a_dead_standby_meets_no_limit_on_lag(pair):
    primary, standby = pair
    process = start_run(*both(pair), *script("note.sql", NOTE), "--connections", 2, "--rate", 500,
                        "--duration", "10m")
    wait_for_seconds(1)
    standby.cluster.stop("immediate")
    try:
        rows = primary.value("SELECT count(*) FROM notes")
        wait_until(lambda: primary.value("SELECT count(*) FROM notes") > rows + 200, "commits")
        process.signal(signal.SIGINT)
        process.wait()
    finally:
        standby.cluster.start()
    wait_for_replay(primary, standby)
    report = json.loads(orderstorm("report", "result", "--format", "json", "--require",
                                   "replica_lag.max<1h", status=3).stdout)
    (replica,) = report["replicas"]
    assert "max" in replica["lag_at_least"] and replica["lag_problem"]
    assert replica["lag_us"]["max"] >= 2_900_000  # the wait at the end
    (rule,) = report["requirements"]
    assert not rule["met"] and rule["observed"].startswith("at least")


@pytest.mark.slow
def test_a_logical_replica_shows_orders_and_has_no_position_for_scripts(pair):
    primary = pair[0]
    replica = primary.cluster.new_database(template=primary)
    primary.sql("CREATE PUBLICATION orders FOR TABLE district, oorder, order_line")
    # A subscription cannot make its own slot on the same server.
    primary.sql("SELECT pg_create_logical_replication_slot('orders', 'pgoutput')")
    replica.sql("CREATE SUBSCRIPTION orders CONNECTION %s PUBLICATION orders "
                "WITH (create_slot = false, copy_data = false)", (primary.dsn,))
    wait_until(lambda: primary.sql("SELECT 1 FROM pg_stat_replication WHERE state = 'streaming'"),
               "the subscription to stream")

    try:
        (lag,) = measure_lag("orders", primary, replica, "--wait-scale", 0)["replicas"]
        result = measure_lag("notes", primary, replica, *script("note.sql", NOTE), "--require",
                             "replica_lag.p50<1h")
    finally:
        replica.sql("DROP SUBSCRIPTION orders")
    assert lag["lag_problem"] is None and lag["unseen_commits"] < lag["lag_us"]["count"]
    (lag,) = result["replicas"]
    assert lag["lag_us"] is None and "not a physical standby" in lag["lag_problem"]
    assert not result["requirements"][0]["met"]


def test_a_rule_on_lag_needs_a_replica():
    refused = orderstorm("run", "--simulate", "1ms", "--warehouses", 1, "--require",
                         "replica_lag.p99<1s", status=2)
    assert "--replica" in refused.stderr


@pytest.mark.slow
def test_a_logical_replica_needs_the_rows_and_gets_no_procedures(pair, new_cluster):
    primary = pair[0].cluster.new_database()
    orderstorm("load", "--db", primary.dsn, "-w", 1)
    replica = new_cluster(PROMPT_WORKERS).new_database()

    def copy_schema(section):
        schema = primary.cluster.tool("pg_dump", "--section", section, "--no-publications",
                                      primary.dsn)
        (replica.cluster.folder / "schema.sql").write_text(schema)
        replica.cluster.tool("psql", replica.dsn, "-f", "schema.sql")

    copy_schema("pre-data")
    primary.sql("CREATE PUBLICATION everything FOR ALL TABLES")
    replica.sql("CREATE SUBSCRIPTION copy CONNECTION %s PUBLICATION everything "
                "WITH (enabled = false)", (primary.dsn,))
    arguments = ("--db", primary.dsn, "--replica", replica.dsn, *BACK_TO_BACK, *BRIEFLY)
    assert "lacks rows" in orderstorm("run", *arguments, status=1).stderr

    replica.sql("ALTER SUBSCRIPTION copy ENABLE")
    wait_until(lambda: replica.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"),
               "the first copy", timeout_s=180)
    copy_schema("post-data")  # the rows go in faster without keys
    assert "use --sql pipelined" in orderstorm("run", *arguments, *PROCEDURES, status=1).stderr
    result = run_soundly("result", *arguments, "--sql", "pipelined")
    assert_exact_accounts(primary, result)
    assert result["replicas"][0]["committed"] == reads(result["transactions"])

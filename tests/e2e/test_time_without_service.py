"""Outages and stalls are the time in which the database took no writes."""
import contextlib
import signal
import time

import pytest

from harness import faults
from harness.accounts import assert_consistent, total
from harness.campaign import wait_for_orders
from harness.postgres import Database
from harness.probe import CREATE_TABLES, TOLERANCE_S, Probe, disagreements, span_of, started_at
from harness.programs import (failed_rules, finding, orderstorm, read_result, run_soundly,
                              start_orderstorm, start_run, wait_for_seconds)
from harness.waiting import wait_until

STYLES = {
    "paced": ("--wait-scale", 0.02),
    "unpaced": ("--wait-scale", 0),
    "procedures": ("--wait-scale", 0.02, "--sql", "procedures"),
    "serializable": ("--wait-scale", 0.02, "--isolation", "serializable"),
}


def load_into(server):
    database = server.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1)
    database.sql(CREATE_TABLES)
    return database


def either_host(database, standby):
    """Without target_session_attrs, as behind a virtual address."""
    primary = database.cluster
    return (f"{database.dsn} host={primary.folder},{standby.folder} "
            f"port={primary.port},{standby.port}")


def interrupt(run, folder="result"):
    run.signal(signal.SIGINT)
    run.wait(130)
    return read_result(folder)


def assert_lasts_to_the_end(result, entry, before, after):
    """Its fault struck between the two times."""
    assert not entry["over"]
    assert before - TOLERANCE_S <= started_at(result) + entry["start_s"] <= after + TOLERANCE_S
    assert span_of(entry).end_s >= result["measured_s"] - TOLERANCE_S


@pytest.mark.slow
def test_a_standby_ends_no_outage_until_the_primary_is_back_or_it_is_promoted(new_cluster):
    primary = new_cluster({"wal_retrieve_retry_interval": "200ms"})
    original = load_into(primary)
    databases = {style: primary.new_database(template=original) for style in STYLES}
    standby = new_cluster(standby_of=primary)

    def wait_for_all_on(server):
        for style, database in databases.items():
            wait_for_orders(runs[style], Database(server, database.name))
        time.sleep(2)

    with Probe(original.dsn, Database(standby, original.name).dsn) as probe:
        runs = {style: start_run("--db", either_host(databases[style], standby), *options,
                                 "--connections", 2, "--allow-outages", "--duration", "1h",
                                 folder=style) for style, options in STYLES.items()}
        wait_for_all_on(primary)
        faults.restart(primary, 3)
        wait_for_all_on(primary)
        faults.fail_over(primary, standby, 9)
        wait_for_all_on(standby)
        results = {style: interrupt(run, style) for style, run in runs.items()}

    for style, result in results.items():
        assert not disagreements(result, probe, Database(standby, databases[style].name)), style
        restart, failover = result["outages"]
        assert restart["over"] and restart["length_s"] >= 3, style
        assert failover["over"] and failover["length_s"] >= 9, style
        assert failed_rules(result) == {"complete"} and total(result, "failed") == 0, style


@pytest.mark.slow
def test_a_load_that_meets_the_standby_goes_back_to_the_primary(new_cluster):
    primary = new_cluster()
    database = primary.new_database()
    standby = new_cluster({"log_connections": "on"}, standby_of=primary)
    load = start_orderstorm("load", "--db", either_host(database, standby), "-w", 2)
    load.wait_for_stderr("Loading 2 warehouses")
    with contextlib.closing(database.connect(autocommit=False)) as blocker:
        blocker.cursor().execute("LOCK TABLE order_line IN SHARE MODE")
        wait_until(lambda: database.sql("SELECT 1 FROM pg_locks WHERE NOT granted"), "the load")
        primary.stop("immediate")
    wait_until(lambda: "application_name=orderstorm" in standby.log.read_text(),
               "the load to reach the standby")
    time.sleep(2)
    primary.start()

    load.wait(0)
    assert database.value("SELECT count(*) FROM stock") == 200000
    assert_consistent(database)


@pytest.mark.slow
def test_a_database_that_turns_read_only_for_good(loaded_database):
    dsn = loaded_database.dsn
    run = start_run("--db", dsn, "--allow-outages", "--wait-scale", 0.05, "--duration", "1h",
                    "--drain-limit", "1s")
    loaded_database.sql(f"ALTER DATABASE {loaded_database.name} "
                        "SET default_transaction_read_only = on")
    before = time.time()
    wait_for_orders(run, loaded_database)
    faults.kill_backends(loaded_database, 100)
    after = time.time()
    time.sleep(3)

    result = interrupt(run)
    (outage,) = result["outages"]
    assert_lasts_to_the_end(result, outage, before, after)


def test_procedures_write_nothing_to_a_fenced_primary(loaded_database):
    written = ("SELECT (SELECT count(*) FROM pg_proc), (SELECT sum(d_next_o_id) FROM district), "
               "(SELECT sum(w_ytd) FROM warehouse)")
    before = loaded_database.sql(written)
    fenced = f"{loaded_database.dsn} options='-c default_transaction_read_only=on'"
    refusal = orderstorm("run", "--db", fenced, "--sql", "procedures", "--wait-scale", 0.01,
                         "--warmup", 0, "--duration", "1s", status=1).stderr

    assert "is read-only" in refusal
    assert loaded_database.sql(written) == before


def test_a_read_only_endpoint_is_refused_unless_the_mix_only_reads(loaded_database):
    reader = f"reader_of_{loaded_database.name}"
    loaded_database.sql(f"CREATE ROLE {reader} LOGIN SUPERUSER; "
                        f"ALTER ROLE {reader} SET default_transaction_read_only = on")
    options = ("--db", loaded_database.dsn, "--db", loaded_database.dsn_for(reader),
               "--wait-scale", 0.01, "--warmup", 0, "--duration", "2s")

    refusal = orderstorm("run", *options, status=1).stderr
    assert "Measuring" not in refusal
    assert "read-only" in refusal and reader in refusal[refusal.rindex("orderstorm:"):]

    result = run_soundly("result", *options, "--mix", "order_status=1,stock_level=1")
    assert result["outages"] == [] and total(result, "committed") > 0


@pytest.mark.slow
def test_an_outage_does_not_excuse_a_later_wait_for_a_synchronous_standby(new_cluster):
    primary = new_cluster()
    database = load_into(primary)
    standby = new_cluster(standby_of=primary)
    faults.change_setting(primary, "synchronous_standby_names", "*")
    run = start_run("--db", database.dsn, "--allow-outages", "--wait-scale", 0.02,
                    "--duration", "12s", "--drain-limit", "1s")
    wait_for_seconds(1)
    faults.kill_backends(database, 100)
    wait_for_seconds(4)
    before = time.time()
    wait_for_orders(run, database)
    standby.stop("immediate")
    after = time.time()

    run.wait(3)
    result = read_result("result")
    (outage,) = result["outages"]
    assert outage["over"] and span_of(outage).end_s < after - started_at(result)
    assert_lasts_to_the_end(result, result["stalls"][-1], before, after)
    casualties = {rule for rule in ("unknown", "unfinished") if total(result, rule)}
    assert casualties and casualties <= failed_rules(result)


def test_rare_writes_among_reads_are_no_stall(loaded_database):
    result = run_soundly("result", "--db", loaded_database.dsn, "--wait-scale", 0, "--warmup", 0,
                         "--duration", "2s", "--mix", "payment=1,stock_level=999",
                         "--connections", 1)

    slowest_s = max(each[figure]["max"] for each in result["transactions"].values()
                    for figure in ("latency_us", "open_at_end_us")) / 1e6
    for stall in map(span_of, result["stalls"]):
        assert min(stall.end_s, result["measured_s"]) - stall.start_s < slowest_s + 0.1


def test_a_short_lock_is_a_stall_with_a_warning(loaded_database):
    loaded_database.sql(CREATE_TABLES)
    with Probe(loaded_database.dsn) as probe:
        run = start_run("--db", loaded_database.dsn, "--wait-scale", 0.005, "--duration", "1h")
        wait_for_seconds(1)
        faults.lock_out_writers(loaded_database, 2)
        wait_for_orders(run, loaded_database)
        time.sleep(1)
        result = interrupt(run)

    assert not disagreements(result, probe, loaded_database)
    assert result["outages"] == [] and failed_rules(result) == {"complete"}
    assert all(stall["over"] for stall in result["stalls"])
    assert max(stall["length_s"] for stall in result["stalls"]) >= 1.9
    warning = finding(result, "stalls")
    assert warning["status"] == "warn"
    assert all(word in warning["detail"] + warning["remedy"] for word in ("understate", "--rate"))

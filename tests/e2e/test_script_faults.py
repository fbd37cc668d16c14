"""Scripts that fail, and databases that fail under them."""
import signal
from pathlib import Path

import pytest

from harness.accounts import total
from harness.faults import turn_read_only
from harness.pooler import pooler
from harness.postgres import Database
from harness.programs import (assert_sound_but_for_noise, failed_rules, is_sanitized, orderstorm,
                              read_result, start_orderstorm, wait_for_seconds)
from harness.proxy import Proxy
from harness.waiting import wait_until

OURS = ("FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name ~ '^orderstorm'")
COUNT = "\\set n :n + 1\n"
DRAW = "\\set r random(1, 1000000000)\n"
INSERT = "INSERT INTO log VALUES (:client_id, :n, :r);\n"
# The first time only: a sequence survives a rollback.
KILL_ONCE = "SELECT pg_terminate_backend(pg_backend_pid()) WHERE nextval('turn') = 1;\n"


def add_tables(database):
    database.sql("CREATE TABLE log (client int, n int, r int); CREATE SEQUENCE turn; "
                 "CREATE FUNCTION fail(code text) RETURNS void LANGUAGE plpgsql "
                 "AS $$ BEGIN RAISE 'planted' USING errcode = code; END $$")
    return database


@pytest.fixture
def database(empty_database):
    return add_tables(empty_database)


def arguments(dsn, options, scripts):
    for name, text in scripts.items():
        Path(f"{name}.sql").write_text(text)
    return ("pgbench", "--db", dsn, "--out", "result", "--random-seed", 7, "-D", "n=0", "-D", "r=0",
            *(f"--file={name}.sql" for name in scripts), *options)


def run(dsn, *options, status=None, **scripts):
    """Without a status, expects a sound run."""
    finished = orderstorm(*arguments(dsn, options, scripts), status=status)
    result = read_result("result")
    if status is None:
        assert_sound_but_for_noise(finished, result)
    return result


def outcomes(result, script="s"):
    counts = result["whole_run"][script]
    return {name: counts[name] for name in
            ("committed", "failed", "unknown", "unfinished", "retries") if counts[name]}


def samples(result):
    return {group["sqlstate"]: group["sample"] for group in result["errors"]}


def logged(database, column="n"):
    return [value for value, in database.sql(f"SELECT {column} FROM log ORDER BY n")]


@pytest.mark.parametrize("protocol", ["simple", "extended", "prepared"])
def test_a_client_goes_on_after_any_error(database, protocol):
    faults = ["SELECT fail('08006');", "SELECT * FROM missing;", "SELECT fail('40001');",
              "SET TRANSACTION READ ONLY; DELETE FROM log;", "\\set x 1 / 0",
              "SELECT 1 AS x WHERE false \\gset", "COPY log FROM STDIN;", "COPY log TO STDOUT;",
              "\\set stays_open true"]
    branches = "".join(f"\\elif :n = {2 * place + 1}\n{fault}\n"
                       for place, fault in enumerate(faults))
    script = (f"{COUNT}\\set stays_open false\nBEGIN;\n{INSERT}\\if false\n{branches}\\endif\n"
              "\\if not :stays_open\nCOMMIT;\n\\endif\n")
    result = run(database.dsn, "-M", protocol, "-t", 2 * len(faults), status=3, s=script)

    assert outcomes(result) == {"committed": len(faults), "failed": len(faults)}
    assert logged(database) == list(range(2, 2 * len(faults) + 1, 2))
    assert failed_rules(result) == {"failed"} and not result["outages"]
    assert set(samples(result)) == {"08006", "42P01", "40001", "25006", "OS000"}
    assert samples(result)["42P01"] == 's.sql:9: relation "missing" does not exist'
    assert samples(result)["OS000"].startswith("s.sql:15: ")


def test_a_pipeline_that_fails_leaves_nothing(database):
    script = (f"{COUNT}\\startpipeline\nBEGIN;\n{INSERT}SELECT 1 / (:n::int - 1);\nCOMMIT;\n"
              "\\syncpipeline\n\\set x 1 / (:n - 2)\n\\endpipeline\n")
    result = run(database.dsn, "-M", "prepared", "-t", 4, status=3, s=script)

    assert outcomes(result) == {"committed": 2, "failed": 2} and logged(database) == [3, 4]
    assert samples(result)["22012"].startswith("s.sql:5: ")


def test_a_retry_repeats_the_draws_but_not_the_variables(database):
    script = (f"{COUNT}{DRAW}{INSERT}"
              "SELECT fail('40P01') WHERE :n IN (1, 3, 4, 5);\n")
    result = run(database.dsn, "--max-tries", 3, "-t", 3, s=script)

    assert outcomes(result) == {"committed": 2, "failed": 1, "retries": 3}
    draws = logged(database, "r")
    assert [draws.index(draw) for draw in draws] == [0, 0, 2, 2, 2, 5]


@pytest.mark.parametrize("bad", ["SELECT fail('55P03');", "\\set x 1 / 0"])
def test_only_a_script_that_always_fails_stops_the_run(database, bad):
    finished = orderstorm(*arguments(database.dsn, ("-T", 600, "-c", 2), {
        "bad": f"-- a comment\n{bad}\n",
        "poor": f"{COUNT}SELECT fail('42501') WHERE :n % 20 <> 0;\n"}), status=(1, 3))

    assert "never completed: bad.sql:2: " in finished.stdout + finished.stderr


@pytest.mark.parametrize("script, expected, rows", [
    (f"BEGIN;\n{INSERT}{KILL_ONCE}COMMIT;\n", {"committed": 2, "retries": 1}, [2, 3]),
    (f"{INSERT}BEGIN;\n{KILL_ONCE}COMMIT;\n", {"committed": 1, "unknown": 1}, [1, 2]),
], ids=["nothing committed", "a part committed"])
def test_a_lost_script_runs_again_only_if_nothing_committed(database, script, expected, rows):
    result = run(database.dsn, "-M", "prepared", "-t", 2, status=3, s=COUNT + script)

    assert outcomes(result) == expected and logged(database) == rows
    assert result["outages"]


def test_a_script_that_outsleeps_its_session_fails_at_the_second_time(database):
    script = "BEGIN \\; SET LOCAL idle_in_transaction_session_timeout = 1;\n\\sleep 300ms\nEND;\n"
    result = run(database.dsn, "-t", 1, status=3, s=script)

    assert outcomes(result)["failed"] == 1 and "25P03" in samples(result)


def test_a_commit_without_an_answer_is_unknown(database):
    with Proxy.before(database.cluster) as proxy:
        losses = iter([False, True])
        proxy.loses_commit = lambda sent_bytes: next(losses, False)
        result = run(proxy.dsn_for(database), "-t", 3, status=3,
                     s=f"{COUNT}BEGIN;\n{INSERT}COMMIT;\n")

    assert outcomes(result) == {"committed": 2, "unknown": 1} and logged(database) == [1, 2, 3]


def test_a_script_that_only_reads_is_run_again(database):
    with database.connect(autocommit=False) as holder:
        holder.cursor().execute("LOCK log")
        process = start_orderstorm(*arguments(database.dsn, ("-t", 1), {"s": "SELECT n FROM log;"}))
        wait_until(lambda: database.sql(
            f"SELECT pg_terminate_backend(pid) {OURS} AND wait_event = 'relation'"), "its wait")
    holder.close()
    process.wait(3)

    assert outcomes(read_result("result")) == {"committed": 1, "retries": 1}


@pytest.mark.threads
def test_a_connection_for_each_transaction_is_no_outage(database):
    result = run(database.dsn, "-C", "-M", "prepared", "-c", 4, "-j", 2, "-t", 5,
                 s=f"{COUNT}INSERT INTO log VALUES (:client_id, :n, pg_backend_pid());\n")

    assert outcomes(result) == {"committed": 20} and not result["outages"]
    assert database.sql("SELECT count(DISTINCT r), count(DISTINCT (client, n)), max(n) "
                        "FROM log") == [(20, 20, 5)]


def test_a_statement_at_the_drain_limit_is_cancelled(database):
    script = (f"\\startpipeline\nSELECT pg_sleep(600);\n\\syncpipeline\n"
              f"SELECT pg_sleep(600);\n{INSERT}\\endpipeline\n")
    result = run(database.dsn, "-M", "extended", "-T", 1, "--drain-limit", "100ms", status=3,
                 s=script)

    assert outcomes(result) == {"unknown": 1}
    assert database.value(f"SELECT count(*) {OURS} AND wait_event = 'PgSleep'") == 0
    assert not logged(database)


def test_large_results_and_chatter_do_not_grow_the_agent(database):
    script = ("LISTEN chatter;\nSELECT repeat('x', 1000) AS last FROM generate_series(1, 30000) "
              "\\aset\nDO $$ BEGIN FOR i IN 1..3000 LOOP RAISE NOTICE 'chatter'; "
              "PERFORM pg_notify('chatter', i || repeat('x', 1000)); END LOOP; END $$;\n"
              "INSERT INTO log (n) VALUES (length(':last'));\n")
    finished = orderstorm(*arguments(database.dsn, ("-t", 2), {"s": script}), status=None)

    assert logged(database) == [1000, 1000] and "chatter" not in finished.stderr
    assert_sound_but_for_noise(finished, read_result("result"))
    (agent,) = read_result("result")["agents"]
    assert is_sanitized() or agent["peak_rss_bytes"] < 28 << 20


def test_a_result_that_has_once_been_large_is_streamed_again(database):
    """The first passes are streamed, the next read whole, and the last four have 12 to 48 MB."""
    script = (COUNT + "\\set rows CASE WHEN :n > 10 THEN 12000 * (:n - 10) ELSE :n END\n"
              "SELECT i AS r, repeat('x', 1000) FROM generate_series(1, :rows) AS i \\aset\n"
              + INSERT)
    result = run(database.dsn, "-t", 14, s=script)

    assert [last for (last,) in database.sql("SELECT r FROM log ORDER BY n")] == [
        *range(1, 11), 12000, 24000, 36000, 48000]
    assert is_sanitized() or result["agents"][0]["peak_rss_bytes"] < 45 << 20


def test_a_pipeline_larger_than_the_buffers_does_not_jam(database):
    script = ("SELECT repeat('x', 100000) AS big \\gset\n\\startpipeline\n"
              + "SELECT :big::text;\n" * 100 + INSERT + "\\endpipeline\n")
    result = run(database.dsn, "-M", "prepared", "-t", 2, s=script)

    assert outcomes(result) == {"committed": 2} and logged(database) == [0, 0]


@pytest.mark.parametrize("mode, protocol", [("session", "prepared"), ("transaction", "extended")])
def test_scripts_through_a_pooler(database, mode, protocol):
    with pooler(database, mode, 5) as dsn:
        result = run(dsn, "-M", protocol, "-c", 3, "-t", 10,
                     s=f"{COUNT}BEGIN;\n{INSERT}{INSERT}COMMIT;\n")

    assert outcomes(result) == {"committed": 30} and len(logged(database)) == 60


@pytest.mark.slow
def test_a_read_only_server_serves_readers_and_is_an_outage_for_writers(new_cluster):
    primary = new_cluster()
    database = add_tables(primary.new_database())
    standby = Database(new_cluster(standby_of=primary), database.name)
    assert outcomes(run(standby.dsn, "-t", 5, s="SELECT count(*) FROM log;")) == {"committed": 5}
    Path("result").rename("of-standby")

    process = start_orderstorm(*arguments(database.dsn, ("-T", 600, "-c", 2, "-R", 200),
                                          {"s": COUNT + INSERT}))
    wait_until(lambda: logged(database), "the first row")
    wait_for_seconds(1)
    turn_read_only(primary, 2)
    before = len(logged(database))
    wait_until(lambda: len(logged(database)) > before + 20, "rows after the outage")
    process.signal(signal.SIGINT)
    process.wait(130)

    result = read_result("result")
    assert result["outages"] and total(result, "failed") == total(result, "unknown") == 0
    assert total(result, "committed") == len(logged(database))

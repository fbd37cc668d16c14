"""Ways to reach a database: several endpoints, several hosts, passwords, TLS and poolers."""
import contextlib
import signal
import socket
import subprocess
from pathlib import Path
from urllib.parse import quote

import psycopg2
import pytest

from harness.accounts import assert_exact_accounts
from harness.campaign import wait_for_orders
from harness.pooler import pooler
from harness.postgres import Cluster, hand_to_server
from harness.programs import failed_rules, orderstorm, read_result, run_soundly, start_run

BRIEF = ("--wait-scale", 0.002, "--warmup", 0, "--duration", "1s")
PASSWORD = "s3cr3t 'x\\y\":@/%é"


@pytest.mark.parametrize("routing, warehouses", [("ranges", [[1], [2]]),
                                                 ("spread", [[1, 2], [1, 2]])])
def test_several_endpoints_share_the_work(loaded_database, routing, warehouses):
    loaded_database.sql("ALTER TABLE history ADD via text; ALTER TABLE history ALTER via "
                        "SET DEFAULT current_setting('application_name')")
    result = run_soundly("result", *BRIEF, "--routing", routing, "--threads", 1,
                         *(f"--db={loaded_database.dsn} application_name={name}" for name in "ab"))

    assert_exact_accounts(loaded_database, result)
    assert [used for used, in loaded_database.sql(
        "SELECT array_agg(DISTINCT h_w_id) FROM history WHERE via IS NOT NULL GROUP BY via "
        "ORDER BY via")] == warehouses
    counts = [endpoint["new_orders"] for endpoint in result["endpoints"]]
    assert min(counts) > 0
    orders = result["transactions"]["new_order"]
    assert sum(counts) == orders["committed"] + orders["rolled_back"]


@pytest.mark.threads
def test_a_first_host_that_never_answers_is_passed_over(cluster, loaded_database):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = run_soundly("result", *BRIEF, "--db", (
            f"{loaded_database.dsn} host=127.0.0.1,{cluster.folder} connect_timeout=2 "
            f"port={silent.getsockname()[1]},{cluster.port} target_session_attrs=read-write"))

    assert_exact_accounts(loaded_database, result)


@pytest.fixture(scope="module")
def guarded():
    """A loaded database that TCP clients reach only with TLS and SCRAM, as the role "bench"."""
    with Cluster(tcp=True) as server:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", "-keyout",
                        "server.key", "-out", "server.crt"], cwd=server.data, check=True,
                       capture_output=True, timeout=60)
        hand_to_server(server.data / "server.key")
        (server.data / "pg_hba.conf").write_text(
            "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n")
        server.configure({"ssl": "on"})
        server.restart()
        server.admin.sql("CREATE ROLE bench LOGIN PASSWORD %s", (PASSWORD,))
        database = server.new_database()
        database.sql("GRANT ALL ON SCHEMA public TO bench")
        orderstorm("load", "--db", database.dsn_for("bench"), "-w", 1)
        yield database


def private_file(name, text):
    Path(name).write_text(text)
    Path(name).chmod(0o600)
    return Path(name).resolve()


@pytest.mark.parametrize("way", ["uri", "keywords", "variables", "pgpass", "service", "config"])
def test_a_password_works_and_shows_nowhere(guarded, way):
    port, authority = guarded.cluster.port, guarded.cluster.data / "server.crt"
    keywords = f"host=localhost port={port} user=bench dbname={guarded.name}"
    uri = f"postgres://bench:{quote(PASSWORD, safe='')}@localhost:{port}/{guarded.name}"
    escaped = PASSWORD.replace("\\", "\\\\")
    pgpass = private_file("pgpass", "*:*:*:bench:" + escaped.replace(":", "\\:"))
    services = private_file("services", "\n".join(["[tpcc]", *keywords.split(),
                                                   f"password={PASSWORD}"]))
    options, variables = {
        "uri": (("--db", uri), {}),
        "keywords": (("--db", keywords + " password='" + escaped.replace("'", "\\'") + "'"), {}),
        "variables": ((), {"PGHOST": "localhost", "PGPORT": port, "PGUSER": "bench",
                           "PGDATABASE": guarded.name, "PGPASSWORD": PASSWORD}),
        "pgpass": (("--db", keywords), {"PGPASSFILE": pgpass}),
        "service": (("--db", "service=tpcc"), {"PGSERVICEFILE": services}),
        "config": (("--config", private_file("a.ini", f"db = {uri}")), {}),
    }[way]
    run = start_run(*BRIEF, "--duration", "10m", *options,
                    env={"PGSSLMODE": "verify-full", "PGSSLROOTCERT": authority, **variables})
    seen = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in run.family()]
    wait_for_orders(run, guarded)
    run.signal(signal.SIGINT)
    finished = run.wait(130)

    result = read_result("result")
    assert failed_rules(result) == {"complete"} and result["reconciliation"]["growth"] > 0
    seen += [str(finished).encode(), *(path.read_bytes() for path in Path("result").iterdir())]
    assert not [text for text in seen if b"s3cr3t" in text]


@pytest.mark.parametrize("pattern", [
    "postgres://bench:s3cr3t@127.0.0.1:{port}/postgres",
    "postgres://bench:s3cr3t%zz@127.0.0.1:{port}/postgres",
    "postgres://bench:x@s3cr3t@127.0.0.1:{port}/postgres",
    "postgres://127.0.0.1:x/s3cr3t@127.0.0.1:{port}/postgres",
    "postgres://bench:s3cr3t@[::1:{port}/postgres",
    "postgre://bench:s3cr3t@127.0.0.1:{port}/postgres",
    "host=127.0.0.1 port={port} user=bench password=x s3cr3t",
    "host=127.0.0.1 port={port} user=bench password='s3cr3t",
    "host=127.0.0.1 port={port} user= password=s3cr3t",
    "host=127.0.0.1;port={port};password=s3cr3t",
])
def test_a_wrong_or_malformed_string_is_not_repeated(guarded, pattern):
    finished = orderstorm("run", "--db", pattern.format(port=guarded.cluster.port), status=1)

    assert "orderstorm: " in finished.stderr and "s3cr3t" not in str(finished)


def test_a_pooler_in_session_mode(loaded_database):
    with pooler(loaded_database, "session", 20) as dsn:
        assert_exact_accounts(loaded_database, run_soundly("result", "--db", dsn, *BRIEF))


@pytest.mark.slow
def test_a_pooler_that_is_slow_to_open_sessions_is_waited_for(loaded_database):
    with pooler(loaded_database, "session", 20, "connect_query='SELECT pg_sleep(6)'") as dsn:
        orderstorm("run", "--db", dsn, *BRIEF, "--connections", 2, "--agents", 1)


def test_steps_take_turns_in_a_small_session_pool(loaded_database):
    with pooler(loaded_database, "session", 1) as dsn:
        finished = orderstorm("check", "--db", dsn, "--no-prepare", "--connections", 2)

    assert "Consistent" in finished.stdout and "waiting" not in finished.stderr


def test_a_load_leaves_the_timeouts_of_a_pooled_session(empty_database):
    empty_database.sql(f"ALTER DATABASE {empty_database.name} SET statement_timeout = '1h'")
    with pooler(empty_database, "transaction", 1) as dsn:
        orderstorm("load", "--db", dsn, "-w", 1, "--connections", 1)
        with contextlib.closing(psycopg2.connect(dsn)) as other, other.cursor() as cursor:
            cursor.execute("SHOW statement_timeout")
            assert cursor.fetchall() == [("1h",)]


@pytest.mark.slow
def test_a_session_pool_that_is_too_small_is_named(loaded_database):
    with pooler(loaded_database, "session", 5) as dsn:
        message = orderstorm("run", "--db", dsn, *BRIEF, "--connections", 8, "--agents", 1,
                             "--mix", "order_status=1", status=1).stderr

    assert "8 connections: only 5 opened" in message and "default_pool_size" in message


def test_every_command_works_through_transaction_pooling(empty_database):
    with pooler(empty_database, "transaction", 3) as dsn:
        where = ("--db", dsn, "--schema", "Pooled", "--no-prepare")
        orderstorm("load", *where, "-w", 1)
        for sql, isolation in (("pipelined", "repeatable-read"), ("procedures", "serializable"),
                               ("interactive", "read-committed")):
            # More connections than the server itself would take.
            assert run_soundly(sql, *where, *BRIEF, "--sql", sql, "--isolation", isolation,
                               "--connections", 120)["nopm"] > 0
        assert "Consistent" in orderstorm("check", *where).stdout
        orderstorm("drop", *where)


def test_transaction_pooling_without_no_prepare_names_the_option(loaded_database):
    with pooler(loaded_database, "transaction", 2) as dsn:
        finished = orderstorm("run", "--db", dsn, *BRIEF, "--connections", 8, status=(1, 3))

    assert "--no-prepare" in finished.stderr and "max_prepared_statements" in finished.stderr

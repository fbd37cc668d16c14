"""A job outlasts its password, and --password-command renews it."""
from pathlib import Path

import pytest

from harness.postgres import Cluster
from harness.programs import (finding, journal_records, orderstorm, read_result, start_orderstorm,
                              start_run, wait_for_seconds, wait_soundly)

SAMPLE_KEY = bytes([7 << 3 | 2])  # starts a journal record that holds a sample of the server
EXPIRE = "ALTER ROLE guarded VALID UNTIL '2000-01-01'"
SESSIONS = "FROM pg_stat_activity WHERE usename = 'guarded'"


@pytest.fixture(scope="module")
def server():
    with Cluster() as cluster:
        (cluster.data / "pg_hba.conf").write_text(
            "local all guarded scram-sha-256\nlocal all all trust\n")
        cluster.restart()
        cluster.admin.sql("CREATE ROLE guarded LOGIN SUPERUSER")
        yield cluster


def set_password(server, password):
    server.admin.sql("ALTER ROLE guarded PASSWORD %s VALID UNTIL 'infinity'", [password])


@pytest.fixture(scope="module")
def database(server, tmp_path_factory):
    """Its password expires in the load's first step, which also spoils its own session."""
    database = server.new_database()
    set_password(server, "first")
    script = tmp_path_factory.mktemp("load") / "before.sql"
    script.write_text(f"{EXPIRE}; SET default_transaction_read_only = on")
    orderstorm("load", "--db", database.dsn_for("guarded") + " password=first", "-w", 1,
               "--connections", 3, "--before-load", script)
    return database


def test_a_load_outlasts_its_password(database):
    assert database.value("SELECT count(*) FROM stock") == 100000
    assert database.value("SELECT rolvaliduntil < now() FROM pg_roles WHERE rolname = 'guarded'")


def test_a_run_outlasts_its_password(server, database):
    set_password(server, "first")
    run = start_run("--db", database.dsn_for("guarded") + " password=first", "--duration", "5s",
                    "--wait-scale", "0.01", "--connections", 2)
    wait_for_seconds(1)
    server.admin.sql(EXPIRE)

    assert server.admin.value(f"SELECT count(*) {SESSIONS}") == 3
    wait_soundly(run)
    assert finding(read_result("result"), "reconciliation")["status"] == "pass"
    records = journal_records(Path("result/journal").read_bytes())
    assert sum(record.startswith(SAMPLE_KEY) for record in records) >= 3


def test_the_command_renews_the_password_after_failing_for_a_while(server, database):
    set_password(server, "hush 'one\\")
    Path("token").write_text("hush 'one\\\r\n")
    run = start_orderstorm("run", "--out", "result", "--warmup", 0, "--duration", "8s",
                           "--db", database.dsn_for("guarded") + " password=overridden",
                           "--wait-scale", "0.01", "--connections", 2, "--password-command",
                           "cat /proc/$$/cmdline /proc/$PPID/cmdline >>seen; cat token # hush")
    run.wait_for_stderr("Measuring for")
    wait_for_seconds(1)
    Path("token").unlink()
    set_password(server, "hush two")
    server.admin.sql(f"SELECT pg_terminate_backend(pid) {SESSIONS}")
    run.wait_for_stderr("the last password stays in use")
    Path("token").write_text("hush two\n")
    finished = run.wait()

    assert "--password-command works again" in finished.stderr
    assert finding(read_result("result"), "reconciliation")["status"] == "pass"
    assert "hush" not in finished.stdout + finished.stderr
    assert "hush" not in orderstorm("report", "result", "--verbose", status=(0, 3)).stdout
    for path in [Path("seen"), *Path("result").iterdir()]:
        assert b"hush" not in path.read_bytes(), path


@pytest.mark.parametrize("command, cause", [
    ("echo hush; echo hush >&2; exit 3", "status 3"),
    ("hush-is-no-program", "not found"),
    ("true hush", "printed nothing"),
    ("echo hush; echo hush", "more than one line"),
    ("yes hush", "more than 65535 bytes"),
    ("echo hush", "with a fresh password from --password-command"),
])
def test_a_bad_command_is_an_error_at_the_start(server, command, cause):
    finished = orderstorm("check", "--db", server.admin.dsn_for("guarded"),
                          "--password-command", command, status=1)

    assert cause in finished.stderr and "hush" not in finished.stderr


@pytest.mark.parametrize("secret", ["postgres://me:hunter2@db/shop", "postgresql://me:hun@ter2@db",
                                    "host=db password=hunter2", "password = 'a hunter2'",
                                    "postgres://db/shop?password=hunter2&user=me",
                                    pytest.param(f"postgres://me:{'hunter2' * 200}@db", id="long")])
def test_a_connection_string_in_the_wrong_place_is_not_repeated(secret):
    for words in (("study",), ("pgbench", "-f"), ("run", "--config"), ("run", "--script"),
                  ("run", "--hosts"), ("run", "--duration"), ("run", "--require"), ("report",),
                  ("trend",), ("compare", "a"), ("run", "--format", "junit", "--hosts-file")):
        finished = orderstorm(*words, secret, status=(1, 2))
        assert "ter2" not in finished.stdout + finished.stderr, words


def test_a_connection_string_in_a_free_text_is_not_stored():
    secret = "postgres://me:hunter2@db/shop"
    Path("s.sql").write_text("SELECT 1;")
    finished = orderstorm("run", "--simulate", "1ms", "--script", "s.sql", "--duration", "1s",
                          "--label", secret, "--tag", f"db={secret}", "--define", f"db={secret}",
                          "--warmup", 0, "--out", "result", status=(0, 3))
    assert "me:***@db" in finished.stdout and "ter2" not in finished.stdout
    files = [path for path in Path("result").rglob("*") if path.is_file()]
    assert len(files) > 4 and not [path for path in files if b"ter2" in path.read_bytes()]


def test_a_study_and_a_search_store_no_password_and_still_resume():
    secret = "postgres://me:hunter2@db/shop"
    Path("s.sql").write_text("SELECT 1;")
    Path("t.ini").write_text(f"repeat = 1\ndescription = on {secret}\n[variant a]\n"
                             f"[variant b]\ndescription = {secret}\ndefine = v={secret}\n")
    common = ("--simulate", "1ms", "--script", "s.sql", "--define", f"db={secret}", "--warmup", 0,
              "--duration", "1s", "--label", secret)
    for words in [("study", "t.ini"), ("search", "--sweep", "connections=1", "--settle", 0)] * 2:
        finished = orderstorm(*words, *common, "--out", f"out/{words[0]}", status=(0, 3))
        assert "ter2" not in finished.stdout + finished.stderr
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert len(files) > 20 and not [path for path in files if b"ter2" in path.read_bytes()]

"""The program under the name pgbench, with the real one as the oracle."""
import fcntl
import getpass
import os
import pty
import random
import re
import select
import signal
import statistics
import termios
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.pgbench import (as_pairs, call, first_tps, linked_pgbench, masked, progress_rows,
                             real_pgbench)
from harness.programs import Process, orderstorm, read_result

SCRIPTS = {
    "branching": "\\set a random(1, 2)\n\\if :a = 1\n  SELECT 1\n as x \\gset\n\\elif :a = 3\n"
                 "\\sleep 1 ms\n\\else\nSELECT :a;\n\\endif\n",
    "sleeping": "\\sleep 2 ms\nSELECT 1;\n",
    "conflicting": "SELECT fail('40001') WHERE nextval('turn') % 4 < 2;\n",
    "deadlocking": "SELECT 1;\nSELECT fail('40P01') WHERE nextval('turn') % 5 = 0;\n",
    "failing": "SELECT fail('22012') WHERE nextval('turn') % 5 = 0;\n",
}
EXTRAS = [("-r",), ("-C",), ("-M", "prepared"), ("--max-tries", 3), ("--failures-detailed",),
          ("-R", 400), ("-L", 2000), ("-l",), ("-f", "sleeping.sql@2"), ("--jobs=9",)]


@pytest.fixture
def database(empty_database):
    empty_database.sql("CREATE SEQUENCE turn; CREATE FUNCTION fail(code text) RETURNS void "
                       "LANGUAGE plpgsql AS $$ BEGIN RAISE 'planted' USING errcode = code; END $$")
    for name, text in SCRIPTS.items():
        Path(f"{name}.sql").write_text(text)
    return empty_database


def under_both(database, *flags, **options):
    for program in real_pgbench(), linked_pgbench():
        database.sql("ALTER SEQUENCE turn RESTART")
        yield call(program, database.dsn, *flags, **options)


def shape_of(logs):
    return {name: Counter(len(row) for row in rows) for name, rows in logs.items()}


@pytest.mark.parametrize("seed", range(8))
def test_generated_command_lines_give_the_same_lines_and_logs(database, seed):
    generator = random.Random(seed)
    flags = [word for extra in EXTRAS if generator.random() < 0.5 for word in extra]
    (theirs, their_logs), (ours, our_logs) = under_both(
        database, "-n", "-f", "branching.sql", "-c", 3, "-t", 20, *flags)

    assert masked(ours.stdout) == masked(theirs.stdout), flags
    assert "actually processed: 60/60" in ours.stdout
    assert shape_of(our_logs) == shape_of(their_logs)
    assert not Path("results").exists()


@pytest.mark.parametrize("script, tries", [("conflicting", 2), ("deadlocking", 1)])
def test_failures_and_retries_are_counted_alike(database, script, tries):
    (theirs, their_logs), (ours, our_logs) = under_both(
        database, "-nrl", "-t", 40, "-f", f"{script}.sql", "--max-tries", tries, "--failures-det")

    def counts(stdout):
        return (re.findall(r"^(?:total )?number of.*", stdout, re.M),
                re.findall(r"^ +[\d.]+ +(\d+) +(\d+)? ?", stdout, re.M))

    def endings(logs):
        return [(row[:2], row[2].isdigit() or row[2], row[6:]) for row in logs["pgbench_log.PID"]]

    assert counts(ours.stdout) == counts(theirs.stdout)
    assert "failed transactions: 0 " not in ours.stdout
    assert endings(our_logs) == endings(their_logs)


def test_a_fleets_summary_is_what_its_log_adds_up_to(database):
    Path("fleet.ini").write_text("agents = 2\n")
    began = time.time()
    ours, logs = call(linked_pgbench(), "-nl", "-c", 4, "-T", 2, "-P", 1, "-R", 200, "-f",
                      "sleeping.sql", "--log-prefix=x", "--progress-timestamp", database.dsn,
                      env={"ORDERSTORM_PGBENCH_CONFIG": "fleet.ini"})

    assert {name: {row[0] for row in rows} for name, rows in logs.items()} == {
        "x.PID": {"0", "1"}, "x.PID.1": {"2", "3"}}
    rows = [list(map(int, row)) for rows in logs.values() for row in rows]
    said = as_pairs(ours.stdout)
    latencies_ms = [row[2] / 1000 for row in rows]
    assert int(said["number of transactions actually processed"]) == len(rows)
    for key, expected in (("latency average", statistics.fmean(latencies_ms)),
                          ("latency stddev", statistics.pstdev(latencies_ms)),
                          ("max", max(latencies_ms))):
        assert float(said[key].split()[0]) == pytest.approx(expected, rel=0.01, abs=0.002)
    lags_ms = [row[6] / 1000 for row in rows]
    assert list(map(float, re.findall(r"[\d.]+", said["rate limit schedule lag"]))) == (
        pytest.approx([statistics.fmean(lags_ms), max(lags_ms)], abs=0.001))
    assert all(began < row[4] + row[5] / 1e6 < time.time() for row in rows)
    (at_s, tps, _, _), _ = progress_rows(ours.stderr)
    ends_s = [row[4] + row[5] / 1e6 - at_s + 1 for row in rows]
    assert tps == pytest.approx(sum(end_s < 1 for end_s in ends_s), abs=3)
    # A transaction that ends after the interval counts only in part.
    assert sum(end_s < 1.999 for end_s in ends_s) <= 2 * first_tps(ours.stdout) <= len(rows)


def test_an_aggregated_log_holds_every_transaction_and_a_sampled_one_its_share(database):
    flags = ("-nl", "-f", "sleeping.sql", "-c", 4)
    (_, their_logs), (ours, logs) = under_both(database, *flags, "-T", 2, "--agg", 1, "-R", 5000,
                                               "-L", 20)

    (rows,) = logs.values()
    assert [len(row) for row in rows] == [len(their_logs["pgbench_log.PID"][0])] * 2
    said = as_pairs(ours.stdout)
    assert sum(int(row[1]) for row in rows) == int(
        said["number of transactions actually processed"])
    assert sum(int(row[10]) for row in rows) == int(
        said["number of transactions skipped"].split()[0]) > 0
    _, logs = call(linked_pgbench(), *flags, "-t", 250, "--sampling-rate", 0.2, database.dsn)
    assert 130 < len(logs["pgbench_log.PID"]) < 270


def test_a_log_that_cannot_be_written_is_an_error(database):
    process = Process("sh", "-c", 'ln -s /dev/full full.$$ && exec "$@"', "sh", linked_pgbench(),
                      "-nl", "--log-prefix=full", "-T", 30, "-f", "branching.sql", database.dsn)

    assert "No space left on device; make room" in process.wait(1, timeout_s=25).stderr


def test_a_log_without_a_folder_stops_the_command_before_any_load(database):
    for finished, _ in under_both(database, "-nl", "--log-prefix=missing/x", "-f", "failing.sql",
                                  status=1):
        assert "missing/" in finished.stderr and "tps" not in finished.stdout
        assert not database.value("SELECT is_called FROM turn")


def test_the_first_line_has_the_servers_own_version(database):
    ours, _ = call(linked_pgbench(), "-nf", "sleeping.sql", database.dsn)

    version = database.value("SHOW server_version")
    assert ours.stdout.splitlines()[0].endswith(f", server {version})")


@pytest.mark.parametrize("user_variable", ["", "named_by_variable"])
def test_the_default_database_is_not_named_after_the_role(new_cluster, user_variable):
    cluster = new_cluster()
    expected = user_variable or getpass.getuser()
    cluster.admin.sql("CREATE ROLE other SUPERUSER LOGIN")
    for name in {"other", expected} - {"postgres"}:
        cluster.admin.sql(f'CREATE DATABASE "{name}"')
    Path("where.sql").write_text(f"SELECT 1 / (current_database() = '{expected}')::int;")

    for program in real_pgbench(), linked_pgbench():
        call(program, "-nf", "where.sql", "-h", cluster.folder, "-p", cluster.port, "-U", "other",
             env={"PGUSER": user_variable})


@pytest.mark.parametrize("flags, status", [
    (("--version",), 0), (("--show-script", "sel"), 0), (("-b", "list"), 0), (("--bogus",), 1),
    (("-S",), 1), (("-T", 1, "-t", 1), 1), (("--log-prefix", "x"), 1), (("--pro", 1), 1),
    (("-l", "-T", 3, "--aggregate-interval", 2), 1), (("--progress-timestamp",), 1),
    (("-f", "missing.sql"), 1), (("-i", "-c", 2), 1), (("-q",), 1),
    (("-nf", "failing.sql"), 2), (("-nf", "deadlocking.sql"), 0)])
def test_exit_statuses_are_pgbenchs(database, flags, status):
    # pgbench takes --version only as its first argument.
    for program in real_pgbench(), linked_pgbench():
        assert call(program, *flags, database.dsn, status=None)[0].status == status


def test_errors_stop_the_run_or_are_its_result(database):
    flags = ("-nf", "failing.sql", "--failures-detailed", database.dsn)
    ours, _ = call(linked_pgbench(), *flags, "-t", 20, "--continue-on-error", "--verbose-errors")
    assert "number of other failures: 4 (20.000%)" in ours.stdout
    assert ours.stderr.count("client 0 got an error") == 4

    ours, _ = call(linked_pgbench(), *flags, "-T", 60, "--exit-on-abort", status=2)
    assert as_pairs(ours.stdout)["verdict"].startswith("not sound")
    assert "--exit-on-abort" in ours.stderr


def test_built_ins_have_pgbenchs_weights_lines_and_vacuum(database):
    call(real_pgbench(), "-i", "--partitions", 2, database.dsn)
    (theirs, _), (ours, _) = under_both(database, "-S", "-S", "-S", "-N", "-v", "-t", 100)

    assert masked(ours.stdout) == masked(theirs.stdout)
    assert ours.stdout.count("targets 25.0% of total") == 4
    updates = int(re.search(r"simple update>\n.*\n - (\d+)", ours.stdout)[1])
    assert database.value("SELECT count(*) FROM pgbench_history") == updates
    orderstorm("pgbench", "-S", "--out", "result", database.dsn, status=None)
    assert database.value("SELECT count(*) FROM pgbench_history") == updates
    assert read_result("result")["complete"]


def test_a_background_run_keeps_its_log_when_it_is_terminated(database):
    process = Process(linked_pgbench(), "-nl", "-P1", "-T60", "-f", "sleeping.sql", database.dsn)
    process.wait_for_stderr("progress: 1.0 s")
    process.signal(signal.SIGTERM)

    said = as_pairs(process.wait(130).stdout)
    lines = Path(f"pgbench_log.{process.pid}").read_text().splitlines()
    assert len(lines) >= int(said["number of transactions actually processed"]) > 0


@pytest.mark.parametrize("flags", [("-nf", "-"), ("-i", "-I", "dt")])
def test_a_terminal_is_asked_for_the_password(new_cluster, flags):
    cluster = new_cluster()
    cluster.admin.sql("CREATE ROLE guarded SUPERUSER LOGIN PASSWORD 'sesame'")
    (cluster.data / "pg_hba.conf").write_text("local all all scram-sha-256\n")
    cluster.restart()
    keyboard, terminal = pty.openpty()
    process = Process(linked_pgbench(), *flags,
                      cluster.admin.dsn_for("guarded"), stdin=terminal,
                      preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    if "-nf" in flags:
        os.write(keyboard, b"SELECT 1;\n\x04")
    shown = b""
    while b"Password: " not in shown:
        assert select.select([keyboard], [], [], 30)[0], process.stderr
        shown += os.read(keyboard, 1000)
    os.write(keyboard, b"sesame\n")

    finished = process.wait(0)
    os.close(keyboard)
    os.close(terminal)
    assert "sesame" not in finished.stdout + finished.stderr

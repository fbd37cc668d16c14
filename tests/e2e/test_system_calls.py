"""What a transaction costs in system calls. Unlike times, those counts repeat."""
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness.programs import CONTROLLER, Process

pytestmark = pytest.mark.build_independent  # LeakSanitizer cannot run under strace


def calls_of(database, transactions, *flags):
    Path("one.sql").write_text("SELECT 1;")
    shutil.rmtree("result", ignore_errors=True)
    Process("strace", "-f", "-c", "-o", "calls", CONTROLLER, "pgbench", "-n", "-f", "one.sql",
            "-t", transactions, "--out", "result", *flags, database.dsn).wait((0, 3))
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +\d+ +(\d+) +(?:\d+ +)?(\w+)$",
                      Path("calls").read_text(), re.M)
    return Counter({name: int(count) for count, name in rows})


def test_a_transaction_is_a_send_a_wait_and_a_read(empty_database):
    calls = calls_of(empty_database, 5000, "-M", "prepared")

    assert calls["sendto"] >= 5000
    assert {name for name, count in calls.items() if count > 2000} == {
        "sendto", "epoll_wait", "recvfrom", "total"}
    assert max(calls["sendto"], calls["recvfrom"]) < 5500


def test_a_client_sends_only_its_login_its_statement_and_its_farewell(empty_database):
    few, many = (calls_of(empty_database, 1, "-c", clients) for clients in (10, 70))

    assert many["sendto"] - few["sendto"] < 3.5 * 60


def test_logins_make_no_threads_of_their_own(empty_database):
    calls = calls_of(empty_database, 300, "-C")

    assert calls["connect"] >= 300 and calls["clone3"] + calls["clone"] < 100


def test_a_journal_that_does_not_reach_the_disk_fails_the_command(empty_database):
    Path("one.sql").write_text("SELECT 1;")
    finished = Process("strace", "-f", "-o", "calls", "-e", "trace=fdatasync", "-P",
                       Path("result", "journal").resolve(), "-e", "inject=fdatasync:error=EIO",
                       CONTROLLER, "pgbench", "-n", "-f", "one.sql", "-t", 1, "--out", "result",
                       empty_database.dsn).wait(1)

    assert "cannot write result/journal: Input/output error" in finished.stderr

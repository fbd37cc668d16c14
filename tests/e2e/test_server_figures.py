"""The server's figures in each output. tests/unit/report/test_server_figures.c has the sums."""
import json
import re
import signal
import urllib.request

import pytest

from harness.programs import (invent_result, orderstorm, read_intervals, read_result, start_run,
                              wait_for_seconds)
from harness.waiting import free_port, wait_until

WAL_POSITION = "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint"


def test_the_wal_lies_between_the_servers_own_positions(loaded_database):
    port = free_port()

    def wal_so_far():
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=60) as page:
            found = re.search(r"^orderstorm_server_wal_bytes_total (\S+)", page.read().decode(),
                              re.MULTILINE)
        return float(found[1]) if found else -1

    start = loaded_database.value(WAL_POSITION)
    run = start_run("--db", loaded_database.dsn, "--warmup", 0, "--duration", "5m",
                    "--connections", 2, "--metrics", f"127.0.0.1:{port}", "--verbose")
    wait_for_seconds(1)
    wait_until(lambda: wal_so_far() >= 0, "a first stretch between two samples")
    planted = 8 << 20
    loaded_database.sql("SELECT pg_logical_emit_message(true, 'x', repeat('x', %s))", [planted])
    wait_until(lambda: wal_so_far() >= planted, "the planted WAL")
    run.signal(signal.SIGINT)
    finished = run.wait()

    server = read_result("result")["server"]
    assert planted <= server["wal_bytes"] <= loaded_database.value(WAL_POSITION) - start
    assert "MiB of WAL" in " ".join(finished.stdout.split())


def test_the_outputs_agree_and_compare_gives_the_wal_for_each_transaction():
    invent_result("a", "--warehouses", 1000)
    invent_result("b", "--warehouses", 2000)
    a, b = (read_result(folder)["server"] for folder in "ab")
    # An invented server writes 9,000 bytes for each New-Order that commits, of 10 in 23 cards.
    assert a["wal_bytes_per_transaction"] == pytest.approx(9000 * 0.99 * 10 / 23, rel=0.02)
    assert a["full_page_images"] is None and a["statements"] is None
    rows = [row for row in read_intervals("a") if row["phase"] == "measured" and row["wal_bytes"]]
    assert sum(int(row["wal_bytes"]) for row in rows) == pytest.approx(a["wal_bytes"], abs=60)
    assert sum(int(row["checkpoints_timed"]) for row in rows) == a["checkpoints_timed"] == 1

    compared = json.loads(orderstorm("compare", "a", "b", "--format", "json").stdout)["server"]
    assert compared["wal_bytes"]["change_percent"] == pytest.approx(100, abs=2)
    assert compared["wal_bytes_per_transaction"]["b"] == pytest.approx(
        b["wal_bytes_per_transaction"])
    assert {wait["event"] for wait in compared["waits"]} == {"CPU", "IO: WALSync"}
    assert re.search(r"WAL per transaction +3\.\d+ KiB +3\.\d+ KiB",
                     orderstorm("compare", "a", "b").stdout)

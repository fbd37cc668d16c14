"""The CPU and disks of watched hosts, against the kernel's own counters."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.programs import (AGENT, orderstorm, read_intervals, read_result, run_soundly,
                              start_run, wait_for_seconds, wait_soundly)
from harness.waiting import free_port

SIMULATED = ("--simulate", "1ms", "-w", 100, "--warmup", 0)


def launched_here():
    return ("--launcher", "env PLACE={host}", "--listen", f"tcp://127.0.0.1:{free_port()}",
            "--agent-path", AGENT)


def sectors_written():
    return sum(int(path.parent.joinpath("stat").read_text().split()[6])
               for path in Path("/sys/block").glob("*/device"))


def test_a_busy_host_is_reported_beside_local_agents():
    spinners = [subprocess.Popen(["timeout", "60", "nice", "sh", "-c", "while :; do :; done"])
                for _ in range(os.cpu_count())]
    before = sectors_written()
    try:
        result = run_soundly("result", *SIMULATED, "--duration", "2s", "--watch-host", "db1",
                             *launched_here(), "--require", "host_cpu>90%")
    finally:
        for spinner in spinners:
            spinner.terminate()
            spinner.wait()

    (host,) = result["hosts"]
    assert [agent["name"] for agent in result["agents"]] == ["agent-1"]
    assert host["name"] == "db1" and 0.9 < host["cpu_share"] <= 1 - host["iowait_share"] + 1e-6
    if list(Path("/sys/block").glob("*/device")):
        assert 0 <= host["disk_write_bytes"] <= 1.5 * 512 * (sectors_written() - before)
    else:
        assert host["disk_write_bytes"] is None
    shares = [float(row["host_1_cpu_share"]) for row in read_intervals("result")[:2]]
    assert sum(shares) / 2 == pytest.approx(host["cpu_share"], abs=0.001)
    assert "CPU of db1" in Path("result/report.html").read_text()
    orderstorm("report", "result", "--require", "host_cpu<50%", status=3)


def test_a_lost_watcher_spoils_only_its_own_figures():
    run = start_run(*SIMULATED, "--duration", "4s", "--hosts", "a", "--watch-host", "db1",
                    "--watch-host", "db2", *launched_here())
    wait_for_seconds(1)
    (watcher,) = [pid for pid in run.family()
                  if b"--name\0db1\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    os.kill(watcher, signal.SIGKILL)
    wait_soundly(run)

    lost, kept = read_result("result")["hosts"]
    assert lost["cpu_share"] is None and 0 < kept["cpu_share"] <= 1
    orderstorm("report", "result", "--require", "host_cpu<=100%", status=3)


def test_an_agent_beside_the_database_watches_it_unasked(empty_database):
    Path("one.sql").write_text("SELECT pg_sleep(0.01);\n")
    result = run_soundly("result", "--db", empty_database.dsn, "--script", "one.sql", "--agents", 2,
                         "--warmup", 0, "--duration", "1500ms")

    (host,) = result["hosts"]
    assert host["name"] == os.uname().nodename and 0 < host["cpu_share"] <= 1


def test_a_host_that_cannot_be_watched_is_named_before_the_run():
    failed = orderstorm("run", *SIMULATED, "--watch-host", "db1", "--launcher", "false {host}",
                        "--listen", "tcp://127.0.0.1:0", status=1)

    assert "--watch-host: db1 did not start" in failed.stderr and not Path("results").exists()

"""Fleets launched on other machines, which here are network namespaces."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.accounts import assert_exact_accounts
from harness.network import LAPTOP_ADDRESS
from harness.programs import (AGENT, assert_no_second_lost_or_repeated, read_result,
                              wait_for_seconds, wait_soundly)

pytestmark = pytest.mark.privileged
SIMULATED = ("run", "--simulate", "2ms", "-w", 600, "--warmup", 0, "--out", "result")
LISTEN = ("--listen", f"tcp://{LAPTOP_ADDRESS}:7400")


def start_measuring(network, *options):
    run = network.start_orderstorm(*SIMULATED, *options)
    run.wait_for_stderr("Measuring for")
    wait_for_seconds(1)
    return run


def without_ssh(network):
    return ("--launcher", f"ip netns exec {network.prefix}{{host}}", "--agent-path", AGENT)


def test_load_run_and_check_from_a_laptop_that_the_hosts_cannot_reach(network, empty_database):
    network.filter("laptop", 'iif != "lo" ct state new drop')
    fleet = ("--db", empty_database.dsn, "--launcher", network.ssh, "--hosts", "a,root@b:2222,c")

    network.start_orderstorm("load", "-w", 3, *fleet).wait(0)
    sent = {path: path.stat().st_mtime_ns for path in network.folder.glob("?/.cache/*/*/*")}
    wait_soundly(network.start_orderstorm("run", *fleet, "--wait-scale", 0.005, "--warmup", 0,
                                          "--duration", "2s", "--out", "result", "--watch-host",
                                          "c"))
    assert "Consistent" in network.start_orderstorm("check", *fleet).wait(0).stdout

    result = assert_no_second_lost_or_repeated()
    assert_exact_accounts(empty_database, result)
    assert [agent["name"] for agent in result["agents"]] == ["a", "root@b:2222", "c"]
    assert [(host["name"], host["cpu_share"] > 0) for host in result["hosts"]] == [("c", True)]
    assert sum(path.name == "orderstorm-agent" for path in sent) == 3
    assert sent == {path: path.stat().st_mtime_ns for path in sent}
    network.wait_for_agents_to_end()

    (cached,) = network.folder.glob("a/.cache/*/*/orderstorm-agent")
    intact = cached.read_bytes()
    cached.write_bytes(b"damaged")
    assert "Consistent" in network.start_orderstorm("check", *fleet).wait(0).stdout
    assert cached.read_bytes() == intact


@pytest.mark.slow
def test_a_sent_agent_needs_no_library_of_its_host_and_ends_with_its_controller(network):
    run = start_measuring(network, "--launcher", network.ssh, "--hosts", "a,b", "--duration", "5m")

    (agent,) = network.agents("a")
    libraries = {line.split()[-1] for line in Path(f"/proc/{agent}/maps").read_text().splitlines()
                 if ".so" in line}
    assert libraries and all(path.startswith(str(network.folder)) for path in libraries)
    assert b"PRIVATE KEY" not in Path(f"/proc/{agent}/cmdline").read_bytes()
    os.kill(run.pid, signal.SIGKILL)
    network.wait_for_agents_to_end()


def test_a_host_that_fails_is_named_with_its_output(network):
    failure = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts",
                                       "a,b:23,c").wait(1)

    assert "b:23 did not start" in failure.stderr and "Connection refused" in failure.stderr
    network.wait_for_agents_to_end()
    assert not os.listdir()


def test_every_bad_host_is_reported_with_its_own_cause(network):
    network.replace_file("c", "/usr/bin/uname", "#!/bin/sh\necho Plan9 mips\n", mode=0o700)
    failure = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts",
                                       "a:23,b,c").wait(1).stderr

    assert re.search(r"a:23 did not start: ssh exited with status 255:\n    .*refused", failure)
    assert "c did not start: ssh exited with status 1:\n    this host is Plan9 mips" in failure
    assert "b did not start" not in failure
    network.wait_for_agents_to_end()


def test_hosts_that_fail_alike_share_one_message(network):
    failure = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts", "a,b,c",
                                       "--agent-path", "/nowhere").wait(1).stderr

    assert "a, b and c did not start" in failure and failure.count("/nowhere is not") == 1
    assert "none of the 3 agents started" in failure


@pytest.mark.slow
def test_an_agent_that_cannot_dial_in_is_not_waited_for_long(network):
    network.filter("laptop", f"ip saddr {network.addresses['b']} tcp dport 7400 drop")
    run = network.start_orderstorm(*SIMULATED, "--duration", "1s", "--launcher", network.ssh,
                                   *LISTEN, "--hosts", "a,b", "--min-agents", 1,
                                   "--agent-timeout", "5m")

    run.wait_for_stderr("b did not start", timeout_s=40)
    assert "no answer from the controller" in run.stderr
    network.wait_for_agents_to_end()


def test_an_unknown_host_key_is_not_waved_through(network):
    (network.folder / "known_hosts").write_text("")
    failure = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts",
                                       "a").wait(1)

    assert "Host key verification failed" in failure.stderr


def test_another_launcher_with_weights_and_an_advertised_address(network):
    Path("hosts").write_text("a 1\nb 2\nc 3\n")
    wait_soundly(network.start_orderstorm(
        *SIMULATED, "--duration", "2s", *without_ssh(network), "--hosts-file", "hosts", "--listen",
        "tcp://0.0.0.0:7400", "--advertise", LISTEN[1]))

    agents = assert_no_second_lost_or_repeated()["agents"]
    assert [agent["last_warehouse"] for agent in agents] == [100, 300, 600]


def test_a_short_partition_loses_and_repeats_nothing(network):
    run = start_measuring(network, *without_ssh(network), *LISTEN, "--hosts", "a,b", "--duration",
                          "6s", "--agent-timeout", "20s")
    network.filter("b", "drop")
    time.sleep(3)
    network.filter("b")

    wait_soundly(run)
    assert_no_second_lost_or_repeated()


@pytest.mark.parametrize("tunnelled", [True, False])
def test_a_long_partition_loses_the_agent_and_stops_its_load(network, tunnelled):
    route = ("--launcher", network.ssh) if tunnelled else (*without_ssh(network), *LISTEN)
    run = start_measuring(network, *route, "--hosts", "a,b", "--duration", "5m",
                          "--agent-timeout", "3s")
    network.filter("b", 'iif != "lo" drop')

    run.wait(3)
    assert [agent["state"] for agent in read_result("result")["agents"]] == ["finished", "lost"]
    network.wait_for_agents_to_end()


def test_a_monotonic_clock_with_another_origin_changes_nothing(network):
    launcher = f"ip netns exec {network.prefix}{{host}} unshare --time --monotonic 864000 --fork"
    run = network.start_orderstorm(*SIMULATED, "--duration", "2s", "--launcher", launcher,
                                   "--agent-path", AGENT, *LISTEN, "--hosts", "a")
    wait_soundly(run, timeout_s=60)

    assert assert_no_second_lost_or_repeated()["measured_s"] == 2

"""Links that drop, ssh processes that die and logins that hang, across network namespaces."""
import contextlib
import os
import signal
import socket

import pytest

from harness.network import LAPTOP_ADDRESS, Network
from harness.programs import (AGENT, assert_no_second_lost_or_repeated, read_result,
                              wait_for_seconds, wait_soundly)
from harness.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.privileged]
SIMULATED = ("run", "--simulate", "2ms", "-w", 200, "--warmup", 0, "--out", "result")


@pytest.fixture
def network(namespaces):
    with contextlib.closing(Network(["a"])) as made:
        made.connect()
        made.start_sshds()
        yield made


def start_measuring(network, *options, tunnelled=True):
    route = ("--launcher", network.ssh) if tunnelled else (
        "--launcher", f"ip netns exec {network.prefix}{{host}}", "--agent-path", AGENT,
        "--listen", f"tcp://{LAPTOP_ADDRESS}:7400")
    run = network.start_orderstorm(*SIMULATED, *route, "--hosts", "a", *options)
    run.wait_for_stderr("Measuring for")
    wait_for_seconds(1)
    return run


@pytest.mark.parametrize("tunnelled", [True, False])
def test_a_drop_of_almost_the_timeout_loses_nothing(network, tunnelled):
    run = start_measuring(network, "--duration", "15s", tunnelled=tunnelled)
    network.cut_off("a", 9.5)

    assert "no report for" in wait_soundly(run).stderr
    assert_no_second_lost_or_repeated()
    network.wait_for_agents_to_end()


def test_ssh_is_replaced_each_time_that_it_dies(network):
    run = start_measuring(network, "--duration", "10s")
    for deaths in (1, 2):
        opened = run.stderr.count("a: opened a new ssh tunnel")
        for pid in run.family("ssh"):
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: run.stderr.count("a: opened a new ssh tunnel") > opened, "a tunnel")
        wait_for_seconds(1 + 4 * deaths)

    wait_soundly(run)
    assert_no_second_lost_or_repeated()
    network.wait_for_agents_to_end()
    assert not run.family("ssh")


def test_a_killed_agent_is_lost_without_waiting_for_the_timeout(network):
    run = start_measuring(network, "--duration", "5m", "--agent-timeout", "5m")
    os.kill(*network.agents("a"), signal.SIGKILL)

    run.wait((1, 3), timeout_s=60)
    assert read_result("result")["agents"][0]["state"] == "lost"


def test_an_agent_on_a_new_tunnel_ends_with_its_controller(network):
    run = start_measuring(network, "--duration", "5m", "--agent-timeout", "4s")
    os.kill(*run.family("ssh"), signal.SIGKILL)
    run.wait_for_stderr("a: opened a new ssh tunnel")
    assert network.agents("a")

    os.kill(run.pid, signal.SIGKILL)
    network.wait_for_agents_to_end()


def test_hung_logins_are_named_and_hold_up_nobody(network):
    ports = range(2200, 2210)
    hung = [f"127.0.0.1:{port}" for port in ports]
    with contextlib.ExitStack() as mute_servers:
        with network.entered("laptop"):
            for port in ports:
                mute_servers.enter_context(socket.create_server(("127.0.0.1", port)))
        failure = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts",
                                           ",".join([*hung, "a"])).wait(1, timeout_s=90)

    assert "not yet tried: a" in failure.stderr
    assert all(f"{host} is slow to log in" in failure.stderr for host in hung)
    assert "1 of 11 agents have joined; logging in: 127.0.0.1:2200," in failure.stderr
    assert "did not start: ssh did not log in within 30" in failure.stderr
    network.wait_for_agents_to_end()

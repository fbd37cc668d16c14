"""Links that drop, ssh processes that die and logins that hang, across network namespaces."""
import contextlib
import os
import signal
import socket
import time

import pytest

from harness.network import LAPTOP_ADDRESS, Network, call
from harness.programs import (AGENT, assert_no_second_lost_or_repeated, read_result,
                              wait_for_seconds, wait_soundly)
from harness.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.privileged]
SIMULATED = ("run", "--simulate", "2ms", "-w", 200, "--warmup", 0, "--out", "result")
REPLACED = "a: ssh ended, and a new tunnel has replaced it"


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

    log = wait_soundly(run).stderr
    assert "no report for" in log
    assert log.count("the link to a is down") == log.count("the link to a is back") == 1
    assert_no_second_lost_or_repeated()
    network.wait_for_agents_to_end()


def test_ssh_is_replaced_each_time_that_it_dies(network):
    run = start_measuring(network, "--duration", "10s")
    for deaths in (1, 2):
        opened = run.stderr.count(REPLACED)
        for pid in run.family("ssh"):
            os.kill(pid, signal.SIGKILL)
        wait_until(lambda: run.stderr.count(REPLACED) > opened, "a tunnel")
        wait_for_seconds(1 + 4 * deaths)

    wait_soundly(run)
    assert_no_second_lost_or_repeated()
    network.wait_for_agents_to_end()
    assert not run.family("ssh")


def test_a_killed_agent_is_lost_without_waiting_for_the_timeout(network):
    run = start_measuring(network, "--duration", "5m", "--agent-timeout", "5m")
    os.kill(*network.agents("a"), signal.SIGKILL)

    run.wait((1, 3), timeout_s=60)
    (agent,) = read_result("result")["agents"]
    assert agent["state"] == "lost" and "status 255" not in run.stderr
    assert "its process is gone, though the host answers" in agent["lost_because"]


@pytest.mark.parametrize("awaits_reply", [False, True])
def test_an_agent_takes_a_new_tunnel_at_once_and_hears_of_ctrl_c(network, awaits_reply):
    run = start_measuring(network, "--duration", "5m", "--agent-timeout", "2m")
    # A stopped ssh keeps its port open and takes the agent's request, but passes nothing on.
    os.kill(*run.family("ssh"), signal.SIGSTOP if awaits_reply else signal.SIGKILL)
    time.sleep(0.5)
    run.signal(signal.SIGINT)

    wait_until(lambda: not network.agents("a"), "the agent to end", 12)
    run.wait(130)
    assert read_result("result")["agents"][0]["state"] == "finished"


def test_twelve_hosts_behind_a_jump_host_come_back_from_a_cut_a_few_at_a_time(namespaces):
    hosts = [f"h{number}" for number in range(12)]
    with contextlib.closing(Network(["jump", *hosts])) as network:
        network.connect()
        network.start_sshds()
        config = network.folder / "ssh_config"
        config.write_text("Host h*\n ProxyJump jump\n" + config.read_text())
        run = network.start_orderstorm(*SIMULATED, "--launcher", network.ssh, "--hosts",
                                       ",".join(hosts), "--duration", "14s")
        run.wait_for_stderr("Measuring for")
        wait_for_seconds(1)
        network.cut_off("jump", 8)
        logins = []

        def count_logins():
            logins.append(call(*network.inside("laptop"), "ss", "-Htn", "state", "syn-sent")
                          .count("\n"))
            return run.stderr.count(" is back") == len(hosts) or run.popen.poll() is not None

        wait_until(count_logins, "the links to come back", pause_s=0.2)
        log = wait_soundly(run).stderr

    assert max(logins) == 8
    for host in hosts:
        assert log.count(f"link to {host} is down") == log.count(f"link to {host} is back") == 1
    assert_no_second_lost_or_repeated()


@pytest.mark.parametrize("interrupts", [1, 2])
def test_no_control_socket_outlives_ctrl_c(network, interrupts):
    temporary = network.folder / "tmp"
    temporary.mkdir()
    # This ssh never gets its forwarding, so its socket is still there when it is ended.
    ssh = network.folder / "ssh"
    ssh.write_text(f'#!/bin/sh\ncase "$1 $3" in "-F/dev/null -Oforward") [ -e {temporary}.hold ] '
                   '&& exec sleep 60; esac\nexec ssh "$@"\n')
    ssh.chmod(0o700)
    run = network.start_orderstorm(*SIMULATED, "--launcher", f"{network.folder}/{network.ssh}",
                                   "--hosts", "a", "--agent-timeout", "3s",
                                   env={"TMPDIR": temporary})
    run.wait_for_stderr("Measuring for")
    assert not os.listdir(temporary)
    temporary.with_suffix(".hold").touch()
    os.kill(*run.family("ssh"), signal.SIGKILL)
    wait_until(lambda: len(list(temporary.glob("*/s"))) >= 2, "two logins with sockets")

    for _ in range(interrupts):
        run.signal(signal.SIGINT)
        time.sleep(0.2)
    run.wait(130)
    assert not os.listdir(temporary)


def test_an_agent_on_a_new_tunnel_ends_with_its_controller(network):
    run = start_measuring(network, "--duration", "5m", "--agent-timeout", "4s")
    os.kill(*run.family("ssh"), signal.SIGKILL)
    run.wait_for_stderr(REPLACED)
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

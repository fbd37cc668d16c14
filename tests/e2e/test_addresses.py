"""Machines that have only IPv4, only IPv6 or both, and names that have several addresses."""
import http.client
import os
import socket
from pathlib import Path

import pytest

from harness.network import LAPTOP_ADDRESS, Network, call
from harness.programs import (AGENT, Process, assert_no_second_lost_or_repeated, orderstorm,
                              start_agent, start_orderstorm, wait_soundly)
from harness.waiting import free_port, wait_until

RUN = ("run", "--out", "result", "--simulate", "1ms", "-w", 90, "--warmup", 0, "--duration", "1s",
       "--join-timeout", "30s")
IPV6 = {"laptop": "fd77::1", "a": "fd77::2"}


@pytest.fixture
def machines(request, namespaces):
    """A laptop and the host "a", with addresses of the families that the parameter names."""
    network = Network(["a"])
    try:
        network.connect()
        for name, device in (("laptop", "hub"), ("a", "eth0"), ("laptop", "to-a")):
            ip = (*network.inside(name), "ip")
            call(*ip, "link", "set", device, "addrgenmode", "none")
            call(*ip, "-6", "addr", "flush", "dev", device)
            if "6" in request.param and device != "to-a":
                call(*ip, "addr", "add", f"{IPV6[name]}/64", "dev", device, "nodad")
            if "4" not in request.param:
                call(*ip, "-4", "addr", "flush", "dev", device)
                network.addresses["a"] = IPV6["a"]
        yield network
    finally:
        network.close()


def join_by_name(network):
    """An agent on "a", where the name "controller" has an address of each family."""
    Path("hosts").write_text(f"{IPV6['laptop']} controller\n{LAPTOP_ADDRESS} controller\n")
    # `ip netns exec` gives the command mounts of its own.
    return Process(*network.inside("a"), "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"',
                   "sh", AGENT, "--controller", "tcp://controller:7400", "--credentials", "keys")


def listen(network, host):
    orderstorm("keygen", "keys")
    return network.start_orderstorm(*RUN, "--listen", f"tcp://{host}:7400", "--expect", 1,
                                    "--credentials", "keys")


@pytest.mark.privileged
@pytest.mark.parametrize("machines, host", [
    ("4", "0.0.0.0"), ("4", "[::]"), ("6", "0.0.0.0"), ("46", "0.0.0.0"),
    ("46", f"[{IPV6['laptop']}]")], indirect=["machines"])
def test_an_agent_finds_the_address_that_listens(machines, host):
    run = listen(machines, host)
    join_by_name(machines)
    wait_soundly(run)


@pytest.mark.privileged
@pytest.mark.slow
@pytest.mark.parametrize("machines, dropped", [("46", "ipv4"), ("46", "ipv6")],
                         indirect=["machines"])
def test_a_silent_address_leaves_time_for_the_next(machines, dropped):
    machines.filter("laptop", f"iifname hub meta nfproto {dropped} tcp dport 7400 drop")
    run = listen(machines, "[::]")
    join_by_name(machines)
    wait_soundly(run)


@pytest.mark.privileged
@pytest.mark.parametrize("machines, served, asked", [
    ("4", "[::1]", "::1"), ("6", "127.0.0.1", "127.0.0.1"),
    pytest.param("6", "0.0.0.0", IPV6["laptop"], marks=pytest.mark.slow),
    pytest.param("46", "[::]", LAPTOP_ADDRESS, marks=pytest.mark.slow)], indirect=["machines"])
def test_ssh_hosts_and_metrics(machines, served, asked):
    machines.start_sshds()
    run = machines.start_orderstorm(*RUN, "--hosts", "a", "--launcher", machines.ssh,
                                    "--metrics", f"{served}:9464", "--duration", "3s")
    run.wait_for_stderr("Measuring for")

    def scrape():
        with machines.entered("laptop"):
            connection = http.client.HTTPConnection(asked, 9464, timeout=30)
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
    # Before any error, so that rate() sees the first ones as an increase.
    wait_until(lambda: 'orderstorm_errors_total{sqlstate="57P01"} 0\n' in scrape(), "the metrics")
    wait_soundly(run)


def test_a_closing_controller_is_not_taken_for_wrong_credentials():
    orderstorm("keygen", "keys")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        agent = start_agent("--controller", f"tcp://127.0.0.1:{listener.getsockname()[1]}",
                            "--credentials", "keys")
        connection, _ = listener.accept()
    connection.close()
    agent.wait_for_stderr("Connection refused")
    assert "keygen" not in agent.stderr


def test_foreign_credentials_are_named():
    for folder in ("keys", "other"):
        orderstorm("keygen", folder)
    url = f"tcp://127.0.0.1:{free_port()}"
    start_orderstorm(*RUN, "--listen", url, "--expect", 1, "--credentials", "keys")
    start_agent("--controller", url, "--credentials", "other").wait_for_stderr("same keygen")


def test_agents_with_the_same_threads_get_the_same_share_whatever_their_cores():
    url = f"ipc://{Path('socket').resolve()}"
    run = start_orderstorm(*RUN, "--listen", url, "--expect", 2)
    options = ("--controller", url, "--threads", 1)
    start_agent(*options)
    Process("taskset", "-c", min(os.sched_getaffinity(0)), AGENT, *options)
    wait_soundly(run)
    agents = assert_no_second_lost_or_repeated()["agents"]
    assert sorted(agent["first_warehouse"] for agent in agents) == [1, 46]

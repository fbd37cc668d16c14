"""Whenever `ssh a true` works a launch does, and it disturbs nothing of the user's."""
import re
import signal
from pathlib import Path

import pytest

from harness.network import LAPTOP_ADDRESS, call
from harness.programs import Process, assert_no_second_lost_or_repeated, wait_soundly
from harness.waiting import wait_until

pytestmark = [pytest.mark.privileged, pytest.mark.slow]
SIMULATED = ("run", "--simulate", "2ms", "-w", 600, "--warmup", 0)
LISTEN = ("--listen", f"tcp://{LAPTOP_ADDRESS}:7400")


def configure(network, text):
    file = network.folder / "ssh_config"
    file.write_text(text + file.read_text())


def start(network, hosts, duration="2s", folder="result", **options):
    return network.start_orderstorm(*SIMULATED, "--duration", duration, "--out", folder,
                                    "--launcher", network.ssh, "--hosts", hosts, **options)


def listening_ports(network, name):
    lines = call(*network.inside(name), "ss", "-Hltn").splitlines()
    return {int(line.split()[3].rsplit(":", 1)[1]) for line in lines} - {22, 2222}


def mapped_files(pid):
    return {line.split(maxsplit=5)[5] for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
            if "/orderstorm" in line}


def test_forwardings_commands_noise_tcsh_and_a_jump_host(network):
    configure(network, f"""
        Host b
            ProxyJump a
        Host c
            ClearAllForwardings yes
        Host b c
            RequestTTY force
            RemoteCommand tmux attach
            SessionType none
            StdinNull yes
            ForkAfterAuthentication yes
        Host *
            IgnoreUnknown UseKeychain
            UseKeychain yes
            LocalForward 7001 127.0.0.1:22
            DynamicForward 7002
            RemoteForward 7003 127.0.0.1:22
            ExitOnForwardFailure yes
            ControlMaster auto
            ControlPath {network.folder}/master-%n
            ControlPersist 60
        """)
    network.filter("b", f"ip saddr != {{ {network.addresses['a']}, 127.0.0.1 }} tcp dport 22 drop")
    (network.folder / "c/banner").write_text("Authorised use only\n" * 100)
    (network.folder / "c/.tcshrc").write_text("touch ~/greeted\necho -n Welcome\n")
    network.replace_file("c", "/etc/passwd", re.sub(r"(?m)^(root:.*:).*$", r"\1/bin/tcsh",
                                                    Path("/etc/passwd").read_text()))

    run = start(network, "b,c", "4s", env={"SHELL": "/bin/tcsh"})
    run.wait_for_stderr("Measuring for")
    for name in ("laptop", "a", "b", "c"):
        assert not listening_ports(network, name) & {7001, 7002, 7003}
    wait_soundly(run)

    assert_no_second_lost_or_repeated()
    assert (network.folder / "c/greeted").exists()
    assert [path.name for path in network.folder.glob("master-*")] == ["master-a"]
    wait_until(lambda: not listening_ports(network, "b") | listening_ports(network, "c"),
               "the tunnels to close")


def test_a_run_ends_neither_another_run_nor_a_session_of_the_user(network):
    configure(network, f"ControlMaster auto\nControlPath {network.folder}/master-%n\n")
    first = start(network, "a", "5m", "first", env={"SHELL": "/usr/sbin/nologin"})
    first.wait_for_stderr("Measuring for")
    session = Process(*network.inside("laptop"), *network.ssh.format(host="a").split(),
                      "echo open >&2; sleep 300")
    session.wait_for_stderr("open")
    second = start(network, "a", "4s")
    second.wait_for_stderr("Measuring for")

    first.signal(signal.SIGKILL)
    wait_soundly(second)

    assert_no_second_lost_or_repeated()
    wait_until(lambda: not listening_ports(network, "a"), "the tunnels to close")
    assert session.popen.poll() is None


def test_a_login_that_works_only_through_an_open_master(network):
    configure(network, f"ControlMaster auto\nControlPath {network.folder}/master-%n\n"
              "RemoteForward 7003 127.0.0.1:22\n")
    session = Process(*network.inside("laptop"), *network.ssh.format(host="a").split(),
                      "echo open >&2; sleep 300")
    session.wait_for_stderr("open")
    (network.folder / "user_key.pub").write_text("")

    wait_soundly(network.start_orderstorm(
        *SIMULATED, "--duration", "2s", "--out", "result", "--launcher", network.ssh,
        "--hosts", "a", *LISTEN))
    wait_soundly(start(network, "a", folder="tunnelled"))
    assert listening_ports(network, "a") == {7003}

    killed = start(network, "a", "5m", "killed")
    killed.wait_for_stderr("Measuring for")
    killed.signal(signal.SIGKILL)
    wait_until(lambda: listening_ports(network, "a") == {7003}, "our tunnel alone to close")

    assert session.popen.poll() is None
    denied = start(network, "b", folder="denied").wait(1).stderr
    assert "Permission denied" in denied and "open a ControlMaster" in denied


def test_a_launcher_that_names_a_control_socket(network):
    network.ssh = network.ssh.replace("{host}", f"-S {network.folder}/master {{host}}")

    wait_soundly(start(network, "a"))


def test_a_refused_tunnel_names_its_remedy(network):
    key = network.folder / "user_key.pub"
    key.write_text("no-port-forwarding " + key.read_text())
    configure(network, "LogLevel QUIET\n")

    assert "--listen" in start(network, "a").wait(1).stderr
    network.wait_for_agents_to_end()


def test_a_home_that_is_noexec_or_full_gives_way_to_the_temporary_folder(network):
    network.mount("a", "-t", "tmpfs", "-o", "noexec", "home", network.folder / "a")
    network.mount("b", "-t", "tmpfs", "-o", "size=1m", "home", network.folder / "b")
    # As under a quota, df does not warn this one: a write fails in the middle of a file.
    network.replace_file("c", "/usr/bin/df", "")
    (network.folder / "c/.cache").mkdir()
    network.mount("c", "-t", "tmpfs", "-o", "size=1m", "home", network.folder / "c/.cache")

    wait_soundly(start(network, "a,b,c"))

    assert_no_second_lost_or_repeated()
    assert len(list(network.folder.glob("?-tmp/orderstorm-0/*/orderstorm-agent"))) == 3
    network.mount("a", "-t", "tmpfs", "-o", "noexec", "tmp", network.folder / "a-tmp")
    assert "set XDG_CACHE_HOME" in start(network, "a", folder="none").wait(1).stderr


def test_hosts_that_fill_one_home_together_replace_no_file(network):
    # b finds the agent missing, and gets its copy only once a runs from the same folder.
    network.mount("b", "--bind", network.folder / "a", network.folder / "b")
    asked, go = network.folder / "asked", network.folder / "go"
    (network.folder / "head").write_bytes(Path("/usr/bin/head").read_bytes())
    (network.folder / "head").chmod(0o700)
    network.replace_file("b", "/usr/bin/head", f"#!/bin/sh\ntouch {asked}\nuntil [ -e {go} ]; do "
                         f'sleep 0.1; done\nexec {network.folder}/head "$@"\n')
    (network.folder / "b-head").chmod(0o700)
    late = start(network, "b")
    wait_until(asked.exists, "b to ask for a file")
    start(network, "a", "5m", "early").wait_for_stderr("Measuring for")

    go.touch()
    wait_soundly(late)

    (agent,) = network.agents("a")
    files = mapped_files(agent)
    assert files and not [file for file in files if file.endswith("(deleted)")]


def test_a_host_with_its_authorities_elsewhere_and_a_forwarding_in_the_launcher(network):
    (network.folder / "ssl").mkdir()
    (network.folder / "ssl/ca-bundle.pem").touch()
    network.mount("a", "--bind", network.folder / "ssl", "/etc/ssl")
    network.ssh = network.ssh.replace("{host}", "-R 7004:127.0.0.1:22 {host}")

    start(network, "a", "5m").wait_for_stderr("Measuring for")

    (agent,) = network.agents("a")
    variables = Path(f"/proc/{agent}/environ").read_text().split("\0")
    assert "SSL_CERT_FILE=/etc/ssl/ca-bundle.pem" in variables
    assert 7004 in listening_ports(network, "a")


def test_a_host_whose_nss_modules_only_its_own_programs_can_load(network, new_cluster):
    with network.entered("a"):
        cluster = new_cluster(tcp=True)
    cluster.admin.sql("CREATE ROLE root LOGIN SUPERUSER PASSWORD 'from-file'")
    (cluster.data / "pg_hba.conf").write_text("host all root 127.0.0.1/32 scram-sha-256\n")
    with network.entered("a"):
        cluster.restart()
    home = network.folder / "a"
    (home / ".pgpass").write_text("db.test:*:*:root:from-file\n")
    (home / ".pgpass").chmod(0o600)
    (home / "hosts").write_text("127.0.0.1 db.test\n")
    (home / "nsswitch.conf").write_text("passwd: compat\nhosts: compat files\n")
    (module,) = Path("/usr/lib").glob("*-linux-gnu/libnss_compat.so.2")
    (home / module.name).write_bytes(module.read_bytes())
    # The agent's loader is told to ignore LD_LIBRARY_PATH, and finds only the emptied module.
    (home / "login").write_text(f"""set -e
        mount -n --bind /dev/null {module}
        mount -n --bind {home}/hosts /etc/hosts
        mount -n --bind {home}/nsswitch.conf /etc/nsswitch.conf
        HOME={home} LD_LIBRARY_PATH={home} exec "$@"
        """)

    network.start_orderstorm(
        "drop", "--db", f"host=db.test port={cluster.port} dbname=postgres", "--hosts", "a",
        "--launcher", f"ip netns exec {network.prefix}{{host}} sh {home}/login",
        *LISTEN).wait(0)

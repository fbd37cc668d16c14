"""Who gets a job: credentials, versions and malformed messages."""
import contextlib
import os
import random
import shutil
import socket
import stat
import struct
import tempfile
from pathlib import Path

import pytest

from harness.programs import (AGENT, Process, ROOT, assert_no_second_lost_or_repeated, orderstorm,
                              read_result, start_agent, start_orderstorm, wait_soundly)
from harness.waiting import wait_until
from harness.wire import (PROTOCOL, REPLIER_GREETING, Impostor, Link, frame, messages,
                          start_listening)

RUN = ("run", "--simulate", "2ms", "-w", 200, "--warmup", 0, "--duration", "2s", "--out", "result")


def dial(port, name, *options):
    return start_agent("--controller", f"tcp://127.0.0.1:{port}", "--name", name, *options)


def assert_only_agent_is(name, run):
    wait_soundly(run)
    assert [agent["name"] for agent in assert_no_second_lost_or_repeated()["agents"]] == [name]


def test_keygen_keeps_its_files_private_and_never_replaces_them():
    orderstorm("keygen", "keys")
    files = {path.name: path.read_text() for path in Path("keys").iterdir()}

    assert set(files) == {"controller.pem", "agent.pem"}
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
               for path in (Path("keys"), *Path("keys").iterdir()))
    assert "keys/controller.pem exists" in orderstorm("keygen", "keys", status=1).stderr
    assert files == {path.name: path.read_text() for path in Path("keys").iterdir()}


@pytest.mark.threads
def test_only_an_agent_with_the_fleets_credentials_gets_the_job():
    for folder in ("keys", "other"):
        orderstorm("keygen", folder)
    os.mkdir("agent-only")
    shutil.move("keys/agent.pem", "agent-only")
    run, port = start_listening(*RUN, "--expect", 1, "--credentials", "keys")

    for options in (("--insecure",), ("--credentials", "other")):
        dial(port, "stranger", "--join-timeout", "1s", *options).wait(1)
    dial(port, "member", "--credentials", "agent-only")
    assert_only_agent_is("member", run)


def test_an_agents_credentials_cannot_act_as_a_controllers():
    orderstorm("keygen", "keys")
    role_line = Path("keys/controller.pem").read_text().partition("\n")[0]
    agent_file = Path("keys/agent.pem").read_text()
    Path("keys/controller.pem").write_text(agent_file)
    assert "not for the" in orderstorm(*RUN, "--listen", "tcp://127.0.0.1:0", "--expect", 1,
                                       "--credentials", "keys", status=1).stderr

    Path("keys/controller.pem").write_text(role_line + "\n" + agent_file.partition("\n")[2])
    run, port = start_listening(*RUN, "--expect", 1, "--credentials", "keys")
    assert "joined" not in dial(port, "wary", "--credentials", "keys", "--join-timeout",
                                "2s").wait(1).stderr
    assert "Started" not in run.stderr


def test_an_agent_refuses_plain_tcp_unless_told():
    assert "--insecure" in Process(AGENT, "--controller", "tcp://127.0.0.1:1").wait(2).stderr


def test_an_ipc_socket_needs_no_credentials_and_is_private():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        run = start_orderstorm(*RUN, "--listen", f"ipc://{folder}/link", "--expect", 1)
        run.wait_for_stderr("waiting for 1 agent")
        assert stat.S_IMODE(os.stat(f"{folder}/link").st_mode) == 0o600
        start_agent("--controller", f"ipc://{folder}/link", "--name", "local")
        assert_only_agent_is("local", run)


@pytest.mark.parametrize("fleet", [
    ("--agents", 2),
    ("--hosts", "a,b", "--launcher", "false {host}", "--listen", "tcp://127.0.0.1:0"),
    ("--expect", 2, "--insecure", "--listen", "tcp://127.0.0.1:0"),
])
def test_min_agents_cannot_exceed_the_fleet(fleet):
    refusal = orderstorm(*RUN, *fleet, "--min-agents", 3, status=2)
    assert "--min-agents is 3, but the fleet has only 2 agents" in refusal.stderr


def test_min_agents_gives_up_the_empty_places_of_an_awaited_fleet():
    run, port = start_listening(*RUN, "--expect", 2, "--min-agents", 1, "--insecure",
                                "--join-timeout", "3s")
    dial(port, "only", "--insecure")

    run.wait_for_stderr("agent 2 of 2 did not join within 3s")
    assert "gave up" not in run.wait().stderr


def probe(port, payload, reset):
    with socket.create_connection(("127.0.0.1", port)) as peer, contextlib.suppress(OSError):
        peer.sendall(payload)
        if reset:
            peer.shutdown(socket.SHUT_WR)
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.mark.parametrize("security", [("--insecure",), ("--credentials", "keys")])
@pytest.mark.threads
def test_port_probes_do_not_stop_the_listener(security, monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT}/tests/leaks.supp:print_suppressions=0")
    orderstorm("keygen", "keys")
    run, port = start_listening(*RUN, "--expect", 1, *security)
    for payload in (b"", b"GET /health HTTP/1.1\r\n\r\n", b"\x00SP") * 10:
        for reset in (False, True):
            with contextlib.suppress(ConnectionError):
                probe(port, payload, reset)

    with socket.socket() as silent:
        silent.connect_ex(("127.0.0.1", port))
        dial(port, "member", *security)
        assert_only_agent_is("member", run)


def send_nonsense(port):
    pb = messages()
    link = Link.dial(port)
    with link.socket:
        newer = Impostor("newer", 1).request
        newer.protocol = PROTOCOL + 1
        reply = link.exchange(newer.SerializeToString())
        assert reply.standing == pb.REFUSED and "protocol" in reply.reason

        coreless = Impostor("coreless", 2).request
        coreless.hello.cores = 0
        generator = random.Random(1)
        for payload in (coreless.SerializeToString(), b"",
                        *(generator.randbytes(size) for size in range(1, 100))):
            assert link.exchange(payload).standing == pb.REFUSED
        link.socket.sendall(struct.pack(">Q", 1 << 30))
        with pytest.raises(ConnectionError):
            link.receive()


def test_wrong_versions_and_malformed_messages_get_no_job_and_disturb_nothing():
    run, port = start_listening(*RUN, "--expect", 1, "--insecure")
    send_nonsense(port)
    run.wait_for_stderr("refused agent")
    dial(port, "member", "--insecure")
    run.wait_for_stderr("Started")
    send_nonsense(port)

    assert_only_agent_is("member", run)


@pytest.mark.parametrize("interval", [
    {"second": 5},
    {"tallies": [{"type": 5}]},
    {"tallies": [{"outcomes": {"committed": 9}, "latency_us": {"count": 9, "counts": b"\x02"}}]},
], ids=["a gap", "an unknown type", "a false histogram"])
def test_an_agent_that_reports_nonsense_is_lost_and_not_counted(interval):
    run, port = start_listening(*RUN, "--expect", 1, "--insecure")
    impostor, link = Impostor("liar", 7), Link.dial(port)
    with link.socket:
        wait_until(lambda: impostor.poll(link), "PrepareRun")
        impostor.post(run_ready={})
        wait_until(lambda: any(command.HasField("start_run") for command in impostor.poll(link)),
                   "StartRun")
        impostor.post(run_second={"interval": interval, "status": {}})
        impostor.poll(link)
        run.wait(3)

    result = read_result("result")
    assert "makes no sense" in result["agents"][0]["lost_because"]
    assert result["whole_run"]["new_order"]["committed"] == 0


@pytest.mark.parametrize("reply, complaint", [
    ({"protocol": PROTOCOL + 1}, "same version"),
    ({"protocol": PROTOCOL, "standing": "ACCEPTED", "job_id": 1, "timeout_ns": -1}, "breaks"),
])
def test_an_agent_does_not_obey_a_controller_that_it_cannot_understand(reply, complaint):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        agent = dial(listener.getsockname()[1], "wary", "--insecure")
        link = Link(listener.accept()[0], REPLIER_GREETING)
        with link.socket:
            request_id, _ = link.receive()
            link.socket.sendall(frame(messages().Reply(**reply).SerializeToString(), request_id))
            agent.wait_for_stderr(complaint)
    assert "joined" not in agent.stderr

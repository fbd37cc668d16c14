"""libpq's settings keep their meaning on the agents, and a failed login names a remedy."""
import contextlib
import socket
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from harness.postgres import SUPERUSER, Cluster
from harness.programs import orderstorm, run_soundly, start_agent, start_orderstorm

REACHED = "has no TPC-C tables"


@pytest.fixture(scope="module")
def server():
    """Listens on TCP, without TLS. The role "guarded" needs a password."""
    with Cluster(tcp=True) as cluster:
        (cluster.data / "pg_hba.conf").write_text(
            "local all all trust\nhost all guarded 127.0.0.1/32 scram-sha-256\n"
            f"host all {SUPERUSER} 127.0.0.1/32 trust\n")
        cluster.restart()
        cluster.admin.sql("CREATE ROLE guarded LOGIN PASSWORD 'right'")
        yield cluster


def dsn(server):
    return f"host=127.0.0.1 port={server.port} user={SUPERUSER} dbname=postgres"


@pytest.mark.parametrize("settings, remedy", [
    ("user=guarded", "give the password in --db"),
    ("user=guarded password=wrong", "check the user and the password"),
    ("user=stranger", "pg_hba.conf allows the agents"),
    ("dbname=absent", "create it, or name another"),
    ("options='-c no_such=1'", "PGOPTIONS"),
    ("sslmode=require", "check sslmode and channel_binding"),
    ("channel_binding=require", "check sslmode and channel_binding"),
    ("sslmode=maybe", "correct it in --db"),
    ("service=absent", "in the service file on the agents"),
    ("host=127.0.0.1,127.0.0.1,127.0.0.1 port=1,2", "correct it in --db"),
    ("port=65536", "from 1 to 65535"),
    ("connect_timeout=soon", "connect_timeout"),
    ("sslmod=require", "did you mean sslmode"),
    ("target_session_attrs=standby", "suits target_session_attrs"),
    ("host=/nonexistent", "check that the server is running"),
])
def test_a_failed_login_names_its_remedy(server, settings, remedy):
    finished = orderstorm("check", "--db", f"{dsn(server)} {settings}", status=1)

    assert remedy in finished.stderr and "LOCATION" not in finished.stderr


@contextlib.contextmanager
def peer(serve):
    """A loopback port whose connections go to `serve`, and are then closed."""
    def accept():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client, contextlib.suppress(ssl.SSLError):
                    serve(client)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]


@pytest.mark.parametrize("sqlstate", [None, "08P01", "53300", "57P03"])
def test_a_host_that_turns_us_away_is_passed_over(server, sqlstate):
    def refuse(client):
        client.recv(1000)
        fields = f"SFATAL\0C{sqlstate}\0Mnot here\0\0".encode()
        client.sendall(b"E" + (len(fields) + 4).to_bytes(4, "big") + fields if sqlstate else b"")
    with peer(refuse) as port:
        finished = orderstorm("check", "--db", f"{dsn(server)} host=127.0.0.1,127.0.0.1 "
                              f"port={port},{server.port} sslmode=disable", status=1)

    assert REACHED in finished.stderr


@pytest.mark.parametrize("trusted", ["another.crt", "server.crt"])
def test_a_certificate_of_another_signer_or_name_is_no_outage(trusted):
    for name in ("server", "another"):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                        f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"],
                       check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("server.crt", "server.key")

    def shake_hands(client):
        client.recv(8)
        client.sendall(b"S")
        with context.wrap_socket(client, server_side=True) as secured:
            secured.recv(100)
    with peer(shake_hands) as port:
        finished = orderstorm("check", "--db", f"host=127.0.0.1 port={port} sslmode=verify-full "
                              f"sslrootcert={Path(trusted).resolve()}", status=1)

    assert "certificate and key files" in finished.stderr


def test_a_peer_that_hangs_up_is_not_blamed_on_the_settings():
    with peer(lambda client: None) as port:
        finished = orderstorm("check", "--db", f"host=127.0.0.1 port={port} sslmode=require",
                              status=1)

    assert "check that the server is running" in finished.stderr


def test_the_controllers_variables_reach_a_lasting_agent_for_one_job(server):
    Path("services").write_text("\n".join(["[mine]", *dsn(server).split()]))
    address = f"ipc://{Path('fleet').resolve()}"
    agent = start_agent("--controller", address, env={"PGDATABASE": "own"})

    def check(*options, **variables):
        return start_orderstorm("check", "--listen", address, "--expect", 1, *options,
                                env=variables).wait(1).stderr

    assert "does not support SSL" in check("--db", dsn(server), PGREQUIRESSL=1)
    assert REACHED in check("--db", dsn(server))
    assert REACHED in check(PGSERVICE="mine", PGSERVICEFILE=Path("services").resolve())
    where = {"PGHOST": "127.0.0.1", "PGPORT": server.port, "PGUSER": SUPERUSER}
    assert REACHED in check(**where, PGDATABASE="postgres")
    assert 'database "own" does not exist' in check(**where)
    agent.kill()


def test_a_silent_host_of_a_service_is_waited_for_once(cluster, loaded_database):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        Path("services").write_text(
            f"[mine]\nhost=localhost,{cluster.folder}\nuser={SUPERUSER}\n"
            f"port={silent.getsockname()[1]},{cluster.port}\ndbname={loaded_database.name}\n")
        run_soundly("result", "--db", "service=mine", "--wait-scale", 0.002, "--warmup", 0,
                    "--duration", "1s", "--connections", 8,
                    env={"PGSERVICEFILE": Path("services").resolve()})

        silent.setblocking(False)
        greetings = []
        with pytest.raises(BlockingIOError):
            while True:
                with silent.accept()[0] as caller:
                    greetings.append(caller.recv(1))
    assert 1 <= len([greeting for greeting in greetings if greeting]) < 8


def test_every_silent_host_is_named():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = [listener.getsockname()[1] for listener in (a, b)]
        finished = orderstorm("check", "--db", "host=127.0.0.1,127.0.0.1 connect_timeout=1 "
                              f"port={ports[0]},{ports[1]} dbname=x", status=1)

    for port in ports:
        assert finished.stderr.count(f"127.0.0.1:{port}/x: no answer within") == 1

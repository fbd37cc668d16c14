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
from harness.proxy import protocol_message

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


@pytest.mark.parametrize("query, words", [
    ("currentSchema=x", ('"currentSchema"', "with --schema")),
    ("sslmode=disable&schema=x&password=s3cr3t", ('"schema"', "with --schema")),
    ("search_path=x", ('"search_path"', "with --schema")),
    ("pgbouncer=true", ('"pgbouncer"', "--no-prepare only if")),
    ("reWriteBatchedInserts=true", ('"reWriteBatchedInserts"', "remove it")),
    ("pool_timeout=5", ('"pool_timeout"', "not a parameter of libpq")),
    ("password=x&s3cr3t=y", ("not shown", "does not know")),
    ("pass%77ord=x&s3cr3t=y", ("not shown", "does not know")),
    ("s3cr3t=y@host", ("not shown", "does not know")),
])
def test_a_parameter_of_another_driver_is_named_unless_it_may_be_a_password(server, query, words):
    uri = f"postgres://guarded:s3cr3t@127.0.0.1:{server.port}/postgres?{query}"
    message = orderstorm("check", "--db", uri, status=1).stderr

    assert all(word in message for word in words) and "s3cr3t" not in message


@pytest.mark.parametrize("keyword", ["password", "pass%77ord"])
def test_the_end_of_a_password_is_not_taken_for_a_host(server, keyword):
    address = f"127.0.0.1:{server.port}"
    uri = f"postgres://{address}?{keyword}=x@{address}/s3cr3t"
    message = orderstorm("check", "--db", uri, status=1).stderr

    assert "is malformed" in message and "s3cr3t" not in message


def test_a_keyword_is_named_only_if_it_is_a_known_one(server):
    def message(settings):
        return orderstorm("check", "--db", f"{dsn(server)} {settings}", status=1).stderr

    newer = message("min_protocol_version=3.0")
    assert REACHED in newer or '"min_protocol_version" in the connection string needs libpq 18' \
        in newer
    assert "s3cr3t" not in message("s3cr3t==") + message("password=x s3cr3t=y")
    assert '"schema"' not in message("password=x schema=y")


def test_the_connection_limit_that_binds_is_named(loaded_database):
    name = loaded_database.name
    role = f"limited_in_{name}"
    loaded_database.sql(f"CREATE ROLE {role} LOGIN; "
                        f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")

    def refusal(role_limit, database_limit):
        loaded_database.sql(f"ALTER ROLE {role} CONNECTION LIMIT {role_limit}; "
                            f"ALTER DATABASE {name} CONNECTION LIMIT {database_limit}")
        return orderstorm("run", "--db", loaded_database.dsn_for(role), "--connections", 500,
                          status=1).stderr

    assert "role's limit of 5 with ALTER ROLE" in refusal(5, 20)
    assert "database's limit of 6 with ALTER DATABASE" in refusal(20, 6)
    ((most,),) = loaded_database.sql("SHOW max_connections")
    assert f"max_connections of {most}, which includes 3 reserved" in refusal(900, -1)
    assert "raise the limit with ALTER ROLE" in refusal(0, -1)
    assert "raise the limit with ALTER DATABASE" in refusal(-1, 0)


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
        client.sendall(protocol_message(b"E", fields) if sqlstate else b"")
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

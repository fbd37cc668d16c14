"""Many shapes of work under both programs, in short alternating rounds on one server. CPU is that
of the whole command, with its start and its logins."""
import contextlib
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from bench.measuring import in_turns, ratios, server, show
from bench.scripts import drive_with_orderstorm, drive_with_pgbench, initialise
from harness.pooler import pooler
from harness.postgres import hand_to_server

PICK = "\\set aid random(1, 990000)\n"
SELECT = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;\n"
LEAST_THROUGHPUT = 0.97


def rows(count, columns="*"):
    return (f"{PICK}SELECT {columns} FROM pgbench_accounts "
            f"WHERE aid >= :aid ORDER BY aid LIMIT {count};\n")


@dataclass
class Shape:
    most_cpu: float  # a transaction, as a share of pgbench's
    scripts: list = field(default_factory=lambda: [PICK + SELECT])
    flags: tuple = ()
    clients: int = 8
    protocol: str = "prepared"
    route: str = "socket"
    seconds: int = 6


SHAPES = {
    "select-only": Shape(1),
    "tpcb-like": Shape(1, [], ("-b", "tpcb-like")),
    "60-rows": Shape(1.05, [rows(60)]),
    "5000-rows": Shape(1.05, [rows(5000)]),
    "reconnect": Shape(1.1, flags=("-C",), protocol="simple"),
    "reconnect-pooled": Shape(1.1, flags=("-C",), protocol="simple", route="pooler"),
    "pipeline": Shape(1.05, ["\\startpipeline\n" + (PICK + SELECT) * 20 + "\\endpipeline\n"]),
    "500-clients": Shape(1, clients=500),
    "2000-at-a-rate": Shape(0.4, flags=("-R", 3000), clients=2000, seconds=20),
    "2000-thinking": Shape(0.4, [PICK + SELECT + "\\set ms random(1, 1333)\n\\sleep :ms ms\n"],
                           clients=2000, seconds=20),
    "tls-scram": Shape(1, route="tls"),
    "reconnect-tls-scram": Shape(1.1, flags=("-C",), protocol="simple", route="tls"),
    "wide-rows": Shape(1, [rows(10, ", ".join(["repeat(filler, 4)"] * 50))]),
    "large-parameter": Shape(1, ["SELECT repeat('x', 50000) AS big \\gset\n"
                                 "SELECT length(:big::text);\n"]),
    "gset": Shape(1, [PICK + "SELECT bid, abalance FROM pgbench_accounts WHERE aid = :aid \\gset\n"
                      "SELECT bbalance + :abalance FROM pgbench_branches WHERE bid = :bid;\n"]),
    "two-threads": Shape(1, flags=("-j", 2), clients=16),
    "100-scripts": Shape(1, [PICK + SELECT] * 100),
    "logged": Shape(1.1, flags=("-l",)),
    "simple-protocol": Shape(1, protocol="simple"),
}


def tls_route(cluster, database):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                    "/CN=localhost", "-keyout", "server.key", "-out", "server.crt"],
                   cwd=cluster.data, check=True, capture_output=True, timeout=60)
    hand_to_server(cluster.data / "server.key")
    (cluster.data / "pg_hba.conf").write_text(
        "local all all trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n")
    cluster.configure({"ssl": "on", "listen_addresses": "127.0.0.1"})
    cluster.restart()
    database.sql("CREATE ROLE guarded SUPERUSER LOGIN PASSWORD 'bench'")
    Path("passwords").touch(0o600)
    Path("passwords").write_text("*:*:*:guarded:bench\n")
    return f"{database.dsn_for('guarded', '127.0.0.1')} passfile={Path('passwords').resolve()}"


@contextlib.contextmanager
def routes():
    with server(max_connections=2100) as cluster:
        database = initialise(cluster)
        tls = tls_route(cluster, database)
        with pooler(database, "transaction", 8) as pooled:
            yield {"socket": database.dsn, "tls": tls, "pooler": pooled}


def flags_of(shape, seconds):
    flags = ["-M", shape.protocol, "-c", shape.clients, "-T", seconds or shape.seconds]
    for number, text in enumerate(shape.scripts):
        Path(f"script_{number}.sql").write_text(text)
        flags += ["-f", f"script_{number}.sql"]
    return (*flags, *shape.flags)


def against_pgbench(options):
    with routes() as dsns:
        for name in options.shapes or SHAPES:
            shape = SHAPES[name]
            flags = flags_of(shape, options.seconds)
            cpu_us, rate = ({drive: [] for drive in (drive_with_pgbench, drive_with_orderstorm)}
                            for _ in range(2))
            for drive in in_turns(cpu_us, options.rounds):
                cpu_s, transactions, tps = drive(dsns[shape.route], *flags)
                cpu_us[drive].append(1e6 * cpu_s / transactions)
                rate[drive].append(tps)
            show(f"{name}: pgbench's CPU a transaction", cpu_us[drive_with_pgbench], "us")
            show(f"{name}: CPU / pgbench's",
                 ratios(cpu_us[drive_with_orderstorm], cpu_us[drive_with_pgbench]),
                 most=shape.most_cpu)
            show(f"{name}: throughput / pgbench's",
                 ratios(rate[drive_with_orderstorm], rate[drive_with_pgbench]),
                 least=LEAST_THROUGHPUT)

"""Three hosts with an sshd each, whose paths to one server can be spoiled one by one. Needs root.

The script that they run leaves a row for each transaction, so the table tells who was served when.
"""
import contextlib
import os
import random
import signal
import time
from pathlib import Path

from harness.network import LAPTOP_ADDRESS, Network
from harness.postgres import SUPERUSER, Cluster
from harness.probe import Span, span_of, started_at
from harness.programs import failed_rules, finding, read_result, wait_for_seconds
from harness.proxy import Proxy
from harness.waiting import wait_until

HOSTS = ("a", "b", "c")
CLIENTS_PER_HOST = 2
CREATE_TABLES = """
    CREATE TABLE visits (client int, at timestamptz DEFAULT clock_timestamp());
    CREATE TABLE desks AS SELECT generate_series(0, 99) AS client"""
VISIT = "INSERT INTO visits SELECT client FROM desks WHERE client = :client_id FOR SHARE;"

# What strikes one host. Only the first three are its network's fault.
KINDS = ("path cut", "all packets lost", "connections reset", "its rows locked", "ssh killed")
CUTS = KINDS[:3]
FAULT_S = (2.5, 4)
CALM_S = (1.5, 2.5)
TOLERANCE_S = 0.5


class FleetSite:
    """The server runs beside the controller. Each host knows it as db.test."""

    def __init__(self, network, cluster, stack):
        self.network, self.cluster, self._stack = network, cluster, stack
        self.database = cluster.new_database()
        self.database.sql(CREATE_TABLES)
        self.options = ("--launcher", network.ssh, "--hosts", ",".join(HOSTS))
        self.dsn = (f"host=db.test port={cluster.port} user={SUPERUSER} "
                    f"dbname={self.database.name} sslmode=disable")
        for host in HOSTS:
            network.replace_file(host, "/etc/hosts", f"{LAPTOP_ADDRESS} db.test\n")

    def lead(self, host, cluster, delay_s=0):
        """From now on that host's db.test is a relay of its own to the cluster."""
        with self.network.entered(host):
            self._stack.enter_context(Proxy(cluster.socket_path, self.cluster.port, delay_s))
        self.network.replace_file(host, "/etc/hosts", "127.0.0.1 db.test\n")

    def start(self, command, *arguments):
        return self.network.start_orderstorm(command, "--db", self.dsn, *self.options, *arguments)

    def start_visits(self, *arguments, command="run", folder="result"):
        Path("visit.sql").write_text(VISIT)
        return self.start(command, "--script", "visit.sql", "--warmup", 0, "--out", folder,
                          "--connections", CLIENTS_PER_HOST * len(HOSTS), *arguments)

    def measure_visits(self, *arguments, folder="result"):
        run = self.start_visits(*arguments, folder=folder)
        run.wait_for_stderr("Measuring for")
        wait_for_seconds(1, folder)
        return run

    def visits(self):
        return self.database.value("SELECT count(*) FROM visits")

    def wait_for_visits(self):
        """Until every client has been served again."""
        since = self.database.value("SELECT now()")
        wait_until(lambda: self.database.value(
            "SELECT count(DISTINCT client) FROM visits WHERE at > %s", (since,))
            == CLIENTS_PER_HOST * len(HOSTS), "every client to be served", pause_s=0.2)

    def gaps(self, host, result):
        """The times of over a second between two rows of that host."""
        origin = started_at(result)
        gaps = self.database.sql(
            """SELECT * FROM (SELECT lag(extract(epoch FROM at)) OVER (ORDER BY at) AS start,
                                     extract(epoch FROM at) AS finish
                              FROM visits WHERE client / %s = %s) AS pairs
               WHERE finish - start > 1 AND start > %s""",
            (CLIENTS_PER_HOST, HOSTS.index(host), origin))
        return [Span(float(start) - origin, float(end) - origin) for start, end in gaps]

    def block_path(self, host, verdict="drop"):
        """Only between that host and the server's port, until `open_paths`."""
        self.network.filter("laptop", f"ip saddr {self.network.addresses[host]} "
                                      f"tcp dport {self.cluster.port} {verdict}")

    def open_paths(self):
        self.network.filter("laptop")

    def deal(self, kind, host, seconds, run):
        if kind == "all packets lost":
            self.network.filter(host, "iif eth0 drop")
            self.network.filter("laptop", f"ip saddr {self.network.addresses[host]} drop")
        elif kind in CUTS:
            self.block_path(host, "drop" if kind == "path cut" else "reject with tcp reset")
        elif kind == "ssh killed":
            for pid in run.family("ssh"):
                with contextlib.suppress(OSError):
                    if host.encode() in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
                        os.kill(pid, signal.SIGKILL)
        with contextlib.closing(self.database.connect(autocommit=False)) as locker:
            if kind == "its rows locked":
                locker.cursor().execute("SELECT FROM desks WHERE client / %s = %s FOR UPDATE",
                                        (CLIENTS_PER_HOST, HOSTS.index(host)))
            time.sleep(seconds)
        self.network.filter(host)
        self.open_paths()


@contextlib.contextmanager
def new_fleet_site():
    with contextlib.ExitStack() as stack:
        network = stack.enter_context(contextlib.closing(Network(HOSTS)))
        network.connect()
        network.start_sshds()
        with network.entered("laptop"):
            cluster = stack.enter_context(Cluster({"listen_addresses": LAPTOP_ADDRESS}))
        with (cluster.data / "pg_hba.conf").open("a") as file:
            file.write("host all all samenet trust\n")
        cluster.server.send_signal(signal.SIGHUP)
        yield FleetSite(network, cluster, stack)


def draw_host_schedule(seed, kinds=None):
    """(kind, host, its seconds, calm seconds after it) for each of the kinds, or for any three."""
    generator = random.Random(seed)
    kinds = generator.sample(kinds, len(kinds)) if kinds else generator.choices(KINDS, k=3)
    return [(kind, generator.choice(HOSTS), generator.uniform(*FAULT_S), generator.uniform(*CALM_S))
            for kind in kinds]


def play_on_hosts(site, schedule, seed, folder="result"):
    """Returns a line for each thing in the result that is not what the table's rows show."""
    site.database.sql("TRUNCATE visits")
    run = site.measure_visits("--rate", 300, "--allow-outages", "--duration", "1h", "--seed", seed,
                              "--agent-timeout", "30s", folder=folder)
    dealt = []
    for kind, host, seconds, calm_s in schedule:
        began = time.time()
        site.deal(kind, host, seconds, run)
        dealt.append((kind, host, began, time.time()))
        site.wait_for_visits()
        time.sleep(calm_s)
    run.signal(signal.SIGINT)
    run.wait(130)

    result = read_result(folder)
    origin = started_at(result)
    faults = [(kind, host, Span(began - origin, ended - origin))
              for kind, host, began, ended in dealt]
    return [f"{line} (seed {seed}: {faults})" for line in misjudged(site, result, faults)]


def misjudged(site, result, faults):
    listed = [(entry["host"], span_of(entry)) for entry in result["outages"] + result["stalls"]]
    cuts = [(host, gap) for kind, host, span in faults if kind in CUTS
            for gap in site.gaps(host, result) if gap.overlaps(span)]
    if len(cuts) != sum(kind in CUTS for kind, _, _ in faults):
        yield f"the rows show the cuts {cuts}"
    for host, gap in cuts:
        matches = [(name, span) for name, span in listed if name == host
                   and abs(span.start_s - gap.start_s) < TOLERANCE_S
                   and abs(span.end_s - gap.end_s) < TOLERANCE_S]
        if not matches:
            yield f"the cut of {host}, {gap}, is not among {listed}"
        listed = [entry for entry in listed if entry not in matches]
    # A busy machine can stall the server by itself, but that leaves a gap in every host's rows.
    for name, span in listed:
        if name or not all(any(gap.overlaps(span) for gap in site.gaps(host, result))
                           for host in HOSTS):
            yield f"{span} is laid to {name or 'the database'}, but no such thing happened"
    if finding(result, "outages")["status"] != "pass":
        yield finding(result, "outages")["detail"]
    counts = result["whole_run"]["visit"]
    if not counts["committed"] <= site.visits() <= counts["committed"] + counts["unknown"]:
        yield f"the table has {site.visits()} rows, and the result says {counts}"
    yield from (f"the rule {rule} failed" for rule in failed_rules(result) - {"complete"})

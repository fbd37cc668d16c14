"""Runs under seeded schedules of faults, judged by a probe. Needs root, for a namespace."""
import contextlib
import random
import signal
import time
from pathlib import Path

from harness import faults
from harness.network import Network, call
from harness.postgres import SUPERUSER, Cluster, Database
from harness.probe import (CREATE_TABLES, SURELY_LISTED_S, Probe, Span, disagreements, span_of,
                           started_at)
from harness.programs import failed_rules, orderstorm, read_result, start_run
from harness.waiting import wait_until

# Two ways to the same servers. The second has a subnet of its own, to tell its clients apart.
ENDPOINT_ADDRESSES = ("10.77.0.2", "10.78.0.2")
SECOND_CLIENT_ADDRESS = "10.78.0.1"
# Since Linux 6.15. It is lowered for the servers alone: a reply that waits out their back-off
# keeps its transaction's row locks, which hold up the run but not the probe.
LONGEST_BACK_OFF_MS = Path("/proc/sys/net/ipv4/tcp_rto_max_ms")
SERVER_SETTINGS = {
    "listen_addresses": ",".join(ENDPOINT_ADDRESSES),
    "max_connections": 200,
    "wal_retrieve_retry_interval": "200ms",
    # Otherwise the backend of a client that gave up unheard keeps its row locks for hours.
    "tcp_keepalives_idle": 5, "tcp_keepalives_interval": 1, "tcp_user_timeout": 15000,
}
FAULT_S = (2.5, 5)
CALM_S = (2, 3)

KINDS = ("crash", "restart", "dropped packets", "read-only", "failover", "freeze", "lock",
         "one endpoint")
# Dropped packets are in neither: they lose connections only if they last.
OUTAGES = {"crash", "restart", "read-only", "failover", "one endpoint"}
STALLS = {"freeze", "lock"}


class Site:
    """A primary with two warehouses and its standby, which are reached by two endpoints."""

    def __init__(self, network, primary, standby, database_name):
        self.network = network
        self.primary, self.standby = primary, standby
        self.database_name = database_name
        self.latest_fault_s = None  # with the time that its commands took

    @property
    def database(self):
        return Database(self.primary, self.database_name)

    def dsn(self, address, *servers):
        """Without target_session_attrs, so it may lead to the standby."""
        return (f"host={','.join(address for _ in servers)} user={SUPERUSER} "
                f"port={','.join(str(server.port) for server in servers)} "
                f"dbname={self.database_name}")

    def deal(self, kind, seconds):
        fault = {
            "crash": lambda: faults.crash(self.primary, seconds),
            "restart": lambda: faults.restart(self.primary, seconds),
            "dropped packets": lambda: self._drop_packets(seconds),
            "read-only": lambda: faults.turn_read_only(self.primary, seconds),
            "failover": lambda: self._fail_over(seconds),
            "freeze": lambda: faults.freeze(self.primary.signal_all, seconds),
            "lock": lambda: faults.lock_out_writers(self.database, seconds),
            "one endpoint": lambda: self._close_second_endpoint(seconds),
        }[kind]
        with self.network.entered("db"):
            began = time.monotonic()
            fault()
            self.latest_fault_s = time.monotonic() - began

    def _drop_packets(self, seconds):
        self.network.filter("db", "meta l4proto tcp drop")
        time.sleep(seconds)
        self.network.filter("db")

    def _fail_over(self, seconds):
        faults.fail_over(self.primary, self.standby, seconds)
        self.primary, self.standby = self.standby, self.primary
        faults.rejoin(self.standby, self.primary)

    def _close_second_endpoint(self, seconds):
        self.network.filter("db", f"ip daddr {ENDPOINT_ADDRESSES[1]} "
                                  "tcp flags == syn reject with tcp reset")
        wait_until(lambda: not self.database.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE client_addr = %s",
            (SECOND_CLIENT_ADDRESS,)), "the endpoint's backends to end")
        time.sleep(seconds)
        self.network.filter("db")


@contextlib.contextmanager
def new_site():
    """Servers run in the namespace "db"; the run and the probes in "laptop"."""
    with contextlib.ExitStack() as stack:
        network = stack.enter_context(contextlib.closing(Network(["db"])))
        network.connect()
        for name, device, address in (("db", "eth0", ENDPOINT_ADDRESSES[1]),
                                      ("laptop", "hub", SECOND_CLIENT_ADDRESS)):
            call(*network.inside(name), "ip", "addr", "add", f"{address}/24", "dev", device)
        with network.entered("db"):
            if LONGEST_BACK_OFF_MS.exists():
                LONGEST_BACK_OFF_MS.write_text("1000")
            primary = stack.enter_context(Cluster(SERVER_SETTINGS))
        with (primary.data / "pg_hba.conf").open("a") as file:
            file.write("host all all samenet trust\n")
        primary.server.send_signal(signal.SIGHUP)
        database = primary.new_database()
        orderstorm("load", "--db", database.dsn, "-w", 2, "--seed", 1)
        database.sql(CREATE_TABLES)
        with network.entered("db"):
            standby = stack.enter_context(Cluster(SERVER_SETTINGS, standby_of=primary))
        yield Site(network, primary, standby, database.name)


def draw_schedule(seed, kinds=None):
    """(kind, its seconds, calm seconds after it) for each of the kinds, or for any three."""
    generator = random.Random(seed)
    kinds = generator.sample(kinds, len(kinds)) if kinds else generator.choices(KINDS, k=3)
    return [(kind, generator.uniform(*FAULT_S), generator.uniform(*CALM_S)) for kind in kinds]


def wait_for_orders(run, database):
    """Until each warehouse, and so each endpoint, takes New-Orders."""
    def counts():
        assert run.popen.poll() is None, run.wait()
        return database.sql("SELECT sum(d_next_o_id) FROM district GROUP BY d_w_id ORDER BY d_w_id")
    before = counts()
    wait_until(lambda: all(now > then for now, then in zip(counts(), before)), "New-Orders",
               pause_s=0.2)


def play(site, schedule, seed, folder="result"):
    """Returns the result, and a line for each thing in it that is not what happened."""
    servers, dealt = (site.primary, site.standby), []
    with contextlib.ExitStack() as stack:
        stack.enter_context(site.network.entered("laptop"))
        probes = [stack.enter_context(Probe(*(site.dsn(address, server) for server in servers)))
                  for address in ENDPOINT_ADDRESSES]
        run = start_run(*(f"--db={site.dsn(address, *servers)}" for address in ENDPOINT_ADDRESSES),
                        "--allow-outages", "--wait-scale", 0.02, "--connections", 8,
                        "--agents", 1 + seed % 2, "--seed", seed, "--duration", "1h", folder=folder)
        wait_for_orders(run, site.database)
        time.sleep(CALM_S[0])
        for kind, seconds, calm_s in schedule:
            began = time.time()
            site.deal(kind, seconds)
            dealt.append((kind, began, time.time()))
            wait_for_orders(run, site.database)
            time.sleep(calm_s)
        run.signal(signal.SIGINT)
        run.wait(130)

    result = read_result(folder)
    origin = started_at(result)
    spans = [(kind, Span(began - origin, ended - origin)) for kind, began, ended in dealt]
    wrong = [line for kind, span in spans for line in misjudged(result, probes, kind, span)]
    for endpoint, (probe, address) in enumerate(zip(probes, ENDPOINT_ADDRESSES), 1):
        wrong += disagreements(result, probe, site.database, endpoint, address)
    wrong += [f"{span_of(entry)} is not over" for entry in result["outages"] + result["stalls"]
              if not entry["over"]]
    wrong += [f"the rule {rule} failed" for rule in failed_rules(result) - {"complete"}]
    return result, [f"{line} (seed {seed}: {spans})" for line in wrong]


def misjudged(result, probes, kind, span):
    """Whether the fault took effect, and whether it is listed as what it is."""
    if not any(gap.length_s >= SURELY_LISTED_S and gap.overlaps(span)
               for gap in probes[-1].gaps(result)):
        yield f"the probe did not notice the {kind}"
    is_outage = any(span_of(outage).overlaps(span) for outage in result["outages"])
    if kind in (STALLS if is_outage else OUTAGES):
        yield f"the {kind} is {'' if is_outage else 'not '}listed as an outage"

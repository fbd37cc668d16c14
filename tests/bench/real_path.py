"""Through libpq and TCP, against a server that repeats recorded replies: the client is the limit.
The server has the last core, and the client the others."""
import contextlib
import itertools
import os
import re
import subprocess
from types import SimpleNamespace

from bench.measuring import MIB, cost_of, in_turns, measured_run, ratios, server, show
from bench.simulated import FULL_RATE_PERCENT
from bench.transactions import SCRIPTS, run_pgbench
from harness.postgres import SUPERUSER
from harness.programs import CONTROLLER, TRANSACTIONS, Process, helper_program, was_starved
from harness.waiting import free_port

WAREHOUSES = 50000
CONNECTIONS = 100
CORES = sorted(os.sched_getaffinity(0))


@contextlib.contextmanager
def on_cores(cores):
    """For the programs that start meanwhile."""
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def load(cluster, controller=CONTROLLER):
    """One real warehouse, whose record claims as many as the replaying server keeps count of."""
    database = cluster.new_database()
    cost_of(controller, "load", "--db", database.dsn, "-w", 1, "--seed", 1)
    database.sql((SCRIPTS / "functions.sql").read_text())
    database.sql("UPDATE orderstorm_load SET warehouses = %s, finished_warehouses = %s",
                 [WAREHOUSES] * 2)
    return database


@contextlib.contextmanager
def replaying(database, tls=False):
    cluster, port = database.cluster, free_port()
    if tls:
        subprocess.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout - "
                       "> server.pem", shell=True, check=True, stderr=subprocess.DEVNULL)
    with on_cores(CORES[-1:]):
        replayer = Process(helper_program("replay_server"), port, cluster.socket_path, WAREHOUSES,
                           *["server.pem"] * tls)
    replayer.wait_for_stderr("listening")
    try:
        yield SimpleNamespace(
            value=database.value,
            dsn=f"host=127.0.0.1 port={port} user={SUPERUSER} dbname={database.name} "
                f"sslmode={'require' if tls else 'disable'}")
    finally:
        replayer.kill()


def saturate(database, seconds, loops=1, tls=False, controller=CONTROLLER):
    # A loop needs a warehouse. Another release reconciles by a query of its own, which reaches the
    # real server, so it can have only the real one.
    is_ours = controller == CONTROLLER
    with replaying(database, tls) as front, on_cores(CORES[:loops]):
        cost, result = measured_run("--db", front.dsn, "--sql", "procedures", "--wait-scale", 0,
                                    "-w", loops, "--threads", loops, "--connections", CONNECTIONS,
                                    "--duration", f"{seconds}s", controller=controller,
                                    failing=() if is_ours else ["reconciliation"])
    assert result["agents"][0]["loops"] == loops
    count = sum(result["transactions"][key]["latency_us"]["count"] for key in TRANSACTIONS)
    return SimpleNamespace(tps=count / result["measured_s"],
                           cpu_us=1e6 * result["agents"][0]["cpu_s"] / count,
                           whole_cpu_us=1e6 * cost.cpu_s / count)


def saturate_with_pgbench(database, seconds):
    with replaying(database) as front, on_cores(CORES[:1]):
        cost, count = run_pgbench(front, seconds, CONNECTIONS, "-D", "warehouses=1")
    return SimpleNamespace(tps=float(re.search(r"tps = ([\d.]+)", cost.stdout)[1]),
                           cpu_us=1e6 * cost.cpu_s / count)


def ceiling(options):
    """A shared machine's speed drifts, so the runs are short and many. CPU is the agent's after
    its logins, except in the ratio to pgbench, which is of the whole programs."""
    seconds = options.seconds or 4
    with server(max_connections=CONNECTIONS + 50) as cluster:
        database = load(cluster)
        drivers = {"one loop": lambda: saturate(database, seconds),
                   "pgbench": lambda: saturate_with_pgbench(database, seconds),
                   "two loops": lambda: saturate(database, seconds, loops=2),
                   "one loop, TLS": lambda: saturate(database, seconds, tls=True)}
        if options.release:
            other = options.release / "orderstorm"
            its_database = load(cluster, other)
            drivers = {"the release": lambda: saturate(its_database, seconds, controller=other),
                       **drivers}
        runs = {name: [] for name in drivers}
        for name in in_turns(drivers, 5 * options.rounds):
            runs[name].append(drivers[name]())

    cpu_us = {name: [run.cpu_us for run in runs[name]] for name in drivers}
    tps = {name: [run.tps for run in runs[name]] for name in drivers}
    for name in drivers:
        show(f"{name}: CPU per transaction", cpu_us[name], "us")
        show(f"{name}: transactions a second", tps[name])
        # Below a full core the server was the limit, and idle wake-ups swell the client's cost.
        show(f"{name}: CPU, of one core", [run.cpu_us * run.tps / 1e4 for run in runs[name]], "%",
             least=90)
    show("one loop / pgbench: CPU",
         ratios([run.whole_cpu_us for run in runs["one loop"]], cpu_us["pgbench"]))
    show(f"two loops / one, {len(CORES)} cores with the server: throughput",
         ratios(tps["two loops"], tps["one loop"]))
    if options.release:
        show("one loop / the release: CPU", ratios(cpu_us["one loop"], cpu_us["the release"]),
             most=0.87)


def pace(database, seconds, warehouses, tls):
    with replaying(database, tls) as front, on_cores(CORES[:1]):
        return measured_run("--db", front.dsn, "--sql", "procedures", "-w", warehouses, "--threads",
                            1, "--connections", CONNECTIONS, "--duration", f"{seconds}s")[1]


def paced(options):
    """The agent's CPU time would include reconciling, so this goes by the loop's busy share."""
    with server(max_connections=CONNECTIONS + 50) as cluster:
        database = load(cluster)
        for warehouses, tls in itertools.product((20000, WAREHOUSES), (False, True)):
            results = [pace(database, options.seconds or 30, warehouses, tls)
                       for _ in range(options.rounds)]
            agents = [result["agents"][0] for result in results]
            name = f"{warehouses:,} warehouses{', TLS' * tls}"
            show(f"{name}: efficiency", [result["efficiency"] for result in results], "%",
                 least=FULL_RATE_PERCENT)
            show(f"{name}: share of sound runs",
                 sum(not was_starved(result) for result in results) / len(results),
                 least=None if tls else 1)
            show(f"{name}: busy", [100 * agent["busy_share"] for agent in agents], "%")
            show(f"{name}: loop lag p99",
                 [agent["loop_lag_us"]["p99"] / 1000 for agent in agents], "ms")
            show(f"{name}: agent's peak RSS", [agent["peak_rss_bytes"] / MIB for agent in agents],
                 "MiB")

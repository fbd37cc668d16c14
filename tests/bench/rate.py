"""Runs with a rate: how exactly it is kept, what an overload takes, and how late we start work."""
import math
import re
import shutil
import time

from bench.measuring import MIB, cost_of, in_turns, measured_run, memory_bytes, ratios, server, show
from bench.scripts import initialise
from harness.postgres import programs_folder
from harness.programs import read_result, start_run, wait_soundly

SERVER_TPS = 3000
SERVER_CONNECTIONS = 500


def accuracy(options):
    """Chance is three standard deviations of a Poisson count."""
    seconds = options.seconds or 20
    for tps in (1, 100, 10000, 100000):
        for arrivals in ("poisson", "even"):
            _, result = measured_run("--simulate", "1ms", "-w", 100, "--connections", 400,
                                     "--rate", tps, "--arrivals", arrivals,
                                     "--duration", f"{seconds}s")
            off_percent = 100 * abs(result["tps"] / tps - 1)
            chance_percent = 300 / math.sqrt(tps * seconds) if arrivals == "poisson" else 0
            show(f"{tps:,} a second, {arrivals}: achieved is off by", off_percent, "%",
                 most=round(0.5 + chance_percent, 2))


def memory_mib(tps, seconds):
    """The agent's RSS in the last second of the load, and its peak, which is when it reports the
    backlog. Ten connections at 5 ms can do 2,000 a second."""
    shutil.rmtree("result", ignore_errors=True)
    run = start_run("--simulate", "5ms", "-w", 100, "--threads", 1, "--connections", 10,
                    "--rate", tps, "--duration", f"{seconds}s")
    (agent,) = run.family("orderstorm-agent")
    time.sleep(seconds - 0.5)
    loaded_bytes = memory_bytes(agent, "VmRSS")
    wait_soundly(run)
    assert loaded_bytes > 0, "the agent had ended"
    return loaded_bytes / MIB, read_result("result")["agents"][0]["peak_rss_bytes"] / MIB


def overload(options):
    within, beyond = ([memory_mib(tps, options.seconds or 60) for _ in range(options.rounds)]
                      for tps in (1000, 200000))
    for which, name in enumerate(("RSS under load", "peak RSS")):
        show(f"agent's {name} at half the capacity", [run[which] for run in within], "MiB")
        show("its growth at a hundred times the capacity",
             [high[which] - low[which] for high, low in zip(beyond, within)], "MiB", most=1)


def pace_pgbench(database, seconds):
    cost = cost_of(programs_folder() / "pgbench", "-n", "-j", 1, "-S", "-M", "prepared",
                   "-c", SERVER_CONNECTIONS, "-R", SERVER_TPS, "-T", seconds, database.dsn)
    transactions = int(re.search(r"actually processed: (\d+)", cost.stdout)[1])
    assert transactions, "pgbench spent the whole run connecting; raise --seconds"
    lag_ms = re.search(r"schedule lag: avg ([\d.]+) \(max ([\d.]+)\)", cost.stdout)
    return {"transactions a second": float(re.search(r"tps = ([\d.]+)", cost.stdout)[1]),
            "CPU per transaction, us": 1e6 * cost.cpu_s / transactions,
            "schedule lag, mean, us": 1000 * float(lag_ms[1]),
            "schedule lag, max, us": 1000 * float(lag_ms[2])}


def pace_orderstorm(database, seconds):
    """pgbench's schedule lag includes the wait for a connection, so ours is given both ways."""
    cost, result = measured_run("--db", database.dsn, "--builtin", "select-only",
                                "--protocol", "prepared", "--threads", 1, "--rate", SERVER_TPS,
                                "--connections", SERVER_CONNECTIONS, "--duration", f"{seconds}s")
    count, split = result["all"]["latency_us"]["count"], result["all"]["time"]
    completed, (agent,) = result["rate"]["completed"], result["agents"]
    return {"transactions a second": result["tps"],
            "CPU per transaction, us": 1e6 * cost.cpu_s / completed,
            "of that, the agent's after the start, us": 1e6 * agent["cpu_s"] / completed,
            "schedule lag, mean, us": (split["loop_lag_us"] + split["connection_wait_us"]) / count,
            "loop lag, mean, us": split["loop_lag_us"] / count,
            "loop lag, p99, us": result["loop_lag_us"]["p99"],
            "loop lag, max, us": result["loop_lag_us"]["max"]}


def lateness(options):
    drivers = {"pgbench": pace_pgbench, "orderstorm": pace_orderstorm}
    figures = {driver: {} for driver in drivers}
    with server(max_connections=SERVER_CONNECTIONS + 50) as cluster:
        database = initialise(cluster)
        for driver in in_turns(drivers, options.rounds):
            for name, value in drivers[driver](database, options.seconds or 20).items():
                figures[driver].setdefault(name, []).append(value)

    for driver in drivers:
        for name, values in figures[driver].items():
            show(f"{driver}: {name}", values)
    cpu_us = [figures[driver]["CPU per transaction, us"] for driver in ("orderstorm", "pgbench")]
    show("orderstorm / pgbench: CPU", ratios(*cpu_us), most=0.7)

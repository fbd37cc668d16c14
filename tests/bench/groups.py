"""What it costs to divide one load into groups of clients."""
from pathlib import Path

from bench.measuring import in_turns, measured_run, ratios, server, show
from bench.scripts import initialise
from harness.accounts import total

TPS = 3000
CONNECTIONS = 100
# The number of [group] sections of each side.
SIDES = {"a plain run": 0, "one group": 1, "ten groups": 10}


def configuration(groups):
    parts = max(groups, 1)
    load = (f"builtin = select-only\nprotocol = prepared\n"
            f"rate = {TPS // parts}\nconnections = {CONNECTIONS // parts}\n")
    return "".join(f"[group part{number}]\n{load}" for number in range(groups)) or load


def cpu_us(dsn, groups, seconds):
    """For each transaction, of the controller and its agent together, connecting included."""
    Path("load.ini").write_text(configuration(groups))
    spent, result = measured_run("--config", "load.ini", "--db", dsn, "--threads", 1,
                                 "--duration", f"{seconds}s")
    return 1e6 * spent.cpu_s / total(result, "committed")


def cost(options):
    costs = {side: [] for side in SIDES}
    with server(max_connections=2 * CONNECTIONS) as cluster:
        dsn = initialise(cluster).dsn
        for side in in_turns(SIDES, options.rounds):
            costs[side].append(cpu_us(dsn, SIDES[side], options.seconds or 15))
    for side, values in costs.items():
        show(f"{side}: CPU per transaction", values, "us")
    plain, one, ten = costs.values()
    show("one group over a plain run", ratios(one, plain), most=1)
    show("ten groups over one", ratios(ten, one), most=1.05)

"""What a whole command takes beyond pgbench's, when one client has little to do."""
import shutil

from bench.measuring import cost_of, in_turns, server, show
from bench.scripts import initialise
from harness.postgres import programs_folder
from harness.programs import CONTROLLER

# The flags, how many times the usual rounds they get, and the most time beyond pgbench's, in ms.
CASES = [(("-T", 1), 2, 150), (("-t", 10), 10, 40)]


def run_pgbench(dsn, flags):
    return cost_of(programs_folder() / "pgbench", "-n", "-S", *flags, dsn)


def run_orderstorm(dsn, flags):
    shutil.rmtree("result", ignore_errors=True)
    return cost_of(CONTROLLER, "pgbench", "-n", "-S", *flags, "--out", "result", "--db", dsn,
                   status=(0, 3))


def against_pgbench(options):
    with server() as cluster:
        dsn = initialise(cluster).dsn
        for flags, repeats, most_ms in CASES:
            costs = {run_pgbench: [], run_orderstorm: []}
            for run in in_turns(costs, repeats * options.rounds):
                costs[run].append(run(dsn, flags))
            pairs = list(zip(costs[run_orderstorm], costs[run_pgbench]))
            title = " ".join(map(str, flags))
            show(f"{title}: time beyond pgbench's",
                 [1000 * (ours.wall_s - theirs.wall_s) for ours, theirs in pairs], "ms",
                 most=most_ms)
            show(f"{title}: CPU beyond pgbench's",
                 [1000 * (ours.cpu_s - theirs.cpu_s) for ours, theirs in pairs], "ms")

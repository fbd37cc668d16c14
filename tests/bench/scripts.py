"""Scripts under both programs, and ten thousand clients on one agent."""
import re
import shutil

from bench.measuring import MIB, cost_of, server, show
from harness.accounts import total
from harness.pooler import pooler
from harness.postgres import programs_folder
from harness.programs import CONTROLLER, failed_rules, read_result

SCALE = 10
MANY_CLIENTS = 10000


def initialise(cluster):
    database = cluster.new_database()
    cluster.tool("pgbench", "-i", "-q", "-s", SCALE, database.dsn)
    database.sql("CHECKPOINT")
    return database


def drive_with_pgbench(dsn, *flags):
    """CPU seconds of the whole program, connecting included, its transactions and its rate."""
    cost = cost_of(programs_folder() / "pgbench", "-n", "-j", 1, *flags, dsn)
    return (cost.cpu_s, int(re.search(r"actually processed: (\d+)", cost.stdout)[1]),
            float(re.search(r"tps = ([\d.]+)", cost.stdout)[1]))


def drive_with_orderstorm(dsn, *flags):
    """The same, for the controller and its agent together."""
    shutil.rmtree("result", ignore_errors=True)
    cost = cost_of(CONTROLLER, "pgbench", "-n", "-j", 1, *flags, "--out", "result", "--db", dsn,
                   status=(0, 3))
    result = read_result("result")
    assert not failed_rules(result), cost.finished
    return cost.cpu_s, total(result, "committed"), result["tps"]


def many_clients(options):
    """One agent through PgBouncer, which needs a limit on open files above MANY_CLIENTS."""
    seconds = options.seconds or 20
    cpu_us, memory_mib, rate = [], [], []
    with server() as cluster:
        with pooler(initialise(cluster), "transaction", 16, clients=MANY_CLIENTS + 100) as dsn:
            for _ in range(options.rounds):
                _, transactions, tps = drive_with_orderstorm(dsn, "-S", "-M", "extended",
                                                             "-T", seconds, "-c", MANY_CLIENTS)
                (agent,) = read_result("result")["agents"]
                cpu_us.append(1e6 * agent["cpu_s"] / transactions)
                memory_mib.append(agent["peak_rss_bytes"] / MIB)
                rate.append(tps)
    show(f"{MANY_CLIENTS:,} clients: the agent's CPU per transaction", cpu_us, "us")
    show(f"{MANY_CLIENTS:,} clients: the agent's peak memory", memory_mib, "MiB")
    show(f"{MANY_CLIENTS:,} clients: transactions a second", rate)

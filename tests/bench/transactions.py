"""Against pgbench or another release, in turn, on equal copies of ten warehouses."""
import re
from pathlib import Path

from bench.measuring import cost_of, in_turns, measured_run, ratios, server, show
from harness.postgres import programs_folder
from harness.programs import CONTROLLER, TRANSACTIONS, orderstorm

SCRIPTS = Path(__file__).parent / "pgbench"
WAREHOUSES = 10
CONNECTIONS = 8
CPU_TARGETS = {"procedures": 1.05, "pipelined": 2, "interactive": None}


def run_pgbench(database, seconds, connections, *options):
    """Its cost, and how many transactions it did."""
    c_run = (database.value("SELECT c_load FROM orderstorm_load") + 70) % 256
    scripts = [f"--file={SCRIPTS / key}.sql@{cards}"
               for key, cards in zip(TRANSACTIONS, (10, 10, 1, 1, 1))]
    settings = f"-c baseline.c_run={c_run} -c default_transaction_isolation=repeatable\\ read"
    cost = cost_of(programs_folder() / "pgbench", "-n", "-M", "prepared", "-c", connections,
                   "--max-tries=100", "-T", seconds, "-D", f"warehouses={WAREHOUSES}", *scripts,
                   *options, database.dsn, env={"PGOPTIONS": settings})
    return cost, int(re.search(r"actually processed: (\d+)", cost.stdout)[1])


def drive_with_pgbench(database, seconds):
    """CPU seconds, transactions and New-Orders."""
    cost, transactions = run_pgbench(database, seconds, CONNECTIONS)
    return cost.cpu_s, transactions, database.value("SELECT sum(d_next_o_id - 3001) FROM district")


def drive_with_orderstorm(database, seconds, sql, controller=CONTROLLER):
    cost, result = measured_run("--db", database.dsn, "--wait-scale", 0, "--sql", sql,
                                "--connections", CONNECTIONS, "--duration", f"{seconds}s",
                                controller=controller)
    counts = {key: result["transactions"][key]["latency_us"]["count"] for key in TRANSACTIONS}
    return cost.cpu_s, sum(counts.values()), counts["new_order"]


def against_pgbench(options):
    seconds = options.seconds or 20
    drivers = ["pgbench", *CPU_TARGETS]
    cpu_us, nopm, rate = ({driver: [] for driver in drivers} for _ in range(3))
    with server() as cluster:
        original = cluster.new_database()
        orderstorm("load", "--db", original.dsn, "-w", WAREHOUSES, "--seed", 1)
        original.sql((SCRIPTS / "functions.sql").read_text())
        for driver in in_turns(drivers, options.rounds):
            copy = cluster.new_database(template=original)
            cpu_s, transactions, orders = (
                drive_with_pgbench(copy, seconds) if driver == "pgbench"
                else drive_with_orderstorm(copy, seconds, driver))
            cpu_us[driver].append(1e6 * cpu_s / transactions)
            nopm[driver].append(60 * orders / seconds)
            rate[driver].append(transactions / seconds)
            copy.drop()

    for driver in drivers:
        show(f"{driver}: CPU per transaction", cpu_us[driver], "us")
        show(f"{driver}: transactions a second", rate[driver])
        show(f"{driver}: NOPM", nopm[driver])
    for sql, target in CPU_TARGETS.items():
        show(f"{sql} / pgbench: CPU", ratios(cpu_us[sql], cpu_us["pgbench"]), most=target)
        show(f"{sql} / pgbench: NOPM", ratios(nopm[sql], nopm["pgbench"]), least=target and 0.9)


def against_release(options):
    """The other release loads the data, so that both can run on it."""
    seconds = options.seconds or 20
    other = options.release / "orderstorm"
    with server() as cluster:
        original = cluster.new_database()
        cost_of(other, "load", "--db", original.dsn, "-w", WAREHOUSES, "--seed", 1)
        for sql in ("pipelined", "procedures"):
            ours, theirs = [], []
            sides = [(CONTROLLER, ours), (other, theirs)]
            for controller, nopm in in_turns(sides, options.rounds):
                copy = cluster.new_database(template=original)
                *_, orders = drive_with_orderstorm(copy, seconds, sql, controller)
                nopm.append(60 * orders / seconds)
                copy.drop()
            show(f"{sql}: NOPM of this build", ours)
            show(f"{sql}: NOPM of the release", theirs)
            show(f"{sql}: this build / the release", ratios(ours, theirs), least=0.97)

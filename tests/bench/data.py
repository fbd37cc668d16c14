"""What it costs to take a script's values from a file."""
from pathlib import Path

from bench.measuring import in_turns, measured_run, ratios, server, show
from bench.scripts import initialise
from harness.accounts import total

QUERY = "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;"
SCRIPTS = {"random()": f"\\set aid random(1, 100000)\n{QUERY}",
           "\\pick": f"\\pick accounts\n{QUERY}"}
ROW_BYTES = 100


def write_rows(count):
    with open("rows.csv", "w") as file:
        file.write("aid,filler\n")
        for first in range(0, count, 100000):
            file.write("".join(f"{aid:06},{first + aid:0{ROW_BYTES - 8}}\n"
                               for aid in range(1, 100001)))


def picking(options):
    costs = {name: [] for name in SCRIPTS}
    write_rows(100000)
    with server() as cluster:
        dsn = initialise(cluster).dsn
        for name in in_turns(SCRIPTS, options.rounds):
            Path("script.sql").write_text(SCRIPTS[name])
            spent, result = measured_run(
                "--script", "script.sql", "--data", "accounts=rows.csv", "--db", dsn, "--threads",
                1, "--protocol", "prepared", "--duration", f"{options.seconds or 15}s")
            costs[name].append(1e6 * spent.cpu_s / total(result, "committed"))
    show("CPU per transaction with \\pick over that with random()",
         ratios(costs["\\pick"], costs["random()"]), most=1.05)


def handing_over(options):
    Path("script.sql").write_text(SCRIPTS["\\pick"])
    times_s = {}
    for rows in 10 ** 6, 10 ** 7:
        write_rows(rows)
        runs = [measured_run("--script", "script.sql", "--data", "accounts=rows.csv", "--simulate",
                             "1ms", "--agents", 3, "--threads", 2, "--transactions", 1)
                for _ in range(options.rounds)]
        times_s[rows] = [spent.wall_s for spent, _ in runs]
        show(f"{rows:,} rows to three agents, the whole command", times_s[rows], "s")
        show("an agent's peak memory over the file's size",
             [max(agent["peak_rss_bytes"] for agent in result["agents"]) / (rows * ROW_BYTES)
              for _, result in runs], most=1.5)
    show("ten times the rows take", ratios(times_s[10 ** 7], times_s[10 ** 6]), most=11)


def cost(options):
    picking(options)
    handing_over(options)

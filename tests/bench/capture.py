"""How fast `orderstorm capture` reads a csvlog, and in how much memory."""
import shutil
from pathlib import Path

from bench.measuring import cost_of, ratios, server, show
from bench.scripts import initialise
from harness.programs import CONTROLLER

LARGE_BYTES = 10 * 10 ** 9


def write_log():
    """Of real traffic, with the simple and the prepared protocol."""
    with server(logging_collector="on", log_destination="csvlog", log_filename="server.log",
                log_rotation_size=0) as cluster:
        database = initialise(cluster)
        database.sql(f"ALTER DATABASE {database.name} SET log_statement = 'all'")
        for protocol in "simple", "prepared":
            cluster.tool("pgbench", "-n", "-M", protocol, "-c", "2", "-t", "5000", database.dsn)
        shutil.copy(Path(cluster.admin.value("SHOW data_directory"), "log/server.csv"), "a.csv")


def speed(options):
    write_log()
    size = Path("a.csv").stat().st_size
    ours = [cost_of(CONTROLLER, "capture", "a.csv", "--out", f"w{number}").wall_s
            for number in range(options.rounds)]
    show(f"a csvlog of {size / 1e6:.0f} MB", [size / 1e6 / each for each in ours], "MB/s")
    if shutil.which("pgbadger"):
        theirs = cost_of("pgbadger", "-q", "-f", "csv", "-o", "badger.txt", "a.csv").wall_s
        show("pgBadger's time over ours", ratios([theirs] * len(ours), ours))


def memory(_):
    """The log comes through a pipe, again and again. Its line numbers are taken out, since they
    would show it to be repeated."""
    write_log()
    copies = LARGE_BYTES // Path("a.csv").stat().st_size + 1
    spent = cost_of("bash", "-c", r'''sed -E 's/^(([^,]*,){6})[0-9]+,/\1,/' a.csv > b.csv
        for _ in $(seq "$1"); do cat b.csv; done |
            /usr/bin/time -f %M -o peak "$0" capture - --log-format csvlog''', CONTROLLER, copies)
    show("10 GB", [spent.wall_s], "s")
    show("peak memory", [int(Path("peak").read_text()) / 1024], "MiB", most=256)

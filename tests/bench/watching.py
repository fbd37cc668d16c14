"""What watching costs the server."""
import time
from pathlib import Path

from bench.measuring import server, show
from bench.scripts import initialise
from harness.programs import start_orderstorm
from harness.waiting import wait_until

WATCHER = ("SELECT max(pid) FROM pg_stat_activity "
           "WHERE strpos(query, '/* orderstorm watcher */') > 0 AND pid <> pg_backend_pid()")


def cpu_s(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def cost(options):
    seconds = options.seconds or 10
    with server(max_connections=400) as cluster:
        database = initialise(cluster)
        for clients in (10, 300):
            run = start_orderstorm("pgbench", "-n", "-c", clients, "-R", 200, "-T", seconds + 4,
                                   "--out", f"result-{clients}", "--db", database.dsn)
            run.wait_for_stderr("Measuring for")
            time.sleep(1.5)
            wait_until(lambda: database.value(WATCHER), "the watcher")
            pid = database.value(WATCHER)
            before_s = cpu_s(pid)
            time.sleep(seconds)
            show(f"{clients} connections: the watcher's share of a core",
                 [100 * (cpu_s(pid) - before_s) / seconds], "%", most=1)
            run.wait()

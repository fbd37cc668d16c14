"""Twenty minutes of seeded faults, which must end with true accounts and without growth."""
import random
import time

from bench.measuring import MIB, descriptor_count, memory_bytes, show
from harness.accounts import assert_accounts_within_doubt, assert_consistent, total
from harness.faults import crash, freeze, kill_backends, restart
from harness.postgres import Cluster
from harness.programs import (assert_no_second_lost_or_repeated, orderstorm, start_agent,
                              wait_soundly)
from harness.proxy import Proxy
from harness.wire import start_listening

CALM_AT_END_S = 30


def faults(generator, database, link, agents):
    cluster = database.cluster
    return {
        "killed backends": lambda: kill_backends(database, generator.randint(1, 16)),
        "restart": lambda: restart(cluster),
        "crash": lambda: crash(cluster),
        "frozen server": lambda: freeze(cluster.signal_all, generator.uniform(1, 8)),
        "frozen agent": lambda: freeze(generator.choice(agents).signal, generator.uniform(1, 4)),
        "cut link": link.cut,
    }


def soak(options):
    seconds, generator = options.seconds or 1200, random.Random(options.seed)
    with Cluster() as cluster:
        database = cluster.new_database()
        orderstorm("load", "--db", database.dsn, "-w", 4)
        run, port = start_listening("run", "--db", database.dsn, "--wait-scale", 0.02, "--warmup",
                                    0,
                                    "--duration", f"{seconds}s", "--connections", 16, "--out",
                                    "result",
                                    "--allow-outages", "--insecure", "--expect", 2)
        with Proxy(port) as link:
            agents = [start_agent("--controller", f"tcp://127.0.0.1:{link.port}", "--insecure",
                                  "--once") for _ in range(2)]
            run.wait_for_stderr("Measuring")
            start, dealt, samples = time.monotonic(), [], []
            choices = faults(generator, database, link, agents)
            while time.monotonic() - start < seconds - CALM_AT_END_S:
                dealt.append(generator.choice(list(choices)))
                choices[dealt[-1]]()
                time.sleep(generator.uniform(6, 15))
                samples.append([(memory_bytes(program.pid, "VmRSS") / MIB,
                                 descriptor_count(program.pid)) for program in (run, *agents)])
            wait_soundly(run)

        result = assert_no_second_lost_or_repeated()
        assert_accounts_within_doubt(database, result)
        assert_consistent(database)
    print(", ".join(f"{dealt.count(name)} x {name}" for name in choices))
    print(f"{total(result, 'committed'):,} commits, {total(result, 'unknown')} unknown and "
          f"{len(result['outages'])} outages; the accounts agree and the check is clean")
    quarter = len(samples) // 4
    for index, name in enumerate(("controller", "first agent", "second agent")):
        early, late = ([max(values) for values in zip(*(sample[index] for sample in part))]
                       for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        show(f"{name}: RSS in the last quarter", late[0], "MiB")
        show(f"{name}: its growth since the second quarter", late[0] - early[0], "MiB", most=2)
        show(f"{name}: growth in descriptors", late[1] - early[1], most=1)

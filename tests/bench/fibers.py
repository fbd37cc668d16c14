"""Two experiments on the fiber runtime itself."""
import json
import os
from pathlib import Path
from statistics import median

from bench.charts import Panel, write_chart
from bench.measuring import MIB, cost_of, ratios, show
from harness.programs import helper_program

WORKERS = helper_program("workers")
COUNTS = (1, 2, 10, 100, 1000, 10000, 30000, 100000)
UNITS = 2400000  # of work in each run, a microsecond each


def measure(*arguments, cores=None):
    pin = ["taskset", "-c", min(os.sched_getaffinity(0))] if cores == 1 else []
    return json.loads(cost_of(*pin, WORKERS, *arguments).stdout)


def most_threads():
    """Leaves the rest of the system room to start processes."""
    def setting(name):
        return int(Path("/proc/sys", name).read_text())
    return min(setting("kernel/pid_max") - 2000, setting("kernel/threads-max") // 2,
               setting("vm/max_map_count") // 2 - 1000)


def against_threads(options):
    spins = int(cost_of(WORKERS, "calibrate").stdout)
    cases = [(kind, count) for kind in ("fibers", "threads") for count in COUNTS
             if kind == "fibers" or count <= most_threads()]
    runs = {case: [] for case in cases}
    for _ in range(options.rounds):
        for kind, count in cases:
            runs[kind, count].append(measure(kind, count, UNITS // count, spins, cores=1))

    def figure(case, key):
        return [run[key] for run in runs[case]]

    panels = [Panel("Throughput, thousand units a second", "workers"),
              Panel("Wall time with creation and joining, s", "workers"),
              Panel("Peak memory, MiB", "workers")]
    print(f"{'':<16}{'units a second':>16}{'wall s':>10}{'MiB':>10}")
    for case in cases:
        values = (UNITS / median(figure(case, "working_s")), median(figure(case, "wall_s")),
                  median(figure(case, "peak_rss_bytes")) / MIB)
        print(f"{case[0]:<8}{case[1]:>8,}{values[0]:>16,.0f}{values[1]:>10.2f}{values[2]:>10.1f}")
        for panel, value in zip(panels, (values[0] / 1000, *values[1:])):
            panel.add(*case, value)
    show("fiber throughput: 100,000 / 2", ratios(figure(("fibers", 2), "working_s"),
                                                 figure(("fibers", 100000), "working_s")),
         least=0.75)
    show("one yield among 100 fibers",
         [1e9 * measure("fibers", 100, UNITS // 100, 0, cores=1)["working_s"] / UNITS
          for _ in range(options.rounds)], "ns")
    if options.charts:
        write_chart(options.charts / "fibers-and-threads.svg", panels)


def json_scaling(options):
    cores = len(os.sched_getaffinity(0))
    kinds = {"json": "100,000 fibers", "json-straight": "run to completion"}
    cases = [(kind, loops) for kind in kinds for loops in sorted({1, cores})]
    wall_s = {case: [] for case in cases}
    for _ in range(options.rounds):
        for kind, loops in cases:
            wall_s[kind, loops].append(measure(kind, 100000, 50, loops)["wall_s"])

    panel = Panel("Thousand JSON documents a second", "loops")
    efficiency = {}
    for kind, loops in cases:
        panel.add(kinds[kind], loops,
                  5000 / show(f"{kinds[kind]}, {loops} loops", wall_s[kind, loops], "s"))
    for kind, name in kinds.items():
        efficiency[kind] = [100 * speedup / cores
                            for speedup in ratios(wall_s[kind, 1], wall_s[kind, cores])]
        show(f"{name}: scaling efficiency", efficiency[kind], "%",
             least=96 if kind == "json" else None)
    show("the first efficiency / the second", ratios(*efficiency.values()))
    if options.charts:
        write_chart(options.charts / "json-scaling.svg", [panel])

"""What the programs themselves take, with a timer in place of the database."""
import fcntl
import os
from pathlib import Path

from bench.measuring import MIB, cost_of, in_turns, measured_run, memory_bytes, ratios, show
from harness.history import copy_as_night
from harness.programs import CONTROLLER, Process, helper_program
from harness.waiting import wait_until

# Clause 5.2.5's waits allow 12.6 a minute for each warehouse, 98% of the ceiling.
FULL_RATE_PERCENT = 97


def paced(warehouses, connections, seconds, *options, latency="5ms", failing=(),
          controller=CONTROLLER):
    _, result = measured_run("--simulate", latency, "-w", warehouses, "--threads", 2,
                             "--connections", connections, "--duration", f"{seconds}s", *options,
                             failing=failing, controller=controller)
    (agent,) = result["agents"]
    payment = result["transactions"]["payment"]["latency_us"]
    return {
        "agent_mib": agent["peak_rss_bytes"] / MIB,
        "controller_mib": result["controller"]["peak_rss_bytes"] / MIB,
        "cpu_percent": 100 * (agent["cpu_s"] + result["controller"]["cpu_s"]) / seconds,
        "lateness_ms": agent["loop_lag_us"]["p99"] / 1000,
        "efficiency": result["efficiency"],
        "added_p50_us": payment["p50"] - 5000,
        "added_p99_us": payment["p99"] - 5000,
    }


def by_figure(runs):
    return {key: [run[key] for run in runs] for key in runs[0]}


def footprint(options):
    seconds = options.seconds or 30
    ours, theirs = [], []
    sides = [(CONTROLLER, ours)]
    if options.release:
        sides.append((options.release / "orderstorm", theirs))
    for controller, figures in in_turns(sides, options.rounds):
        figures.append(paced(15000, 100, seconds, controller=controller))
    runs = by_figure(ours)
    if options.release:
        for key, name in (("agent_mib", "peak RSS"), ("cpu_percent", "CPU")):
            show(f"15,000 warehouses, against the release: {name}",
                 ratios(runs[key], by_figure(theirs)[key]), most=1)
    show("15,000 warehouses: agent's peak RSS", runs["agent_mib"], "MiB", most=32)
    show("15,000 warehouses: CPU, of one core", runs["cpu_percent"], "%", most=5)
    show("latency added to 5 ms, p50", runs["added_p50_us"], "us")
    show("latency added to 5 ms, p99", runs["added_p99_us"], "us")
    stalled = paced(15000, 100, 2 * seconds, "--drain-limit", 0, latency="1h",
                    failing=["unfinished", "sample"])
    show("the same while the database stalls: peak RSS", stalled["agent_mib"], "MiB", most=32)


def scale(options):
    for warehouses, memory_mib, lateness_ms in ((150000, 160, 5), (1000000, 1024, None)):
        runs = by_figure([paced(warehouses, warehouses // 150, options.seconds or 20)
                          for _ in range(options.rounds)])
        name = f"{warehouses:,} warehouses"
        show(f"{name}: agent's peak RSS", runs["agent_mib"], "MiB", most=memory_mib)
        show(f"{name}: CPU, of one core", runs["cpu_percent"], "%")
        show(f"{name}: loop lag p99", runs["lateness_ms"], "ms", most=lateness_ms)
        show(f"{name}: efficiency", runs["efficiency"], "%", least=FULL_RATE_PERCENT)


def long_run(options):
    seconds = options.seconds or 30
    short, long = paced(15000, 100, seconds), paced(15000, 100, 10 * seconds)
    for program in ("agent", "controller"):
        key = f"{program}_mib"
        show(f"{program}'s peak RSS after {seconds} s", short[key], "MiB")
        show(f"{program}'s peak RSS after {10 * seconds} s", long[key], "MiB")
        show(f"{program}: long / short", long[key] / short[key])


def long_report(options):
    cost_of(helper_program("synthetic_journal"), "long", "--agents", 1000, "--warehouses", 15000,
            "--duration-s", 8 * 3600)
    show("8 hours, 1,000 agents: every file from the journal",
         [cost_of(CONTROLLER, "report", "long").wall_s for _ in range(options.rounds)], "s")
    show("the journal", Path("long/journal").stat().st_size / 1e6, "MB")
    show("report.html", Path("long/report.html").stat().st_size / 1e6, "MB", most=5)


def long_history(options):
    cost_of(helper_program("synthetic_journal"), "long", "--duration-s", 3600)
    cost_of(CONTROLLER, "report", "long")
    for night in range(1000):
        copy_as_night("long", f"nightly/{night}", night, 1 if night < 700 else 0.9)
    show("the trend of 1,000 results of an hour each, as a page",
         [cost_of(CONTROLLER, "trend", "nightly", "--format", "html").wall_s
          for _ in range(options.rounds)], "s", most=5)


def peak_rss_mib(*arguments):
    """Read while the controller waits to write its output into a full pipe."""
    read_end, write_end = os.pipe()
    os.write(write_end, bytes(fcntl.fcntl(write_end, fcntl.F_GETPIPE_SZ)))
    program = Process(CONTROLLER, *arguments, stdout=write_end)
    os.close(write_end)
    wait_until(lambda: "pipe_write" in Path(f"/proc/{program.pid}/wchan").read_text(),
               "the output", timeout_s=1800)
    peak_mib = memory_bytes(program.pid, "VmHWM") / MIB
    with open(read_end, "rb") as output:
        output.read()
    program.wait(0)
    return peak_mib


def many_repeats(options):
    cost_of(helper_program("synthetic_journal"), "one", "--warehouses", 1000)
    peak_mib = {}
    for repeats in (10, 1000):
        for number in range(1, repeats + 1):
            Path(f"{repeats}/run-{number}").mkdir(parents=True)
            Path(f"{repeats}/run-{number}/journal").hardlink_to("one/journal")
        peak_mib[repeats] = peak_rss_mib("compare", repeats, repeats)
    show("compare, 1,000 repeats a side: peak RSS", peak_mib[1000], "MiB")
    show("the same against 10 repeats", peak_mib[1000] / peak_mib[10], most=1.5)

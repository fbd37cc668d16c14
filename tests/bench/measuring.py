"""What every benchmark needs: a place to work, the cost of a program, and a line for a figure."""
import contextlib
import os
import resource
import select
import shutil
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness.postgres import Cluster
from harness.programs import (CONTROLLER, Finished, Process, failed_rules,
                              processes_ended_afterwards, read_result, was_starved)

MIB = 1 << 20
LONGEST_COMMAND_MS = 2 * 3600 * 1000
SERVER_SETTINGS = {"fsync": "on", "synchronous_commit": "off", "shared_buffers": "2GB",
                   "max_wal_size": "8GB", "checkpoint_timeout": "1h"}


@contextlib.contextmanager
def in_scratch_folder():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with processes_ended_afterwards():
            yield


def server(**settings):
    return Cluster({**SERVER_SETTINGS, **settings})


@dataclass
class Cost:
    wall_s: float
    cpu_s: float  # user plus system, with the program's children
    finished: Finished

    @property
    def stdout(self):
        return self.finished.stdout


def cost_of(*command, status=0, **options):
    def cpu_s():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cpu_before_s, start = cpu_s(), time.monotonic()
    process = Process(*command, **options)
    # Python's own wait with a timeout polls, and so would add up to 50 ms.
    with open(os.pidfd_open(process.pid)) as end:
        ended = select.poll()
        ended.register(end, select.POLLIN)
        ended.poll(LONGEST_COMMAND_MS)
    finished = process.wait(status, timeout_s=1)
    return Cost(time.monotonic() - start, cpu_s() - cpu_before_s, finished)


def measured_run(*options, failing=(), controller=CONTROLLER):
    """The cost and the result of `orderstorm run` without warm-up. It must fail just the
    `failing` rules, apart from those of a busy machine, and its exit status must say so."""
    shutil.rmtree("result", ignore_errors=True)
    cost = cost_of(controller, "run", "--warmup", 0, "--out", "result", *options, status=None)
    assert Path("result/result.json").exists(), cost.finished
    result = read_result("result")
    assert failed_rules(result) == set(failing), cost.finished
    assert cost.finished.status == (3 if failing or was_starved(result) else 0), cost.finished
    return cost, result


def memory_bytes(pid, field):
    """VmRSS or VmHWM; 0 once the process has ended."""
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(field):
                return int(line.split()[1]) * 1024
    return 0


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def show(name, values, unit="", most=None, least=None):
    """Prints the median of the values, their range, and whether it meets its target."""
    values = values if isinstance(values, list) else [values]
    median = statistics.median(values)

    def number(value):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    line = f"{name:<58}{number(median):>11} {unit:<6}"
    if len(values) > 1:
        line += f" ({number(min(values))} to {number(max(values))})"
    if most is not None:
        line += f"  at most {most:g}: {'met' if median <= most else 'MISSED'}"
    if least is not None:
        line += f"  at least {least:g}: {'met' if median >= least else 'MISSED'}"
    print(line.rstrip(), flush=True)
    return median


def ratios(numerators, denominators):
    return [top / bottom for top, bottom in zip(numerators, denominators)]


def in_turns(sides, rounds):
    """Each side once a round, and in reverse every other round, so that drift favours none."""
    for turn in range(rounds):
        yield from sides if turn % 2 == 0 else reversed(sides)

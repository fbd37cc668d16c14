"""pgbench and its stand-in as harnesses see them: by name, and through parsers of their output."""
import re
from pathlib import Path

from harness.postgres import programs_folder
from harness.programs import CONTROLLER, Process

OUR_LINES = re.compile(r"(script \d+ )?(p\d+|max) = |verdict = |result folder = |requirements ")


def real_pgbench():
    return programs_folder() / "pgbench"


def linked_pgbench():
    link = Path.cwd() / "bin/pgbench"
    if not link.is_symlink():
        link.parent.mkdir()
        link.symlink_to(CONTROLLER)
    return link


def call(program, *arguments, status=0, **options):
    """What it printed, and the rows of each log that it left, by the end of the log's name."""
    process = Process(program, *arguments, **options)
    finished = process.wait(status)
    logs = {}
    for path in Path().glob(f"*.{process.pid}*"):
        rows = [line.split(" ") for line in path.read_text().splitlines()]
        logs[path.name.replace(str(process.pid), "PID")] = rows
        path.unlink()
    return finished, logs


def masked(stdout):
    """pgbench's lines without their numbers and their padding, as version 18 has them."""
    stdout = re.sub(r"^( - \d+ transactions \([\d.]+% of total), (tps = [\d.]+\))",
                    r"\1)\n - number of transactions actually processed: 0 (\2", stdout, flags=re.M)
    return [" ".join(re.sub(r"\d+", "0", line).split()) for line in stdout.splitlines()[1:]
            if not OUR_LINES.match(line)]


def as_pairs(stdout):
    """Like a harness that takes every line for a key and a value."""
    return dict(re.split(": | = ", line, maxsplit=1) for line in stdout.splitlines()[1:])


def first_tps(stdout):
    return float(re.search(r"tps = ([\d.]+)", stdout)[1])


def progress_rows(stderr):
    """Like a harness that splits every line with that word by position."""
    rows = [line.split() for line in stderr.splitlines() if "progress" in line]
    return [tuple(float(row[index].rstrip(",")) for index in (1, 3, 6, 9)) for row in rows]

"""Running the built programs. ORDERSTORM_BUILD names the build folder; the default is ./build."""
import contextlib
import csv
import glob
import json
import os
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.waiting import wait_until

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ORDERSTORM_BUILD", ROOT / "build")).resolve()
CONTROLLER = BUILD / "orderstorm"
AGENT = BUILD / "orderstorm-agent"
TRANSACTIONS = ("new_order", "payment", "order_status", "delivery", "stock_level")
COMMANDS = ("demo", "load", "run", "pgbench", "check", "drop", "report", "compare", "search",
            "study", "trend", "capture", "keygen")

# A busy test machine can really starve an agent, and the verdict is right to say so.
NOISE_PRONE_RULES = {"client_load", "kept_up"}

MOST_STARVED_TRIES = 5

JOURNAL_PREAMBLE_BYTES = 16
INTERVAL_KEY = b"\x12"

_started = []


def helper_program(name):
    """The path of one of the `helper_programs` in tests/meson.build."""
    return BUILD / "tests" / name


def is_sanitized():
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    return any(option["name"] == "b_sanitize" and option["value"] != "none" for option in options)


def environment(extra=None):
    """Ours without PG* variables, so that no test can reach a developer's own database."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return {**kept, **{name: str(value) for name, value in (extra or {}).items()}}


def session_members(session_id, name=None):
    """The live processes of a session; `name` picks one program's."""
    members = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it has just ended
            head, tail = Path(f"/proc/{pid}/stat").read_text(errors="replace").rsplit(") ", 1)
            state, _, _, session = tail.split()[:4]
            named = name is None or head.split("(", 1)[1] == name[:15]
            if int(session) == session_id and state != "Z" and named:
                members.append(int(pid))
    return sorted(members)


@dataclass
class Finished:
    status: int
    stdout: str
    stderr: str

    def __str__(self):
        return f"exit status {self.status}\n--- stdout\n{self.stdout}\n--- stderr\n{self.stderr}"


class Process:
    """A program in the background, in a session of its own, with its output kept in files."""

    def __init__(self, *command, env=None, **popen_options):
        self._stdout = tempfile.TemporaryFile()
        self._stderr = tempfile.TemporaryFile()
        options = {"stdin": subprocess.DEVNULL, "stdout": self._stdout, "stderr": self._stderr,
                   **popen_options}
        self.popen = subprocess.Popen([str(word) for word in command], env=environment(env),
                                      start_new_session=True, **options)
        self.pid = self.popen.pid
        _started.append(self)

    @staticmethod
    def _read(file):
        size = os.fstat(file.fileno()).st_size
        return os.pread(file.fileno(), size, 0).decode(errors="replace")

    @property
    def stdout(self):
        return self._read(self._stdout)

    @property
    def stderr(self):
        return self._read(self._stderr)

    def wait_for_stderr(self, text, timeout_s=60):
        def seen():
            ended = self.popen.poll() is not None
            assert not ended or text in self.stderr, f"ended without {text!r}:\n{self.stderr}"
            return text in self.stderr
        wait_until(seen, f"{text!r} on standard error", timeout_s)

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, status=None, timeout_s=150):
        """Waits for the end. `status` is the exit status to expect, or a tuple of them."""
        try:
            self.popen.wait(timeout_s)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout_s} s:\n{self.stderr}") from None
        finished = Finished(self.popen.returncode, self.stdout, self.stderr)
        expected = status if isinstance(status, tuple) else (status,)
        assert status is None or finished.status in expected, str(finished)
        return finished

    def family(self, name=None):
        """The live processes of its session, itself included."""
        return session_members(self.pid, name)

    def kill(self):
        """Ends it and whatever it started."""
        for pid in self.family():
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        self.popen.wait(30)


@contextlib.contextmanager
def processes_ended_afterwards():
    """Kills what is left of the processes that were started inside the block."""
    earlier = len(_started)
    try:
        yield
    finally:
        while len(_started) > earlier:
            _started.pop().kill()


def start_orderstorm(*arguments, **options):
    return Process(CONTROLLER, *arguments, **options)


def start_agent(*arguments, **options):
    return Process(AGENT, *arguments, **options)


def orderstorm(*arguments, status=0, timeout_s=150, **options):
    """Runs the controller to its end. `status=None` accepts any exit status."""
    return start_orderstorm(*arguments, **options).wait(status, timeout_s)


def read_result(folder):
    return json.loads((Path(folder) / "result.json").read_text())


def finding(result, rule):
    (match,) = [found for found in result["verdict"]["findings"] if found["rule"] == rule]
    return match


def was_starved(result):
    return any(found["rule"] in NOISE_PRONE_RULES and found["status"] == "fail"
               for found in result["verdict"]["findings"])


def assert_sound_but_for_noise(finished, *results):
    """Each run is sound, or unsound only because the test machine was busy, and the exit status
    says which."""
    assert results, str(finished)
    for result in results:
        assert not failed_rules(result), str(finished)
        assert result["verdict"]["sound"] == (not was_starved(result))
    assert finished.status == (3 if any(map(was_starved, results)) else 0), str(finished)


def wait_soundly(process, pattern="result", **options):
    """Waits for the end, and expects sound results in the folders that match the pattern."""
    finished = process.wait(**options)
    files = glob.glob(f"{pattern}/result.json")
    assert_sound_but_for_noise(finished, *(read_result(Path(file).parent) for file in files))
    return finished


def assert_steps_pass_but_for_noise(finished, folder):
    """Each step of a search passed or was starved, and the exit status says if any passed."""
    steps = json.loads(Path(folder, "search.json").read_text())["steps"]
    assert steps, str(finished)
    for step in steps:
        assert step["passed"] or was_starved(read_result(Path(folder, step["folder"]))), step
    assert finished.status == (0 if any(step["passed"] for step in steps) else 3), str(finished)


def run_soundly(folder, *arguments, **options):
    """Does `orderstorm run` into the folder, expects it to be sound, and returns result.json."""
    finished = orderstorm("run", "--out", folder, *arguments, status=None, **options)
    assert Path(folder, "result.json").exists(), str(finished)
    result = read_result(folder)
    assert_sound_but_for_noise(finished, result)
    return result


def until_unstarved(folder, make):
    """Calls `make`, which leaves runs in the folder, and returns what it returns. A run that the
    test machine starved is no input for a test that needs sound ones. So the folder is then put
    back as it was, and `make` is called again. What it did to a database stays."""
    with tempfile.TemporaryDirectory() as scratch:
        before = Path(folder).exists() and shutil.copytree(folder, Path(scratch, "before"))
        for _ in range(MOST_STARVED_TRIES):
            made = make()
            results = [read_result(file.parent) for file in Path(folder).rglob("result.json")]
            assert results, str(made)
            if not any(map(was_starved, results)):
                return made
            shutil.rmtree(folder)
            if before:
                shutil.copytree(before, folder)
    raise AssertionError(f"the clients fell behind in each of {MOST_STARVED_TRIES} tries:\n{made}")


def orderstorm_unstarved(folder, *arguments, status=0, **options):
    """Like `orderstorm`, for a command that writes runs to the folder; see `until_unstarved`."""
    finished = until_unstarved(
        folder, lambda: orderstorm(*arguments, "--out", folder, status=None, **options))
    assert finished.status == status, str(finished)
    return finished


def start_run(*arguments, folder="result", **options):
    """Starts `orderstorm run` without warm-up, and returns once it is measuring."""
    run = start_orderstorm("run", "--out", folder, "--warmup", 0, *arguments, **options)
    run.wait_for_stderr("Measuring for")
    return run


def seconds_recorded(folder="result"):
    journal = (Path(folder) / "journal").read_bytes()
    return sum(record.startswith(INTERVAL_KEY) for record in journal_records(journal))


def wait_for_seconds(count, folder="result"):
    """Returns once the journal holds so many seconds."""
    wait_until(lambda: seconds_recorded(folder) >= count, f"{count} s in the journal", pause_s=0.1)


def journal_records(journal):
    offset = JOURNAL_PREAMBLE_BYTES
    while offset + 8 <= len(journal):
        end = offset + 8 + int.from_bytes(journal[offset:offset + 4], "little")
        yield journal[offset + 8:end]
        offset = end


def failed_rules(result):
    """The rules of soundness that failed, other than those that a busy machine can fail."""
    return {found["rule"] for found in result["verdict"]["findings"]
            if found["status"] == "fail" and found["judges"] == "sound"} - NOISE_PRONE_RULES


def read_intervals(folder):
    with (Path(folder) / "intervals.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def invent_result(folder, *options, status=0):
    """A result folder for a run that never took place; see synthetic_journal --help."""
    Process(helper_program("synthetic_journal"), folder, *options).wait(0)
    return orderstorm("report", folder, status=status)


def assert_no_second_lost_or_repeated(folder="result"):
    """The fleet's merged seconds against what each agent counted for itself."""
    result = read_result(folder)
    assert result["complete"] and not failed_rules(result)
    assert (sum(int(row["measured_new_orders"]) for row in read_intervals(folder))
            == sum(agent["new_orders"] for agent in result["agents"]) > 0)
    return result

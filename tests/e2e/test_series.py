"""Resuming each kind of series with each workload, and what a series must not lose or ignore."""
import json
import signal
from pathlib import Path

import pytest

from harness.programs import orderstorm, read_result, run_soundly, start_orderstorm, until_unstarved

BRIEF = ("--simulate", "5ms", "--warmup", 0, "--duration", "3s")
WORKLOADS = {"TPC-C": ("-w", 4), "scripts": ("--script", "one.sql")}
SERIES = {
    "sweep of rates": ("search", "--sweep", "rate=20,30"),
    "sweep of connections": ("search", "--sweep", "connections=2,3", "--rate", 20),
    "search": ("search", "--vary", "rate", "--start", 20, "--rate", 40, "--confirm", 0),
    "study": ("study", "two.ini", "--repeat", 1, "--rate", 20),
}


@pytest.fixture(autouse=True)
def files():
    Path("one.sql").write_text("SELECT 1;\n")
    Path("two.ini").write_text("[variant a]\n[variant b]\n")


def read_json(path):
    return json.loads(Path(path).read_text())


@pytest.mark.slow
@pytest.mark.parametrize("workload", WORKLOADS)
@pytest.mark.parametrize("series", SERIES)
def test_an_interrupted_series_resumes(series, workload):
    command = (*SERIES[series], *WORKLOADS[workload], *BRIEF, "--out", "series")
    first_run = Path("series", "a/run-1" if series == "study" else "step-01", "journal")

    def interrupt_after_one_run():
        process = start_orderstorm(*command)
        process.wait_for_stderr("Run 2 of 2" if series == "study" else "step-02 (")
        process.signal(signal.SIGINT)
        return process.wait(130)

    until_unstarved("series", interrupt_after_one_run)
    journal = first_run.read_bytes()

    changed = orderstorm(*command, "--drain-limit", "9s", status=1)
    assert "it had --drain-limit 30s" in changed.stderr
    moved = [f"./{word}" if word == "one.sql" else word for word in command]
    resumed = orderstorm(*moved, "--label", "again", status=(0, 3))
    assert first_run.read_bytes() == journal
    if series == "study":
        assert "1 of 2 runs to make" in resumed.stderr
        assert read_json("series/study.json")["rounds"] == 1
    else:
        assert "Resuming after 1 step" in resumed.stderr
        assert read_json("series/search.json")["complete"]
    if workload == "scripts":
        Path("one.sql").write_text("SELECT 2;\n")
        assert "a script's text has changed" in orderstorm(*command, status=1).stderr


def test_resuming_a_study_deletes_nothing():
    command = ("study", "two.ini", "--script", "one.sql", "--transactions", 1, "--simulate", "1ms",
               "--repeat", 2, "--out", "study")
    orderstorm(*command, status=(0, 3))
    journals = sorted(path.read_bytes() for path in Path("study").rglob("journal"))
    progress = read_json("study/study.progress.json")
    for variant in progress["variants"]:
        variant["runs"] = {}
    Path("study/study.progress.json").write_text(json.dumps(progress))

    orderstorm(*command, status=(0, 3))
    assert journals == sorted(path.read_bytes()
                              for path in Path("study").glob("*/run-?.set-aside-1/journal"))
    assert len(journals) == 4


def test_an_unsound_run_is_made_again_and_the_page_says_so(empty_database):
    empty_database.sql("CREATE SEQUENCE calls")
    Path("one.sql").write_text("SELECT 1 / (nextval('calls') - 2);\n")
    command = ("study", "two.ini", "--script", "one.sql", "--transactions", 3, "--connections", 1,
               "--repeat", 1, "--db", empty_database.dsn, "--out", "study")
    failed = orderstorm(*command, status=3)
    assert failed.stdout.startswith("No conclusion: a run of a is unsound")
    assert "see study/a/run-1/report.html" in failed.stderr
    assert Path("study/a/run-1/report.html").exists()

    assert "1 of 2 runs to make" in orderstorm(*command).stderr
    assert read_result("study/a/run-1.set-aside-1")["all"]["failed"] == 1
    assert "It is kept in a/run-1.set-aside-1." in Path("study/study.html").read_text()


@pytest.mark.parametrize("command", [
    ("search", "--config", "set.ini", "--script", "one.sql", "--sweep", "rate=20", "--warmup", 0,
     "--duration", "1s"),
    ("pgbench", "-n", "-f", "one.sql", "--set", "work_mem=7MB")], ids=lambda command: command[0])
def test_every_command_that_makes_runs_takes_set(empty_database, command):
    empty_database.sql("CREATE TABLE seen (memory text)")
    Path("one.sql").write_text("INSERT INTO seen VALUES (current_setting('work_mem'));\n")
    Path("set.ini").write_text("set = work_mem=7MB\n")
    orderstorm(*command, "--db", empty_database.dsn, status=(0, 3))

    assert empty_database.sql("SELECT DISTINCT memory FROM seen") == [("7MB",)]
    assert "work_men" in orderstorm(*command, "--db", empty_database.dsn, "--set", "work_men=1",
                                    status=1).stderr


def test_flags_override_a_files_set_and_define_by_name(empty_database):
    empty_database.sql("CREATE TABLE seen (memory text, a int, b int)")
    Path("one.sql").write_text("INSERT INTO seen VALUES (current_setting('work_mem'), :a, :b);\n")
    Path("run.ini").write_text("set = work_mem=7MB\ndefine = a=1\ndefine = b=2\n")
    run_soundly("result", "--config", "run.ini", "--script", "one.sql", "--transactions", 1,
                "--set", "work_mem=8MB", "--define", "a=3", "--db", empty_database.dsn)

    assert empty_database.sql("SELECT DISTINCT * FROM seen") == [("8MB", 3, 2)]


@pytest.mark.parametrize("command", ["run", "search"])
@pytest.mark.parametrize("line, message", [
    ("fresh-copy = yes", "would use the original"),
    ("before = true", "only a study"),
    ("set = Default_Transaction_Isolation=serializable", "use --isolation"),
])
def test_a_setting_that_would_have_no_effect_is_refused(command, line, message):
    Path("run.ini").write_text(line + "\n")

    assert message in orderstorm(command, "--config", "run.ini", status=2).stderr

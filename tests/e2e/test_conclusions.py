"""Conclusions about real runs. tests/unit/oracle holds them to the truth of generated ones."""
import json
from pathlib import Path

import pytest

from harness.journal import read_records, write_records
from harness.postgres import programs_folder
from harness.programs import orderstorm, orderstorm_unstarved, read_result, run_soundly


def study(database, text, *options, status=0):
    Path("study.ini").write_text("connections = 1\n" + text)
    command = ("study", "study.ini", "--db", database.dsn, *options)
    if status != 0:
        return orderstorm(*command, "--out", "study", status=status)
    orderstorm_unstarved("study", *command)
    return json.loads(Path("study/study.json").read_text())


def differences(a, b):
    found = json.loads(orderstorm("compare", a, b, "--format", "json").stdout)["differences"]
    return {item["name"]: (item["a"], item["b"]) for item in found}


def run_once(database, folder, *options):
    Path("one.sql").write_text("SELECT 1;\n")
    run_soundly(folder, "--db", database.dsn, "--script", "one.sql", "--transactions", 1, *options)


def test_a_change_in_one_script_is_named_and_can_decide(empty_database):
    empty_database.sql("CREATE TABLE pause AS SELECT 0.02 AS seconds")
    Path("dashboard.sql").write_text("SELECT pg_sleep(seconds) FROM pause;\n")
    Path("checkout.sql").write_text("SELECT pg_sleep(:wait);\n")
    text = ("script = dashboard.sql\nscript = checkout.sql\ndefine = wait=0.002\n"
            "transactions = 60\nfresh-copy = yes\nseed = 1\n"
            "description = Does <the index> help?\n[variant plain]\n[variant indexed]\n"
            "description = with the new index\nprepare-sql = UPDATE pause SET seconds = 0\n"
            "prepare-sql = CREATE INDEX CONCURRENTLY quick ON pause (seconds)\n"
            "define = unused=1\n")

    found = study(empty_database, text, "--decide", "dashboard.p50")
    assert (found["best"], found["decided_by"], found["rounds"]) == ("indexed", "dashboard.p50", 4)
    assert found["conclusion"].startswith("indexed is better: dashboard's p50 fell from 2")
    assert found["variants"][1]["figures"]["checkout.p50"]["value"] >= 2000, "it kept its define"
    assert [item["value"].split(" (")[0] for item in found["variants"][1]["differences"]
            if item["name"] == "public.pause"] == ["indexed by quick"]
    assert empty_database.sql("SELECT seconds::float, (SELECT count(*) FROM pg_indexes "
                              "WHERE tablename = 'pause') FROM pause") == [(0.02, 0)]
    page = Path("study/study.html").read_text()
    for words in ("Does &#60;the index&#62; help?", "with the new index",
                  "CREATE INDEX CONCURRENTLY", "pg_sleep(seconds)"):
        assert words in page
    assert "Better with indexed: dashboard's p" in study(empty_database, text)["conclusion"]


@pytest.mark.parametrize("sql, message", [
    ("CREATE INDEX ON nowhere (x)", 'prepare-sql "CREATE INDEX ON nowhere (x)": '),
    ("BEGIN; CREATE TABLE t ()", "leaves a transaction open")])
def test_sql_that_does_not_prepare_stops_the_study_and_leaves_no_copy(empty_database, sql, message):
    Path("one.sql").write_text("SELECT 1;\n")
    finished = study(empty_database, "script = one.sql\ntransactions = 1\nfresh-copy = yes\n"
                     f"[variant a]\nprepare-sql = {sql}\n[variant b]\n", status=1)

    assert message in finished.stderr
    token = json.loads(Path("study/study.progress.json").read_text())["token"]
    assert empty_database.value("SELECT count(*) FROM pg_database WHERE datname = %s",
                                (f"orderstorm_study_{token}",)) == 0


def test_an_index_that_leaks_into_the_baseline_allows_no_conclusion(empty_database):
    empty_database.sql("CREATE TABLE t (x int)")
    Path("one.sql").write_text("SELECT :unset_name FROM t;\n")
    psql = programs_folder() / "psql"
    # The study's first run begins without the index, also if the study is made again.
    found = study(empty_database, "script = one.sql\nprotocol = extended\ntransactions = 1\n"
                  "repeat = 2\n[variant a]\n"
                  f"before = test -d study/b/run-1 || {psql} -c 'DROP INDEX IF EXISTS i' "
                  f"\"{empty_database.dsn}\"\n[variant b]\n"
                  f"before = {psql} -c 'CREATE INDEX IF NOT EXISTS i ON t (x)' "
                  f"\"{empty_database.dsn}\"\n")

    assert found["conclusion"].startswith("No conclusion: the runs of a differ")
    assert "the table public.t is no index" in found["warnings"][0]
    (unset,) = [warning for warning in found["warnings"] if "unset_name" in warning]
    assert unset.startswith("In both, ")
    assert "unset_name" in read_result("study/a/run-1")["warnings"][0]


def test_a_command_may_not_change_the_original_of_fresh_copies(empty_database):
    empty_database.sql("CREATE TABLE t (x int)")
    Path("one.sql").write_text("SELECT 1;\n")
    text = ("script = one.sql\ntransactions = 1\nrepeat = 1\nfresh-copy = yes\n[variant a]\n"
            f"before = {programs_folder() / 'psql'} -c 'CREATE INDEX IF NOT EXISTS i ON t (x)' "
            f"\"{empty_database.dsn}\"\n[variant b]\nbefore = true\n"
            "prepare-sql = SELECT 'host=x password=hunter2', 'postgres://me:hunter2@x'\n")
    stopped = study(empty_database, text, status=1)
    assert "make it with prepare-sql instead" in stopped.stderr

    assert "it had no effect, or it reached both" in study(empty_database, text)["warnings"][0]
    assert "hunter2" not in stopped.stderr
    assert not any(b"hunter2" in path.read_bytes()
                   for path in Path("study").rglob("*") if path.is_file())


def test_a_slow_tail_of_a_few_samples_passes_no_gate(empty_database):
    Path("tail.sql").write_text("\\set draw random(1, 100)\n"
                                "SELECT pg_sleep(CASE WHEN :draw <= :percent THEN 1 ELSE .01 END)")
    for percent in (0, 3):
        orderstorm_unstarved(f"tail-{percent}", "run", "--db", empty_database.dsn, "--script",
                             "tail.sql", "--define", f"percent={percent}", "--rate", 200,
                             "--connections", 20, "--warmup", 0, "--duration", "2s", "--seed", 1)

    found = json.loads(orderstorm("compare", "tail-0", "tail-3", "--fail-if-worse", "100%",
                                  "--format", "json", status=3).stdout)
    assert found["figures"]["tail.p99"]["judgement"] == "too noisy to tell"
    assert "tail.p99" in found["fail_if_worse"]["failed"] and "p99 rose" in found["conclusion"]


def test_every_variable_is_compared(empty_database):
    run_once(empty_database, "a", "--define", "x=1", "--define", "y=1")
    run_once(empty_database, "b", "--define", "x=1", "--define", "y=2", "--seed",
             read_result("a")["settings"]["seed"], "--label", "other")
    run_once(empty_database, "c", "--define", "y=1", "--define", "x=1")

    assert differences("a", "b") == {"define": ("x=1, y=1", "x=1, y=2")}
    assert list(differences("a", "c")) == ["seed"]


def test_the_defaults_of_two_versions_are_compared(empty_database):
    run_once(empty_database, "a", "--seed", 1)
    run_once(empty_database, "b", "--seed", 1)
    records = read_records("b")
    defaults = records[0].header.servers[0].other_settings
    (checksums,) = [setting for setting in defaults if setting.name == "data_checksums"]
    was, checksums.value = checksums.value, "other"
    defaults.add(name="zz_new_method", value="worker")
    write_records("b", records)

    assert differences("a", "b") == {"data_checksums": (was, "other"),
                                     "zz_new_method": ("(no such setting)", "worker")}

"""What each release stored still opens, with the same figures, and its names still exist.

A later release may add keys, columns and findings, and may reword prose. Releases up to 0.2.0 left
out the latencies of transactions that crossed an end of the interval. So their figures are compared
on copies of the journals without those, and the corrected ones against the journal itself."""
import json
import re
import shutil
import signal
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from harness.accounts import assert_consistent, assert_exact_accounts
from harness.contents import TABLES
from harness.journal import read_records, statistics_of, tallies_after_warmup, write_records
from harness.names import key_names, metric_names, option_names
from harness.postgres import Cluster
from harness.programs import (ROOT, TRANSACTIONS, orderstorm, orderstorm_unstarved, read_intervals,
                              read_result, run_soundly, start_agent, start_orderstorm, start_run,
                              wait_for_seconds, wait_soundly)
from harness.standby import standby_of
from harness.waiting import free_port, wait_until
from harness.wire import start_listening

KEPT = ROOT / "tests/kept/0.1.0"
KEPT_0_2 = ROOT / "tests/kept/0.2.0"
KEPT_0_3 = ROOT / "tests/kept/0.3.0"
PROSE = {"detail", "limit", "remedy", "headline", "reason", "disclaimer", "warnings", "conclusion",
         "note", "unsound_because"}


def numbers_in(text):
    return Counter(re.findall(r"(?<![\w.])-?\d+(?:[.,]\d+)*", text))


def changes(now, then, path=""):
    """Where `now` departs from `then` by more than a later release may."""
    key = path.rpartition(".")[2]
    if key == "findings":
        now, then = ({found["rule"]: found for found in side} for side in (now, then))
    if key in PROSE:
        same = type(now) is type(then) and bool(now) == bool(then)
    elif key == "observed":
        same = numbers_in(then) <= numbers_in(now)
    elif isinstance(then, dict) and isinstance(now, dict):
        return [change for name, value in then.items() for change in (
            changes(now[name], value, f"{path}.{name}") if name in now
            else [f"{path}.{name} is gone"])]
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [change for index, pair in enumerate(zip(now, then))
                for change in changes(*pair, f"{path}[{index}]")]
    elif key in ("low_percent", "high_percent") and then is not None and now is not None:
        same = now == pytest.approx(then, rel=1e-5)  # up to 0.2.0, Student's t was rounded up
    elif key == "value" and isinstance(then, float):
        same = now == pytest.approx(then, rel=1e-13)  # a geometric mean's last digit
    elif key == "judgement" and then == "no clear difference":
        same = now in (then, "too noisy to tell")
    else:
        same = now == then and type(now) is type(then)
    return [] if same else [f"{path} was {then!r} and is {now!r}"]


def read_json(path):
    return json.loads(Path(path).read_text())


def histogram_lines(folder):
    """All but the line of prose."""
    return [line for line in Path(folder, "latency.hlog").read_text().splitlines()
            if not line.startswith("#[orderstorm:")]


def copy_without_crossing(source, folder):
    shutil.copytree(source, folder)
    for journal in Path(folder).rglob("journal"):
        records = read_records(journal.parent)
        for tally in tallies_after_warmup(records):
            if not tally.measured:
                tally.ClearField("latency_us")
                tally.ClearField("database_us")
        write_records(journal.parent, records)


def kept_names(file, release=KEPT):
    return set((release / "names" / file).read_text().splitlines())


def read_metrics(address):
    return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{address}/metrics", timeout=60).read().decode()


@pytest.mark.parametrize("release, source, window, expected, status", [
    (KEPT, "result", (), "result", 0),
    (KEPT, "rich", (), "rich", 3),
    (KEPT, "rich", ("--from", "3s", "--to", "8s"), "rich-window", 3),
    (KEPT_0_2, "replica", (), "replica", 0),
    (KEPT_0_2, "replica", ("--from", "2s", "--to", "4s"), "replica-window", 0),
    (KEPT_0_2, "scripts", (), "scripts", 0),
    (KEPT_0_3, "groups", (), "groups", 0),
    (KEPT_0_3, "data", (), "data", 0)],
    ids=["result", "rich", "rich-window", "replica", "replica-window", "scripts", "groups", "data"])
@pytest.mark.threads
def test_a_journal_gives_the_same_figures(release, source, window, expected, status):
    Path("old").mkdir()
    shutil.copy(release / source / "journal", "old")
    orderstorm("report", "old", *window, "--out", "new", status=status)

    assert changes(read_intervals("new"), read_intervals(release / expected)) == []
    folder = "new"
    if source == "result":  # the only one in which a transaction crosses an end
        copy_without_crossing("old", "part")
        orderstorm("report", "part", "--out", folder := "as-then", status=status)
    assert changes(read_result(folder), read_result(release / expected)) == []
    assert histogram_lines(folder) == histogram_lines(release / expected)


@pytest.mark.parametrize("source", [KEPT / "result", KEPT_0_2 / "nightly/night-3"])
def test_the_latencies_of_an_old_journal_gain_what_crossed_an_end(source):
    orderstorm("report", source, "--out", "new")
    copy_without_crossing(source, "part")
    orderstorm("report", "part")

    now, then = read_result("new"), read_result("part")
    assert now["all"]["latency_us"]["count"] > then["all"]["latency_us"]["count"]
    tallies = tallies_after_warmup(read_records(source))
    for index, key in enumerate(TRANSACTIONS):
        for times in ("latency_us", "database_us"):
            ours = now["transactions"][key][times]
            assert ours.pop("at_least") == []
            assert ours == pytest.approx(statistics_of(
                [getattr(tally, times) for tally in tallies if tally.type == index]), rel=1e-12)
    assert [change for change in changes(now, then)
            if not re.search(r"latency_us|database_us|\.observed|\[.tps.\]$", change)] == []


def test_a_comparison_gives_the_same_figures():
    for folder in ("result", "rich"):
        copy_without_crossing(KEPT / folder, folder)
    printed = orderstorm("compare", "result", "rich", "--format", "json", "--fail-if-worse", "5%",
                         status=3).stdout

    # 0.1.0 said "no clear difference" also of figures that failed the limit or had no interval.
    then = read_json(KEPT / "comparison.json")
    for key, figure in then["figures"].items():
        if key in then["fail_if_worse"]["failed"]:
            figure["judgement"] = "worse"
        elif figure["low_percent"] is None:
            figure["judgement"] = "not judged"
    assert changes(json.loads(printed), then) == []


def test_saved_settings_repeat_the_run(pristine_database):
    planned = orderstorm("run", "--config", KEPT / "rich/settings.ini", "--db",
                         pristine_database.dsn, "--metrics", f"127.0.0.1:{free_port()}",
                         "--dry-run").stdout

    assert "2 warehouses, 8 connections, 2 agents; 2s of warm-up, then 8s measured" in planned


@pytest.mark.threads
def test_an_interrupted_search_resumes():
    shutil.copytree(KEPT / "search", "search")
    then = read_json("search/search.json")
    options = [f"--{name}={value}" for name, value in then["settings"].items()]
    finished = orderstorm_unstarved("search", "search", *options)

    now = read_json("search/search.json")
    assert "Resuming after 2 steps" in finished.stderr
    assert changes(now["steps"][:2], then["steps"]) == []
    assert changes(now["settings"], then["settings"]) == []
    assert now["complete"] and now["steps"][2]["warehouses"] == 8
    assert key_names(then) - key_names(now) == set()


def test_a_finished_search_by_rate_gives_the_same_answer():
    shutil.copytree(KEPT_0_2 / "search", "search")
    then = read_json("search/search.json")
    options = [f"--{name}={value}" for name, value in then["settings"].items()
               if name not in ("wait-scale", "min-efficiency")]  # recorded, but refused with a rate
    printed = orderstorm("search", *options, "--out", "search", "--format", "json").stdout

    # 0.2.0 gave the best step's rate, though that step achieved less.
    (best,) = [step for step in then["steps"] if step["folder"] == then["best_step"]]
    assert best["tps"] < then["max_rate"]
    assert changes(json.loads(printed), then | {"max_rate": best["tps"]}) == []


def test_a_study_resumes_with_the_same_figures():
    copy_without_crossing(KEPT_0_2 / "study", "study")
    Path("study/study.json").unlink()
    orderstorm("study", KEPT_0_2 / "study.ini", "--repeat", 2, "--out", "study")

    # The latencies now share their risk with those of every type, which widens their intervals.
    assert [change for change in changes(read_json("study/study.json"),
                                         read_json(KEPT_0_2 / "study/study.json"))
            if not re.search(r"\.p\d+\.(low|high)_percent was", change)] == []
    assert changes(read_json("study/study.progress.json"),
                   read_json(KEPT_0_2 / "study/study.progress.json")) == [
        ".format was 1 and is 2", ".variants[0].digest is gone", ".variants[1].digest is gone"]


def test_a_study_with_progress_of_format_2_resumes_unchanged():
    shutil.copytree(KEPT_0_3 / "study", "study")
    Path("study/study.json").unlink()
    orderstorm("study", KEPT_0_2 / "study.ini", "--repeat", 2, "--out", "study")

    for file in ("study/study.json", "study/study.progress.json"):
        assert changes(read_json(file), read_json(KEPT_0_3 / file)) == []


def test_an_old_study_refuses_other_settings_and_keeps_its_default_rounds():
    shutil.copytree(KEPT_0_2 / "study", "study")
    command = ("study", KEPT_0_2 / "study.ini", "--out", "study")

    assert "have changed" in orderstorm(*command, "--drain-limit", "9s", status=1).stderr
    assert "3 rounds, 2 of 6 runs to make" in orderstorm(*command, "--dry-run").stderr


def test_a_trend_gives_the_same_figures():
    copy_without_crossing(KEPT_0_2 / "nightly", "nightly")
    for night in Path("nightly").iterdir():
        orderstorm("report", night)
    printed = orderstorm("trend", "nightly", "--fail-if-worse", "5%", "--format", "json",
                         status=3).stdout

    # The baseline was all the runs of a stretch, and is now its first ones.
    now, then = json.loads(printed), read_json(KEPT_0_2 / "trend.json")
    assert [change for change in changes(now, then) if not re.match(
        r"\.newest\.figures\.\S+\.(stretch|stretch_runs|\w+_percent|judgement) was ", change)] == []
    nopm = now["newest"]["figures"]["nopm"]
    first = [result["figures"]["nopm"] for result in then["results"][:nopm["stretch_runs"]]]
    assert min(first) <= nopm["stretch"] <= max(first) and nopm["judgement"] == "worse"


def test_saved_settings_repeat_a_run_of_scripts():
    planned = orderstorm("run", "--config", KEPT_0_2 / "scripts/settings.ini", "--simulate", "1ms",
                         "--dry-run").stdout

    assert "1s of warm-up, then 4s measured" in planned


def test_credentials_still_join_a_controller_and_an_agent():
    shutil.copytree(KEPT / "credentials", "keys")
    for file in Path("keys").iterdir():
        file.chmod(0o600)
    run, port = start_listening("run", "--simulate", "1ms", "-w", 500, "--warmup", 0, "--duration",
                                "1s", "--expect", 1, "--credentials", "keys", "--out", "result")
    start_agent("--controller", f"tcp://127.0.0.1:{port}", "--credentials", "keys", "--name",
                "veteran", "--once").wait(0)

    wait_soundly(run)
    assert [agent["name"] for agent in read_result("result")["agents"]] == ["veteran"]


def test_every_option_still_exists():
    kept = set().union(*(kept_names("options.txt", each) for each in (KEPT, KEPT_0_2, KEPT_0_3)))

    assert kept - option_names() == set()


@pytest.mark.parametrize("release, folders", [(KEPT_0_2, ("replica", "scripts")),
                                              (KEPT_0_3, ("groups", "data"))],
                         ids=["0.2.0", "0.3.0"])
def test_rebuilt_results_have_every_key_and_column(release, folders):
    keys, columns = set(), set()
    for folder in folders:
        orderstorm("report", release / folder, "--out", folder)
        keys |= key_names(read_result(folder))
        columns |= set(read_intervals(folder)[0])

    assert kept_names("result-keys.txt", release) - keys == set()
    assert kept_names("csv-columns.txt", release) - columns == set()


def wait_for_kept_metrics(address, release):
    missing = kept_names("metrics.txt", release)

    def has_shown_all():
        missing.difference_update(metric_names(read_metrics(address)))
        print("missing:", missing)
        return not missing

    wait_until(has_shown_all, "every kept metric", pause_s=0.5)


@pytest.mark.slow
def test_a_run_with_a_rate_and_a_replica_has_every_metric():
    address = f"127.0.0.1:{free_port()}"
    with Cluster() as cluster:
        primary = cluster.new_database()
        orderstorm("load", "--db", primary.dsn, "-w", 1)
        with standby_of(primary) as standby:
            run = start_run("--db", primary.dsn, "--replica", standby.dsn, "--rate", 1000,
                            "--connections", 2, "--metrics", address)
            wait_for_kept_metrics(address, KEPT_0_2)
            run.signal(signal.SIGINT)
            run.wait(130)


@pytest.mark.slow
def test_saved_settings_repeat_a_run_of_groups_with_every_metric(loaded_database):
    loaded_database.sql("CREATE TABLE visits (email text)")
    address = f"127.0.0.1:{free_port()}"
    run = start_orderstorm("run", "--config", KEPT_0_3 / "groups/settings.ini", "--db",
                           loaded_database.dsn, "--duration", "10m", "--metrics", address)
    run.wait_for_stderr("Started")
    wait_for_kept_metrics(address, KEPT_0_3)
    run.signal(signal.SIGINT)
    run.wait(130)


@pytest.mark.threads
def test_a_new_run_has_every_key_column_and_metric(loaded_database):
    address = f"127.0.0.1:{free_port()}"
    run = start_run("--db", loaded_database.dsn, "--db", loaded_database.dsn, "--agents", 2,
                    "--wait-scale", 0, "--allow-outages", "--label", "new", "--metrics", address)
    loaded_database.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                        "WHERE datname = current_database() AND pid <> pg_backend_pid()")
    run.wait_for_stderr("commits again")
    wait_for_seconds(3)
    page = read_metrics(address)
    run.signal(signal.SIGINT)
    run.wait(130)

    assert kept_names("metrics.txt") - metric_names(page) == set()
    assert kept_names("result-keys.txt") - key_names(read_result("result")) == set()
    assert kept_names("csv-columns.txt") - set(read_intervals("result")[0]) == set()


def move_rows_into_kept_schema(database):
    tables, first_key, keys = (KEPT / "schema.sql").read_text().partition("ALTER TABLE ONLY")
    database.sql("ALTER SCHEMA public RENAME TO fresh; CREATE SCHEMA public;"
                 f"SET check_function_bodies = off; {tables}")
    for table in TABLES:
        columns = database.value("SELECT string_agg(attname, ',') FROM pg_attribute "
                                 "WHERE attrelid = %s::regclass AND attnum > 0", (table,))
        database.sql(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM fresh.{table}")
    database.sql(f"{first_key}{keys} DROP SCHEMA fresh CASCADE; ANALYZE")


@pytest.mark.slow
def test_a_database_as_it_was_loaded_runs_checks_and_drops(loaded_database):
    database = loaded_database
    move_rows_into_kept_schema(database)
    options = ("--db", database.dsn, "--wait-scale", 0.002, "--warmup", 0, "--duration", "1s")

    result = run_soundly("procedures", *options, "--sql", "procedures")
    assert_exact_accounts(database, result)
    assert changes(result["dataset"], {
        "warehouses": 2, "loaded_by_orderstorm": True, "seed": 1, "c_load": 208}) == []
    assert run_soundly("pipelined", *options)["reconciliation"]["growth"] > 0
    assert_consistent(database)

    orderstorm("drop", "--db", database.dsn)
    assert database.sql("SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace "
                        "UNION SELECT proname FROM pg_proc "
                        "WHERE pronamespace = 'public'::regnamespace") == []

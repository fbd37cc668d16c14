"""Runs of several groups of clients, against a real server."""
import json
import re
import signal
from pathlib import Path

import pytest

from harness.programs import (failed_rules, finding, orderstorm, orderstorm_unstarved,
                              read_intervals, read_result, run_soundly, seconds_recorded, start_run,
                              until_unstarved, wait_for_seconds)
from harness.waiting import wait_until

SHOP = """
warmup = 0
duration = 3s
[group checkout]
script = buy.sql
rate = 100
arrivals = even
connections = 3
[group reports]
script = report.sql
connections = 2
"""


@pytest.fixture
def shop(empty_database):
    empty_database.sql("CREATE TABLE visits (who text)")
    Path("buy.sql").write_text("INSERT INTO visits VALUES ('checkout');")
    Path("report.sql").write_text("INSERT INTO visits SELECT 'reports' FROM pg_sleep(0.1);")
    Path("shop.ini").write_text(SHOP)
    return empty_database


def groups_of(result):
    return {group["name"]: group for group in result["groups"]}


def test_each_group_has_its_own_figures_and_they_match_the_table(shop):
    Path("shop.ini").write_text(SHOP + "start = 1s\nstop = 2s\n")

    result = run_soundly("result", "--config", "shop.ini", "--db", shop.dsn, "--agents", 3)

    checkout, reports = groups_of(result).values()
    rows = dict(shop.sql("SELECT who, count(*) FROM visits GROUP BY 1"))
    assert rows["checkout"] == result["whole_run"]["buy"]["committed"] == 300
    assert rows["reports"] == result["whole_run"]["report"]["committed"]
    assert (checkout["measured_s"], reports["measured_s"], reports["start_s"]) == (3, 1, 1)
    assert checkout["tps"] == pytest.approx(100, rel=0.03) and checkout["kept_up"]
    assert 10 < reports["tps"] <= 20 and reports["kept_up"] is None
    assert reports["latency_us"]["p50"] > 100_000 > checkout["latency_us"]["p50"]
    seconds = read_intervals("result")[:3]
    assert [row["group_reports_tps"] != "" for row in seconds] == [False, True, False]
    assert [float(row["group_checkout_offered_tps"]) for row in seconds] == [100] * 3
    assert re.match(r"[\d.]+ tps in 2 groups(?s:.*)\n\nGroup .*\ncheckout +100 ", orderstorm(
        "report", "result", status=None).stdout)
    assert read_result("result") == result, "the journal gives the same result again"


def test_a_slow_group_falls_behind_alone(shop):
    Path("shop.ini").write_text("drain-limit = 1s\n" + SHOP + "rate = 100\n")

    finished = orderstorm("run", "--config", "shop.ini", "--db", shop.dsn, "--out", "result",
                          "--require", "reports.p50<200ms", "--require", "checkout.tps>90",
                          status=3)

    result = read_result("result")
    assert [group["kept_up"] for group in result["groups"]] == [True, False]
    assert [rule["met"] for rule in result["requirements"]] == [False, True], str(finished)
    assert "in the group reports" in finding(result, "kept_up")["detail"]


def test_groups_use_their_own_databases_and_settings_and_the_result_repeats(shop, cluster):
    other = cluster.new_database()
    other.sql("CREATE TABLE visits (who text)")
    Path("report.sql").write_text(
        "INSERT INTO visits SELECT current_setting('work_mem') || :n FROM pg_sleep(0.1);")
    Path("shop.ini").write_text(
        SHOP.replace("3s", "1s") + f"db = {other.dsn}\nset = work_mem=7MB\ndefine = n=5\n")

    run_soundly("result", "--config", "shop.ini", "--db", shop.dsn)

    assert other.sql("SELECT DISTINCT who FROM visits") == [("7MB5",)]
    assert shop.sql("SELECT DISTINCT who FROM visits") == [("checkout",)]
    assert "[group reports]\n# Its db is not stored" in Path("result/settings.ini").read_text()
    Path("buy.sql").unlink()
    again = run_soundly("again", "--config", "result/settings.ini", "--db", shop.dsn)
    assert again["settings"] == read_result("result")["settings"]
    other.drop()


@pytest.mark.parametrize("sql, status", [
    ("SELECT count(*) FROM district;", "pass"),
    ("UPDATE district SET d_ytd = d_ytd + 1 WHERE d_id = 1 AND d_w_id = 1;", "insufficient-data")])
def test_tpcc_reconciles_beside_a_reader_but_not_beside_a_writer(loaded_database, sql, status):
    Path("other.sql").write_text(sql)
    Path("a.ini").write_text("warmup = 0\nduration = 2s\nrate = 50\nconnections = 2\n"
                             "[group terminals]\n[group other]\nscript = other.sql\n")

    finished = orderstorm_unstarved("result", "run", "--config", "a.ini", "--db",
                                    loaded_database.dsn, "--verbose")

    result = read_result("result")
    terminals = groups_of(result)["terminals"]
    assert not failed_rules(result), str(finished)
    assert finding(terminals, "reconciliation")["status"] == status
    assert terminals["nopm"] > 0 and "TPC-C" in result["disclaimer"]
    assert ("group other" in " ".join(finished.stdout.split("Sound:")[-1].split())) == (
        status != "pass")


@pytest.mark.parametrize("lines, words", [
    ("[group checkout]\n", r"shop.ini:12: the name \"checkout\" is used already, at shop.ini:4"),
    ("[group all]\n", r"shop.ini:12: the name \"all\" is taken"),
    ("start = 2s\nstop = 1s\n", r"shop.ini:9: group reports: its stop at 1s is not after"),
    ("start = 5s\n", r"shop.ini:9: .* the run ends at 3s"),
    ("duration = 2s\n", r"shop.ini:12: duration"),
    ("wait-scale = 0\n", r"shop.ini:9: .*wait-scale"),
    ("[event late]\nat = 4s\nsql = SELECT 1\n", r"shop.ini:12: event late: .* ends at 3s"),
    ("[event both]\nat = 1s\nsql = SELECT 1\nshell = true\n", r"shop.ini:12: .*exactly one of"),
    ("[event buy]\nat = 1s\nshell = true\n", r"shop.ini:12: a script, a group or another event"),
    ("".join(f"[group g{n}]\nscript = buy.sql\n" for n in range(63)), "at most 64 groups"),
    ("".join(f"[event e{n}]\nat = 1s\nshell = true\n" for n in range(257)), "at most 256 events"),
], ids=range(11))
def test_a_faulty_file_gets_one_message_with_its_line(shop, lines, words):
    Path("shop.ini").write_text(SHOP + lines)

    said = orderstorm("run", "--config", "shop.ini", "--db", shop.dsn, status=2).stderr

    assert re.search(words, said) and said.count("\n") == 1


SIMULATED = "warmup = 0\nduration = 1s\nsimulate = 1ms\nwarehouses = 10\n"
EVEN = SIMULATED + "arrivals = even\n"


@pytest.mark.parametrize("lines, flag, words", [
    ("rate = 10", ["--rate", 50], "--rate would have no effect, because every group in a.ini"),
    ("connections = 2", ["--connections", 4], "--connections would have no effect"),
    ("wait-scale = 0", ["--rate", 50], "--rate would have no effect"),
    ("builtin = select-only\ndefine = n=1", ["--define", "n=2"], "--define would have no effect"),
    ("builtin = select-only", ["--warehouses", 5], "--warehouses would have no effect on any"),
], ids=range(5))
def test_a_flag_that_no_group_follows_is_refused(lines, flag, words):
    Path("a.ini").write_text(f"{SIMULATED}[group a]\n{lines}\n[group b]\n{lines}\n")

    said = orderstorm("run", "--config", "a.ini", *flag, status=2).stderr

    assert words in said and said.count("\n") == 1


def test_a_flag_that_some_groups_follow_names_the_others():
    Path("a.ini").write_text(SIMULATED + "[group a]\nrate = 10\n[group b]\n[group c]\nrate = 50\n")

    said = orderstorm("run", "--config", "a.ini", "--rate", 50, "--out", "result", status=None)

    assert "--rate does not apply to the group a, which keeps its own setting" in said.stderr
    assert [each["rate"]["offered_tps"] for each in read_result("result")["groups"]] == [10, 50, 50]


def test_a_variant_may_override_a_flag_but_must_itself_have_an_effect():
    Path("a.ini").write_text(SIMULATED + "[group a]\n[variant x]\n[variant y]\na.rate = 20\n")
    orderstorm("study", "a.ini", "--rate", 10, "--out", "study", "--repeat", 2, status=None)
    rates = [read_result(path.parent)["groups"][0]["rate"]["offered_tps"]
             for path in Path("study").rglob("result.json")]
    assert sorted(rates) == [10, 10, 20, 20]

    Path("a.ini").write_text(
        SIMULATED + "[group a]\nrate = 10\n[variant x]\n[variant y]\nrate = 20\n")
    assert "as in a.rate" in orderstorm("study", "a.ini", status=2).stderr


def test_small_groups_are_spread_over_the_agents():
    Path("a.ini").write_text(EVEN + "builtin = select-only\nrate = 10\nconnections = 1\n"
                             "[group a]\n[group b]\n[group c]\n")

    orderstorm("run", "--config", "a.ini", "--agents", 3, "--out", "result", status=None)

    result = read_result("result")
    assert [agent["connections"] for agent in result["agents"]] == [1, 1, 1]
    assert [group["committed"] for group in result["groups"]] == [10, 10, 10]


MOST_GROUPS = ("script = buy.sql\nrate = 2\narrivals = even\nconnections = 1\n"
               + "".join(f"[group g{n}]\n" for n in range(64)))


def test_each_of_the_most_groups_runs_all_that_is_due(shop):
    Path("a.ini").write_text("warmup = 0\nduration = 3s\n" + MOST_GROUPS)

    result = run_soundly("result", "--config", "a.ini", "--simulate", "1ms")

    assert [group["committed"] for group in result["groups"]] == [6] * 64


def test_the_limits_of_groups_and_events_can_be_reached(shop):
    Path("a.ini").write_text(
        "duration = 10m\n" + MOST_GROUPS
        + "".join(f"[event e{n}]\nat = {5 * n}ms\nshell = mkdir {n}.done\n" for n in range(256)))

    run = start_run("--config", "a.ini", "--simulate", "1ms")
    wait_until(lambda: len(list(Path().glob("*.done"))) == 256, "every event", timeout_s=150)
    wait_for_seconds(seconds_recorded() + 2)
    run.signal(signal.SIGINT)
    run.wait(130)

    result = read_result("result")
    assert failed_rules(result) == {"complete"}
    assert [group["committed"] for group in result["groups"]] == [
        pytest.approx(2 * result["measured_s"], abs=2)] * 64
    assert [event["ok"] for event in result["events"]] == [True] * 256


@pytest.mark.slow
def test_a_study_leaves_a_group_out_and_compares_the_other(shop):
    Path("report.sql").write_text("BEGIN; LOCK visits; SELECT pg_sleep(0.05); COMMIT;")
    Path("a.ini").write_text(SHOP.replace("3s", "2s").replace("connections = 3", "connections = 20")
                             + "[variant alone]\nreports.connections = 0\n[variant beside]\n")

    said = orderstorm_unstarved("study", "study", "a.ini", "--db", shop.dsn, "--repeat", 3).stdout

    study = json.loads(Path("study/study.json").read_text())
    assert (study["decided_by"], study["best"]) == ("checkout.p90", "alone")
    assert "alone (the baseline): reports.connections = 0" in said
    Path("a.ini").write_text(Path("a.ini").read_text().replace("rate = 100", "rate = 90"))
    assert "it had checkout.rate 100" in orderstorm(
        "study", "a.ini", "--db", shop.dsn, "--out", "study", "--repeat", 4, status=1).stderr


def test_a_search_varies_one_group_and_holds_the_other(shop):
    Path("shop.ini").write_text(SHOP.replace("3s", "1s") + "rate = 5\n")
    command = ("search", "--config", "shop.ini", "--db", shop.dsn, "--out", "search", "--settle", 0,
               "--sweep", "rate=20,40")
    assert "--vary-group checkout" in orderstorm(*command, status=2).stderr

    until_unstarved("search", lambda: orderstorm(*command, "--vary-group", "checkout", status=None))

    steps = json.loads(Path("search/search.json").read_text())["steps"]
    assert [round(step["tps"], -1) for step in steps] == [20, 40]
    assert [[group["rate"]["offered_tps"] for group in read_result(folder)["groups"]]
            for folder in sorted(Path("search").glob("step-*"))] == [[20, 5], [40, 5]]
    assert "Resuming after 2 steps" in orderstorm(*command, "--vary-group", "checkout",
                                                  status=None).stderr


@pytest.mark.parametrize("top, flags, rates", [
    ("", ("--rate", 20), [20, None]),
    ("", ("--rate", 20, "--start", 15), [15, None]),
    ("rate = 30\n", ("--rate", 20), [20, 30]),
    ("rate = 30\n", (), [40, 30]),
    ("[search]\nrate = 20\n", (), [20, None]),
])
def test_the_bounds_of_a_search_reach_only_the_varied_group(top, flags, rates):
    Path("one.sql").write_text("SELECT 1;")
    Path("a.ini").write_text(
        f"simulate = 5ms\nwarmup = 0\nduration = 1s\nscript = one.sql\nconnections = 2\n{top}"
        "[group checkout]\nrate = 40\n[group reports]\n")

    # The precision ends the search soon, and only its first step matters here.
    orderstorm("search", "--config", "a.ini", "--vary", "rate", "--vary-group", "checkout", *flags,
               "--confirm", 0, "--precision", "100%", "--out", "search", status=(0, 3))

    groups = read_result(min(Path("search").glob("step-*")))["groups"]
    assert [group["rate"] and group["rate"]["offered_tps"] for group in groups] == rates
    steps = json.loads(Path("search/search.json").read_text())["steps"]
    assert "--rate" not in flags or max(step["rate"] for step in steps) <= 20

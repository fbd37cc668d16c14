"""What the reports and studies of runs with groups and events say."""
import json
from pathlib import Path

import pytest

from harness.programs import finding, orderstorm, orderstorm_unstarved, read_result, run_soundly

LOCK = "BEGIN; LOCK visits; SELECT pg_sleep(1); COMMIT"
# Its latency is far above the machine's noise, so the buyers are seen to recover.
UNHURRIED_BUY = "INSERT INTO visits SELECT 1 FROM pg_sleep(0.1);"
BUYERS = """
warmup = 0s
arrivals = even
connections = 2
[group buyers]
script = buy.sql
rate = 200
"""


def write_settings(database, duration, sections, buy="INSERT INTO visits VALUES (1);"):
    database.sql("CREATE TABLE visits (n int)")
    Path("buy.sql").write_text(buy)
    Path("one.sql").write_text("SELECT 1;")
    Path("shop.ini").write_text(f"duration = {duration}{BUYERS}{sections}")


def run(database, duration, sections, **scripts):
    write_settings(database, duration, sections, **scripts)
    finished = orderstorm_unstarved("result", "run", "--config", "shop.ini", "--db", database.dsn,
                                    "--verbose")
    return " ".join(finished.stdout.split())


def test_report_judges_a_rule_on_an_event(empty_database):
    run(empty_database, "3s", f"[event lock]\nat = 1s\nsql = {LOCK}")

    finished = orderstorm("report", "result", "--format", "json", "--require", "lock.length>=1s",
                          "--require", "lock.during.buyers.p99<100ms", status=3)

    assert [rule["met"] for rule in json.loads(finished.stdout)["requirements"]] == [True, False]


def test_a_window_gives_a_group_the_rates_of_the_time_in_which_it_ran():
    Path("two.ini").write_text(
        "duration = 4s\nwarmup = 0s\nsimulate = 1ms\nwarehouses = 10\narrivals = even\nrate = 200\n"
        "[group early]\n[group late]\nstart = 1.5s\nstop = 2.5s\n")
    orderstorm_unstarved("result", "run", "--config", "two.ini")

    finished = orderstorm("report", "result", "--from", "1s", "--to", "4s")

    lines = [line.split() for line in finished.stdout.splitlines()]
    (row,) = [words for words in lines if words[:1] == ["late"]]
    assert row[1] == "200" and float(row[2]) == pytest.approx(200, rel=0.05)
    (nopm,) = [words[5] for words in lines if words[1:5] == ["The", "group", "late", "reached"]]
    assert float(nopm.replace(",", "")) == pytest.approx(0.44 * 200 * 60, rel=0.2)


def test_a_rule_on_the_recovery_must_hold_for_all_of_its_last_second(empty_database):
    run(empty_database, "7s", f"connections = 60\n[event lock]\nat = 1.2s\nsql = {LOCK}",
        buy=UNHURRIED_BUY)
    (event,) = json.loads(Path("result/result.json").read_text())["events"]
    most_ms = round(1000 * event["recovery_s"])
    least_ms = max(most_ms - 1000, 0)
    middle_ms = (least_ms + most_ms) // 2
    rules = [f"<{most_ms + 2}ms", f"<{middle_ms}ms", f">{middle_ms}ms",
             f">={max(least_ms - 2, 0)}ms"]

    finished = orderstorm("report", "result", "--format", "json",
                          *(f"--require=lock.recovery{rule}" for rule in rules), status=3)

    judged = json.loads(finished.stdout)["requirements"]
    assert [rule["met"] for rule in judged] == [True, False, False, True]
    assert "between" in json.dumps(judged[2])


def test_a_recovery_that_was_not_seen_claims_no_more_than_is_known(empty_database):
    # The queue is gone moments after the lock, but it fills the run's last second.
    summary = run(empty_database, "3s", f"[event lock]\nat = 1.2s\nsql = {LOCK}")

    finished = orderstorm("report", "result", "--format", "json", "--require",
                          "lock.recovery>500ms", status=3)

    assert "The run ended before the load was seen to be normal again." in summary
    assert not json.loads(finished.stdout)["requirements"][0]["met"]


def test_a_group_that_began_just_before_an_event_does_not_blame_the_end_of_the_run(empty_database):
    summary = run(empty_database, "6s", "connections = 40\n"
                  "[group late]\nscript = one.sql\nrate = 20\nstart = 1s\n"
                  f"[event lock]\nat = 1.2s\nsql = {LOCK}",
                  buy=UNHURRIED_BUY)

    assert "Too little was measured to tell when all of the load was normal again." in summary


def test_a_queue_behind_an_event_is_not_put_down_to_too_few_connections(empty_database):
    summary = run(empty_database, "3s", f"[event lock]\nat = 1s\nsql = {LOCK}")

    assert finding(read_result("result"), "connection_wait")["status"] == "warn"
    assert "the database is the limit" not in summary


def test_a_study_lists_what_a_variant_overrides_but_not_its_secrets(empty_database):
    write_settings(empty_database, "1s", "[event poke]\nat = 0.5s\nsql = SELECT 1\n[variant base]\n"
                   "[variant other]\nbuyers.rate = 100\npoke.shell = true hunter2\n")

    finished = orderstorm_unstarved("study", "study", "shop.ini", "--db", empty_database.dsn,
                                    "--repeat", 1)

    assert "other: buyers.rate = 100, poke.shell = (not shown)" in finished.stdout
    stored = b"".join(path.read_bytes() for path in Path("study").rglob("*") if path.is_file())
    assert "hunter2" not in finished.stdout + finished.stderr and b"hunter2" not in stored


def test_arrivals_at_the_top_apply_to_the_groups_that_have_a_rate(empty_database):
    write_settings(empty_database, "1s", "[group unpaced]\nscript = one.sql\nstop = 0.1s\n")

    run_soundly("result", "--config", "shop.ini", "--db", empty_database.dsn)

    assert empty_database.value("SELECT count(*) FROM visits") == 200
    orderstorm("run", "--config", "result/settings.ini", "--db", empty_database.dsn, "--dry-run")
    Path("shop.ini").write_text(BUYERS.replace("rate = 200", ""))
    assert "give a group one" in orderstorm("run", "--config", "shop.ini", status=2).stderr


@pytest.mark.parametrize("sql, status", [
    ("SELECT * INTO copied FROM visits", 2), ("EXPLAIN ANALYZE DELETE FROM visits", 2),
    ("EXPLAIN DELETE FROM visits", 0), ("SELECT * FROM visits FOR UPDATE", 0)])
def test_repeats_are_refused_if_a_query_changes_the_database(empty_database, sql, status):
    write_settings(empty_database, "2s", f"[event change]\nat = 1s\nsql = {sql}")

    finished = orderstorm("run", "--config", "shop.ini", "--db", empty_database.dsn, "--repeat", 2,
                          "--dry-run", status=status)

    assert ("changes the database" in finished.stderr) == (status == 2)


@pytest.mark.slow
def test_a_study_finds_no_difference_in_how_a_recovery_was_rounded(empty_database):
    # Both locks take a second and clear at once, but one ends early in a second and one late.
    write_settings(empty_database, "6s",
                   f"connections = 40\n[event lock]\nat = 1.05s\nsql = {LOCK}\n"
                   "[study]\nbefore = true\n[variant early]\n[variant late]\nlock.at = 1.55s\n",
                   buy="INSERT INTO visits SELECT 1 FROM pg_sleep(0.05);")

    orderstorm("study", "shop.ini", "--db", empty_database.dsn, "--repeat", 3, "--out", "study",
               "--decide", "lock.recovery", status=(0, 3))

    assert json.loads(Path("study/study.json").read_text())["best"] is None

"""Making a study's runs. tests/unit/study checks the order for any number of variants."""
import json
import re
import signal
from pathlib import Path

import pytest

from harness.programs import orderstorm, read_result, run_soundly, start_orderstorm, wait_soundly
from harness.waiting import wait_until

SIMULATED = "simulate = 1ms\nwarehouses = 1\nwait-scale = 0\nwarmup = 0\nduration = 200ms\n"
FOLDER = Path("results/study-tune")


def study(text, *options, status=None, encoding="utf-8"):
    """Without a status, its runs must be sound."""
    Path("tune.ini").write_text(text, encoding=encoding)
    if status is None:
        # Runs that were set aside have longer names, and are no part of the study.
        return wait_soundly(start_orderstorm("study", "tune.ini", *options), f"{FOLDER}/*/run-?")
    return orderstorm("study", "tune.ini", *options, status=status)


def turns(finished):
    return re.findall(r"^Run \d+ of \d+: (.*), round (\d+)$", finished.stderr, re.MULTILINE)


def recorded(run):
    lines = (FOLDER / run / "settings.ini").read_text().splitlines()
    return [tuple(line.split(" = ", 1)) for line in lines if " = " in line]


def test_variants_take_turns_with_their_own_settings_and_resume():
    text = (SIMULATED + "connections = 1\nseed = 70\n[run]\nconnections = 2\n"
            "[ Variant as it is ]\n[variant 'wide']\nConnections = 3\n"
            "before = echo prepared && test -e ready # hunter2\nrequire = nopm>=1000000000\n")

    failed = study(text, "--repeat", 2, status=1, encoding="utf-16")
    assert failed.stderr.index("Expected time: 1s") < failed.stderr.index("Run 1 of 4")
    assert "prepared\n" in failed.stderr and failed.stdout == ""
    assert 'variant wide: the "before" command ended with status 1' in failed.stderr
    assert "To resume: orderstorm study tune.ini --repeat 2" in failed.stderr

    changed = study(text.replace("connections = 2", "connections = 4"), status=1)
    assert 'variant "as it is"' in changed.stderr and "it had --connections 2" in changed.stderr
    assert not turns(changed)

    Path("ready").touch()
    first_text, text = text, text.replace("# hunter2", "&& true hunter2")
    resumed = study(text, "--repeat", 2, "--format", "json", status=3)
    assert turns(resumed) == [("wide", "1"), ("wide", "2"), ("as it is", "2")]
    assert json.loads(resumed.stdout) == json.loads((FOLDER / "study.json").read_text())
    for name, connections in (("as it is", "2"), ("wide", "3")):
        for number, seed in ((1, "70"), (2, "71")):
            settings = dict(recorded(f"{name}/run-{number}"))
            assert (settings["connections"], settings["seed"]) == (connections, seed)
    assert not any(b"hunter2" in path.read_bytes() for path in FOLDER.rglob("*") if path.is_file())
    assert "hunter2" not in resumed.stderr + resumed.stdout

    edited = study(first_text, status=1)
    assert "it had another --before" in edited.stderr and edited.stdout == ""
    assert turns(study(text, status=3)) == [("as it is", "3"), ("wide", "3"), ("wide", "4"),
                                            ("as it is", "4")]

    fewer = json.loads(study(text, "--repeat", 1, "--format", "json", status=3).stdout)
    assert fewer["rounds"] == 4
    leak = 'wide has a "before" command and as it is has none'
    assert leak in failed.stderr and leak in fewer["warnings"][-1]


def test_a_folder_takes_one_study_at_a_time_and_a_killed_run_is_made_again():
    text = SIMULATED + "repeat = 1\n[variant a]\nduration = 1h\n[variant b]\n"
    Path("tune.ini").write_text(text)
    first = start_orderstorm("study", "tune.ini")
    first.wait_for_stderr("Measuring")

    assert "another search or study is running" in study(text, status=1).stderr
    first.kill()
    first.wait()

    again = study(text.replace("duration = 1h\n", ""))
    assert "a/run-1 did not finish" in again.stderr
    assert turns(again) == [("a", "1"), ("b", "1")]
    assert dict(recorded("a/run-1"))["duration"] == "200ms"


@pytest.mark.parametrize("sections, message", [
    ("", "it has 1 [variant NAME] section;"),
    ("[variant A]", 'two variants are named "A"'),
    ("[variant]", "a variant has no name"),
    ("[variant x/y]", '"x/y" cannot name a variant\'s folder'),
    ("[variant ..]", '".." cannot name'),
    ("[fast]\nconnections = 2", "for a variant, write [variant NAME]"),
    ("[variant b]\nagents = 2", "tune.ini:8: agents cannot differ between variants, since one"),
    ("[variant b]\nseed = 2", "share its seed"),
    ("[variant b]\nduration = 5", "tune.ini:8: duration: "),
    ("[variant b]\nbefore = sync ; sleep 1", "join commands with &&"),
    ("[variant b]\ndb = host=/nowhere\nset = work_mem", '"work_mem" is not NAME=VALUE'),
    ("[variant b] connections = 2", "tune.ini:7: there is text after the section's ]"),
    ("[variant b]\nprepare-sql = ANALYZE", "add --fresh-copy"),
    ("[variant b]\nprepare-sql = SELECT j #> '{a}'", "put the whole value in quotes"),
    ("fresh-copy = no\n[variant b]", "it applies to the whole study"),
    ("[study]\ndecide = new_order.p9x\n[variant b]", "--decide: 'p9x' is unknown"),
    ("[variant b]\nrequire = speed>1", "tune.ini: [variant b]: "),
])
def test_a_fault_in_the_file_is_named_before_anything_runs(sections, message):
    finished = study(SIMULATED + "[variant a]\n" + sections, status=2)

    assert message in finished.stderr
    assert not Path("results").exists()


def test_a_command_that_hangs_is_ended():
    finished = study(SIMULATED + "before = sleep 600\nbefore-timeout = 200ms\n"
                     "[variant a]\n[variant b]", status=1)

    assert "did not end within 200ms" in finished.stderr


def test_each_set_is_checked_first_and_reaches_its_variants_sessions(empty_database):
    empty_database.sql("CREATE TABLE seen (memory text, cost text)")
    Path("note.sql").write_text("INSERT INTO seen VALUES (current_setting('work_mem'), "
                                "current_setting('random_page_cost'));\n")
    text = ("script = note.sql\ntransactions = 2\nconnections = 1\nrepeat = 1\n"
            "set = random_page_cost=7\nset = work_mem=5MB\n"
            "[variant a]\n[variant b]\nset = work_mem = '9MB'\n")

    mistyped = study(text + "set = work_men=1MB\n", "--db", empty_database.dsn, status=1)
    assert "variant b: " in mistyped.stderr and "work_men" in mistyped.stderr
    study(text, "--db", empty_database.dsn, "--dry-run", status=0)
    assert not turns(mistyped) and not Path("results").exists()

    study(text, "--db", empty_database.dsn)
    assert empty_database.sql("SELECT memory, cost, count(*) FROM seen GROUP BY 1, 2 ORDER BY 1") \
        == [("5MB", "7", 2), ("9MB", "7", 2)]
    assert [value for name, value in recorded("b/run-1") if name == "set"] \
        == ['"random_page_cost=7"', '"work_mem=9MB"']

    run_soundly("again", "--config", FOLDER / "b/run-1/settings.ini", "--script", "note.sql",
                "--db", empty_database.dsn)
    assert empty_database.value("SELECT count(*) FROM seen WHERE memory = '9MB'") == 4
    elsewhere = study(text, "--db", empty_database.cluster.admin.dsn, status=1)
    assert "give that database to resume" in elsewhere.stderr


@pytest.mark.slow
def test_fresh_copies_spare_the_original_through_a_restart_and_interruptions(new_cluster):
    cluster = new_cluster()
    database = cluster.new_database()
    orderstorm("load", "--db", database.dsn, "-w", 1)
    text = ("wait-scale = 0\nconnections = 2\nwarmup = 0\nduration = 1s\nsql = procedures\n"
            "repeat = 1\nfresh-copy = yes\n[variant restarted]\n"
            "before = touch asked && until test -e stopped; do sleep 0.1; done\n"
            "[variant long]\nduration = 1h\n")
    Path("tune.ini").write_text(text)

    def copies():
        return cluster.admin.value(
            "SELECT count(*) FROM pg_database WHERE datname LIKE 'orderstorm_study%%'")

    def original():
        return database.sql("SELECT count(*), (SELECT count(*) FROM pg_proc) FROM history")

    untouched = original()
    process = start_orderstorm("study", "tune.ini", "--db", database.dsn)
    wait_until(Path("asked").exists, "the command to run")
    cluster.stop()
    Path("stopped").touch()
    cluster.start()
    process.wait_for_stderr("Measuring for 1h")
    assert copies() == 1
    process.signal(signal.SIGINT)
    assert "To resume: " in process.wait(130).stderr
    assert copies() == 0

    process = start_orderstorm("study", "tune.ini", "--db", database.dsn)
    process.wait_for_stderr("Measuring for 1h")
    process.kill()
    process.wait()
    assert copies() == 1

    resumed = study(text.replace("duration = 1h\n", ""), "--db", database.dsn)
    assert turns(resumed) == [("long", "1")]
    assert copies() == 0 and original() == untouched
    assert all(read_result(FOLDER / name / "run-1")["complete"] for name in ("restarted", "long"))


def test_the_variant_that_missed_a_rule_is_named():
    text = SIMULATED + "repeat = 2\n[variant quick]\n[variant slow]\nsimulate = 100ms\n"

    # A simulated transaction never takes less than its delay, however busy the machine is.
    finished = study(text, "--require", "all.p50>=90ms", "--require", "tps>0", status=3)

    said = " ".join(finished.stdout.split())
    quick, slow = json.loads((FOLDER / "study.json").read_text())["variants"]
    assert [run["missed_rules"] for run in slow["runs"]] == [[], []]
    [first], [second] = (run["missed_rules"] for run in quick["runs"])
    assert first["rule"] == second["rule"] == "all.p50>=90ms"
    assert ("A requirement was missed. Variant quick missed all.p50>=90ms in 2 of 2 runs "
            f"(run-1: {first['observed']}).") in said
    assert said.count(" missed all.") == 1 and "tps>0 in" not in said
    verdicts = re.findall(r"quick/run-\d .*? (missed a rule|unsound|sound)$", finished.stdout,
                          re.MULTILINE)
    assert len(verdicts) == 2 and "sound" not in verdicts
    assert "variant quick was unsound or missed a rule in 2 of 2 runs" in finished.stderr

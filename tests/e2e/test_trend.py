"""Histories of results. tests/unit/trend holds the statistics to their stated rates."""
import json
import shutil
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.history import copy_as_night
from harness.programs import invent_result, orderstorm, read_result

KEPT = Path(__file__).resolve().parents[1] / "kept" / "0.1.0"
UNSOUND = {"sound": False, "findings": []}


@pytest.fixture
def template():
    invent_result("template", "--duration-s", 20, "--warehouses", 1000)


def trend(*arguments, status=0):
    return json.loads(orderstorm("trend", *arguments, "--format", "json", status=status).stdout)


def test_a_step_is_named_with_its_tags_in_every_format(template):
    text = '<b>"&]]>|\x1b'
    invent_result("other", "--duration-s", 20, "--warehouses", 1000, "--agents", 2)
    for night in range(20):
        changes = {5: {"verdict": UNSOUND}, 12: {"tags": {"commit": text}}}.get(night, {})
        copy_as_night("template" if night < 12 else "other", f"all/{night % 3}/n{99 - night}",
                      night, 0.5 if night in (5, 8) else 1 if night < 12 else 0.9, **changes)

    found = trend("all/")
    assert [result["result"] for result in found["results"]] == [
        f"{night % 3}/n{99 - night}" for night in range(20)]
    [change] = found["changes"]
    assert (change["result"], change["figure"], change["judgement"]) == ("0/n87", "nopm", "worse")
    assert change["tags"] == {"commit": text.replace("\x1b", "?")}
    assert change["previous_tags"] == {"commit": "c11"}
    assert change["change_percent"] == pytest.approx(-10, abs=2)
    assert [result["result"] for result in found["results"] if not result["sound"]] == ["2/n94"]
    assert [(result["result"], setting["name"]) for result in found["results"]
            for setting in result["changed_settings"]] == [
        ("0/n87", "connections"), ("0/n87", "agents")]
    for form in ("text", "markdown", "html", "junit"):
        output = orderstorm("trend", "all", "--format", form).stdout
        assert "0/n87" in output and "\x1b" not in output
        assert form == "text" or '<b>"' not in output


def test_a_long_history_keeps_its_marks_and_names_what_it_cannot_judge(template):
    invent_result("other", "--duration-s", 20, "--warehouses", 1000, "--agents", 2)
    for night in range(101):
        copy_as_night("template" if night < 60 else "other", f"all/n{night}", night,
                      **({"verdict": UNSOUND} if night == 30 else {}))
    page = orderstorm("trend", "all", "--format", "html").stdout
    # Each chart is drawn wide and narrow. There is one of the throughput, and for each of the five
    # types and for all together one of the latency and one of the database's part.
    assert page.count('"checkpoint"><title>n60 (commit=c60), settings changed<') == 2 * 13
    assert page.count('"lost"><title>n30 (commit=c30), unsound<') == 2 * 12

    copy_as_night("other", "all/n101", 101,
                  transactions={"renamed": {"latency_us": {"p50": 7, "p90": 8, "p99": 9}}})
    assert trend("all", "--fail-if-worse", "5%")["fail_if_worse"]["note"].endswith(
        "Not judged, because there are too few samples or only a lower bound: renamed p50, "
        "renamed p90, renamed p99.")


def test_what_must_be_skipped_is_named(template):
    for night, name in enumerate(["good", "cut", "killed", "later", "bare"]):
        copy_as_night("template", f"all/{name}", night)
    copy_as_night("template", "all/stopped", 0.5, complete=False)
    copy_as_night("template", "all/simulated", 0.6, simulated=True)
    Path("all/cut/result.json").write_text('{"format": 1, "nopm"')
    Path("all/killed/result.json").unlink()
    Path("all/later/result.json").write_text('{"format": 2}')
    Path("all/bare/journal").unlink()
    shutil.copytree("all/good", "all/good-copy")
    shutil.copytree("template", "all/whole")
    orderstorm("report", "template", "--from", "12s", "--to", "28s", "--out", "all/a-window")
    shutil.copytree(KEPT / "search", "all/search")
    Path("all/good/loop").symlink_to("..")
    Path("all/a-link").symlink_to("good")
    Path("all/broken").symlink_to("nowhere")

    found = trend("all")
    assert [result["result"] for result in found["results"]] == ["whole", "good", "bare"]
    assert {skip["result"]: " ".join(skip["reason"].split(":")[0].split()[:2])
            for skip in found["skipped"]} == {
        "cut": "damaged", "killed": "unfinished", "stopped": "unfinished", "later": "a later",
        "simulated": "another workload", "good-copy": "a copy", "a-window": "a window",
        "search": "a search"}
    [old] = trend(KEPT / "result")["results"]
    assert old["figures"]["nopm"] == json.loads((KEPT / "result/result.json").read_text())["nopm"]
    Path("empty").mkdir()
    assert "no results in empty" in orderstorm("trend", "empty", status=1).stderr


def test_the_gate_night_after_night(template):
    def gate(status, *options):
        return trend("all", "--fail-if-worse", "5%", *options, status=status)["fail_if_worse"]

    copy_as_night("template", "all/n0", 0)
    assert "too short" in gate(0)["note"]
    for night in range(1, 12):
        copy_as_night("template", f"all/n{night}", night)
    assert gate(0)["failed"] == []
    for repeat in (1, 2, 3):
        copy_as_night("template", f"all/n12/run-{repeat}", 12 + repeat / 100, 0.9)
    assert trend("all")["changes"] == []
    for night in (13, 14, 15):
        assert gate(3)["failed"] == ["nopm"]
        copy_as_night("template", f"all/n{night}", night, 0.9)
    assert gate(3)["failed"] == ["nopm"] and "add --baseline n15" in gate(3)["note"]
    for accepted in ("n12", "all/n12", "n14"):
        assert gate(0, "--baseline", accepted)["failed"] == []
    assert "n15 is the baseline" in gate(0, "--baseline", "n15")["note"]
    assert gate(3, "--baseline", "n9")["failed"] == ["nopm"]
    for wrong in ("n99", "template"):
        assert "--baseline: " in orderstorm("trend", "all", "--baseline", wrong, status=1).stderr
    assert [change["result"] for change in trend("all")["changes"]] == ["n12/run-1"]

    copy_as_night("template", "all/n16", 16, verdict=UNSOUND)
    assert "n16, is unsound" in gate(3)["note"]
    copy_as_night("template", "all/n17", 17, complete=False)
    assert "n17, cannot be judged" in gate(3)["note"]
    cases = ElementTree.fromstring(
        orderstorm("trend", "all", "--fail-if-worse", "5%", "--format", "junit", status=3).stdout)
    assert [case.get("name") for case in cases.findall(".//testcase[failure]")] == ["newest run"]


def test_what_is_no_night_of_this_benchmark_hides_no_regression(template):
    invent_result("wider", "--duration-s", 20, "--warehouses", 2000)
    for night in range(8):
        copy_as_night("wider", f"all/wide-{night}", 0.5 + night * 0.8)
        copy_as_night("template", f"all/n{night}", night, 0.8 if night == 7 else 1)
    copy_as_night("template", "all/study/a/run-1", 8)
    Path("all/study/study.progress.json").write_text("{}")
    copy_as_night("template", "all/future", 365 * 100)

    found = trend("all", "--fail-if-worse", "5%", status=3)
    assert [result["result"] for result in found["results"]] == [f"n{night}" for night in range(8)]
    assert found["fail_if_worse"]["failed"] == ["nopm"]
    assert "8 results of other benchmarks" in found["fail_if_worse"]["note"]
    reasons = {skip["result"]: skip["reason"] for skip in found["skipped"]}
    assert "in the future" in reasons["future"] and "a study" in reasons["study"]
    assert reasons["wide-7"] == "another benchmark, with warehouses 2,000"
    age_days = (datetime.utcnow() - datetime(2026, 1, 8)).total_seconds() / 86400
    assert found["newest"]["age_s"] / 86400 == pytest.approx(age_days, abs=0.01)
    assert "A result may be missing." in orderstorm("trend", "all").stdout


def test_settings_that_come_back_pass_only_once_they_are_accepted(template):
    invent_result("wider", "--duration-s", 20, "--warehouses", 2000)
    for night, made_from in enumerate(["template"] * 5 + ["wider", "template"] + ["wider"] * 9):
        copy_as_night(made_from, f"all/n{night}", night)

    note = trend("all", "--fail-if-worse", "5%", status=3)["fail_if_worse"]["note"]
    assert "n15, cannot be judged (another benchmark" in note and "--baseline n15" in note
    accepted = trend("all", "--fail-if-worse", "5%", "--baseline", "n7")
    assert accepted["newest"]["figures"]["nopm"]["stretch_from"] == "n7"


def test_nights_that_a_job_names_like_repeats_count_singly(template):
    for night in range(1, 10):
        copy_as_night("template", f"all/main/run-{night}", night, 0.8 if night == 9 else 1)

    found = trend("all", "--fail-if-worse", "5%", status=3)
    assert found["newest"]["result"] == "main/run-9"
    assert found["fail_if_worse"]["failed"] == ["nopm"]

    for build in range(1, 6):
        copy_as_night("template", f"quick/main/run-{build}", build / 100)
    assert "count as repeats" in trend("quick", "--fail-if-worse", "5%")["fail_if_worse"]["note"]


@pytest.mark.slow
def test_real_repeats_of_a_script_go_by_tps_and_count_once(empty_database):
    Path("one.sql").write_text("SELECT 1;\n")
    orderstorm("run", "--db", empty_database.dsn, "--script", "one.sql", "--connections", 1,
               "--warmup", 0, "--duration", "1s", "--repeat", 2, "--tag", "commit=abc",
               "--out", "all/first", status=None)

    found = trend("all")
    assert found["newest"]["result"] == "first"
    assert [result["result"] for result in found["results"]] == ["first/run-1", "first/run-2"]
    for result in found["results"]:
        assert result["tags"] == {"commit": "abc"}
        assert list(result["figures"]) == [
            "tps", "one.p50", "one.p90", "one.p99",
            "one.database.p50", "one.database.p90", "one.database.p99"]
        assert result["figures"]["tps"] == read_result(f"all/{result['result']}")["tps"]


@pytest.mark.parametrize("speeds, opening", [
    ((1, 1, 1, 1, 1.02), "Passed. "),
    ((1, 2, 0.5, 1.5, 0.7, 1.3), "Passed, with doubts. "),
])
def test_a_history_that_is_too_noisy_to_tell_passes_only_with_doubts(template, speeds, opening):
    for night, speed in enumerate(speeds):
        copy_as_night("template", f"all/n{night}", night, speed)

    said = " ".join(orderstorm("trend", "all", "--fail-if-worse", "10%").stdout.split())

    throughput = trend("all")["newest"]["figures"]["nopm"]
    is_noisy = "doubts" in opening
    assert throughput["change_percent"] > 0
    assert (throughput["judgement"] == "too noisy to tell") == is_noisy
    assert opening in said and ("could hide a larger loss: NOPM." in said) == is_noisy

"""What a CI server gets: tags, JUnit XML and the sum of repeats."""
import json
import math
import os
import re
import statistics
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.programs import invent_result, orderstorm, read_result

BRIEF = ("--simulate", "1ms", "-w", 5, "--agents", 1, "--warmup", 0, "--duration", "100ms")
MET, MISSED = "new_order.p50<1h", "new_order.p50<1us"


def junit(*arguments, status=0):
    """{(suite, case): its one element}, once the counts and the exit status agree with them."""
    root = ElementTree.fromstring(orderstorm(*arguments, "--format", "junit", status=status).stdout)
    for group in (root, *root):
        for count, tag in ("tests", "testcase"), ("failures", "failure"):
            assert int(group.get(count)) == len(list(group.iter(tag)))
        # The schema of Jenkins allows it only on a suite.
        skipped = None if group is root else str(len(list(group.iter("skipped"))))
        assert group.get("skipped") == skipped
    assert (root.get("failures") == "0") == (status == 0)
    cases = {(suite.get("name"), case.get("name")): case[0] for suite in root for case in suite}
    assert len(cases) == int(root.get("tests"))
    return cases


def failed(cases):
    return [name for name, element in cases.items() if element.tag == "failure"]


def test_repeats_print_one_document_and_keep_their_tags():
    Path("a.ini").write_text("tag = commit = 4f2a\ntag = note=<b>é=1\n", encoding="utf-8")
    cases = junit("run", *BRIEF, "--config", "a.ini", "--repeat", 2, "--require", MISSED,
                  "--label", "]]>\x01\ufffe\uffff\udcff&\"", "--out", "a", status=3)
    for run in "run-1", "run-2":
        assert (run, f"require: {MISSED}") in failed(cases)
        assert "]]>?\ufffd\ufffd?&\"" in cases[run, "summary"].text
        assert "commit=4f2a" in cases[run, "summary"].text
        result = read_result(f"a/{run}")
        assert result["tags"] == {"commit": "4f2a", "note": "<b>é=1"}
        assert "tag" not in result["settings"]
    assert "note=&#60;b&#62;" in Path("a/run-1/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("tags, cause", [
    (["abc"], "not KEY=VALUE"), (["=1"], "not KEY=VALUE"), (["a b=1"], "cannot be a key"),
    (["k" * 65 + "=1"], "cannot be a key"), (["a=1", "a =2"], "given twice"),
    (["a=" + "v" * 257], "257 bytes"), (["a=1\n2"], "line break"),
    ([f"k{i}=1" for i in range(33)], "at most 32")])
def test_a_bad_tag_is_refused(tags, cause):
    assert cause in orderstorm("run", *BRIEF, *(f"--tag={tag}" for tag in tags), status=2).stderr


def test_failures_agree_with_the_exit_status():
    invent_result("a", "--warehouses", 1000)
    invent_result("slow", "--warehouses", 1000, "--seed", 2, "--latency", "5.5ms", "--rate", 11.25)
    invent_result("unsound", "--duration-s", 20, "--outage-at-s", 15, status=3)

    assert "NOPM" in junit("report", "a")["run", "summary"].text
    cases = junit("report", "a", "--require", MET, "--require", MISSED, "--out", "ruled", status=3)
    assert failed(cases) == [("run", f"require: {MISSED}")]
    assert junit("report", "ruled")["run", f"require: {MISSED}"].tag == "skipped"
    assert failed(junit("report", "unsound", status=3)) == [
        ("run", f"sound: {finding['rule']}")
        for finding in read_result("unsound")["verdict"]["findings"]
        if (finding["judges"], finding["status"]) == ("sound", "fail")]

    assert "worse" in junit("compare", "a", "slow")["compare", "nopm"].text
    limit = ("--fail-if-worse", "5%")
    assert ("compare", "nopm") in failed(junit("compare", "a", "slow", *limit, status=3))
    junit("compare", "unsound", "a")
    assert ("compare", "sound: baseline") in failed(
        junit("compare", "unsound", "a", *limit, status=3))


def test_a_command_that_cannot_finish_says_so_in_the_document():
    Path("taken").mkdir()
    Path("taken/file").touch()
    for command in (("run", *BRIEF, "--out", "taken"), ("report", "taken"),
                    ("compare", "taken", "taken")):
        (failure,) = junit(*command, status=1).values()
        assert "taken" in failure.get("message")
    junit("run", *BRIEF, "--dry-run", status=2)
    assert "no --format junit" in orderstorm("search", "--simulate", "1ms", "--format", "junit",
                                             status=2).stderr


def test_report_sums_up_repeats():
    os.mkdir("a")
    for number, rate in enumerate((12, 12.3, 11.6), 1):
        invent_result(f"a/run-{number}", "--duration-s", 20, "--seed", number, "--rate", rate)
    rates = [read_result(f"a/run-{number}")["nopm"] for number in (1, 2, 3)]

    summed = json.loads(orderstorm("report", "a", "--format", "json").stdout)
    assert [run["nopm"] for run in summed["runs"]] == rates
    mean = statistics.mean(rates)
    factor = math.exp(4.303 * statistics.stdev(map(math.log, rates)) / math.sqrt(3))
    assert summed["figures"]["nopm"].pop("at_least") == []
    assert summed["figures"]["nopm"] == pytest.approx(
        {"value": mean, "low": mean / factor, "high": mean * factor, "min": min(rates),
         "max": max(rates)}, rel=1e-3)
    assert "over 3 runs: all sound" in orderstorm("report", "a").stdout
    assert "| run-3 " in orderstorm("report", "a", "--format", "markdown").stdout
    floor = f"nopm>{min(rates) + 1:.0f}"
    assert failed(junit("report", "a", "--require", floor, status=3)) == [
        (f"run-{rates.index(min(rates)) + 1}", f"require: {floor}")]
    assert "a/run-1" in orderstorm("report", "a", "--from", "1s", status=2).stderr

    invent_result("a/run-4", "--duration-s", 20, "--outage-at-s", 15, status=3)
    assert "run-4 is unsound" in orderstorm("report", "a", status=3).stdout
    os.truncate("a/run-4/journal", os.path.getsize("a/run-4/journal") // 2)
    assert failed(junit("report", "a", status=3)) == [("repeats", "complete")]


def test_a_study_fails_the_runs_that_miss_a_rule_and_names_what_stopped_it():
    Path("tune.ini").write_text(
        "script = one.sql\ntransactions = 20\nconnections = 1\nrepeat = 2\n"
        "[variant slow]\nsimulate = 20ms\nrequire = one.p50<1us\n"
        "[variant <fast>]\nsimulate = 5ms\nbefore = test -e ready\n")
    Path("one.sql").write_text("SELECT 1;\n")
    (stopped,) = junit("study", "tune.ini", "--out", "study", status=1).values()
    assert 'the "before" command ended with status 1' in stopped.text

    Path("ready").touch()
    cases = junit("study", "tune.ini", "--out", "study", status=3)
    stored = json.loads(Path("study/study.json").read_text())
    fast = stored["variants"][1]
    assert [name for suite, name in failed(cases) if suite == "runs"] == [
        "slow/run-1", "slow/run-2", *(run["folder"] for run in fast["runs"] if not run["sound"])]
    assert cases["study", "summary"].text == Path("study/study.txt").read_text()
    shown = re.search(r"a change of (\S+)% against slow", cases["variant <fast>", "tps"].text)[1]
    assert float(shown) == pytest.approx(fast["figures"]["tps"]["change_percent"], abs=0.5)
    junit("study", "tune.ini", "--dry-run", status=2)

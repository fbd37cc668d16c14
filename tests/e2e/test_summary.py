"""The default text summary is short, and says first and once what went wrong."""
import re
import shutil
from pathlib import Path

import pytest

from harness.programs import ROOT, invent_result, orderstorm, read_result

SCRIPTS = [word for n in range(12) for word in ("--script", f"s{n}.sql")]
STAGES = "200:1s,400:1s,600:1s"
GROUP = "[group {}]\nscript = s0.sql\nrate = 200\nconnections = 8\n"


def words(text):
    return " ".join(text.split())


def simulate(*options):
    for n in range(12):
        Path(f"s{n}.sql").write_text("SELECT 1;\n")
    for name, groups in ("one", "a"), ("four", "abcd"):
        Path(f"{name}.ini").write_text("".join(map(GROUP.format, groups)))
    length = () if STAGES in options else ("--duration", "1s")
    return orderstorm("run", "--simulate", "5ms", "--warmup", 0, *length, "--out", "result",
                      *options, status=None).stdout


def without_problems(summary):
    """A busy test machine causes warnings, which are listed right under the heading."""
    opening, _, rest = summary.partition("\n\n")
    return [opening.splitlines()[0], "", *rest.splitlines()]


def assert_fits(lines):
    assert len(lines) <= 24 and max(map(len, lines)) <= 100, "\n".join(lines)


@pytest.mark.parametrize("options", [
    (), ("--agents", 50, "--warehouses", 500, "--endpoints", 2),
    ("--duration-s", 7200, "--warehouses", 20),
], ids=["short", "fleet", "two hours"])
def test_a_healthy_tpcc_run_fits_a_screen(options):
    summary = invent_result("result", *options).stdout
    assert_fits(summary.splitlines())
    assert summary.startswith(f"{int(read_result('result')['nopm']):,} NOPM")
    assert re.search(r"^Latency \(ms\).*^New-Order .*^Sound: .*^Result folder: result$", summary,
                     re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("options", [
    ("-w", 4, "--rate", 500, "--connections", 16, "--latency-limit", "1m"),
    ("-w", 4, "--rate", STAGES, "--connections", 16),
    (*SCRIPTS, "--connections", 8, "--agents", 2),
    ("--config", "four.ini"),
], ids=["rate", "stages", "scripts", "groups"])
def test_other_kinds_of_run_fit_a_screen(options):
    summary = simulate(*options)
    assert_fits(without_problems(summary))
    assert re.search(r"^(Latency \(ms\)|Group) .* p99 ", summary, re.MULTILINE)


def test_a_real_run_with_a_replica_fits_a_screen_and_keeps_its_caveats():
    folder = shutil.copytree(ROOT / "tests/kept/0.2.0/replica", "result")
    summary = orderstorm("report", folder).stdout
    assert_fits(summary.splitlines())
    for caveat in "may share a host", "durability setting off", "not comparable", "Lag of replica":
        assert caveat in words(summary)


def test_verbose_and_markdown_have_the_rest():
    brief = invent_result("result", "--endpoints", 2).stdout
    verbose = orderstorm("report", "result", "--verbose").stdout
    markdown = orderstorm("report", "result", "--format", "markdown").stdout
    for detail in ("Outcomes", "Delivery, queued", "Where the time went", "loop lag p99",
                   "Endpoint", "Deviations from the standard"):
        assert detail not in brief and detail in verbose and detail in markdown


def test_every_type_of_many_is_a_verbose_away():
    brief = simulate(*SCRIPTS, "--connections", 8)
    verbose = orderstorm("report", "result", "--verbose", status=None).stdout
    assert "the slowest and the 6 commonest of 12 types" in brief
    rows = [set(re.findall(r"^s\d+ ", text, re.MULTILINE)) for text in (brief, verbose)]
    assert list(map(len, rows)) == [7, 12]


@pytest.mark.parametrize("pace", [("--rate", 300, "--duration", "2s"), ("--rate", "200:1s,400:1s")],
                         ids=["many types", "stages"])
def test_a_rare_slow_script_keeps_its_row(empty_database, pace):
    Path("fast.sql").write_text("SELECT 1;\n")
    Path("rare.sql").write_text("SELECT pg_sleep(1);\n")
    summary = orderstorm("run", "--db", empty_database.dsn, *("--script", "fast.sql@10") * 8,
                         "--script", "rare.sql@2", "--connections", 30, "--warmup", 0, "--seed", 1,
                         *pace, "--out", "result", status=(0, 3)).stdout
    assert re.search(r"^rare \(slowest\) ", summary, re.MULTILINE), summary


def test_an_outage_comes_first_and_once_with_one_remedy():
    summary = invent_result("result", "--outage-at-s", 30, status=3).stdout
    opening, _, rest = summary.partition("\n\n")
    assert opening.splitlines()[0].endswith("UNSOUND") and "outage" not in rest.lower()
    (failure,) = [words(item) for item in opening.split("\n  - ") if item.startswith("FAIL")]
    (outage,) = read_result("result")["outages"]
    assert f"1 outage, {outage['length_s']:.2f} s in all" in failure
    remedies = {found["remedy"] for found in read_result("result")["verdict"]["findings"]
                if found["status"] == "fail"}
    assert [remedy for remedy in remedies if remedy in words(summary)] == [
        "If you meant to test an outage, pass --allow-outages."]


def test_no_failed_rule_is_hidden():
    summary = invent_result("result", "--outage-at-s", 30, "--lose-at-s", 50, status=3).stdout
    failures = [found["detail"] for found in read_result("result")["verdict"]["findings"]
                if found["status"] == "fail" and found["judges"] == "sound"]
    assert len(failures) > 1
    for detail in failures:
        assert detail in words(summary.partition("\n\n")[0]) and words(summary).count(detail) == 1


def test_a_missed_requirement_comes_first_and_a_met_one_is_only_counted():
    invent_result("result")
    summary = orderstorm("report", "result", "--require", "nopm>=1000000", "--require", "tps>1",
                         status=3).stdout
    heading, missed = summary.splitlines()[:2]
    assert heading.endswith("FAILED 1 of 2 requirements")
    assert missed.startswith("  - Requirement failed: nopm>=1000000, with ")
    assert summary.count("nopm>=1000000") == 1 and "tps>1" not in summary


def test_late_and_undone_work_is_never_hidden():
    summary = words(simulate("--script", "s0.sql", "--rate", 1000, "--connections", 1,
                             "--latency-limit", "20ms"))
    skipped = read_result("result")["transactions"]["s0"]["skipped"]
    assert skipped > 0 and f"{skipped:,} more were skipped" in summary
    assert "did not keep up" in summary and "only a lower bound" in summary


def test_a_single_group_reads_like_a_plain_run():
    brief = simulate("--config", "one.ini")
    verbose = orderstorm("report", "result", "--verbose", status=None).stdout
    assert brief.startswith("200 tps offered, ") and "group" not in (brief + verbose).lower()

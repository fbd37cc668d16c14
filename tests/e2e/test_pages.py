"""The HTML pages, as a browser shows them."""
import contextlib
import json
import re
import shutil
from pathlib import Path

import pytest

from harness.browser import Browser
from harness.programs import (ROOT, assert_steps_pass_but_for_noise, invent_result, orderstorm,
                              read_intervals, read_result, run_soundly, start_orderstorm,
                              wait_soundly)

TEXT = "document.body.innerText"
UNFOLD = "document.querySelectorAll('details').forEach(d => d.open = true)"
MARKUP = "</title></svg><script>document.title='owned'</script><img src=x>\"'&amp;"


@pytest.fixture
def browser():
    with contextlib.closing(Browser()) as opened:
        yield opened


def show(browser, path):
    browser.open(path)
    assert browser.complaints() == [] and len(browser.requests()) == 1
    assert not browser.evaluate("/NaN|undefined|\\(null\\)|\\bnan\\b|\\binf\\b/.test("
                                "document.body.innerHTML)")
    return browser.evaluate(TEXT)


def sweep_waits():
    orderstorm("search", "--simulate", "1ms", "-w", 2, "--sweep", "wait-scale=1,0.5", "--warmup", 0,
               "--duration", "500ms", "--min-efficiency", "100%", "--out", "sweep", status=None)


def study_latencies(*options):
    Path("work.sql").write_text("SELECT 1;\n")
    Path("tune.ini").write_text(
        "script = work.sql\ntransactions = 20\nconnections = 1\nrepeat = 1\n"
        "[variant <img src=x>]\nsimulate = 5ms\n"
        "[variant a-server-that-answers-sooner]\nsimulate = 1ms\nbefore = true\n")
    wait_soundly(start_orderstorm("study", "tune.ini", "--out", "study", *options), "study/*/*")


def test_the_report_leads_with_the_result_and_answers_the_pointer(browser):
    invent_result("result", "--outage-at-s", 30, "--lose-at-s", 50, status=3)
    text = show(browser, "result/report.html")

    assert f"{int(read_result('result')['nopm']):,}" in text[:600] and "Not sound" in text[:900]
    legend = browser.evaluate("document.querySelector('figure .legend').innerText").lower()
    assert all(mark in legend for mark in ("outage", "lost", "checkpoint", "not measured"))
    assert browser.evaluate("[...document.querySelectorAll('section')].map(s => s.id)") == [
        "over-time", "transactions", "time-split", "agents", "server", "verdict", "reproduce"]

    box = browser.evaluate("{const c = document.querySelector('svg.chart'); c.scrollIntoView();"
                           "c.getBoundingClientRect().toJSON()}")
    browser.call("Input.dispatchMouseEvent", type="mouseMoved", x=box["x"] + box["width"] / 3,
                 y=box["y"] + box["height"] / 2)
    tip = browser.evaluate("document.getElementById('tip').innerText")
    second = re.search(r"\b0:(2\d)\b", tip)[1]
    assert f"{int(read_intervals('result')[int(second)]['nopm']):,}" in tip


@pytest.mark.parametrize("kept", [None, "0.1.0/rich", "0.2.0/replica", "0.2.0/scripts"])
def test_a_report_opens_with_at_most_three_boxes_and_the_answer_on_a_phone(browser, kept):
    if kept:
        orderstorm("report", shutil.copytree(ROOT / "tests/kept" / kept, "result"), status=None)
    else:
        invent_result("result", "--outage-at-s", 30, "--lose-at-s", 50, status=3)
    orderstorm("report", "result", "--require", "tps>1000000", "--require", "all.p50<1us", "--out",
               "judged", status=3)
    browser.set_width(390)
    show(browser, "judged/report.html")

    def tops(selector):
        return browser.evaluate(f"[...document.querySelectorAll('{selector}')]"
                                ".map(e => e.getBoundingClientRect().top)")
    assert 2 <= len(tops("main > .banner")) <= 3
    assert max(tops(".tile small")) < 844 > tops("main > .banner")[0]
    boxes = browser.evaluate("[...document.querySelectorAll('main > .banner')]"
                             ".map(e => e.innerText)")
    assert "ound:" in boxes[-1] and "tps>1000000" in boxes[-2] and "all.p50<1us" in boxes[-2]


def test_the_summary_and_the_page_agree_on_endpoints_and_stragglers(browser):
    invent_result("result", "--endpoints", 2)
    summary = orderstorm("report", "result", "--verbose").stdout
    page = show(browser, "result/report.html")

    for number, endpoint in enumerate(read_result("result")["endpoints"], 1):
        row = rf"^{number}\s+{re.escape(endpoint['address'])}\s+{endpoint['new_orders']:,}\s.*"
        in_summary, on_page = (re.search(row, text, re.MULTILINE)[0] for text in (summary, page))
        assert in_summary.split() == on_page.split()
    assert "Straggler: agent-2 (high latency)." in summary
    assert re.findall(r"(agent-\d)\s+!\s*(.*?)\t", page) == [("agent-2", "high latency")]


def test_the_drain_does_not_look_like_a_collapse(browser):
    run_soundly("result", "--simulate", "5ms", "-w", 5000, "--warmup", 0, "--duration", "3s")
    show(browser, "result/report.html")

    points = browser.evaluate("document.querySelector('svg.chart').dataset.values").splitlines()
    rates = [point.split("\t")[2] for point in points]
    assert len([rate for rate in rates if re.match(r"\d", rate)]) == 3


def test_the_report_is_legible_in_light_dark_and_print(browser):
    def brightness(what):
        colour = browser.evaluate(f"getComputedStyle(document.body).{what}")
        return sum(map(float, colour[colour.index("(") + 1:-1].split(",")[:3])) / 3

    invent_result("result")
    show(browser, "result/report.html")
    for media, scheme, dark in (("screen", "light", False), ("screen", "dark", True),
                                ("print", "dark", False)):
        browser.call("Emulation.setEmulatedMedia", media=media,
                     features=[{"name": "prefers-color-scheme", "value": scheme}])
        contrast = brightness("color") - brightness("backgroundColor")
        assert contrast > 150 if dark else contrast < -150


@pytest.mark.slow
def test_every_page_fits_a_phone(browser):
    invent_result("result", "--outage-at-s", 30, "--lose-at-s", 50, "--endpoints", 2, status=3)
    orderstorm("report", "result", "--out", "required", "--require", "nopm>=1000000", status=None)
    invent_result("other", "--latency", "9ms", "--duration-s", 7200, "--warehouses", 1000)
    Path("comparison.html").write_text(
        orderstorm("compare", "result", "other", "--format", "html").stdout)
    sweep_waits()
    study_latencies()
    browser.set_width(390)

    for page in ("required/report.html", "other/report.html", "comparison.html",
                 "sweep/search.html", "study/study.html"):
        show(browser, page)
        browser.evaluate(UNFOLD)
        assert browser.evaluate("document.documentElement.scrollWidth") == 390, page
        assert browser.evaluate("""[...document.querySelectorAll('td, th, .badge, .chart, text')]
            .filter(e => { const box = e.getBoundingClientRect();
                           return box.left < 0 || box.right > 390 })
            .map(e => e.outerHTML.slice(0, 200))""") == [], page
        letters_px = browser.evaluate("""[...document.querySelectorAll('.chart, .strips')]
            .filter(c => c.checkVisibility())
            .map(c => c.getScreenCTM().a * parseFloat(
                getComputedStyle(c.querySelector('text')).fontSize))""")
        assert len(letters_px) == browser.evaluate(
            "document.querySelectorAll('.legend, .narrow > .strips').length")
        assert min(letters_px) >= 11, page


def test_a_comparison_opens_with_its_answer_and_at_most_three_boxes(browser):
    invent_result("before", "--simulated")
    invent_result("after", "--simulated", "--outage-at-s", 30, "--lose-at-s", 50, status=3)
    command = ("compare", "before", "after", "--fail-if-worse", "5%")
    Path("comparison.html").write_text(orderstorm(*command, "--format", "html", status=3).stdout)
    browser.set_width(390)

    assert show(browser, "comparison.html").count("no database took part") == 1
    assert browser.evaluate("[...document.querySelectorAll('.banner strong')]"
                            ".map(lead => lead.innerText)") == [
        "No conclusion: a run of after is unsound.", "Failed.", "Warning:"]
    assert browser.evaluate(
        "document.querySelector('.banner').getBoundingClientRect().bottom") < 844
    text = orderstorm(*command, status=3).stdout
    assert text.startswith("No conclusion") and text.index("Failed.") < text.index("Judgement")


def test_the_report_has_contents_and_names_the_kind_of_run(browser):
    headline = invent_result("result").stdout.splitlines()[0]
    text = show(browser, "result/report.html")

    assert headline.endswith("a sound short run") and "Kind of run: short run" in text[:900]
    assert browser.evaluate("[...document.querySelectorAll('nav a')].map(a => a.hash)") == (
        browser.evaluate("[...document.querySelectorAll('section')].map(s => '#' + s.id)"))
    folded_px = browser.evaluate("document.documentElement.scrollHeight")
    browser.evaluate(UNFOLD)
    assert folded_px < browser.evaluate("document.documentElement.scrollHeight") * 2 / 3


def test_a_sweep_of_waits_runs_with_the_load_and_links_its_steps(browser):
    sweep_waits()
    text = show(browser, "sweep/search.html")
    steps = json.loads(Path("sweep/search.json").read_text())["steps"]

    points = browser.evaluate("document.querySelector('svg.chart').dataset.values").splitlines()
    x_px = {name.split()[-1]: float(x) for x, name, *_ in (p.split("\t") for p in points)}
    assert x_px["1"] < x_px["0.5"]
    links = browser.evaluate("[...document.querySelectorAll('td a')].map(a => a.href)")
    reports = [Path("sweep", step["folder"], "report.html").resolve() for step in steps]
    assert links == [path.as_uri() for path in reports] and all(map(Path.exists, reports))
    for step in steps:
        assert (f"{step['folder']}: passed although" in text) == (
            step["passed"] and step["efficiency"] < 100)


def test_foreign_text_stays_text_on_every_page(browser):
    invent_result("result", "--text", MARKUP, "--outage-at-s", 30, status=3)
    Path("comparison.html").write_text(
        orderstorm("compare", "result", "result", "--format", "html").stdout)
    sweep = orderstorm("search", "--simulate", "1ms", "-w", 100, "--sweep", "connections=2,4",
                       "--warmup", 0, "--duration", "500ms", "--min-efficiency", "0%", "--label",
                       MARKUP, "--out", "sweep", status=None)
    assert_steps_pass_but_for_noise(sweep, "sweep")
    study_latencies("--label", MARKUP)

    for page in ("result/report.html", "comparison.html", "sweep/search.html", "study/study.html"):
        assert MARKUP[:40] in show(browser, page).replace("'\\''", "'")
        assert browser.evaluate("[document.images.length, document.scripts.length]") == [0, 1]
        assert browser.evaluate("document.querySelectorAll('svg.chart, svg.strips').length") >= 2


@pytest.mark.slow
def test_eight_hours_of_a_thousand_agents_stay_small_and_keep_the_spikes(browser):
    invent_result("result", "--agents", 1000, "--warehouses", 15000, "--duration-s", 28800,
                  "--outage-at-s", 9000, status=3)

    assert Path("result/report.html").stat().st_size < 5e6
    show(browser, "result/report.html")
    points = browser.evaluate("document.querySelector('svg.chart').dataset.values").splitlines()
    assert len(points) < 2000
    assert [point for point in points if "(0 to " in point and "2:30:" in point]

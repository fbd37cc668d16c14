"""What other tools read: JSON, Markdown, CSV, histogram logs and metrics."""
import json
import re
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest

from harness.programs import (ROOT, TRANSACTIONS, finding, invent_result, orderstorm,
                              read_intervals, read_result, run_soundly, start_agent,
                              start_orderstorm, wait_for_seconds, wait_soundly)
from harness.waiting import free_port
from harness.wire import start_listening

HOSTILE = "=1+1|\x1b[2J\"\\<b>*x*"


def java_percentiles(log, tag):
    """Pairs of a value and the count up to it, from HdrHistogram's own reader."""
    text = subprocess.run(["java", "-cp", "/usr/share/java/hdrhistogram.jar",
                           "org.HdrHistogram.HistogramLogProcessor", "-i", log, "-tag", tag,
                           "-outputValueUnitRatio", "1", "-percentilesOutputTicksPerHalf", "500"],
                          check=True, capture_output=True, text=True, timeout=120).stdout
    return [(float(value), int(count))
            for value, count in re.findall(r"^ *([\d.]+) +[\d.]+ +(\d+)", text, re.MULTILINE)]


@pytest.mark.parametrize("key", ["new_order", "delivery"])
def test_hdrhistogram_reads_the_log_and_agrees(key):
    invent_result("result", "--warehouses", 1000)
    ours = read_result("result")["transactions"][key]["latency_us"]
    theirs = java_percentiles("result/latency.hlog", key)

    assert theirs[-1] == (pytest.approx(ours["max"], rel=0.001), ours["count"])
    for name, share in (("p50", 0.5), ("p90", 0.9), ("p99", 0.99), ("p999", 0.999)):
        value = next(value for value, count in theirs if count >= share * ours["count"])
        assert value == pytest.approx(ours[name], rel=0.003)


def test_report_rebuilds_the_same_files_and_prints_each_format():
    result = run_soundly("result", "--simulate", "1ms", "-w", 500, "--warmup", 0, "--duration",
                         "1s")
    status = 0 if result["verdict"]["sound"] else 3
    files = {path: path.read_bytes() for path in Path("result").iterdir()}
    for name in ("result.json", "report.html", "intervals.csv", "latency.hlog"):
        Path("result", name).unlink()

    printed = orderstorm("report", "result", "--format", "json", status=status).stdout
    assert files == {path: path.read_bytes() for path in Path("result").iterdir()}
    assert json.loads(printed) == read_result("result")
    markdown = orderstorm("report", "result", "--format", "markdown", status=status).stdout
    assert re.search(r"^\| New-Order +\|", markdown, re.MULTILINE)


def test_a_window_is_selected_by_completion_time_and_says_so():
    invent_result("result")
    before = Path("result/result.json").read_bytes()
    text = orderstorm("report", "result", "--from", "5s", "--to", "25s", "--out", "window").stdout

    window, rows = read_result("window"), read_intervals("result")[5:25]
    assert (window["window"], window["measured_s"]) == ({"from_s": 5, "to_s": 25}, 20)
    for key in TRANSACTIONS:
        counts = window["transactions"][key]
        assert counts["committed"] == sum(int(row[f"{key}_committed"]) for row in rows)
        assert counts["latency_us"]["max"] == max(int(row[f"{key}_max_us"] or 0) for row in rows)
    assert "window" in text.lower() and "window" in Path("window/report.html").read_text().lower()
    assert Path("result/result.json").read_bytes() == before
    assert "no window" in orderstorm("report", "result", "--from", "1h", status=2).stderr


def test_a_window_cannot_reach_into_the_drain_and_another_mix_has_no_efficiency():
    run_soundly("result", "--simulate", "1s", "-w", 100, "--mix", "new_order=1", "--warmup", 0,
                "--duration", "2s")

    assert len(read_intervals("result")) > 2 and read_result("result")["efficiency"] is None
    wait_soundly(start_orderstorm("report", "result", "--to", "2s", "--out", "window"), "window")
    assert "and 2s, when" in orderstorm("report", "result", "--to", "3s", status=2).stderr


def test_two_true_hours_conform_and_rules_are_held_against_them():
    invent_result("result", "--duration-s", 7200)
    result = read_result("result")
    assert result["verdict"]["conforming"]

    p99_us = result["transactions"]["new_order"]["latency_us"]["p99"]
    met = ("conforming", f"new_order.p99<={p99_us}us", "nopm>=1200", "efficiency>=95%")
    orderstorm("report", "result", *(f"--require={rule}" for rule in met))
    for rule in (f"new_order.p99<{p99_us}us", "nopm>=100000", "efficiency>99%"):
        assert rule in orderstorm("report", "result", "--require", rule, status=3).stdout


@pytest.mark.parametrize("options, rule", [
    (("--rate", 8.5), "throughput"), (("--rate", 13.5), "throughput"),
    (("--latency", "6s"), "response_time"), (("--simulated",), "durability")])
def test_a_deviation_fails_its_rule_and_leaves_the_run_sound(options, rule):
    invent_result("result", "--duration-s", 600, *options)

    result = read_result("result")
    assert finding(result, rule)["status"] == "fail" and finding(result, rule)["remedy"]
    assert result["verdict"]["sound"] and not result["verdict"]["conforming"]


def test_foreign_text_stays_text_in_every_format():
    text = invent_result("result", "--text", HOSTILE, "--outage-at-s", 20, status=3).stdout
    markdown = orderstorm("report", "result", "--format", "markdown", status=3).stdout

    shown = HOSTILE.replace("\x1b", "?")
    assert shown in text and read_result("result")["label"] == shown
    assert "\x1b" not in text + markdown
    assert not re.search(r"(?<!\\)(<b>|\*x|1\|\?)", markdown)
    assert not [cell for row in read_intervals("result") for cell in row.values()
                if cell.startswith(("=", "+", "-", "@"))]


def test_metrics_pass_promtool_and_feed_the_dashboard():
    address = f"127.0.0.1:{free_port()}"
    run, port = start_listening("run", "--simulate", "1ms", "-w", 500, "--warmup", 0, "--metrics",
                                address, "--label", HOSTILE, "--out", "result", "--insecure",
                                "--expect", 1)
    start_agent("--controller", f"tcp://127.0.0.1:{port}", "--insecure", "--name", HOSTILE)
    run.wait_for_stderr("Measuring")
    wait_for_seconds(2)
    page = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://{address}/metrics", timeout=60).read().decode()
    run.signal(signal.SIGINT)
    run.wait(130)

    checked = subprocess.run(["promtool", "check", "metrics"], input=page, text=True,
                             capture_output=True, timeout=60)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    committed = int(re.search(r'_total{type="payment",outcome="committed"} (\d+)', page)[1])
    assert committed in [sum(int(row["payment_committed"])
                             for row in read_intervals("result")[:end])
                         for end in range(1, 60)]
    assert f'_latency_seconds_count{{type="payment"}} {committed}\n' in page

    dashboard = json.loads((ROOT / "deploy/grafana/orderstorm.json").read_text())
    queries = [target["expr"].replace("$__rate_interval", "1m")
               for panel in dashboard["panels"] for target in panel["targets"]]
    for name in re.findall(r"orderstorm_\w+", " ".join(queries)):
        assert re.search(rf"^(# TYPE )?{name}\b", page, re.MULTILINE)
    Path("rules.json").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": [
        {"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]}]}))
    subprocess.run(["promtool", "check", "rules", "rules.json"], check=True, timeout=60)


def test_a_metrics_port_in_use_is_refused_before_the_run():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        finished = orderstorm("run", "--simulate", "1ms", "-w", 1, "--metrics", address, status=1)

    assert address in finished.stderr and "Started" not in finished.stderr

"""What other tools read: JSON, Markdown, CSV, histogram logs and metrics."""
import base64
import json
import random
import re
import signal
import socket
import subprocess
import urllib.request
import zlib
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


def samples_in(encoded):
    """The count of a histogram in HdrHistogram's compressed V2 encoding."""
    total = number = shift = 0
    for byte in zlib.decompress(base64.b64decode(encoded)[8:])[40:]:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            total += 0 if number % 2 else number // 2
            number = shift = 0
    return total


def logged_lines(folder, tag):
    return [line.split(",") for line in Path(folder, "latency.hlog").read_text().splitlines()
            if line.startswith(f"Tag={tag},")]


@pytest.mark.parametrize("seed", range(8))
def test_the_parts_of_a_cut_and_windowed_journal_add_up_or_are_unknown(seed):
    chance = random.Random(seed)
    invent_result("whole", "--agents", 3, "--endpoints", 2, "--warmup-s", 10, "--duration-s", 30)
    cut, windowed = seed & 1, seed & 2
    if cut:
        journal = Path("whole/journal").read_bytes()
        Path("whole/journal").write_bytes(journal[:int(len(journal) * chance.uniform(0.6, 0.95))])
    from_s = chance.randrange(10) if seed & 4 else chance.randrange(10, 15)
    window = ("--from", f"{from_s}s", "--to", f"{chance.randint(from_s + 1, 18)}s")
    orderstorm("report", "whole", *(window if windowed else ()), "--out", "part",
               status=3 if cut else 0)

    result, rows = read_result("part"), read_intervals("part")
    counts = {key: figures["committed"] + figures["rolled_back"]
              for key, figures in result["transactions"].items()}
    orders = counts["new_order"]
    assert orders > 0 and result["nopm"] == pytest.approx(60 * orders / result["measured_s"])
    assert sum(int(row["measured_new_orders"]) for row in rows) == orders
    for key, count in counts.items():
        assert sum(samples_in(line[-1]) for line in logged_lines("part", key)) == count
        assert sum(int(row[f"{key}_committed"]) for row in rows) == (
            result["whole_run"][key]["committed"])
    # An invented journal, like one of format 1, has no parts for each second.
    served = [endpoint["new_orders"] for endpoint in result["endpoints"]]
    assert served == [None] * 2 if windowed and from_s < 10 else sum(served) == orders
    assert {agent["state"] for agent in result["agents"]} == {"unknown" if cut else "finished"}
    driven = [agent["new_orders"] for agent in result["agents"]]
    assert windowed or (cut and driven == [None] * 3) or sum(driven) == orders


def test_a_result_keeps_its_rules_its_deliveries_and_its_last_half_second():
    rules = ["new_order.max<1ms", "nopm>1"]
    printed = orderstorm("run", "--simulate", "5ms", "-w", 2, "--wait-scale", 0, "--warmup", 0,
                         "--duration", "1.5s", "--delivery-log", "--out", "result",
                         *(f"--require={rule}" for rule in rules), status=3).stdout
    status = 0 if read_result("result")["verdict"]["sound"] else 3
    again = orderstorm("report", "result", "--out", "copy", status=status).stdout

    for folder, summary in (("result", printed), ("copy", again)):
        assert "FAILED 1 of 2 requirements" in " ".join(summary.split("\n\n")[0].split())
        assert [(entry["rule"], entry["met"]) for entry in read_result(folder)["requirements"]] == [
            (rules[0], False), (rules[1], True)]
        assert f'require = "{rules[0]}"' in Path(folder, "settings.ini").read_text()
        assert "Requirement failed" in Path(folder, "report.html").read_text()
    orderstorm("report", "result", "--require", "nopm>2", "--out", "other", status=status)
    assert [entry["rule"] for entry in read_result("other")["requirements"]] == ["nopm>2"]

    deliveries = Path("result/deliveries.csv").read_text()
    assert deliveries.count("\n") > 1 and Path("copy/deliveries.csv").read_text() == deliveries
    last = read_intervals("result")[1]
    assert int(last["nopm"]) == 120 * int(last["measured_new_orders"]) > 0
    assert logged_lines("result", "new_order")[-1][1:3] == ["1.000", "0.500"]


@pytest.mark.slow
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
        declared = rf"# TYPE {name.removesuffix('_bucket')} histogram|(# TYPE )?{name}\b"
        assert re.search(f"^({declared})", page, re.MULTILINE), name
    Path("rules.json").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": [
        {"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]}]}))
    subprocess.run(["promtool", "check", "rules", "rules.json"], check=True, timeout=60)


def test_a_metrics_port_in_use_is_refused_before_the_run():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        finished = orderstorm("run", "--simulate", "1ms", "-w", 1, "--metrics", address, status=1)

    assert address in finished.stderr and "Started" not in finished.stderr

"""What --rate accepts, and how a run with stages is required, compared and repeated."""
import json
from pathlib import Path

import pytest

from harness.programs import orderstorm, read_result, run_soundly

SIMULATED = ("--simulate", "1ms", "-w", 2, "--warmup", 0)


@pytest.mark.parametrize("arguments, advice", [
    (("--rate", "fast"), '--rate: "fast" is not a number'),
    (("--rate", "0"), "give 0.001 to 10,000,000"),
    (("--rate", "1e9"), "give 0.001 to 10,000,000"),
    (("--rate", "1,500"), "did you mean 1500"),
    (("--rate", "100..200"), '"100..200" has no length'),
    (("--rate", "100:1m,"), 'stage 2: "" has no length'),
    (("--rate", "100:60"), "has no unit"),
    (("--rate", "100:1.5s"), "give whole seconds"),
    (("--rate", "1...5:1s"), "two dots"),
    (("--rate", "0:1s,0..0:1s"), "every rate is 0"),
    (("--rate", "5:20d,5:20d"), "longer than 720h"),
    (("--rate", ",".join(["5:1s"] * 65)), "more than 64 stages"),
    (("--rate", "5:1s", "--duration", "1s"), "leave out --duration"),
    (("--rate", "5", "--wait-scale", 0), "leave one out"),
    (("--arrivals", "even"), "add --rate"),
    (("--rate", "5", "--require", "efficiency>90%"), "require nopm instead"),
])
def test_a_slip_gets_one_message(arguments, advice):
    finished = orderstorm("run", *SIMULATED, *arguments, status=2)

    (message,) = [line for line in finished.stderr.splitlines() if line.startswith("orderstorm: ")]
    assert advice in message


def test_stages_are_required_rerun_and_compared():
    first = run_soundly("a", *SIMULATED, "--rate", " 200 : 1s, 200..600:1s")
    second = run_soundly("b", "--config", Path("a", "settings.ini"))
    assert second["settings"]["rate"] == "200:1s,200..600:1s"
    assert [stage["offered_tps"] for stage in second["stages"]] == [200, 400]
    assert second["rate"]["due"] == first["rate"]["due"]

    counts = [tally["latency_us"]["count"] for tally in first["transactions"].values()]
    assert first["all"]["latency_us"]["count"] == sum(counts)
    assert first["tps"] * 2 <= sum(counts) == first["rate"]["due"], "some end in the drain"
    # Only what was due within one latency of the end can cross it, and the rate there is 600.
    slowest_s = first["all"]["latency_us"]["max"] / 1e6
    assert sum(counts) - first["tps"] * 2 < max(20, 2 * 600 * slowest_s)
    orderstorm("report", "a", "--out", "judged", "--require", f"tps>={first['tps']}",
               "--require", f"tps>{first['tps']}", "--require", "all.p50<1ms", status=3)
    assert [rule["met"] for rule in read_result("judged")["requirements"]] == [True, False, False]

    figures = json.loads(orderstorm("compare", "a", "b", "--format", "json").stdout)["figures"]
    for side, result in ("a", first), ("b", second):
        for stage in result["stages"]:
            name = f"stage{stage['stage']}"
            assert figures[f"{name}.tps"][side] == stage["tps"]
            assert figures[f"{name}.p99"][side] == (stage["latency_us"]["p99"] or None)


def test_flags_override_the_pacing_in_a_file():
    Path("rate.ini").write_text("rate = 30\narrivals = even\nduration = 1h\n")
    orderstorm("run", "--config", "rate.ini", *SIMULATED, "--rate", "20:1s", "--out", "staged",
               status=None)
    assert read_result("staged")["rate"]["due"] == 20
    orderstorm("run", "--config", "rate.ini", *SIMULATED, "--wait-scale", 1, "--duration", "0.1s",
               "--out", "paced", status=None)
    assert read_result("paced")["rate"] is None


def test_skipped_work_meets_no_upper_limit():
    orderstorm("run", "--out", "result", "--simulate", "20ms", "-w", 1, "--connections", 1,
               "--warmup", 0, "--duration", "1s", "--rate", 500, "--latency-limit", "30ms",
               "--require", "all.p99<1h", "--require", "payment.mean<1h", status=3)

    for requirement in read_result("result")["requirements"]:
        assert not requirement["met"] and requirement["observed"].endswith(" left undone")

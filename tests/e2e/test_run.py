"""A run from end to end: its accounts, its result and its verdict."""
import contextlib
import csv
import os
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.accounts import assert_consistent, assert_exact_accounts
from harness.programs import (TRANSACTIONS, assert_sound_but_for_noise, finding, orderstorm,
                              orderstorm_unstarved, read_intervals, read_result, run_soundly,
                              start_orderstorm, start_run, wait_for_seconds, wait_soundly)

BRIEF = ("--warmup", 0, "--duration", "2s")
SIMULATED = ("--simulate", "2ms", "-w", 500, *BRIEF)


@pytest.mark.threads
def test_three_agents_account_for_every_transaction(loaded_database):
    orderstorm("load", "--db", loaded_database.dsn, "-w", 3)
    result = run_soundly("result", "--db", loaded_database.dsn, "--agents", 3, "--wait-scale",
                         0.002, "--warmup", "1s", "--duration", "3s")

    assert_exact_accounts(loaded_database, result)
    assert_consistent(loaded_database, "--agents", 3)
    assert [(agent["first_warehouse"], agent["last_warehouse"], agent["state"])
            for agent in result["agents"]] == [(w, w, "finished") for w in (1, 2, 3)]
    assert loaded_database.sql("SELECT DISTINCT o_w_id FROM oorder WHERE o_id > 3000 "
                               "ORDER BY 1") == [(1,), (2,), (3,)]
    # Each agent has one warehouse, so a remote one is always another agent's.
    assert loaded_database.value("SELECT count(*) FROM history WHERE h_w_id <> h_c_w_id") > 0

    new_order = result["transactions"]["new_order"]
    completed = new_order["committed"] + new_order["rolled_back"]
    # The latencies also hold what crossed an end of the interval: at most one for each terminal.
    assert completed <= new_order["latency_us"]["count"] <= completed + 2 * 30
    assert result["nopm"] == pytest.approx(completed * 60 / 3)
    assert new_order["committed"] < result["whole_run"]["new_order"]["committed"]
    assert finding(result, "shared_host")["status"] == "warn"
    assert finding(result, "durability")["status"] == "fail"


def test_the_result_has_the_promised_keys_and_says_that_it_is_simulated():
    finished = wait_soundly(start_orderstorm("run", *SIMULATED, "--out", "result"))
    result = read_result("result")

    assert (result["format"], result["complete"], result["simulated"]) == (1, True, True)
    assert (result["warehouses"], result["measured_s"], result["outages"]) == (500, 2, [])
    assert result["efficiency"] == pytest.approx(100 * result["nopm"] / (12.86 * 500))
    outcomes = {"committed", "rolled_back", "failed", "unknown", "retries"}
    for key in TRANSACTIONS:
        assert outcomes <= set(result["transactions"][key])
        assert outcomes | {"unfinished"} <= set(result["whole_run"][key])
        latency = result["transactions"][key]["latency_us"]
        figures = [latency[name] for name in ("p50", "p90", "p95", "p99", "p999", "max")]
        assert figures == sorted(figures) and 2000 <= latency["mean"] <= latency["max"]
    assert result["transactions"]["delivery"]["queued_us"]["count"] > 0
    (agent,) = result["agents"]
    assert agent["cpu_s"] > 0 and agent["peak_rss_bytes"] > 1 << 20
    assert agent["loop_lag_us"]["p99"] <= agent["loop_lag_us"]["max"]

    assert "(simulated)" in finished.stdout and "not comparable" in finished.stdout
    for name in ("report.html", "intervals.csv", "latency.hlog"):
        assert "simulated" in Path("result", name).read_text().lower()


def test_only_transactions_wholly_inside_the_interval_count():
    """Each connection's transactions end near 1.5, 3, 4.5 and 6 s; the interval is 1 to 5.5 s."""
    result = run_soundly("result", "--simulate", "1500ms", "-w", 10, "--wait-scale", 0, "--mix",
                         "payment=1", "--connections", 4, "--warmup", "1s", "--duration", "4500ms")

    payment = result["transactions"]["payment"]
    assert (payment["committed"], payment["open_at_end_us"]["count"]) == (8, 4)
    assert result["whole_run"]["payment"]["committed"] == 16
    assert payment["open_at_end_us"]["max"] <= 1e6
    assert result["efficiency"] is None
    assert finding(result, "mix")["status"] == "fail"


def test_a_result_folder_is_never_overwritten():
    Path("result").mkdir()
    Path("result/notes").write_text("mine")

    assert "never overwritten" in orderstorm("run", *SIMULATED, "--out", "result", status=1).stderr
    assert os.listdir("result") == ["notes"]


def test_a_seed_gives_the_same_inputs_on_any_fleet(loaded_database):
    def payments_of(folder, *options):
        run_soundly(folder, "--db", loaded_database.dsn, "--mix", "payment=1", "--wait-scale",
                    0.05, "--warmup", 0, *options)
        return Counter(loaded_database.sql(
            "DELETE FROM history RETURNING h_w_id, h_d_id, h_c_w_id, h_c_d_id, h_c_id, h_amount"))

    loaded_database.sql("TRUNCATE history")
    short = payments_of("short", "--seed", 7, "--duration", "1s", "--threads", 2)
    long = payments_of("long", "--seed", 7, "--duration", "4s", "--agents", 2)
    other = payments_of("other", "--seed", 8, "--duration", "1s")

    assert len(short) >= 10 and not short - long
    assert other and not other & long


@pytest.mark.threads
def test_the_delivery_log_lists_what_the_database_delivered(loaded_database):
    result = run_soundly("result", "--db", loaded_database.dsn, "--delivery-log", "--wait-scale",
                         0.002, *BRIEF)

    with open("result/deliveries.csv", newline="") as file:
        entries = list(csv.DictReader(file))
    assert len(entries) == result["whole_run"]["delivery"]["committed"] > 0
    logged = {(int(entry["w_id"]), d_id, int(entry[f"o_id_{d_id}"]), int(entry["carrier_id"]))
              for entry in entries for d_id in range(1, 11)}
    assert logged == set(loaded_database.sql(
        "SELECT o_w_id, o_d_id, o_id, o_carrier_id FROM oorder "
        "WHERE o_id > 2100 AND o_carrier_id IS NOT NULL"))
    assert all(entry["queued_at"] <= entry["completed_at"] for entry in entries)


def test_a_starved_agent_is_named_and_makes_the_run_unsound():
    run = start_run("--simulate", "2ms", "-w", 500, "--agents", 2, "--duration", "4s")
    (victim,) = [pid for pid in run.family("orderstorm-agent")
                 if b"agent-2" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    with contextlib.suppress(ProcessLookupError):
        for _ in range(4):
            os.kill(victim, signal.SIGSTOP)
            time.sleep(0.9)
            os.kill(victim, signal.SIGCONT)
            time.sleep(0.1)

    assert "unsound" in run.wait(3).stdout.lower()
    load = finding(read_result("result"), "client_load")
    assert load["status"] == "fail" and "agent-2" in load["detail"] and load["remedy"]


def test_a_slow_database_leaves_the_run_sound_and_shows_in_the_latency(loaded_database):
    loaded_database.sql("""
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN PERFORM pg_sleep(0.3); RETURN NULL; END $$;
        CREATE TRIGGER dawdle AFTER INSERT ON history EXECUTE FUNCTION dawdle()""")
    orderstorm_unstarved("result", "run", "--db", loaded_database.dsn, "--mix", "payment=1",
                         "--wait-scale", 0.01, "--connections", 2, "--isolation", "read-committed",
                         "--warmup", 0, "--duration", "4s")

    result = read_result("result")
    assert result["verdict"]["sound"]
    assert finding(result, "connection_wait")["status"] == "warn"
    assert result["transactions"]["payment"]["latency_us"]["p50"] > 600e3


def test_spare_agents_stay_idle_and_the_report_says_so():
    finished = wait_soundly(start_orderstorm("run", "--simulate", "2ms", "-w", 2, "--agents", 3,
                                             "--wait-scale", 0.01, *BRIEF, "--out", "result",
                                             "--verbose"))

    assert [agent["spare"] for agent in read_result("result")["agents"]] == [False, False, True]
    assert "spare" in finished.stdout


def test_a_dry_run_prints_the_plan_and_leaves_no_trace(loaded_database):
    plan = orderstorm("run", "--db", loaded_database.dsn, "--agents", 2, "--dry-run").stdout

    rows = [row.split() for row in plan.splitlines() if row.startswith("agent-")]
    shares, paths = rows[:2], rows[2:]
    assert [row[:3] for row in shares] == [["agent-1", "1-1", "2"], ["agent-2", "2-2", "2"]]
    assert [(row[0], row[-1]) for row in paths] == [
        (agent, str(loaded_database.cluster.folder)) for agent in ("agent-1", "agent-2")]
    assert loaded_database.value("SELECT max(d_next_o_id) FROM district") == 3001
    assert not os.listdir()


def test_a_missed_requirement_exits_with_3_and_shows_the_observed_value():
    finished = orderstorm("run", *SIMULATED, "--require", "new_order.p50<1ms", "--out", "result",
                          status=3)

    p50_ms = read_result("result")["transactions"]["new_order"]["latency_us"]["p50"] / 1000
    (line,) = [line for line in finished.stdout.splitlines() if "new_order.p50<1ms" in line]
    assert float(line.split()[-2]) == pytest.approx(p50_ms, rel=0.01)


def test_the_seconds_add_up_to_the_whole_run():
    run = start_run("--simulate", "2ms", "-w", 2000, "--agents", 2, "--duration", "3s")
    wait_for_seconds(1)
    assert_sound_but_for_noise(run.wait(), result := read_result("result"))

    rows = read_intervals("result")
    assert [int(row["second"]) for row in rows] == list(range(len(rows)))
    for key in TRANSACTIONS:
        assert (sum(int(row[f"{key}_committed"]) for row in rows)
                == result["whole_run"][key]["committed"])


@pytest.mark.slow
def test_15000_warehouses_have_the_right_rate_and_mix_from_the_start():
    result = run_soundly("result", "--simulate", "5ms", "-w", 15000, "--warmup", 0, "--duration",
                         "30s", "--seed", 1)

    assert 12.3 <= result["nopm"] / 15000 <= 12.86
    for rule in ("mix", "throughput", "remote_payments", "order_lines"):
        assert finding(result, rule)["status"] == "pass"
    assert finding(result, "waits")["status"] != "fail"

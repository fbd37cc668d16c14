"""Agents that dial in by themselves, and agents that fail."""
import contextlib
import glob
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.programs import (assert_no_second_lost_or_repeated, failed_rules, read_intervals,
                              read_result, run_soundly, start_agent, start_orderstorm, start_run,
                              wait_for_seconds, wait_soundly)
from harness.proxy import Proxy
from harness.waiting import free_port, wait_until
from harness.wire import REQUEST_ID, REQUESTER_GREETING, messages, start_listening

SIMULATED = ("--simulate", "2ms", "-w", 400, "--warmup", 0)


def dial(port, name, *options, **popen_options):
    return start_agent("--controller", f"tcp://127.0.0.1:{port}", "--name", name, "--insecure",
                       *options, **popen_options)


def start_awaiting(count, duration, *options):
    return start_listening("run", *SIMULATED, "--duration", duration, "--out", "result",
                           "--insecure", "--expect", count, *options)


def test_agents_start_before_or_after_and_serve_one_job_after_another():
    port = free_port()
    early = dial(port, "early")
    early.wait_for_stderr("waiting for a job")
    for folder in ("first", "second"):
        run = start_orderstorm("run", *SIMULATED, "--duration", "1s", "--out", folder, "--listen",
                               f"tcp://127.0.0.1:{port}", "--insecure", "--expect", 2)
        run.wait_for_stderr("waiting for 2 agents")
        dial(port, "late", "--once").wait(0)
        wait_soundly(run, folder)
        agents = assert_no_second_lost_or_repeated(folder)["agents"]
        assert [agent["name"] for agent in agents] == ["early", "late"]

    early.signal(signal.SIGTERM)
    early.wait(0)


def test_missing_agents_end_the_wait_and_those_present_are_named():
    run, port = start_awaiting(2, "1s", "--join-timeout", "3s")
    dial(port, "only")

    assert "1 of 2 agents have joined: only" in run.wait(1).stderr
    assert not os.listdir()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
@pytest.mark.threads
def test_a_lost_agent_stops_the_run_and_is_named(fate):
    run, port = start_awaiting(2, "5m", "--agent-timeout", "3s", "--verbose")
    dial(port, "steady")
    victim = dial(port, "victim")
    run.wait_for_stderr("Measuring for")
    wait_for_seconds(1)
    victim.signal(fate)

    report = run.wait(3).stdout
    result = read_result("result")
    steady, lost = result["agents"]
    assert (steady["state"], lost["state"], result["complete"]) == ("finished", "lost", False)
    assert 1 <= lost["lost_at_s"] <= result["measured_s"] <= lost["lost_at_s"] + 15
    assert "victim" in report and "201-400" in report


def test_the_rest_can_carry_on_and_a_restarted_agent_is_not_counted_again():
    run, port = start_awaiting(2, "7s", "--agent-timeout", "3s", "--on-agent-loss", "continue")
    dial(port, "steady")
    victim = dial(port, "victim")
    run.wait_for_stderr("Measuring for")
    victim.kill()
    dial(port, "victim").wait_for_stderr("already has its agents")

    run.wait(3)
    result = read_result("result")
    assert [agent["state"] for agent in result["agents"]] == ["finished", "lost"]
    assert result["measured_s"] == 7 and "agents" in failed_rules(result)


class StallingProxy(Proxy):
    """Holds both ways up for 2 s when the item of that kind and count is about to pass."""

    def __init__(self, port, kind, count):
        self.kind, self.count, self.seen, self.until = kind, count, set(), 0
        self.wire = messages()
        super().__init__(port)

    def _watch(self, payload, is_upward):
        batch = (self.wire.Request.FromString(payload).reports if is_upward
                 else self.wire.Reply.FromString(payload).commands)
        for number, item in enumerate(batch.items, batch.first):
            if self.kind == (self.wire.Report if is_upward
                             else self.wire.Command).FromString(item).WhichOneof("kind"):
                self.seen.add(number)
        if len(self.seen) == self.count and not self.until:
            self.until = time.monotonic() + 2

    def _relay(self, source, sink, sent, is_upward):
        def whole_messages():
            """TCP may split or join them."""
            with source.makefile("rb") as stream:
                yield stream.read(len(REQUESTER_GREETING))
                while len(header := stream.read(8)) == 8:
                    body = stream.read(size := int.from_bytes(header, "big"))
                    if len(body) < size:
                        return
                    self._watch(body[len(REQUEST_ID):], is_upward)
                    time.sleep(max(self.until - time.monotonic(), 0))
                    yield header + body

        with contextlib.closing(whole_messages()) as incoming:
            super()._relay(SimpleNamespace(recv=lambda _: next(incoming, b""),
                                           shutdown=source.shutdown), sink, sent, is_upward)


@pytest.mark.parametrize("kind, count, remark", [
    ("propose_start", 1, "Waiting for agent far to confirm the start"),
    ("start_run", 1, "the start is called off"),
    ("start_confirmed", 2, "agent far"),
])
def test_a_link_that_stalls_before_the_start_makes_no_agent_late(kind, count, remark):
    run, port = start_awaiting(2, "1s")
    with StallingProxy(port, kind, count) as proxy:
        dial(port, "near")
        dial(proxy.port, "far")
        wait_soundly(run)

    assert proxy.until and remark in run.stderr
    for agent in assert_no_second_lost_or_repeated()["agents"]:
        assert agent["start_lag_us"] < 1e6


@pytest.mark.slow
def test_a_commit_that_outlives_a_start_called_off_is_not_blamed_on_the_database(loaded_database):
    loaded_database.sql("""
        CREATE SEQUENCE payments;
        CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$
        DECLARE until timestamptz := clock_timestamp() + '5s';
        BEGIN
            IF nextval('payments') > 1 THEN RETURN NULL; END IF;
            WHILE clock_timestamp() < until LOOP
                BEGIN PERFORM pg_sleep(5); EXCEPTION WHEN query_canceled THEN NULL; END;
            END LOOP;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON history INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION linger()""")
    run, port = start_listening("run", "--db", loaded_database.dsn, "--wait-scale", 0, "--mix",
                                "payment=1", "--connections", 4, "--warmup", 0, "--duration", "3s",
                                "--out", "result", "--insecure", "--expect", 2)
    with StallingProxy(port, "start_run", 1) as proxy:
        dial(port, "near")
        dial(proxy.port, "far")
        assert "may yet commit; run again" in run.wait(1).stderr


def test_after_ctrl_c_with_a_link_cut_the_rows_add_up_and_the_loss_is_marked():
    run, port = start_awaiting(2, "5m", "--agent-timeout", "3s")
    with Proxy(port) as proxy:
        dial(port, "near")
        dial(proxy.port, "far")
        run.wait_for_stderr("Measuring for")
        wait_for_seconds(2)
        proxy.refusing = True
        proxy.cut()
        time.sleep(1)
        run.signal(signal.SIGINT)
        run.wait(130)

    result, rows = read_result("result"), read_intervals("result")
    far, near = result["agents"]
    assert (far["state"], near["state"]) == ("lost", "finished")
    assert 0 < far["new_orders"] < near["new_orders"]
    assert (far["new_orders"] + near["new_orders"]
            == sum(int(row["measured_new_orders"]) for row in rows))
    marks = "".join(row["agents_lost"] for row in rows)
    assert marks.startswith("00") and marks.endswith("1") and "10" not in marks


@pytest.mark.slow
def test_progress_names_a_silent_agent_and_its_overrun_of_a_stop_is_not_counted():
    run, port = start_awaiting(2, "5m", "--agent-timeout", "60s")
    with Proxy(port) as proxy:
        dial(port, "near")
        dial(proxy.port, "far")
        run.wait_for_stderr("Measuring for")
        proxy.refusing = True
        proxy.cut()
        run.signal(signal.SIGINT)
        run.wait_for_stderr("waiting for agent far (no report for")
        proxy.refusing = False
        run.wait(130)

    agents = read_result("result")["agents"]
    assert [agent["state"] for agent in agents] == ["finished", "finished"]
    assert (sum(agent["new_orders"] for agent in agents)
            == sum(int(row["measured_new_orders"]) for row in read_intervals("result")) > 0)


def test_a_killed_spare_is_lost_and_spoils_nothing():
    run, port = start_listening("run", "--simulate", "2ms", "-w", 1, "--wait-scale", 0.01,
                                "--warmup", 0, "--duration", "5s", "--out", "result", "--insecure",
                                "--expect", 2, "--agent-timeout", "3s")
    dial(port, "busy")
    spare = dial(port, "idle")
    run.wait_for_stderr("Started")
    spare.kill()
    wait_soundly(run)

    agents = assert_no_second_lost_or_repeated()["agents"]
    assert [(agent["spare"], agent["state"]) for agent in agents] == [(False, "finished"),
                                                                      (True, "lost")]
    assert {row["agents_lost"] for row in read_intervals("result")} == {"0"}


@pytest.mark.threads
def test_a_link_that_keeps_breaking_loses_and_repeats_nothing():
    run, port = start_awaiting(1, "4s")
    with Proxy(port) as proxy:
        dial(proxy.port, "flaky")
        run.wait_for_stderr("Measuring for")
        for _ in range(10):
            time.sleep(0.35)
            proxy.cut()
        wait_soundly(run)

    assert proxy.accepted > 3
    assert_no_second_lost_or_repeated()


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_an_agent_without_a_controller_leaves_the_database(loaded_database, fate):
    def connections():
        return loaded_database.value("SELECT count(*) FROM pg_stat_activity WHERE datname = "
                                     "current_database() AND application_name ~ '^orderstorm'")

    run, port = start_listening("run", "--db", loaded_database.dsn, "--wait-scale", 0.01,
                                "--insecure", "--expect", 1, "--agent-timeout", "3s")
    agent = dial(port, "orphan")
    run.wait_for_stderr("Started")
    assert connections() >= 4
    run.signal(fate)

    agent.wait_for_stderr("gave up the job", timeout_s=20)
    wait_until(lambda: connections() == 0, "the connections to close", 10)


def test_a_busy_agent_is_not_a_lost_one():
    run_soundly("result", "--simulate", "1us", "-w", 1000, "--wait-scale", 0, "--threads", 2,
                "--warmup", 0, "--duration", "4s", "--agent-timeout", "3s")

    assert_no_second_lost_or_repeated()


@pytest.mark.build_independent
def test_wall_clocks_that_are_off_and_step_change_no_figure():
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    offset = Path("offset").resolve()
    offset.write_text("-600s")
    started = time.monotonic()
    run = start_run(*SIMULATED, "--duration", "4s", "--agents", 2, env={
        "LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": offset, "FAKETIME_CACHE_DURATION": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1})
    offset.write_text("+3600s")

    wait_soundly(run)
    assert 4 < time.monotonic() - started < 30
    result = assert_no_second_lost_or_repeated()
    assert result["measured_s"] == 4 and 75 < result["efficiency"] < 125
    assert result["transactions"]["payment"]["latency_us"]["max"] < 30e6
    assert result["started_at"] < time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(time.time() - 500))

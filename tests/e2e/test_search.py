"""Searching for capacity. tests/unit/search plays the decisions against many invented databases."""
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.programs import (assert_steps_pass_but_for_noise, invent_result, orderstorm,
                              orderstorm_unstarved, read_result, start_orderstorm, until_unstarved,
                              wait_for_seconds)

# A terminal's mean cycle at the standard's pacing.
CYCLE_S = 476 / 23
QUICK = ("--wait-scale", 0.02, "--warmup", "1s", "--duration", "2s", "--drain-limit", "5s",
         "--out", "search")


def read_search():
    return json.loads(Path("search/search.json").read_text())


def search(*options, status=0):
    return orderstorm_unstarved("search", "search", *options, status=status), read_search()


@pytest.mark.slow
def test_a_known_capacity_is_found():
    connections, latency_s, wait_scale = 25, 0.05, 0.1
    finished, found = search("--simulate", f"{latency_s}s", "--connections", connections, "-w", 400,
                             "--precision", "10%", *QUICK, "--wait-scale", wait_scale)

    # So many warehouses fill the pool. Beyond them it carries a falling share of the ceiling.
    filling = connections / latency_s * CYCLE_S * wait_scale / 10
    assert 0.7 * filling <= found["max_warehouses"] <= 1.05 * filling / 0.85
    assert found["ending"] == "connections" and "Raise --connections" in found["detail"]
    assert finished.stderr.startswith("Expect about")
    last = found["steps"][-1]
    assert last["long"] and found["steps"][0]["warehouses"] == 50
    for step in found["steps"]:
        result = read_result(Path("search", step["folder"]))
        assert (result["warehouses"], result["nopm"]) == (step["warehouses"],
                                                          pytest.approx(step["nopm"]))


def test_an_interrupted_search_resumes_and_other_settings_are_refused():
    options = ("--simulate", "1ms", "-w", 8, "--start", 4, "--confirm", 0, "--min-efficiency",
               "50%", *QUICK)

    def interrupt_after_one_step():
        first = start_orderstorm("search", *options)
        first.wait_for_stderr("step-02 (")
        first.signal(signal.SIGINT)
        return first.wait(130)

    until_unstarved("search", interrupt_after_one_step)
    assert not read_search()["complete"] and len(read_search()["steps"]) == 1
    journal = Path("search/step-01/journal").read_bytes()

    assert "--duration 2s" in orderstorm("search", *options, "--duration", "3s", status=1).stderr
    finished, found = search(*options, "--agents", 2)
    assert "Resuming after 1 step" in finished.stderr
    assert [step["warehouses"] for step in found["steps"]] == [4, 8]
    assert (found["max_warehouses"], found["ending"]) == (8, "all-passed")
    assert Path("search/step-01/journal").read_bytes() == journal


def test_a_hopeless_step_is_dropped_early():
    run = start_orderstorm("search", "--simulate", "100ms", "--connections", 1, "-w", 1,
                           "--wait-scale", 0.001, "--warmup", 0, "--duration", "20s", "--out",
                           "search")

    assert "No step passed" in run.wait(3).stdout
    (step,) = read_search()["steps"]
    assert step["dropped"] and step["measured_s"] < 15


@pytest.mark.slow
def test_clients_that_run_out_are_told_from_the_database_and_get_another_try():
    options = ("--simulate", "1us", "-w", 16000, "--start", 16000, "--wait-scale", 0.001,
               "--threads", 1, "--warmup", 0, "--duration", "1s", "--drain-limit", "1s",
               "--confirm", 0, "--min-efficiency", "0%", "--precision", "100%", "--out", "search")
    assert "add agents" in " ".join(orderstorm("search", *options).stdout.split())
    first = read_search()
    assert first["ending"] == "clients"

    orderstorm("search", *options)
    assert ({step["folder"] for step in read_search()["steps"]}
            & {step["folder"] for step in first["steps"]}
            == {step["folder"] for step in first["steps"] if step["passed"]})


def test_small_steps_fail_neither_by_chance_nor_by_a_floor_on_throughput():
    finished, found = search("--simulate", "1ms", "-w", 8, "--warmup", 0, "--duration", "500ms",
                             "--wait-scale", 0.05, "--seed", 1, "--confirm", 0, "--require",
                             "nopm>=9000", "--out", "search", status=3)

    assert (found["max_warehouses"], found["ending"]) == (8, "all-passed")
    assert "the answer misses nopm>=9000" in finished.stderr
    assert "too few New-Orders" in found["detail"]


@pytest.mark.slow
def test_a_step_with_an_outage_is_repeated(loaded_database):
    run = start_orderstorm("search", "--db", loaded_database.dsn, "--start", 2, "--confirm", 0,
                           *QUICK, "--duration", "4s")
    run.wait_for_stderr("Started")
    wait_for_seconds(1, "search/step-01")
    loaded_database.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                        "WHERE datname = current_database() AND pid <> pg_backend_pid()")

    assert_steps_pass_but_for_noise(run.wait(), "search")
    first = read_search()["steps"][0]
    assert (first["folder"], first["warehouses"]) == ("step-02", 2)


def test_an_error_is_not_the_limit_and_the_search_resumes(loaded_database):
    loaded_database.sql("""
        CREATE SEQUENCE payments;
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('payments') % 5 = 0 THEN RAISE 'not today'; END IF; RETURN NULL; END $$;
        CREATE TRIGGER refuse AFTER INSERT ON history FOR EACH ROW EXECUTE FUNCTION refuse()""")
    options = ("--db", loaded_database.dsn, "--start", 2, "--confirm", 0, "--min-efficiency", "10%",
               *QUICK, "--warmup", 0, "--duration", "1s")
    finished, found = search(*options, status=3)
    assert (found["ending"], found["complete"]) == ("inconclusive", False)
    assert "Inconclusive" in finished.stdout and "limit is not known" in found["detail"]

    loaded_database.sql("DROP TRIGGER refuse ON history")
    _, found = search(*options)
    assert (found["ending"], found["max_warehouses"]) == ("all-passed", 2)


def test_unpaced_latency_is_kept_apart_from_paced():
    _, found = search("--simulate", "20ms", "-w", 2, "--sweep", "wait-scale=0,0.01,0.02",
                      "--warmup", 0, "--duration", "1s", "--out", "search")

    assert [step["latency_includes_queue"] for step in found["steps"]] == [False, True, True]
    pictures = re.findall(r'(?s)<div class="wide">.*?</div>',
                          Path("search/search.html").read_text())
    curves = re.findall(r'<path class="line" d="([^"]*)"', "".join(pictures))
    # The ceiling, NOPM and three percentiles: only NOPM has a point for the unpaced step.
    assert [1 + curve.count("L") for curve in curves if "L" in curve] == [2, 3, 2, 2, 2]
    for step, unpaced in (("search/step-01", True), ("search/step-02", False)):
        assert read_result(step)["latency_includes_queue"] != unpaced
        pages = [orderstorm("report", step, "--format", form, status=None).stdout
                 for form in ("text", "markdown")]
        pages += [Path(step, name).read_text() for name in ("report.html", "latency.hlog")]
        for page in pages:
            assert ("leaves out the queue" in " ".join(page.split())) == unpaced
    compared = orderstorm("compare", "search/step-01", "search/step-02", "--format", "json")
    assert any("A is unpaced" in warning for warning in json.loads(compared.stdout)["warnings"])


def test_a_sweep_runs_the_steps_given():
    _, found = search("--simulate", "100ms", "-w", 10, "--wait-scale", 0, "--mix", "new_order=1",
                      "--sweep", "connections=2,8,4", "--warmup", 0, "--duration", "2s", "--out",
                      "search")

    assert [step["connections"] for step in found["steps"]] == [2, 8, 4]
    for step in found["steps"]:
        assert step["nopm"] == pytest.approx(step["connections"] / 0.1 * 60, rel=0.3)
    assert found["best_step"] == "step-02"
    assert found["detail"].startswith("From --connections 2 to 8, throughput went from ")


def test_against_postgresql_a_rule_sets_the_limit(loaded_database):
    loaded_database.sql("""
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN PERFORM pg_sleep(0.5); RETURN NULL; END $$;
        CREATE TRIGGER dawdle AFTER INSERT ON oorder FOR EACH ROW WHEN (NEW.o_w_id = 2)
            EXECUTE FUNCTION dawdle()""")
    _, found = search("--db", loaded_database.dsn, "--require", "new_order.p90<450ms",
                      "--min-efficiency", "10%", "--connections", 20, "--confirm", "2s", *QUICK)

    assert (found["max_warehouses"], found["ending"]) == (1, "database")
    assert "new_order.p90<450ms was missed" in found["detail"]


def test_a_resumed_search_takes_only_its_own_steps():
    options = ("search", "--simulate", "1ms", "-w", 20, "--start", 20, "--confirm", 0, *QUICK,
               "--warmup", 0, "--duration", "1s")
    orderstorm(*options, status=None)
    found = read_search()
    invent_result("search/step-90", "--simulated", "--warehouses", 500)
    shutil.copytree("search/step-01", "elsewhere")

    for folder, cause in (("../elsewhere", "not one of its step folders"),
                          ("step-01/../../elsewhere", "not one of its step folders"),
                          ("step-90", "500 warehouses, above the upper bound of 20")):
        found["steps"][0]["folder"] = folder
        Path("search/search.json").write_text(json.dumps(found))
        assert cause in orderstorm(*options, status=1).stderr

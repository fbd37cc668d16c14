"""Hosts that reach another server, a distant one or none, judged by the tables' own rows."""
import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

from harness.fleet_site import (CLIENTS_PER_HOST, CREATE_TABLES, KINDS, draw_host_schedule,
                                new_fleet_site, play_on_hosts)
from harness.network import LAPTOP_ADDRESS
from harness.postgres import Database
from harness.programs import (failed_rules, finding, orderstorm, read_result, until_unstarved,
                              wait_for_seconds, wait_soundly)
from harness.waiting import wait_until

pytestmark = pytest.mark.privileged
slow = pytest.mark.slow


@pytest.fixture
def site(namespaces):
    with new_fleet_site() as made:
        yield made


def twin_of(site, cluster):
    """A database of the same name and tables on another server."""
    cluster.admin.sql(f"CREATE DATABASE {site.database.name}")
    twin = Database(cluster, site.database.name)
    twin.sql(CREATE_TABLES)
    return twin


def verbose_summary():
    return orderstorm("report", "result", "--verbose", status=(0, 3)).stdout


def assert_database_is_not_blamed(finished, result):
    assert finding(result, "outages")["status"] == finding(result, "stalls")["status"] == "pass"
    assert not re.search("the database (had|stalled|did not)|Raise --connections|more connections|"
                         "server's log|blocks the database",
                         " ".join((finished.stdout + verbose_summary()).split())), finished.stdout


def test_a_host_that_reaches_another_server_is_refused_by_name(site, new_cluster):
    twin = twin_of(site, new_cluster())
    site.lead("b", twin.cluster)

    for start in (lambda: site.start_visits("--duration", "1s"), lambda: site.start("check"),
                  lambda: site.start("load", "-w", 1), lambda: site.start("drop"),
                  lambda: site.start_visits("--vary", "rate", command="search", folder="search")):
        said = start().wait(1).stderr
        assert "b reaches another server" in said and "--min-agents 2" in said
        assert f"127.0.0.1:{site.cluster.port}" in said and LAPTOP_ADDRESS in said
    assert site.visits() == twin.value("SELECT count(*) FROM visits") == 0

    wait_soundly(site.start_visits("--duration", "1s", "--rate", 100, "--min-agents", 2))
    result = read_result("result")
    assert [agent["name"] for agent in result["agents"]] == ["a", "c"]
    assert [host["name"] for host in result["absent_hosts"]] == ["b"]
    assert site.visits() == result["whole_run"]["visit"]["committed"] > 0
    assert twin.value("SELECT count(*) FROM visits") == 0


@slow
def test_two_hosts_that_disagree_are_not_settled_by_min_agents(site, new_cluster):
    site.lead("b", twin_of(site, new_cluster()).cluster)
    site.options = (*site.options[:-1], "b,a")

    said = site.start_visits("--min-agents", 1).wait(1).stderr
    assert "the hosts reach different databases" in said


@slow
def test_standbys_are_accepted_and_listed_only_for_work_that_reads(site, new_cluster):
    site.lead("c", new_cluster(standby_of=site.cluster))
    Path("read.sql").write_text("SELECT count(*) FROM desks;")

    plan = site.start("run", "--script", "read.sql", "--dry-run").wait(0)
    assert f"c reaches 127.0.0.1:{site.cluster.port}" in plan.stderr
    assert re.search(rf"^a +[\d.]+ [um]s +{LAPTOP_ADDRESS}:{site.cluster.port}$", plan.stdout, re.M)
    assert re.search(r"^c +[\d.]+ [um]s +127.0.0.1:\d+ \(a standby\)$", plan.stdout, re.M)
    assert re.search(r"^a +0-\d+ ", plan.stdout, re.M)
    assert "c cannot use --db" in site.start_visits().wait(1).stderr


def test_all_bad_hosts_are_reported_at_once(site):
    site.network.replace_file("a", "/etc/hosts", "127.0.0.1 db.test\n")
    site.options = (*site.options[:-1], "a,b:23,c")

    said = site.start_visits().wait(1).stderr
    assert re.search("a cannot use --db: .*refused", said) and "b:23 did not start" in said
    assert "2 of the 3 hosts" in said
    assert "fewer than --min-agents 2" in site.start_visits("--min-agents", 2).wait(1).stderr
    wait_soundly(site.start_visits("--duration", "1s", "--rate", 50, "--min-agents", 1))
    assert {host["name"] for host in read_result("result")["absent_hosts"]} == {"a", "b:23"}


@slow
def test_a_distant_host_is_named_however_few_its_transactions(site):
    wait_soundly(site.start_visits("--duration", "2s", "--rate", 30, folder="near"), "near")
    assert finding(read_result("near"), "network")["status"] == "pass"
    site.lead("c", site.cluster, delay_s=0.03)

    finished = wait_soundly(site.start_visits("--duration", "2s", "--rate", 30))
    result = read_result("result")
    assert finding(result, "network")["status"] == "warn"
    assert finding(result, "network")["detail"].startswith("host c has a round trip of 3")
    trips_us = [agent["database_round_trip_us"] for agent in result["agents"]]
    assert max(trips_us[:2]) < 5000 and 30000 <= trips_us[2] < 40000
    assert "Straggler: c (round trip of 3" in finished.stdout
    assert "c (round trip of 3" in orderstorm("compare", "near", "result").stdout


@slow
@pytest.mark.parametrize("rule", ["all.p99<100ms", "all.p90<100ms"])
def test_a_search_that_a_distant_host_limits_ends_with_the_network(site, rule):
    site.lead("c", site.cluster, delay_s=0.1)
    finished = until_unstarved("search", lambda: site.start_visits(
        "--vary", "rate", "--sweep", "rate=20,30", "--duration", "3s", "--settle", 0, "--require",
        rule, command="search", folder="search").wait(3))

    search = json.loads(Path("search/search.json").read_text())
    assert search["ending"] == "network" and "host c has a round trip" in search["detail"]
    assert all("c (round trip" in step["stragglers"] for step in search["steps"])
    assert "database's limit" not in finished.stdout


@slow
@pytest.mark.parametrize("rule", ["all.p99<20ms", "wait.p90<=20ms"])
def test_a_distant_host_is_not_blamed_for_a_rule_that_the_near_hosts_miss_too(site, rule):
    site.lead("c", site.cluster, delay_s=0.2)
    Path("wait.sql").write_text("SELECT pg_sleep(0.03);")
    until_unstarved("search", lambda: site.start(
        "search", "--script", "wait.sql", "--sweep", "rate=20", "--duration", "3s", "--warmup", 0,
        "--connections", 30, "--require", rule, "--out", "search").wait(3))

    search = json.loads(Path("search/search.json").read_text())
    assert "slowest transactions are" in finding(read_result("search/step-01"), "network")["remedy"]
    assert search["ending"] == "database" and "network" not in search["detail"]
    assert search["steps"][0]["passed"] is False


@slow
def test_a_host_that_is_cut_off_to_the_end_has_its_own_outage(site):
    run = site.measure_visits("--rate", 150, "--duration", "6s", "--drain-limit", "1s")
    site.block_path("a", "reject with tcp reset")

    finished, result = run.wait(3), read_result("result")
    assert_database_is_not_blamed(finished, result)
    assert re.match(r"host a had an outage from [\d.]+ s on", finding(result, "network")["detail"])
    assert [(entry["host"], entry["over"]) for entry in result["outages"]] == [("a", False)]
    assert "agent a lost its connection" in finished.stderr


@slow
def test_a_silent_path_does_not_stretch_the_drain(site):
    run = site.measure_visits("--rate", 150, "--duration", "4s", "--drain-limit", "2s")
    site.block_path("b")
    wait_for_seconds(6)
    drained = time.monotonic()

    finished, result = run.wait(3), read_result("result")
    assert time.monotonic() - drained < 8  # a request to cancel would hang for 10 s
    assert_database_is_not_blamed(finished, result)
    assert [(entry["host"], entry["over"]) for entry in result["stalls"]] == [("b", False)]


@slow
@pytest.mark.parametrize("kind, load", [
    ("all packets lost", ("--rate", 300)), ("path cut", ()), ("path cut", ("--rate", 6))])
def test_a_cut_of_one_host_is_no_sound_measurement(site, kind, load):
    run = site.measure_visits(*load, "--duration", "12s")
    wait_until(lambda: site.database.value("SELECT count(*) FROM visits WHERE client / %s = 1",
                                           (CLIENTS_PER_HOST,)), "a row of b, where its gap begins")
    site.deal(kind, "b", 5, run)

    finished, result = run.wait(3), read_result("result")
    assert failed_rules(result) == {"network"}
    assert_database_is_not_blamed(finished, result)
    (stall,) = [entry for entry in result["stalls"] if entry["host"]]
    gap = max(site.gaps("b", result), key=lambda gap: gap.length_s)
    assert stall["host"] == "b" and abs(stall["start_s"] + stall["length_s"] - gap.end_s) < 0.5
    assert "host b was cut off for" in finished.stdout
    assert "b cut off for" in Path("result/report.html").read_text()
    down_s = [agent["link_down_s"] for agent in result["agents"]]
    assert (down_s[1] >= 5) == (kind == "all packets lost") and down_s[0] == down_s[2] == 0
    assert site.visits() == result["whole_run"]["visit"]["committed"]


@slow
def test_a_host_that_loses_packets_is_named(site):
    run = site.measure_visits("--rate", 60, "--duration", "8s", "--allow-outages")
    site.block_path("c", "numgen inc mod 7 == 0 drop")

    wait_soundly(run)
    assert "host c loses packets" in finding(read_result("result"), "network")["detail"]


@slow
def test_the_share_of_a_lost_agent_is_not_offered(site):
    run = site.measure_visits("--rate", 180, "--arrivals", "even", "--duration", "8s",
                              "--on-agent-loss", "continue")
    os.kill(*site.network.agents("c"), signal.SIGKILL)

    finished, result = run.wait(3), read_result("result")
    rate = result["rate"]
    assert rate["offered_tps"] == pytest.approx(rate["measured_due"] / 8, rel=0.01)
    assert rate["offered_tps"] + rate["unoffered_tps"] == pytest.approx(180)
    assert finding(result, "kept_up")["status"] != "pass"
    said = " ".join(finished.stdout.split())
    assert "so the run offered only" in said and "is not counted" in said
    assert "tps" in result["at_least"] and site.visits() >= rate["completed"]


@slow
def test_faults_of_single_hosts_are_the_gaps_in_their_rows(site):
    wrong = play_on_hosts(site, draw_host_schedule(1, KINDS), seed=1)
    assert not wrong, "\n".join(wrong)

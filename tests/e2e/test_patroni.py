"""A failover as production has it: by Patroni, behind HAProxy."""
import signal
from pathlib import Path

import pytest

from harness.accounts import assert_accounts_within_doubt, new_orders
from harness.campaign import wait_for_orders
from harness.patroni import CLUSTER_NAME, patroni_behind_haproxy
from harness.programs import failed_rules, orderstorm, read_result, start_run
from harness.waiting import wait_until

pytestmark = pytest.mark.slow


def test_a_drill_names_the_new_leader_and_finds_no_loss_with_a_synchronous_standby():
    with patroni_behind_haproxy() as (leader, standby, dsn):
        orderstorm("load", "--db", dsn, "-w", 1)
        run = start_run("--db", dsn, "--wait-scale", 0.01, "--duration", "10m",
                        "--allow-lost-commits", "--require", "lost_commits<=0",
                        "--require", "outage.max<10m", "--require", "outage.max<1ms")
        wait_for_orders(run, leader.database())
        leader.fail()
        standby.wait_for_role("primary")
        before = new_orders(standby.database())
        wait_until(lambda: new_orders(standby.database()) > before + 20, "orders on the new leader")
        run.wait_for_stderr(f"moved to the server {standby.address}")
        run.signal(signal.SIGINT)
        text = " ".join(run.wait(130).stdout.split())
        result = read_result("result")
        assert_accounts_within_doubt(standby.database(), result)

    assert failed_rules(result) == {"complete"} and result["lost_commits"]["count"] == 0
    assert [rule["met"] for rule in result["requirements"]] == [True, True, False]
    (move,) = result["moves"]
    assert (move["from"]["own_address"], move["to"]["own_address"]) == (
        leader.address, standby.address)
    assert move["to"]["cluster_name"] == CLUSTER_NAME
    assert move["durability_changes"]["synchronous_standby_names"]["from"] == "second"
    assert "Lost commits: " in text
    for output in (text, Path("result/report.html").read_text()):
        assert f"moved to the server {standby.address} (cluster_name {CLUSTER_NAME})" in output

"""Whatever interrupts a load, the data ends up as that of an undisturbed one."""
import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness.contents import fingerprint
from harness.programs import orderstorm, start_orderstorm
from harness.proxy import Proxy
from harness.waiting import wait_until

BLOCKED = ("SELECT pid FROM pg_stat_activity "
           "WHERE datname = current_database() AND wait_event_type = 'Lock'")


@pytest.fixture(scope="session")
def undisturbed(pristine_database):
    return fingerprint(pristine_database)


def load_command(dsn, *options):
    return ("load", "--db", dsn, "-w", 2, "--seed", 1, *options)


@contextlib.contextmanager
def load_held_by(database, statement, *options):
    """Gives a load that has come to wait for the statement's locks, which last to the end."""
    load = start_orderstorm(*load_command(database.dsn, *options))
    load.wait_for_stderr("Loading 2 warehouses")
    with contextlib.closing(database.connect(autocommit=False)) as connection:
        connection.cursor().execute(statement)
        wait_until(lambda: database.sql(BLOCKED), "the load to get that far")
        yield load


# A row lock lets COPY pass and stops an index build; a share lock stops COPY.
HOLD_ROWS = "LOCK TABLE order_line IN SHARE MODE"
HOLD_INDEXES = "LOCK TABLE customer IN ROW EXCLUSIVE MODE"


@pytest.mark.parametrize("hold", [HOLD_ROWS, HOLD_INDEXES], ids=["rows", "indexes"])
def test_a_killed_controller(empty_database, undisturbed, hold):
    with load_held_by(empty_database, hold, "--connections", 1) as load:
        load.kill()

    refusal = orderstorm("run", "--db", empty_database.dsn, status=1).stderr
    assert "unfinished" in refusal and "orderstorm load --db DB -w 2" in refusal
    orderstorm(*load_command(empty_database.dsn, "--agents", 3))
    assert fingerprint(empty_database) == undisturbed


def test_ctrl_c_says_how_to_carry_on(empty_database):
    with load_held_by(empty_database, HOLD_ROWS) as load:
        load.signal(signal.SIGINT)
        assert "The same command carries on" in load.wait(130).stderr


@pytest.mark.parametrize("fate", [signal.SIGKILL, pytest.param(signal.SIGSTOP,
                                                               marks=pytest.mark.slow)])
def test_a_lost_agents_share_goes_to_the_others(empty_database, undisturbed, fate):
    with load_held_by(empty_database, HOLD_ROWS, "--agents", 2, "--agent-timeout", "3s") as load:
        wait_until(lambda: len(empty_database.sql(BLOCKED)) == 2, "both warehouses to wait")
        os.kill(load.family("orderstorm-agent")[0], fate)

    assert "the others take over" in load.wait(0).stderr
    assert fingerprint(empty_database) == undisturbed


@pytest.mark.parametrize("hold", [HOLD_ROWS, pytest.param(HOLD_INDEXES, marks=pytest.mark.slow)],
                         ids=["rows", "indexes"])
def test_a_server_crash(new_cluster, undisturbed, hold):
    server = new_cluster()
    database = server.new_database()
    with load_held_by(database, hold) as load:
        server.restart("immediate")

    assert "will be tried again" in load.wait(0).stderr
    assert fingerprint(database) == undisturbed


def test_a_lost_commit_reply_doubles_nothing(cluster, empty_database, undisturbed):
    lost = []

    def loses_commit(sent_bytes):
        if sent_bytes > 50e6:
            lost.append(sent_bytes)
        return sent_bytes > 50e6

    with Proxy.before(cluster) as proxy:
        proxy.loses_commit = loses_commit
        orderstorm(*load_command(proxy.dsn_for(empty_database)))

    assert len(lost) == 2
    assert fingerprint(empty_database) == undisturbed


@pytest.mark.slow
def test_two_loads_at_once(empty_database, undisturbed):
    loads = [start_orderstorm(*load_command(empty_database.dsn)) for _ in range(2)]

    for load in loads:
        load.wait(0)
    assert fingerprint(empty_database) == undisturbed


def test_replace_is_not_promised_to_carry_on_once_a_file_has_run(empty_database):
    Path("slow.sql").write_text("SELECT pg_sleep(60)")
    load = start_orderstorm(*load_command(empty_database.dsn, "--replace", "--before-load",
                                          "slow.sql"))
    load.wait_for_stderr("Loading 2 warehouses")
    load.signal(signal.SIGINT)

    assert "The same command without --replace carries on" in load.wait(130).stderr

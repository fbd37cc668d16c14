"""Sessions that hold locks on the tables: those of a vanished agent, and other people's."""
import contextlib
import time

import pytest

from harness.campaign import ENDPOINT_ADDRESSES, new_site
from harness.programs import orderstorm, start_orderstorm, start_run, wait_for_seconds
from harness.waiting import wait_until

OURS = "FROM pg_stat_activity WHERE application_name ~ '^orderstorm'"


@contextlib.contextmanager
def holding(database, statement):
    """Yields the words that must name the session."""
    with contextlib.closing(database.connect(autocommit=False)) as connection:
        connection.cursor().execute(statement)
        yield f"pg_terminate_backend({connection.get_backend_pid()})"


def test_a_session_that_holds_rows_is_named(loaded_database):
    db = ("--db", loaded_database.dsn)
    with holding(loaded_database, "UPDATE district SET d_tax = d_tax") as remedy:
        run = start_orderstorm("run", *db, "--dry-run")
        drop = start_orderstorm("drop", *db)
        for refused in (run, drop):
            said = refused.wait(1).stderr
            assert remedy in said and "idle in transaction" in said and '"district"' in said
        assert remedy in orderstorm("load", *db, "-w", 2).stderr
        orderstorm("run", *db, "--dry-run", "--mix", "stock_level=1")

    assert loaded_database.value("SELECT count(*) FROM district") == 20


def test_a_reader_blocks_only_dropping_and_an_exclusive_lock_everything(loaded_database):
    db = ("--db", loaded_database.dsn)
    with holding(loaded_database, "SELECT FROM stock LIMIT 1") as remedy:
        orderstorm("run", *db, "--dry-run")
        assert remedy in orderstorm("load", *db, "-w", 1, "--replace", status=1).stderr
    with holding(loaded_database, "LOCK district") as remedy:
        for refused in [start_orderstorm("check", *db), start_orderstorm("load", *db, "-w", 3)]:
            assert remedy in refused.wait(1).stderr


@pytest.mark.slow
@pytest.mark.privileged
def test_the_server_ends_the_sessions_of_a_vanished_host(namespaces):
    with new_site() as site:
        with site.network.entered("laptop"):
            run = start_run("--db", site.dsn(ENDPOINT_ADDRESSES[0], site.primary), "--wait-scale",
                            0, "--sql", "interactive", "--connections", 4, "--duration", "1h")
        wait_for_seconds(1)
        vanished_at = time.monotonic()
        site.network.filter("db", "meta l4proto tcp iifname eth0 drop")
        run.kill()
        assert site.database.value(f"SELECT count(*) {OURS} AND xact_start IS NOT NULL") > 0

        def have_ended():
            """One that waited for another's lock replies late, and its time counts from then."""
            ages_s = site.database.sql(f"SELECT date_part('epoch', now() - state_change) {OURS}")
            assert all(age_s < 45 for age_s, in ages_s)
            return not ages_s

        wait_until(have_ended, "the sessions to end", timeout_s=2 * 45, pause_s=0.5)
        assert time.monotonic() - vanished_at > 15, "they were ended by something else"


def test_a_role_that_may_not_see_sessions_can_still_drop(loaded_database):
    owner = loaded_database.value("SELECT current_user")
    loaded_database.sql(f"CREATE ROLE blind LOGIN IN ROLE {owner};"
                        "REVOKE SELECT ON pg_stat_activity FROM PUBLIC, CURRENT_USER")

    orderstorm("drop", "--db", f"{loaded_database.dsn} user=blind")

    assert loaded_database.value("SELECT to_regclass('district')") is None

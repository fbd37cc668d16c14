"""Things that go wrong with a server. Each function returns once its fault has passed."""
import contextlib
import signal
import time

import psycopg2.errors

from harness.waiting import wait_until

# Every transaction that writes, the probe's too, writes to one of these.
WRITTEN_TABLES = "warehouse, district, new_order, probe"


def kill_backends(database, count):
    """Those of the run that worked last."""
    database.sql("SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity "
                 "WHERE datname = current_database() AND application_name ~ '^orderstorm' "
                 "AND query NOT LIKE '%%orderstorm watcher%%' "
                 "ORDER BY state_change DESC LIMIT %s) AS latest", (count,))


def restart(cluster, seconds=0, mode="fast"):
    cluster.stop(mode)
    time.sleep(seconds)
    cluster.start()


def crash(cluster, seconds=0):
    restart(cluster, seconds, "immediate")


def freeze(send_signal, seconds):
    send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    send_signal(signal.SIGCONT)


def change_setting(cluster, name, value):
    """For open sessions too."""
    cluster.configure({name: value})
    cluster.server.send_signal(signal.SIGHUP)
    wait_until(lambda: cluster.admin.value(f"SHOW {name}") == value, f"{name} to change")


def turn_read_only(cluster, seconds):
    change_setting(cluster, "default_transaction_read_only", "on")
    time.sleep(seconds)
    change_setting(cluster, "default_transaction_read_only", "off")


def wait_for_blocked(database, count):
    """Until so many of the run's sessions wait for a table."""
    wait_until(lambda: database.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND application_name ~ '^orderstorm' AND wait_event = 'relation'") >= count,
        "the run to wait for the lock")


def lock_out_writers(database, seconds):
    """Reading goes on. The seconds count from when the run first waits."""
    with contextlib.closing(database.connect(autocommit=False)) as connection:
        def locked():
            try:
                # Backing off well before deadlock_timeout keeps deadlocks out of the fault.
                connection.cursor().execute("SET LOCAL lock_timeout = '200ms'; "
                                            f"LOCK {WRITTEN_TABLES} IN SHARE MODE")
            except psycopg2.errors.LockNotAvailable:
                connection.rollback()
                return False
            return True
        wait_until(locked, "the locks")
        wait_for_blocked(database, 1)
        time.sleep(seconds)


def fail_over(primary, standby, seconds):
    """The standby has all the WAL when it is promoted, so the old primary could follow it."""
    wait_until(lambda: primary.admin.sql("SELECT 1 FROM pg_stat_replication "
                                         "WHERE state = 'streaming'"), "the standby to catch up")
    primary.stop()
    time.sleep(seconds)
    assert standby.admin.value("SELECT pg_promote()")


def rejoin(old_primary, new_primary):
    old_primary.configure({"primary_conninfo": new_primary.admin.dsn})
    (old_primary.data / "standby.signal").touch()
    old_primary.start()

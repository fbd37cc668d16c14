"""Physical standbys of a test's database."""
import contextlib

import psycopg2

from harness.postgres import Cluster, Database
from harness.waiting import wait_until

MOST_TRIES = 100


class StandbyDatabase(Database):
    def sql(self, statement, parameters=None):
        """Repeats a statement or login that recovery cancels. Only the server's log always tells
        that, since psycopg2 may report no more than a closed connection."""
        for _ in range(MOST_TRIES - 1):
            logged_bytes = self.cluster.log.stat().st_size
            try:
                return super().sql(statement, parameters)
            except psycopg2.Error:
                if b"conflict with recovery" not in self.cluster.log.read_bytes()[logged_bytes:]:
                    raise
        return super().sql(statement, parameters)


@contextlib.contextmanager
def standby_of(database, apply_delay=None, settings=None):
    """Yields the same database on a new standby that streams from its server. `apply_delay` is
    recovery_min_apply_delay, such as "500ms". The whole server is copied, so give it its own."""
    delay = {"recovery_min_apply_delay": apply_delay} if apply_delay else {}
    with Cluster({**delay, **(settings or {})}, standby_of=database.cluster) as standby:
        wait_until(lambda: standby.admin.sql("SELECT 1 FROM pg_stat_wal_receiver "
                                             "WHERE status = 'streaming'"), "the standby to stream")
        yield StandbyDatabase(standby, database.name)


def wait_for_replay(primary, standby):
    """Until the standby shows all that the primary has committed. Both are databases."""
    position = primary.value("SELECT pg_current_wal_flush_lsn()::text")
    wait_until(lambda: standby.value("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", (position,)),
               "the standby to catch up")

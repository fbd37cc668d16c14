"""When a database really took writes, ours and a run's, and how a result compares."""
import contextlib
import math
import select
import threading
import time
from dataclasses import dataclass
from datetime import datetime

import psycopg2
from psycopg2.extensions import POLL_OK, POLL_READ

# The probe's table, and one in which the server notes each commit of a run.
CREATE_TABLES = """
    CREATE TABLE probe (at timestamptz DEFAULT now());
    CREATE TABLE run_commits (at timestamptz, dialled_at timestamptz, address inet);
    CREATE FUNCTION note_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO run_commits SELECT clock_timestamp(), backend_start, inet_server_addr()
            FROM pg_stat_get_activity(pg_backend_pid());
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER note_commit AFTER INSERT ON history INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION note_commit();
    CREATE CONSTRAINT TRIGGER note_commit AFTER INSERT OR UPDATE ON oorder INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION note_commit()"""
PERIOD_S = 0.05
# After so much silence another connection is dialled, which TCP's back-off does not hold up.
PATIENCE_S = 0.2
# The silent one is kept for a while, as it may only be slow on a busy machine.
GIVE_UP_S = 2

TOLERANCE_S = 1
SHORTEST_STALL_S = 1
# A shorter gap is within the tolerance of a pause that is too short to be listed.
SURELY_LISTED_S = SHORTEST_STALL_S + TOLERANCE_S


@dataclass
class Span:
    start_s: float
    end_s: float

    @property
    def length_s(self):
        return self.end_s - self.start_s

    def overlaps(self, other):
        return self.start_s < other.end_s and other.start_s < self.end_s

    def distance_s(self, other):
        return max(abs(self.start_s - other.start_s), abs(self.end_s - other.end_s),
                   abs(self.length_s - other.length_s))

    def __repr__(self):
        return f"{self.start_s:.2f} to {self.end_s:.2f} s"


class Attempt:
    """One row on its way, over a new connection or one that has answered before."""

    def __init__(self, connection):
        self.connection = connection
        self.began = time.monotonic()
        self.cursor = None
        self.wants_to_read = False

    def fileno(self):
        return self.connection.fileno()

    def advance(self):
        """True once the row is committed. Never blocks."""
        state = self.connection.poll()
        if state == POLL_OK and not self.cursor:
            self.cursor = self.connection.cursor()
            self.cursor.execute("INSERT INTO probe DEFAULT VALUES")
            state = self.connection.poll()
        self.wants_to_read = state == POLL_READ
        return state == POLL_OK


class Probe:
    """Commits a row every 50 ms to whichever of an endpoint's hosts takes it. Use `with`."""

    def __init__(self, *host_dsns):
        self.commit_times = []
        self._ending = threading.Event()
        self._threads = [threading.Thread(target=self._write_to, args=(dsn,)) for dsn in host_dsns]

    def _write_to(self, dsn):
        attempts, idle, due = [], None, 0
        while not self._ending.is_set():
            now = time.monotonic()
            if now >= due:
                with contextlib.suppress(psycopg2.OperationalError):
                    # Without lock_timeout, abandoned backends would pile up behind a lock.
                    attempts.append(Attempt(idle or psycopg2.connect(
                        dsn, async_=True, options="-c lock_timeout=100ms")))
                idle, due = None, now + (PATIENCE_S if attempts else PERIOD_S)
            readable, writable, _ = select.select(
                [each for each in attempts if each.wants_to_read],
                [each for each in attempts if not each.wants_to_read], [], due - now)
            for attempt in attempts.copy():
                if attempt in readable + writable and self._is_answered(attempt):
                    due = min(due, attempt.began + PERIOD_S)
                    if not idle and not attempt.connection.closed:
                        idle = attempt.connection
                elif now < attempt.began + GIVE_UP_S:
                    continue
                attempts.remove(attempt)
                if attempt.connection is not idle:
                    attempt.connection.close()
        for connection in filter(None, [idle, *(each.connection for each in attempts)]):
            connection.close()

    def _is_answered(self, attempt):
        try:
            if not attempt.advance():
                return False
            self.commit_times.append(time.time())
        except psycopg2.Error as error:
            if not error.pgcode:
                attempt.connection.close()
        return True

    def gaps(self, result):
        return gaps_between(self.commit_times, result)

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception):
        self._ending.set()
        for thread in self._threads:
            thread.join()


def started_at(result):
    return datetime.fromisoformat(result["started_at"].replace("Z", "+00:00")).timestamp()


def span_of(entry):
    """Of an element of `outages` or `stalls`."""
    return Span(entry["start_s"], entry["start_s"] + entry["length_s"])


def gaps_between(commit_times, result):
    """The time between each commit and the next, on the run's timeline and within its load."""
    load_s, origin = result["warmup_s"] + result["measured_s"], started_at(result)
    times_s = sorted(at - origin for at in commit_times)
    edges_s = [0, *(at_s for at_s in times_s if 0 < at_s < load_s), load_s]
    return [Span(*pair) for pair in zip(edges_s, edges_s[1:])]


def joined(spans):
    """Where one leads straight into another."""
    whole = []
    for span in sorted(spans, key=lambda span: span.start_s):
        if whole and span.start_s <= whole[-1].end_s + PERIOD_S:
            whole[-1].end_s = max(whole[-1].end_s, span.end_s)
        else:
            whole.append(Span(span.start_s, span.end_s))
    return whole


def without_service(result, endpoint):
    return joined(span_of(entry) for entry in result["outages"] + result["stalls"]
                  if endpoint in entry["endpoints"])


def longest_at(span, gaps):
    return max(filter(span.overlaps, gaps), key=lambda gap: gap.length_s, default=None)


def disagreements(result, probe, database, endpoint=1, address=None):
    """What the result misses or invents, in words. The faults must have passed before its end.

    A busy disk can hold up the run's statements and not the probe's, or the other way round. Where
    the two differ, the server's notes of the run's commits at `address` decide. They never excuse
    a run that was slow to dial again."""
    def is_among(span, others):
        return min(map(span.distance_s, others), default=math.inf) <= TOLERANCE_S

    def is_the_servers_doing(pause):
        dialled_s = min((at_s for at_s in dial_times_s if pause.start_s < at_s < pause.end_s),
                        default=-math.inf)
        return dialled_s <= longest_at(pause, gaps).end_s + TOLERANCE_S

    def is_missed(gap):
        long_pauses = [pause for pause in pauses
                       if pause.overlaps(gap) and pause.length_s >= SURELY_LISTED_S]
        return not is_among(gap, reported) and any(
            not is_among(pause, reported) and not any(map(pause.overlaps, confirmed))
            for pause in long_pauses)

    notes = database.sql("SELECT date_part('epoch', at), date_part('epoch', dialled_at) "
                         "FROM run_commits WHERE address IS NOT DISTINCT FROM %s", (address,))
    assert notes, "the server noted no commit of the run"
    dial_times_s = [at - started_at(result) for at in {dialled_at for _, dialled_at in notes}]
    pauses = [pause for pause in gaps_between((at for at, _ in notes), result)
              if pause.length_s >= SHORTEST_STALL_S / 2]
    gaps, reported = probe.gaps(result), without_service(result, endpoint)
    held_up = list(filter(is_the_servers_doing, pauses + joined(pauses)))
    confirmed = [span for span in reported if is_among(span, held_up)]
    missed = [gap for gap in gaps if gap.length_s >= SURELY_LISTED_S and is_missed(gap)]
    return [
        *(f"endpoint {endpoint}: the probe could not write from {gap}, but the result has "
          f"{list(filter(gap.overlaps, reported)) or 'nothing'}" for gap in missed),
        *(f"endpoint {endpoint}: the result has {span}, but the probe's longest gap there is "
          f"{longest_at(span, gaps)}, and the run's {longest_at(span, pauses)}"
          for span in reported if span not in confirmed and not is_among(span, gaps)
          and not any(map(span.overlaps, missed))),
    ]

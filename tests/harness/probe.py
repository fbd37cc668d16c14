"""When a database really took writes, by a client of our own, and how a result compares."""
import contextlib
import math
import select
import threading
import time
from dataclasses import dataclass
from datetime import datetime

import psycopg2
from psycopg2.extensions import POLL_OK, POLL_READ

CREATE_TABLE = "CREATE TABLE probe (at timestamptz DEFAULT now())"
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
        """The time between each commit and the next, on the run's timeline and within its load."""
        load_s = result["warmup_s"] + result["measured_s"]
        times_s = sorted(at - started_at(result) for at in self.commit_times)
        edges_s = [0, *(at_s for at_s in times_s if 0 < at_s < load_s), load_s]
        return [Span(*pair) for pair in zip(edges_s, edges_s[1:])]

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


def without_service(result, endpoint):
    """An endpoint's outages and stalls, joined where one leads straight into another."""
    spans = sorted((span_of(entry) for entry in result["outages"] + result["stalls"]
                    if endpoint in entry["endpoints"]), key=lambda span: span.start_s)
    joined = []
    for span in spans:
        if joined and span.start_s <= joined[-1].end_s + PERIOD_S:
            joined[-1].end_s = max(joined[-1].end_s, span.end_s)
        else:
            joined.append(span)
    return joined


def disagreements(result, probe, endpoint=1):
    """What the result misses or invents, in words. The faults must have passed before its end."""
    def is_among(span, others):
        return min(map(span.distance_s, others), default=math.inf) <= TOLERANCE_S

    gaps, reported = probe.gaps(result), without_service(result, endpoint)
    long_gaps = [gap for gap in gaps if gap.length_s >= SURELY_LISTED_S]
    missed = [gap for gap in long_gaps if not is_among(gap, reported)]
    return [
        *(f"endpoint {endpoint}: the probe could not write from {gap}, but the result has "
          f"{list(filter(gap.overlaps, reported)) or 'nothing'}" for gap in missed),
        *(f"endpoint {endpoint}: the result has {span}, but the probe's longest gap there is "
          f"{max(filter(span.overlaps, gaps), key=lambda gap: gap.length_s, default=None)}"
          for span in reported if not is_among(span, gaps) and not any(map(span.overlaps, missed))),
    ]

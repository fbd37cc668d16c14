"""Progress while a run's connections log in."""
import contextlib
import threading

import pytest

from harness.programs import CONTROLLER, start_orderstorm
from harness.proxy import Proxy
from harness.terminal import Terminal

CLIENTS = 5
ADMITTED = 3


class Gate(Proxy):
    """Lets through the survey's connection and ADMITTED clients. The rest wait until it opens."""

    def __init__(self, target):
        self.is_open = threading.Event()
        self._places = threading.Semaphore(1 + ADMITTED)
        super().__init__(target)

    def _serve(self, client):
        if not self._places.acquire(blocking=False):
            self.is_open.wait(60)
        super()._serve(client)


@pytest.fixture
def gate(cluster):
    with Gate.before(cluster) as opened:
        yield opened


@pytest.fixture
def arguments(gate, empty_database, tmp_path):
    (tmp_path / "one.sql").write_text("SELECT 1;\n")
    return ("pgbench", "-n", "-f", tmp_path / "one.sql", "-c", CLIENTS, "-t", 1, "--out", "result",
            "--db", gate.dsn_for(empty_database))


def test_the_log_counts_the_logins(gate, arguments):
    run = start_orderstorm(*arguments)
    run.wait_for_stderr(f"Logged in: {ADMITTED} of {CLIENTS} connections; waiting for agent")
    gate.is_open.set()

    assert "\n\n" not in run.wait((0, 3)).stderr


def test_the_live_view_counts_the_logins(gate, arguments):
    with contextlib.closing(Terminal()) as terminal:
        terminal.start(CONTROLLER, *arguments)
        terminal.wait_for("logins", f"{ADMITTED} of {CLIENTS} connections", "Events")
        gate.is_open.set()

        terminal.wait_for("Started: 5 clients", "status ", read=terminal.transcript)

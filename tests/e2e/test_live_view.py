"""The live view in a real terminal, and the plain lines that stand in for it."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness.programs import CONTROLLER, Process, helper_program, read_result, start_orderstorm
from harness.terminal import Terminal
from harness.waiting import wait_until

REHEARSAL = helper_program("view_rehearsal")
READY = "warning: the rehearsal is ready"
COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9[0-7])[;m]")
LONG_RUN = ("run", "--simulate", "2ms", "-w", 200, "--agents", 2, "--warmup", 0,
            "--duration", "10m", "--out", "result")


@pytest.fixture
def terminal():
    with contextlib.closing(Terminal()) as opened:
        yield opened


def rehearse(terminal, view="run", *settings, text="gone"):
    terminal.start("env", *settings, REHEARSAL, view, text)
    return terminal.wait_for("Events", READY)


def rows_between(screen, first, last):
    """The words of each row below the one that starts with `first`."""
    rows = re.search(rf"^{first} .*?\n(.*?)^{last}", screen, re.MULTILINE | re.DOTALL)[1]
    return [row.split() for row in rows.splitlines()]


def test_a_run_of_a_thousand_agents_fits_80_by_24(terminal):
    screen = rehearse(terminal)

    assert "10,000 warehouses, 1,000 agents" in screen
    assert re.search(r"measuring .* 1m20s left", screen)
    assert re.search(r"120,000 last 10s +120,000 measured +93\.3% efficiency", screen)
    assert re.search(r"^tps +[\d,]+ last 10s +[\d,]+ measured", screen, re.MULTILINE)
    assert re.search(r"3 errors +17 retries +1 agent lost +outage on 1 agent", screen)
    assert re.search(r"120,000 .*█{40}", screen)
    assert rows_between(screen, "Measured", "Agent")[1] == (
        "Payment 80,000 4.00 ms 40.0 ms 40.0 ms 40.0 ms 3 17".split())
    assert rows_between(screen, "Agent", "Events") == [
        "gone 8991-9000 lost".split(),
        "agent-800 7991-8000 database outage".split(),
        "agent-700 6991-7000 50% 25% 900 ms 40 us".split(),
        "and 997 more, none worse than these".split(),
    ]
    assert COLOUR.search(terminal.screen("-e"))


def test_a_load_shows_its_rate_and_the_worst_agents_first(terminal):
    screen = rehearse(terminal, "load")

    assert re.search(r"loading .* left\n +1,000 of 5,000 warehouses, .* MB/s", screen)
    lost, slow, *_ = rows_between(screen, "Agent", "Events")
    assert (lost[0], lost[-1]) == ("gone", "lost")
    assert slow[0] == "agent-700" and slow[-4:] == ["warehouse", "1,", "warehouse", "2700"]


def test_the_view_follows_the_window(terminal):
    rehearse(terminal, "run", "COLUMNS=80", "LINES=24")

    terminal.resize(132, 50)
    wait_until(lambda: re.search(r"^measuring .{112,}20s left$", terminal.screen(), re.M)
               and "agent-10 " in terminal.screen(), "a larger view")
    terminal.resize(9, 2)
    terminal.wait_for("orderstor\nmeasuring")
    terminal.resize(80, 24)
    terminal.wait_for("and 997 more", READY)


def test_no_color_and_an_ascii_locale_are_honoured(terminal):
    screen = rehearse(terminal, "run", "NO_COLOR=1", "LC_ALL=C", text="größer")

    assert screen.isascii() and "#" * 40 in screen
    assert not COLOUR.search(terminal.screen("-e"))


@pytest.mark.parametrize("view", ["run", "load"])
def test_foreign_text_stays_text(terminal, view):
    Path("text").write_bytes("\x1b]2;x\x07\u009b2J\u202e東京".encode() + b"\xff")
    title = terminal.property("pane_title")
    terminal.type(f'{REHEARSAL} {view} "$(cat text)"')

    screen = terminal.wait_for("Events", READY)
    assert re.search(r"^\?\]2;x\?+2J\?+東京\? .* lost$", screen, re.MULTILINE), screen
    terminal.press("C-c")
    terminal.wait_for("the result")
    assert terminal.property("pane_title") == title


def test_events_outlast_the_view_and_come_before_the_result(terminal):
    rehearse(terminal)
    assert terminal.is_taken()

    terminal.press("C-c")
    terminal.wait_for(f"SQLSTATE XX000: gone\norderstorm: {READY}\nthe result\n")
    assert terminal.is_restored()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGQUIT, signal.SIGABRT])
def test_the_terminal_is_restored_after_a_signal(terminal, number):
    rehearse(terminal)

    (program,) = terminal.programs()
    os.kill(program, number)
    terminal.wait_for(f"status {0 if number == signal.SIGTERM else 128 + number}")
    assert terminal.is_restored()


def test_ctrl_z_gives_the_terminal_back_until_fg(terminal):
    rehearse(terminal)

    terminal.press("C-z")
    terminal.wait_for("Stopped", read=terminal.transcript)
    assert terminal.is_restored()
    terminal.type("bg")
    terminal.wait_for("measuring at 1m, 1m20s left, 1 agent lost, outage on 1 agent")
    assert terminal.is_restored()
    terminal.type("fg")
    terminal.wait_for("and 997 more")
    terminal.press("C-c")
    terminal.wait_for("the result")
    assert terminal.is_restored()


@pytest.mark.parametrize("term", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_gets_plain_lines(terminal, term):
    terminal.start("env", f"TERM={term}", REHEARSAL, "run", "gone")

    terminal.wait_for(READY)
    assert terminal.is_restored()


@pytest.mark.threads
def test_a_real_run_is_shown_and_then_reported(terminal):
    terminal.start(CONTROLLER, *LONG_RUN)

    screen = terminal.wait_for("SIMULATED", "measuring", "efficiency", "Events")
    assert sorted(row[:2] for row in rows_between(screen, "Agent", "Events") if row) == [
        ["agent-1", "1-100"], ["agent-2", "101-200"]]
    terminal.press("C-c")
    terminal.wait_for("Stock-Level", "result", read=lambda: (
        "" if terminal.is_taken() else terminal.transcript()))
    assert terminal.is_restored()
    assert read_result("result")["warehouses"] == 200


@pytest.mark.threads
def test_a_second_ctrl_c_restores_the_terminal(terminal):
    # The drain takes ten minutes, so only the second signal can end this run.
    terminal.start(CONTROLLER, "run", "--simulate", "10m", "-w", 1, "--wait-scale", 0,
                   "--warmup", 0, "--duration", "10m", "--drain-limit", "10m", "--out", "result")
    terminal.wait_for("measuring", "Events")

    (controller,) = terminal.programs("orderstorm")
    os.kill(controller, signal.SIGINT)
    terminal.wait_for("Interrupted")
    assert terminal.is_taken()
    os.kill(controller, signal.SIGTERM)
    terminal.wait_for("status 130")
    assert terminal.is_restored()


def test_a_closed_terminal_does_not_lose_the_result(terminal):
    terminal.start(CONTROLLER, *LONG_RUN)
    terminal.wait_for("measuring", "efficiency")

    terminal.hang_up()
    wait_until(lambda: not terminal.programs(), "the run to end")
    assert read_result("result")["measured_s"] > 0


def test_a_blocked_terminal_does_not_hold_up_the_result(terminal):
    terminal.start(CONTROLLER, *LONG_RUN)
    terminal.wait_for("measuring", "efficiency")

    terminal.press("C-s")
    (controller,) = terminal.programs("orderstorm")
    os.kill(controller, signal.SIGINT)
    wait_until(Path("result/result.json").exists, "the result")
    assert terminal.is_taken()
    terminal.press("C-q")
    assert "Stock-Level" in terminal.wait_for("status 130", read=terminal.transcript)
    assert terminal.is_restored()


@pytest.mark.slow
def test_a_full_pipe_on_standard_error_does_not_hold_up_the_result():
    os.mkfifo("log")
    reader = os.open("log", os.O_RDWR | os.O_NONBLOCK)
    with open("log", "wb") as log, open(reader, "rb"):
        rehearsal = Process(REHEARSAL, "run", "gone", stderr=log)
        wait_until(lambda: has_read(reader, b"ready"), "the view to start")
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(reader, b"x")
        wait_until(lambda: is_blocked_on_a_pipe(rehearsal.pid), "a line that does not fit")
        rehearsal.signal(signal.SIGINT)
        assert rehearsal.wait(0).stdout == "the result\n"


def has_read(descriptor, text):
    with contextlib.suppress(BlockingIOError):
        return text in os.read(descriptor, 65536)


def is_blocked_on_a_pipe(pid):
    """A thread is in a system call whose first argument is standard error."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # a thread has just ended
        return any(path.read_text().split()[1:2] == ["0x2"]
                   for path in Path(f"/proc/{pid}/task").glob("*/syscall"))


@pytest.mark.slow
def test_plain_lines_come_without_a_terminal_and_with_plain(terminal):
    line = r"\[simulated\] measuring at \d+s, \w+ left: [\d,]+ NOPM in the last \d+s .* 0 errors"
    terminal.start(CONTROLLER, *LONG_RUN, "--plain")
    run = start_orderstorm(*LONG_RUN[:-1], "other")

    wait_until(lambda: re.search(line, run.stderr), "a line in the file")
    wait_until(lambda: re.search(line, terminal.transcript()), "a line on the terminal")
    assert "\x1b" not in run.stderr and run.stdout == ""
    assert terminal.is_restored()


@pytest.mark.slow
def test_a_real_load_is_shown(terminal, empty_database):
    terminal.start(CONTROLLER, "load", "--db", empty_database.dsn, "-w", 2)

    terminal.wait_for("orderstorm load", "of 2 warehouses", "agent-1")
    assert "MB/s" in terminal.wait_for("status 0", read=terminal.transcript)
    assert terminal.is_restored()

"""A real terminal: a shell with job control in a private tmux server."""
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import termios
from pathlib import Path

from harness.programs import Process, session_members
from harness.waiting import wait_until


class Terminal:
    """The shell is dash, which unlike bash mends nothing that a program leaves behind."""

    def __init__(self, columns=80, rows=24):
        self._folder = Path(tempfile.mkdtemp(prefix="orderstorm-tmux-", dir="/tmp"))
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", self._folder / "socket"]
        self._server = Process(*self._tmux, "-D", env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"})
        wait_until((self._folder / "socket").exists, "tmux to start")
        wait_until(lambda: subprocess.run([*self._tmux, "-N", "set", "-g", "status", "off"],
                                          capture_output=True).returncode == 0, "tmux to answer")
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "-c", Path.cwd(),
                  "ulimit -c 0; exec env -u NO_COLOR -u ENV PS1='ready> ' dash -i")
        self._shell = int(self.property("pane_pid"))
        self.wait_for("ready>")
        self._shell_modes = self._modes()

    def tmux(self, *arguments):
        return subprocess.run([*self._tmux, *map(str, arguments)], check=True, timeout=60,
                              capture_output=True, encoding="utf-8").stdout

    def property(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def type(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")

    def start(self, *command, redirection=""):
        """The shell says "status N" when the program ends or stops."""
        self.type(f"{shlex.join(map(str, command))} {redirection}; echo status $?")

    def press(self, key):
        self.tmux("send-keys", key)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def transcript(self):
        """The normal screen and what scrolled off it."""
        return self.screen("-J", "-S", "-")

    def wait_for(self, *texts, read=None):
        """Returns the first screen that shows all the texts."""
        read = read or self.screen

        def showing():
            screen = read()
            return all(text in screen for text in texts) and screen
        try:
            return wait_until(showing, f"{texts} on the terminal")
        except AssertionError as failure:
            raise AssertionError(f"{failure}:\n{read()}") from None

    def programs(self, name=None):
        return [pid for pid in session_members(self._shell, name) if pid != self._shell]

    def _modes(self):
        descriptor = os.open(self.property("pane_tty"), os.O_RDONLY | os.O_NOCTTY)
        try:
            return termios.tcgetattr(descriptor)
        finally:
            os.close(descriptor)

    def is_taken(self):
        return self.property("alternate_on") == "1"

    def is_restored(self):
        return (not self.is_taken() and self.property("cursor_flag") == "1"
                and self._modes() == self._shell_modes)

    def hang_up(self):
        self._server.kill()

    def close(self):
        for pid in session_members(self._shell):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.hang_up()
        shutil.rmtree(self._folder)

"""Headless Chromium, driven over its debugging pipe."""
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.programs import Process
from harness.waiting import wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--remote-debugging-pipe"]


class Browser:
    """One tab. `events` keeps what the browser has reported unasked."""

    def __init__(self):
        self._profile = tempfile.mkdtemp(prefix="orderstorm-chromium-")
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 or not self._can_sandbox() else []
        self._process = Process("sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh",
                                shutil.which("chromium"), *FLAGS, *sandbox,
                                f"--user-data-dir={self._profile}",
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._unread, self._calls, self._session, self.events = b"", 0, {}, []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.set_width(1100)

    def set_width(self, width_px):
        self.call("Emulation.setDeviceMetricsOverride", width=width_px, height=900,
                  deviceScaleFactor=1, mobile=False)

    @staticmethod
    def _can_sandbox():
        return subprocess.run(["unshare", "--user", "true"], capture_output=True).returncode == 0

    def _receive(self):
        pipe = self._process.popen.stdout
        while b"\0" not in self._unread:
            assert select.select([pipe], [], [], 120)[0], "the browser does not answer"
            more = pipe.read(1 << 20)
            assert more, self._process.stderr
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)

    def call(self, method, **parameters):
        self._calls += 1
        self._process.popen.stdin.write(json.dumps(
            {"id": self._calls, "method": method, "params": parameters, **self._session}
        ).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            self.events.append(message)
        return message["result"]

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path):
        url = Path(path).resolve().as_uri()
        self.events.clear()
        self.call("Page.navigate", url=url)
        wait_until(lambda: self.evaluate("document.readyState == 'complete' && location.href")
                   == url,
                   "the page to load")

    def complaints(self):
        return [event for event in self.events
                if event["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")]

    def requests(self):
        return [event["params"]["request"]["url"] for event in self.events
                if event["method"] == "Network.requestWillBeSent"]

    def close(self):
        self._process.kill()
        shutil.rmtree(self._profile, ignore_errors=True)

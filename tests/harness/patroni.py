"""Two PostgreSQL servers under Patroni, behind HAProxy, all on loopback."""
import contextlib
import json
import os
import shutil
import signal
import tempfile
import urllib.request
from pathlib import Path

from harness.postgres import (Database, QUICK_SETTINGS, SUPERUSER, debian_programs_folder,
                              hand_to_server, place_for_data, unprivileged)
from harness.programs import Process, processes_ended_afterwards
from harness.waiting import free_port, wait_until

CLUSTER_NAME = "drill"
PATIENCE_S = 180


def start_daemon(program, folder, settings):
    """JSON is YAML."""
    path = folder / "settings.yml"
    path.write_text(json.dumps(settings))
    path.chmod(0o644)
    return Process(program, path, cwd=folder, env={"HOME": str(folder)}, **unprivileged())


def make_folder(path):
    path.mkdir()
    hand_to_server(path)
    return path


class Member:
    """A Patroni and its server. It has what `Database` needs of a cluster."""

    def __init__(self, folder, raft_address):
        self.folder = make_folder(folder)
        self.port, self.api_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        api = f"127.0.0.1:{self.api_port}"
        self.patroni = start_daemon("/usr/bin/patroni", folder, {
            "scope": CLUSTER_NAME, "name": folder.name,
            "restapi": {"listen": api, "connect_address": api},
            "raft": {"partner_addrs": [raft_address]},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                # With master_start_timeout 0, a crashed leader is replaced, not restarted.
                "dcs": {"ttl": 60, "loop_wait": 1, "retry_timeout": 25, "master_start_timeout": 0,
                        "maximum_lag_on_failover": 1 << 40, "synchronous_mode": True},
                "initdb": ["no-sync", "no-locale", {"auth": "trust"}, {"encoding": "UTF8"}]},
            "postgresql": {
                "listen": self.address, "connect_address": self.address,
                "data_dir": str(folder / "data"), "pgpass": str(folder / "pgpass"),
                # Debian's Patroni is older than the newest servers.
                "bin_dir": str(debian_programs_folder()),
                "authentication": {"superuser": {"username": SUPERUSER},
                                   "replication": {"username": "replicator"}},
                "basebackup": ["no-sync", {"checkpoint": "fast"}],
                "parameters": {**QUICK_SETTINGS, "unix_socket_directories": str(folder)}}})

    def has_role(self, role):
        assert self.patroni.popen.poll() is None, self.patroni.stderr
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError):
            return opener.open(f"http://127.0.0.1:{self.api_port}/{role}", timeout=30).status == 200

    def wait_for_role(self, role):
        wait_until(lambda: self.has_role(role), f"Patroni's role {role}", PATIENCE_S, pause_s=0.2)

    def crash_server(self):
        pid_file = self.folder / "data/postmaster.pid"
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            os.kill(abs(int(pid_file.read_text().split()[0])), signal.SIGQUIT)

    def fail(self):
        """The server crashes. Patroni, told to end, gives up the lead without waiting for ttl."""
        self.crash_server()
        self.patroni.signal(signal.SIGTERM)

    def end(self):
        self.patroni.kill()
        self.crash_server()

    def database(self):
        return Database(self, "postgres")


def start_haproxy(folder, members):
    port = free_port()
    servers = "".join(f"  server {member.folder.name} {member.address} check port "
                      f"{member.api_port}\n" for member in members)
    (folder / "haproxy.cfg").write_text(f"""global
  maxconn 100
  nbthread 1
listen primary
  bind 127.0.0.1:{port}
  mode tcp
  timeout connect 30s
  timeout check 30s
  timeout client 10m
  timeout server 10m
  option httpchk GET /primary
  default-server inter 300ms fall 3 rise 1 on-marked-down shutdown-sessions
{servers}""")
    haproxy = Process("/usr/sbin/haproxy", "-db", "-f", folder / "haproxy.cfg")
    # It takes every server for up until the first check.
    haproxy.wait_for_stderr(f"primary/{members[1].folder.name} is DOWN")
    return f"host=127.0.0.1 port={port} user={SUPERUSER} dbname=postgres"


@contextlib.contextmanager
def patroni_behind_haproxy():
    """Yields the leader, its synchronous standby, and a --db that leads to whichever leads."""
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="orderstorm-patroni-", dir=place_for_data()))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        stack.enter_context(processes_ended_afterwards())
        folder.chmod(0o755)
        raft_address = f"127.0.0.1:{free_port()}"
        start_daemon("/usr/bin/patroni_raft_controller", make_folder(folder / "raft"),
                     {"raft": {"self_addr": raft_address}})
        members = []
        for name, role in (("first", "primary"), ("second", "sync")):
            members.append(Member(folder / name, raft_address))
            stack.callback(members[-1].end)
            members[-1].wait_for_role(role)
        yield *members, start_haproxy(folder, members)

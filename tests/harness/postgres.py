"""Private PostgreSQL servers. ORDERSTORM_PG_BIN names the folder of the server's programs."""
import contextlib
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg2

from harness.programs import environment
from harness.waiting import free_port, wait_until

SUPERUSER = "tester"
QUICK_SETTINGS = {"fsync": "off", "shared_buffers": "128MB", "max_wal_size": "2GB"}

_database_numbers = itertools.count(1)


def debian_programs_folder():
    return max(Path("/usr/lib/postgresql").glob("*/bin/initdb"),
               key=lambda path: int(path.parts[-3])).parent


def programs_folder():
    return Path(os.environ.get("ORDERSTORM_PG_BIN") or debian_programs_folder())


def place_for_data():
    """Memory, if there is plenty: a shared disk can hold a server up for seconds, which a test
    would see as a stall that it did not plant."""
    memory_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    shared = shutil.disk_usage("/dev/shm")
    return "/dev/shm" if min(memory_bytes - shared.used, shared.free) > 12 << 30 else "/tmp"


def unprivileged():
    """Options for subprocess that leave root, as PostgreSQL and PgBouncer demand."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_to_server(path):
    """Makes a file or folder the property of the user that servers run as."""
    if owner := unprivileged():
        os.chown(path, owner["user"], owner["group"])


class Database:
    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name
        self.dsn = self.dsn_for(SUPERUSER)

    def dsn_for(self, user, host=None):
        """For --db; over the Unix socket unless a host is given."""
        return (f"host={host or self.cluster.folder} port={self.cluster.port} user={user} "
                f"dbname={self.name}")

    def connect(self, autocommit=True):
        connection = psycopg2.connect(self.dsn, connect_timeout=30,
                                      options="-c statement_timeout=180s")
        connection.autocommit = autocommit
        return connection

    def sql(self, statement, parameters=None):
        """Runs a statement on a connection of its own, and returns its rows, if any."""
        with contextlib.closing(self.connect()) as connection, connection.cursor() as cursor:
            cursor.execute(statement, parameters)
            return cursor.fetchall() if cursor.description else None

    def value(self, statement, parameters=None):
        ((value,),) = self.sql(statement, parameters)
        return value

    def drop(self):
        self.cluster.admin.sql(f"DROP DATABASE IF EXISTS {self.name} WITH (FORCE)")


class Cluster:
    """A running server that trusts everyone, on a Unix socket in `folder`, and with `tcp` on
    127.0.0.1 too. With `standby_of`, it follows that cluster. End it with `remove` or `with`."""

    def __init__(self, settings=None, tcp=False, standby_of=None):
        self.folder = Path(tempfile.mkdtemp(prefix="orderstorm-pg-", dir="/tmp"))
        self.data = Path(tempfile.mkdtemp(prefix="orderstorm-data-", dir=place_for_data()))
        self.log = self.folder / "server.log"
        self.port = free_port()
        self.socket_path = f"{self.folder}/.s.PGSQL.{self.port}"
        self.admin = Database(self, "postgres")
        self.server = None
        try:
            self.folder.chmod(0o755)
            hand_to_server(self.folder)
            hand_to_server(self.data)
            if standby_of:
                standby_of.keep_wal_for_standbys()
                self.tool("pg_basebackup", "-d", standby_of.admin.dsn, "-D", self.data, "-R",
                          "--checkpoint=fast", "--no-sync")
            else:
                self.tool("initdb", "-D", self.data, "-U", SUPERUSER, "-A", "trust", "-E", "UTF8",
                          "--no-locale", "--no-sync")
            self.configure({**QUICK_SETTINGS, "port": self.port,
                            "unix_socket_directories": self.folder,
                            "listen_addresses": "127.0.0.1" if tcp else "", **(settings or {})})
            self.start()
        except BaseException:
            self.remove()
            raise

    def tool(self, name, *arguments):
        """Runs one of PostgreSQL's programs as the server's user."""
        done = subprocess.run([programs_folder() / name, *map(str, arguments)], cwd=self.folder,
                              env=environment(), capture_output=True, text=True, timeout=240,
                              **unprivileged())
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def configure(self, settings):
        """Takes effect at the next start or reload."""
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def keep_wal_for_standbys(self):
        """Our standbys have no slots. A checkpoint, such as that of the next base backup, could
        otherwise remove WAL that one has yet to receive, and it would never stream again."""
        self.configure({"wal_keep_size": "512MB"})
        self.server.send_signal(signal.SIGHUP)

    def _is_ready(self):
        assert self.server.poll() is None, self.log.read_text(errors="replace")
        with contextlib.suppress(OSError, IndexError):
            lines = (self.data / "postmaster.pid").read_text().splitlines()
            return int(lines[0]) == self.server.pid and lines[7].strip() in ("ready", "standby")

    def start(self):
        with self.log.open("a") as log:
            self.server = subprocess.Popen(
                [programs_folder() / "postgres", "-D", self.data], cwd=self.folder,
                env={**environment(), "HOME": str(self.folder)}, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, start_new_session=True, **unprivileged())
        wait_until(self._is_ready, "PostgreSQL to start", timeout_s=180)

    def pids(self):
        """The postmaster, then its children."""
        children = Path(f"/proc/{self.server.pid}/task/{self.server.pid}/children")
        return [self.server.pid, *map(int, children.read_text().split())]

    def signal_all(self, number):
        """SIGSTOP freezes the server and SIGCONT thaws it."""
        self.server.send_signal(number)
        for pid in self.pids()[1:]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def signal_one(self, pid, number):
        assert pid in self.pids()
        os.kill(pid, number)

    def stop(self, mode="fast"):
        """"immediate" is a crash: nothing is written on the way down."""
        if self.server and self.server.poll() is None:
            self.signal_all(signal.SIGCONT)
            self.server.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self.server.wait(180)

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def new_database(self, template=None):
        """An empty database, or a copy of another on this server."""
        database = Database(self, f"test_{next(_database_numbers)}")
        source = f" TEMPLATE {template.name} STRATEGY FILE_COPY" if template else ""
        self.admin.sql(f"CREATE DATABASE {database.name}{source}")
        return database

    def remove(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)
        shutil.rmtree(self.data)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.remove()

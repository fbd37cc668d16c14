"""A private PgBouncer in front of a database."""
import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

from harness.postgres import SUPERUSER, hand_to_server, unprivileged
from harness.programs import Process
from harness.waiting import free_port


@contextlib.contextmanager
def pooler(database, mode, pool_size, options="", clients=300, settings=""):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        hand_to_server(folder)
        port = free_port()
        Path(folder, "users").write_text(f'"{SUPERUSER}" ""\n')
        Path(folder, "ini").write_text(
            f"[databases]\npooled = {database.dsn} {options}\n"
            "[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\n"
            f"auth_file = {folder}/users\npool_mode = {mode}\ndefault_pool_size = {pool_size}\n"
            f"max_client_conn = {clients}\nserver_round_robin = 1\n{settings}\n")
        process = Process("/usr/sbin/pgbouncer", f"{folder}/ini", **unprivileged())
        process.wait_for_stderr("process up")
        yield f"postgres://{SUPERUSER}@127.0.0.1:{port}/pooled"
        process.kill()


def pooler_version():
    said = subprocess.check_output(["/usr/sbin/pgbouncer", "--version"], text=True)
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", said).groups()))

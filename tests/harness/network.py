"""Several machines on this one: network namespaces on a private bridge, each host with an sshd."""
import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness.programs import CONTROLLER, Process
from harness.waiting import wait_until

LAPTOP_ADDRESS = "10.77.0.1"


def call(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, timeout=60,
                          capture_output=True, text=True, **options).stdout


def join_namespace(file):
    if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), 0) != 0:
        raise OSError(ctypes.get_errno(), f"cannot join {file.name}")


def can_make_namespaces():
    return subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode == 0


class Network:
    """A "laptop" for the controller, and the hosts. Only root can make one."""

    def __init__(self, hosts):
        self.folder = Path(tempfile.mkdtemp(prefix="orderstorm-net-", dir="/tmp"))
        self.prefix = f"{self.folder.name}-"
        self.addresses = {host: f"10.77.0.{number}" for number, host in enumerate(hosts, 2)}
        self.ssh = f"ssh -F {self.folder}/ssh_config {{host}}"
        self._made = []
        self._sshds = {}

    def inside(self, name):
        return ["ip", "netns", "exec", self.prefix + name]

    @contextlib.contextmanager
    def entered(self, name):
        """Moves this thread there, with the threads and processes that it starts meanwhile."""
        with open("/proc/thread-self/ns/net") as home:
            with open(f"/run/netns/{self.prefix}{name}") as there:
                join_namespace(there)
            try:
                yield
            finally:
                join_namespace(home)

    def _ip(self, name, *commands):
        call("ip", "-n", self.prefix + name, "-batch", "-", input="\n".join(commands))

    def connect(self):
        for name in ("laptop", *self.addresses):
            call("ip", "netns", "add", self.prefix + name)
            self._made.append(name)
        self._ip("laptop", "link set lo up", "link add hub type bridge",
                 f"addr add {LAPTOP_ADDRESS}/24 dev hub", "link set hub up")
        for host, address in self.addresses.items():
            self._ip("laptop", f"link add to-{host} type veth peer eth0 netns {self.prefix}{host}",
                     f"link set to-{host} master hub up")
            self._ip(host, "link set lo up", f"addr add {address}/24 dev eth0", "link set eth0 up")

    def start_sshds(self):
        folder = self.folder
        for key in ("host_key", "user_key"):
            call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known_hosts").write_text("".join(
            f"{address},[{address}]:2222 {(folder / 'host_key.pub').read_text()}"
            for address in self.addresses.values()))
        (folder / "ssh_config").write_text("".join(
            f"Host {host}\n HostName {address}\n" for host, address in self.addresses.items())
            + f"Host *\n IdentityFile {folder}/user_key\n UserKnownHostsFile {folder}/known_hosts\n"
              " KexAlgorithms curve25519-sha256\n")
        Path("/run/sshd").mkdir(exist_ok=True)
        # Without PAM, sshd turns away an account whose password is locked.
        locked = call("getent", "shadow", "root").startswith("root:!")
        sanitizers = [f"{name}={value}" for name, value in os.environ.items()
                      if name.endswith("SAN_OPTIONS")]
        for host in self.addresses:
            (folder / host).mkdir()
            (folder / f"{host}-tmp").mkdir()
            (folder / host / "sshd_config").write_text(
                f"Port 22\nPort 2222\nHostKey {folder}/host_key\nPidFile none\nStrictModes no\n"
                f"AuthorizedKeysFile {folder}/user_key.pub\nPermitRootLogin yes\n"
                f"UsePAM {'yes' if locked else 'no'}\n"
                f"Banner {folder / host}/banner\n"
                f"SetEnv HOME={folder / host} TMPDIR={folder / host}-tmp "
                f"{' '.join(sanitizers)}\n")
            self._sshds[host] = Process(*self.inside(host), "/usr/sbin/sshd", "-D", "-e", "-f",
                                        folder / host / "sshd_config")
            self._sshds[host].wait_for_stderr("0.0.0.0 port 22.")

    def mount(self, host, *arguments):
        """Only for logins to that host: `ip netns exec` gave its sshd mounts of its own."""
        call("nsenter", "--mount", "--target", self._sshds[host].pid, "mount", "-n", *arguments)

    def replace_file(self, host, path, text, mode=0o644):
        """Only for logins to that host."""
        copy = self.folder / f"{host}-{Path(path).name}"
        copy.write_text(text)
        copy.chmod(mode)
        self.mount(host, "--bind", copy, path)

    def start_orderstorm(self, *arguments, **options):
        return Process(*self.inside("laptop"), CONTROLLER, *arguments, **options)

    def pids(self, name):
        return [int(pid) for pid in call("ip", "netns", "pids", self.prefix + name).split()]

    def agents(self, host):
        found = []
        for pid in self.pids(host):
            with contextlib.suppress(OSError):
                if b"--controller" in Path(f"/proc/{pid}/cmdline").read_bytes():
                    found.append(pid)
        return found

    def wait_for_agents_to_end(self):
        wait_until(lambda: not any(map(self.agents, self.addresses)), "the agents to end", 30)

    def filter(self, name, rule=""):
        """Replaces the rule for packets that arrive there."""
        call(*self.inside(name), "nft", "-f", "-", input="flush ruleset\ntable inet test { "
             f"chain arriving {{ type filter hook input priority 0; {rule}\n}}\n}}\n")

    def cut_off(self, host, seconds):
        """Returns at once. The kernel ends the drop, so a busy machine cannot lengthen it."""
        call(*self.inside(host), "nft", "-f", "-", input="flush ruleset\ntable inet test { "
             "set cut { type iface_index; flags timeout; "
             f"elements = {{ eth0 timeout {round(seconds * 1000)}ms }}; }}\n"
             "chain arriving { type filter hook input priority 0; iif @cut drop\n}\n}\n")

    def slow_down(self, host, rate):
        """Limits what is sent to the host. The rate is in tc's words, such as "8mbit"."""
        call(*self.inside("laptop"), "tc", "qdisc", "replace", "dev", f"to-{host}", "root", "tbf",
             "rate", rate, "burst", "64k", "latency", "100ms")

    def bytes_sent_to(self, host):
        """So far, with the packets' headers."""
        return int(call(*self.inside(host), "cat", "/sys/class/net/eth0/statistics/rx_bytes"))

    def close(self):
        for name in self._made:
            for pid in self.pids(name):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            call("ip", "netns", "delete", self.prefix + name)
        shutil.rmtree(self.folder, ignore_errors=True)

"""The link, spoken without orderstorm's own code: nng's request framing over TCP, and protobuf."""
import functools
import importlib
import re
import socket
import ssl
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from harness.programs import ROOT, start_orderstorm

PROTOCOL = 3
REQUESTER_GREETING = b"\x00SP\x00\x00\x30\x00\x00"
REPLIER_GREETING = b"\x00SP\x00\x00\x31\x00\x00"
REQUEST_ID = b"\x80\x00\x00\x01"


@functools.cache
def messages():
    """The message classes of proto/, by name."""
    with tempfile.TemporaryDirectory() as folder:
        sources = sorted((ROOT / "proto").glob("*.proto"))
        subprocess.run(["protoc", f"-I{ROOT / 'proto'}", f"--python_out={folder}", *sources],
                       check=True, timeout=60)
        sys.path.insert(0, folder)
        modules = [importlib.import_module(f"{source.stem}_pb2") for source in sources]
        sys.path.remove(folder)
    return SimpleNamespace(**{name: value for module in modules
                              for name, value in vars(module).items()})


def start_listening(*arguments, **options):
    """A controller that awaits agents on a loopback port of its choice, and that port."""
    controller = start_orderstorm(*arguments, "--listen", "tcp://127.0.0.1:0", **options)
    controller.wait_for_stderr(" at tcp://")
    return controller, int(re.search(r"tcp://127.0.0.1:(\d+)", controller.stderr)[1])


def agent_tls(credentials):
    """An agent's side of TLS, from a folder that `orderstorm keygen` made."""
    authority, *own = re.findall(r"-----BEGIN .*?-----END .*?\n",
                                 Path(credentials, "agent.pem").read_text(), re.DOTALL)
    context = ssl.create_default_context(cadata=authority)
    with tempfile.NamedTemporaryFile("w") as file:
        print(*own, sep="", file=file, flush=True)
        context.load_cert_chain(file.name)
    return context


def frame(payload, request_id=REQUEST_ID):
    return struct.pack(">Q", len(payload) + 4) + request_id + payload


class Link:
    """One end of a connection. Reading raises ConnectionError once the peer has hung up."""

    def __init__(self, connection, greeting):
        self.socket = connection
        self.socket.settimeout(60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(greeting)
        self._read(len(greeting))

    @classmethod
    def dial(cls, port, tls=None):
        connection = socket.create_connection(("127.0.0.1", port), timeout=60)
        if tls:
            connection = tls.wrap_socket(connection, server_hostname="controller.orderstorm")
        return cls(connection, REQUESTER_GREETING)

    def _read(self, size):
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data))):
                raise ConnectionError("the peer hung up")
            data += more
        return data

    def receive(self):
        """The request's id and the payload."""
        data = self._read(struct.unpack(">Q", self._read(8))[0])
        return data[:4], data[4:]

    def exchange(self, payload):
        self.socket.sendall(frame(payload))
        return messages().Reply.FromString(self.receive()[1])


class Impostor:
    """An agent's side of the protocol. The caller carries the bytes and invents the reports."""

    def __init__(self, name, agent_id):
        self.request = messages().Request(protocol=PROTOCOL, agent_id=agent_id, hello={
            "name": name, "host": name, "version": "0", "cores": 1, "descriptor_limit": 1024})
        self.request.reports.SetInParent()

    def post(self, **report):
        self.request.reports.items.append(messages().Report(**report).SerializeToString())

    def take(self, reply, sent_ns):
        """Gives the commands that are new, and confirms any start among them."""
        request, ours = self.request, self.request.reports
        if reply.standing != messages().ACCEPTED:
            return []
        request.job_id = reply.job_id
        request.ClearField("hello")
        request.previous.sent_ns = sent_ns
        request.previous.answered_ns = reply.answered_ns
        request.previous.received_ns = time.monotonic_ns()
        del ours.items[:reply.commands.received - ours.first]
        ours.first = reply.commands.received
        fresh = reply.commands.items[ours.received - reply.commands.first:]
        ours.received += len(fresh)
        commands = [messages().Command.FromString(item) for item in fresh]
        for command in commands:
            if command.WhichOneof("kind") in ("propose_start", "start_run"):
                self.post(start_confirmed={})
        return commands

    def poll(self, link):
        sent_ns = time.monotonic_ns()
        return self.take(link.exchange(self.request.SerializeToString()), sent_ns)

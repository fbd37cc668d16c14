"""A loopback TCP relay that can lose things."""
import collections
import contextlib
import itertools
import re
import socket
import threading
import time
from types import SimpleNamespace

COMMIT_TAG = b"C\x00\x00\x00\x0bCOMMIT\x00"
READY_FOR_QUERY = b"Z\x00\x00\x00\x05"


class Proxy:
    """`target` is a Unix socket's path or a loopback port. End it with `with`."""

    def __init__(self, target, port=0, delay_s=0):
        self._target = target
        self._delay_s = delay_s
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self.refusing = False
        self.accepted = 0
        self.round_trips = 0
        # Takes the bytes that the client has sent so far; True loses the COMMIT's reply.
        self.loses_commit = lambda sent_bytes: False
        threading.Thread(target=self._accept, daemon=True).start()

    @classmethod
    def before(cls, cluster):
        return cls(cluster.socket_path)

    def move_to(self, cluster):
        self._target = cluster.socket_path
        self.cut()

    def dsn_for(self, database):
        return f"{database.dsn} host=127.0.0.1 port={self.port} sslmode=disable"

    def _next_target(self):
        return self._target

    def _dial(self):
        target = self._next_target()
        if isinstance(target, int):
            return socket.create_connection(("127.0.0.1", target))
        server = socket.socket(socket.AF_UNIX)
        server.connect(target)
        return server

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.accepted += 1
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError):
            if self.refusing:
                return
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._dial() as server:
                self._sockets |= {client, server}
                sent = [0]
                upward = threading.Thread(target=self._relay, args=(client, server, sent, True),
                                          daemon=True)
                upward.start()
                self._relay(server, client, sent, False)
                upward.join()
                self._sockets -= {client, server}

    def _relay(self, source, sink, sent, is_upward):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                if is_upward:
                    sent[0] += len(data)
                    time.sleep(self._delay_s)
                elif COMMIT_TAG in data and self.loses_commit(sent[0]):
                    break
                else:
                    self.round_trips += data.count(READY_FOR_QUERY)
                sink.sendall(data)
        self._shut(source, sink)

    @staticmethod
    def _shut(*sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def cut(self):
        self._shut(*self._sockets.copy())

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._shut(self._listener)
        self._listener.close()
        self.cut()


class Balancer(Proxy):
    """Leads to each of the clusters in turn."""

    def __init__(self, *clusters):
        self.lead_to(*clusters)
        super().__init__(None)

    def lead_to(self, *clusters):
        self._targets = itertools.cycle([cluster.socket_path for cluster in clusters])

    def _next_target(self):
        return next(self._targets)


def protocol_message(kind, body):
    return kind + (4 + len(body)).to_bytes(4, "big") + body


class CancellingProxy(Proxy):
    """Cancels a statement, as a standby's recovery may, when its text has passed `passes_before`
    times."""
    passes_before = 0
    REFUSED = protocol_message(b"Q", b"DO $$ BEGIN RAISE serialization_failure; END $$\0")
    SYNC = protocol_message(b"S", b"")

    def __init__(self, target):
        self.cancelled = set()
        self.passes = collections.Counter()
        super().__init__(target)

    def is_due(self, text):
        is_due = text and self.passes[text] == self.passes_before
        self.passes[text] += 1
        if is_due:
            self.cancelled.add(text)
        return is_due

    @staticmethod
    def text_of(request):
        return re.search(rb"SELECT[ -~\n]*|$", request)[0]

    def take_request(self, data, client, is_login):
        is_single = data.endswith(self.SYNC) and data.count(self.SYNC) == 1
        return self.REFUSED if is_single and self.is_due(self.text_of(data)) else data

    def take_reply(self, data, client):
        return data

    def _relay(self, source, sink, sent, is_upward):
        def take(size):
            data = source.recv(size)
            return (self.take_request(data, source, sent == [0]) if is_upward
                    else self.take_reply(data, sink))

        super()._relay(SimpleNamespace(recv=take, shutdown=source.shutdown), sink, sent, is_upward)


class TerminatingProxy(CancellingProxy):
    """Ends the session instead. So it does at the first login, together with the end of every
    third one, and at every 25th prepared request."""
    FAREWELL = protocol_message(
        b"E", b"SFATAL\0VFATAL\0C40001\0Mterminating connection due to conflict with recovery\0\0")

    def __init__(self, target):
        self.logins = itertools.count()
        self.prepared_requests = 0
        super().__init__(target)

    def take_request(self, data, client, is_login):
        is_prepared = data.startswith(b"B")
        self.prepared_requests += is_prepared
        if (self.is_due(b"login" if is_login else self.text_of(data))
                or is_prepared and self.prepared_requests % 25 == 0):
            client.sendall(self.FAREWELL)
            return b""
        return data

    def take_reply(self, data, client):
        ends_login = b"server_version\0" in data and READY_FOR_QUERY in data
        if ends_login and next(self.logins) % 3 == 0:
            client.sendall(data + self.FAREWELL)
            return b""
        return data

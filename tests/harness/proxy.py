"""A loopback TCP relay that can lose things."""
import contextlib
import socket
import threading

COMMIT_TAG = b"C\x00\x00\x00\x0bCOMMIT\x00"
READY_FOR_QUERY = b"Z\x00\x00\x00\x05"


class Proxy:
    """`target` is a Unix socket's path or a loopback port. End it with `with`."""

    def __init__(self, target):
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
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
        return cls(f"{cluster.folder}/.s.PGSQL.{cluster.port}")

    def dsn_for(self, database):
        return f"{database.dsn} host=127.0.0.1 port={self.port} sslmode=disable"

    def _dial(self):
        if isinstance(self._target, int):
            return socket.create_connection(("127.0.0.1", self._target))
        server = socket.socket(socket.AF_UNIX)
        server.connect(self._target)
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

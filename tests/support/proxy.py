"""A TCP proxy on loopback that plays a distant or unreliable network."""

import contextlib
import queue
import socket
import threading
import time


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _shut(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()


class Proxy:
    """A context manager. Connections to its `port` reach `target_port`, `round_trip` seconds away."""

    def __init__(self, target_port, round_trip=0.0):
        self._target = ("127.0.0.1", target_port)
        self._delay = round_trip / 2
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._silenced = set()
        self._client_spoke_last = False
        self.port = self._listener.getsockname()[1]
        self.connections = 0
        # How often the server was heard from after the client had spoken.
        self.round_trips = 0

    def __enter__(self):
        _in_background(self._accept)
        return self

    def __exit__(self, *error):
        self.vanish()

    def cut(self):
        """Both ends see the open connections close. New ones work."""
        for connection in list(self._sockets):
            _shut(connection)

    def silence(self):
        """The open connections carry nothing more and neither end is told, as when a NAT forgets them."""
        self._silenced.update(self._sockets)

    def vanish(self):
        _shut(self._listener)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    _shut(client)
                    continue
                self.connections += 1
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    in_flight = queue.SimpleQueue()
                    _in_background(self._read, source, in_flight, source is client)
                    _in_background(self._deliver, in_flight, sink)

    def _read(self, source, in_flight, from_client):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                self.round_trips += self._client_spoke_last and not from_client
                self._client_spoke_last = from_client
                in_flight.put((time.monotonic() + self._delay, data))
        in_flight.put(None)

    def _deliver(self, in_flight, sink):
        with contextlib.suppress(OSError):
            for due, data in iter(in_flight.get, None):
                time.sleep(max(0, due - time.monotonic()))
                if sink not in self._silenced:
                    sink.sendall(data)
        if sink not in self._silenced:
            _shut(sink)

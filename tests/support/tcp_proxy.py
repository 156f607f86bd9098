"""A TCP proxy on loopback that can go silent: it keeps its connections open, and passes nothing on.

It also keeps what each client sent, in round trips. A new one begins when a client speaks after its server has.
"""

import socket
import threading
from contextlib import suppress


class TcpProxy:
    def __init__(self, port):
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets, self._silent = [self._listener], set()
        self.port = self._listener.getsockname()[1]
        self.silent_to_new = False
        self.silent_from = None  # A connection goes silent at the first read that holds these bytes.
        self.round_trips = []  # A list for each connection.

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def url(self, url):
        return url.replace(f":{self._target}/", f":{self.port}/")

    def silence_open_connections(self):
        self._silent.update(self._sockets)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._sockets.append(client)
                if not self.silent_to_new:
                    self._sockets.append(server := socket.create_connection(("127.0.0.1", self._target)))
                    self.round_trips.append(trips := [b""])
                    for direction in ((client, server, trips, True), (server, client, trips, False)):
                        threading.Thread(target=self._forward, args=direction, daemon=True).start()

    def _forward(self, source, sink, trips, from_client):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and source not in self._silent:
                if self.silent_from and self.silent_from in data:
                    sink.sendall(data.partition(self.silent_from)[0])
                    self._silent.update((source, sink))
                    break
                if from_client:
                    trips[-1] += data
                elif trips[-1]:
                    trips.append(b"")
                sink.sendall(data)
            if source not in self._silent:
                sink.shutdown(socket.SHUT_WR)

"""A Docker engine that a test can break: a socket of its own in front of the real one."""

import contextlib
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

from scipro_agent.sandboxes import engine


@contextlib.contextmanager
def socket_path():
    """Short, as the path of a socket must be."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "engine.sock")


class Relay(socketserver.ThreadingUnixStreamServer):
    """Passes every byte on, those from the engine `piece` at a time, while `flowing` is set."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path, piece):
        super().__init__(str(path), None)
        self.url = f"unix://{path}"
        self.connections = []
        self.flowing = threading.Event()
        self.flowing.set()
        self._piece = piece
        with engine.client() as api:
            self._engine = api._custom_adapter.socket_path

    def finish_request(self, request, _):
        with socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(self._engine)
            self.connections += [request, upstream]
            sender = threading.Thread(target=self._pump, args=(request, upstream, 1 << 16))
            sender.start()
            self._pump(upstream, request, self._piece)
            sender.join()

    def _pump(self, source, sink, piece):
        with contextlib.suppress(OSError):
            while data := source.recv(piece):
                self.flowing.wait()
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def stop(self):
        Path(self.server_address).unlink(missing_ok=True)
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.flowing.set()


@contextlib.contextmanager
def relay(piece=1 << 16):
    with socket_path() as path, Relay(path, piece) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.stop()
            server.shutdown()

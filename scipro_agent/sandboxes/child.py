"""A bridge that is a child process of ours, as under bubblewrap and `local`."""

import contextlib
import socket
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

import psutil

from scipro_agent.sandboxes.protocol import Limits, SandboxFault

_LEAVING_SECONDS = 3
_CPU_SECONDS = 3600


def process_rlimits(limits: Limits) -> dict[str, int]:
    """These bind each process, not their sum."""
    return {"AS": limits.memory_mb << 20, "CPU": _CPU_SECONDS * limits.cpus}


class Child:
    """Its stream is a socket, which unlike a pipe cannot be opened again through /proc."""

    def __init__(self, command: Sequence[str], rlimits: Mapping[str, int], **options: Any) -> None:
        self.rlimits = rlimits
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                # In its own session, so that Ctrl-C reaches the harness alone.
                self.process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=theirs.fileno(),
                    start_new_session=True,
                    **options,
                )
            except OSError as error:
                self._socket.close()
                raise SandboxFault(f"The sandbox did not start: {error}") from error

    def send(self, data: bytes, timeout: float) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        if not (data := self._socket.recv(1 << 16)):
            raise EOFError
        return data

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def remove(self) -> None:
        self.hang_up()
        if self.status() is None:
            for process in self.family():
                with contextlib.suppress(psutil.Error):
                    process.kill()
            self.process.wait()
        self._socket.close()

    def status(self) -> int | None:
        """The exit status, or None if the process does not end shortly."""
        try:
            return self.process.wait(_LEAVING_SECONDS)
        except subprocess.TimeoutExpired:
            return None

    def family(self) -> list[psutil.Process]:
        """The process, and then its descendants, the nearest first."""
        try:
            process = psutil.Process(self.process.pid)
            return [process, *process.children(recursive=True)]
        except psutil.Error:
            return []

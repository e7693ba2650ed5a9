"""The host's end of the stream to one bridge. Every read and write is bounded in size and time."""

import json
import time
from collections.abc import Mapping
from typing import Any

from scipro_sandbox import wire
from scipro_sandbox.output import Excerpt

from scipro_agent.sandboxes.backend import Process
from scipro_agent.sandboxes.protocol import Limits, SandboxFault
from scipro_agent.sandboxes.replies import longest_line
from scipro_agent.sandboxes.stream import BrokenStream, Lines

START_SECONDS = 120.0
SEND_SECONDS = 30.0
_PIECE = 1 << 20


class Connection:
    def __init__(self, process: Process, limits: Limits) -> None:
        self._process = process
        self._limits = limits
        self._lines = Lines(longest_line(limits))

    def open(self, files: Mapping[str, bytes]) -> None:
        """Hand over the files, and wait for the kernel."""
        settings = {
            "files": {name: len(content) for name, content in files.items()},
            "output_characters": self._limits.output_characters,
            "rlimits": dict(self._process.rlimits),
        }
        self._prepare(settings, files)

    def preload(self, module: str) -> None:
        self._prepare({"do": "import", "module": module}, {})

    def send(self, request: Mapping[str, Any]) -> None:
        self._process.send(json.dumps(request).encode() + b"\n", SEND_SECONDS)

    def line(self, seconds: float) -> bytes | None:
        """The next line, or None if it is not complete in time."""
        deadline = time.monotonic() + seconds
        while (line := self._lines.take()) is None:
            if (left := deadline - time.monotonic()) <= 0:
                return None
            try:
                self._lines.feed(self._process.receive(left))
            except TimeoutError:
                return None
        return line

    def _prepare(self, request: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        """No cell has run yet, so whatever goes wrong is a fault."""
        said = Excerpt(600)
        try:
            self._send_if_possible(request, files)
            deadline = time.monotonic() + START_SECONDS
            while (line := self.line(deadline - time.monotonic())) != wire.READY:
                if line is None or time.monotonic() > deadline:
                    raise SandboxFault(f"The sandbox did not start in {START_SECONDS:g} s.")
                said.add_bytes(line + b"\n")
        except (EOFError, OSError, BrokenStream) as error:
            cause = said.render().strip() or self._process.outside_cause(ended=True)
            raise SandboxFault(
                f"The sandbox did not start: {cause or 'it gave no reason.'}"
            ) from error

    def _send_if_possible(self, request: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        try:
            self.send(request)
            for content in files.values():
                for start in range(0, len(content), _PIECE):
                    self._process.send(content[start : start + _PIECE], START_SECONDS)
        except ConnectionError:
            pass  # The bridge has gone, and its last words are still there to be read.

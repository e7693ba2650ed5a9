"""The host's end of the stream to one bridge, which `scipro_sandbox.wire` describes.

Every read and write is bounded in size and time, and every line is checked before any of it reaches
a model or the store.
"""

import base64
import contextlib
import io
import json
import re
import time
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from scipro_sandbox import wire
from scipro_sandbox.output import Excerpt, plain

from scipro_agent.sandboxes.backend import Process
from scipro_agent.sandboxes.protocol import Cell, CellOutcome, Limits, SandboxFault

START_SECONDS = 120.0
SEND_SECONDS = 30.0
GRACE_SECONDS = 2.0
"""How long an interrupted cell may take to stop, before its kernel is restarted."""
_PIECE = 1 << 20
_NOTES_CHARACTERS = 1000 + wire.STDERR_CHARACTERS
_MEMORY_REPORT = re.compile(rb'\{"memory_mb": (\d{1,9})\}')


class BrokenStream(Exception):
    """The bytes are not what the protocol allows."""


class Connection:
    def __init__(self, process: Process, limits: Limits) -> None:
        self.memory_mb = 0
        """What the sandbox uses, by its latest report."""
        self.reports = 0
        """How many such reports have come. They show that the bridge is alive."""
        self._process = process
        self._limits = limits
        self._lines = Lines(longest_line(limits))

    def open(self, folders: Iterable[str]) -> None:
        """Wait for the kernel. Files in `folders` will count as memory."""
        settings = {
            "output_characters": self._limits.output_characters,
            "cpus": self._limits.cpus,
            "grace": GRACE_SECONDS,
            "rlimits": dict(self._process.rlimits),
            "folders": list(folders),
        }
        self._prepare(settings)

    def save(self, files: Mapping[str, bytes]) -> None:
        sizes = {name: len(content) for name, content in files.items()}
        self._prepare({"do": "save", "files": sizes}, files.values())

    def preload(self, module: str) -> None:
        self._prepare({"do": "import", "module": module})

    def send(self, request: Mapping[str, Any]) -> None:
        self._process.send(json.dumps(request).encode() + b"\n", SEND_SECONDS)

    def line(self, seconds: float) -> bytes | None:
        """The next line that is no report, or None if it is not complete in time."""
        deadline = time.monotonic() + seconds
        while True:
            while (line := self._lines.take()) is not None:
                if not (report := _MEMORY_REPORT.fullmatch(line)):
                    return line
                self.memory_mb, self.reports = int(report[1]), self.reports + 1
            if (left := deadline - time.monotonic()) <= 0:
                return None
            try:
                self._lines.feed(self._process.receive(left))
            except TimeoutError:
                return None

    def _prepare(self, request: Mapping[str, Any], contents: Iterable[bytes] = ()) -> None:
        """No cell has run yet, so whatever goes wrong is a fault."""
        said, left = Excerpt(600), START_SECONDS
        try:
            self._send_if_possible(request, contents)
            while left > 0:
                asked = time.monotonic()
                if (line := self.line(min(left, 1))) == wire.READY:
                    return
                if line is not None:
                    said.add(line.decode(errors="replace") + "\n")
                left -= min(time.monotonic() - asked, 1)  # Any more, and we were suspended.
        except (EOFError, OSError, BrokenStream) as error:
            cause = said.render().strip() or self._process.outside_cause(ended=True)
            raise SandboxFault(
                f"The sandbox did not start: {cause or 'it gave no reason.'}"
            ) from error
        raise SandboxFault(f"The sandbox did not start in {START_SECONDS:g} s.")

    def _send_if_possible(self, request: Mapping[str, Any], contents: Iterable[bytes]) -> None:
        try:
            self.send(request)
            for content in contents:
                for start in range(0, len(content), _PIECE):
                    self._process.send(content[start : start + _PIECE], START_SECONDS)
        except ConnectionError:
            pass  # The bridge has gone, and its last words are still there to be read.


class Lines:
    """Cuts bytes into lines. Take every whole line before feeding more."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._unread = bytearray()
        self._searched = 0

    def feed(self, data: bytes) -> None:
        self._unread += data

    def take(self) -> bytes | None:
        end = self._unread.find(b"\n", self._searched)
        if (len(self._unread) if end < 0 else end) > self._limit:
            raise BrokenStream(f"a line of over {self._limit:,} bytes")
        if end < 0:
            self._searched = len(self._unread)
            return None
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        self._searched = 0
        return line


def longest_line(limits: Limits) -> int:
    """In JSON a character takes up to twelve bytes, and quoting JSON again doubles it."""
    text: int = 12 * (limits.output_characters + _NOTES_CHARACTERS)
    attachments: int = wire.DATA_CHARACTERS + wire.IMAGES_PER_CELL * wire.IMAGE_BYTES
    return text + 2 * attachments


def read_cell(line: bytes, code: str, limits: Limits) -> Cell:
    """Raises BrokenStream for anything that an intact bridge would not send."""
    match _parsed(line):
        case {"fault": str(cause)}:
            raise SandboxFault(f"The sandbox failed: {plain(cause[:200])}.")
        case {
            "printed": str(printed),
            "result": str(result),
            "is_traceback": bool(is_traceback),
            "notes": str(notes),
            "outcome": outcome,
            "seconds": float(seconds),
            "timed_out": bool(timed_out),
            "restarted_before": bool(restarted_before),
            "images": list(images),
            "data": None | str() as data,
        } if (
            outcome in get_args(CellOutcome)
            and len(printed + result + notes) <= limits.output_characters + _NOTES_CHARACTERS
            and 0 <= seconds < 1e9
            and len(images) <= wire.IMAGES_PER_CELL
        ):
            printed, result, notes = (plain(part) for part in (printed, result, notes))
            parts = [printed, result] if (printed + result).strip() else []
            notes = notes if parts or notes.strip() else "[No output.]"
            return Cell(
                code,
                "\n".join(filter(None, [*parts, notes])),
                outcome,
                seconds,
                tuple(map(_png, images)),
                None if data is None else _parsed(data),
                timed_out=timed_out,
                restarted_before=restarted_before,
                traceback=result if is_traceback and parts else "",
                notes=notes,
            )
    raise BrokenStream("a malformed reply")


def read_content(line: bytes, size: int) -> bytes | None:
    """The answer to a request for `size` bytes of a file. Raises BrokenStream."""
    match _parsed(line):
        case {"content": None}:
            return None
        case {"content": str(encoded)}:
            with contextlib.suppress(ValueError):
                if len(content := base64.b64decode(encoded, validate=True)) <= size:
                    return content
    raise BrokenStream("a malformed reply")


def _parsed(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BrokenStream(f"something other than JSON: {text[:200]!r}") from error


def _png(encoded: Any) -> bytes:
    """A provider would refuse a bad picture, and the attempt would end as an error, unscored."""
    from PIL import PngImagePlugin

    try:
        png = base64.b64decode(encoded, validate=True)
        with PngImagePlugin.PngImageFile(io.BytesIO(png)) as picture:
            if len(png) > wire.IMAGE_BYTES or max(picture.size) > wire.IMAGE_PIXELS:
                raise ValueError("too large")
            picture.load()
    except Exception as error:
        raise BrokenStream("a malformed picture") from error
    return png

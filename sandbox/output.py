"""Turning whatever a cell emits into a bounded amount of plain text."""

import codecs
import re

from . import wire

_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """Drop colour codes, end lines with LF, and replace what no provider or store would take."""
    text = _TERMINAL_CODES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", text)


class Excerpt:
    """The head and the tail of a text of any length, in constant memory."""

    def __init__(self, limit: int, text: str = "") -> None:
        self.length = 0
        self._limit = limit
        self._head = self._tail = ""
        self.add(text)

    def add(self, text: str) -> None:
        self.length += len(text)
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text[-self._limit :])[-self._limit :]

    def render(self, room: int | None = None) -> str:
        """The text, or as much as fits in `room` characters around a mark that says what is cut."""
        room = self._limit if room is None else room
        if self.length <= room:
            return plain(self._head)
        half = max(room // 2, 1)
        mark = f"\n[{self.length - 2 * half:,} characters cut]\n"
        return plain(self._head[:half]) + mark + plain(self._tail[-half:])


class Console(Excerpt):
    """An excerpt of a stream in which a line that is redrawn with CR keeps only its last state."""

    def __init__(self, limit: int) -> None:
        self._line_start = (0, "", "")
        self._returned = False
        super().__init__(limit)

    def add(self, text: str) -> None:
        text = "\r" * self._returned + text
        self._returned = text.endswith("\r")
        if "\r" in text:
            lines = [line.rstrip("\r") for line in text.split("\n")]
            if "\r" in lines[0]:
                self.length, self._head, self._tail = self._line_start
            text = "\n".join(line.rpartition("\r")[2] for line in lines)
        whole_lines, newline, rest = text.rpartition("\n")
        if newline:
            super().add(whole_lines + newline)
            self.keep()
        super().add(rest)

    def keep(self) -> None:
        """Put all that has been added beyond the reach of a later CR."""
        self._line_start = self.length, self._head, self._tail


class Prints:
    """A cell's stdout and stderr: in their order if they fit, and else with stdout preferred."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._stdout, self._stderr, self._both = Console(limit), Console(limit), Console(limit)
        self._decoders = {self._stdout: _decoder(), self._stderr: _decoder()}
        self._last = self._stdout

    def add(self, stdout: bytes, stderr: bytes = b"") -> None:
        """What has been read from each pipe. `wire` says how sys.stderr comes down the first."""
        for index, piece in enumerate(stdout.split(wire.STDERR_MARK)):
            if piece:
                self._add(self._stderr if index % 2 else self._stdout, piece)
        if stderr:
            self._add(self._stderr, stderr)

    def share(self, result: str = "") -> tuple[str, str]:
        """The prints, and the cell's value or traceback, of which neither pushes the other out."""
        for stream in self._decoders:
            self._add(stream, b"")
        limit, stdout = self._limit, self._stdout
        # With nothing printed, the kernel's own cut and its mark stand as they are.
        if stdout.length and len(result) > (room := max(limit // 2, limit - stdout.length)):
            result = Excerpt(room, result).render()
        room = max(limit // 2 if stdout.length else 0, limit - len(result))
        if self._both.length <= room:
            parts = [self._both.render()]
        else:
            left = max(room - stdout.length, min(wire.STDERR_CHARACTERS, limit // 4))
            parts = [self._stderr.render(left), stdout.render(room)]
        return "\n".join(filter(None, (part.removesuffix("\n") for part in parts))), result

    def _add(self, stream: Console, data: bytes) -> None:
        if text := self._decoders[stream].decode(data, final=not data):
            if stream is not self._last:  # One stream's CR must not erase the other's text.
                self._both.keep()
                self._last = stream
            stream.add(text)
            self._both.add(text)


def _decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-8")("replace")

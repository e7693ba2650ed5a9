"""Turning whatever a cell emits into a bounded amount of plain text."""

import codecs
import re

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
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.add(text)

    def add(self, text: str) -> None:
        self.length += len(text)
        self._head += text[: self._limit - len(self._head)]
        self._tail = (self._tail + text[-self._limit :])[-self._limit :]

    def add_bytes(self, data: bytes, final: bool = False) -> None:
        self.add(self._decoder.decode(data, final))

    def render(self, room: int | None = None) -> str:
        """The text, or as much as fits in `room` characters around a mark that says what is cut."""
        room = self._limit if room is None else room
        if self.length <= room:
            return plain(self._head)
        half = max(room // 2, 1)
        mark = f"\n[{self.length - 2 * half:,} characters cut]\n"
        return plain(self._head[:half]) + mark + plain(self._tail[-half:])


def share(limit: int, prints: Excerpt, result: str) -> str:
    """A cell's prints and then its value or traceback. Neither can push the other out."""
    if len(result) > (room := max(limit // 2, limit - prints.length)):
        # With nothing printed, the kernel's own cut and its mark stand as they are.
        result = Excerpt(room, result).render() if prints.length else result
    printed = prints.render(max(limit // 2, limit - len(result)))
    return "\n".join(part for part in (printed.removesuffix("\n"), result) if part)

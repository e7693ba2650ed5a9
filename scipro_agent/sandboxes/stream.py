"""Readers that trust nothing: they hold a bounded amount whatever they are fed."""

_HEADER = 8


class BrokenStream(Exception):
    """The bytes are not what the protocol allows."""


class Frames:
    """Strips the headers off Docker's attach stream, wherever its pieces happen to be cut.

    A header is the stream's number, three zeros, and the payload's length in four bytes.
    """

    def __init__(self) -> None:
        self._header = b""
        self._payload_left = 0

    def feed(self, data: bytes) -> bytes:
        payload = bytearray()
        rest = memoryview(data)
        while rest:
            if self._payload_left:
                taken = rest[: self._payload_left]
                payload += taken
                self._payload_left -= len(taken)
            else:
                taken = rest[: _HEADER - len(self._header)]
                self._take_header(bytes(taken))
            rest = rest[len(taken) :]
        return bytes(payload)

    def _take_header(self, part: bytes) -> None:
        self._header += part
        if len(self._header) < _HEADER:
            return
        header, self._header = self._header, b""
        if header[:4] not in (b"\1\0\0\0", b"\2\0\0\0"):
            raise BrokenStream("a malformed frame")
        self._payload_left = int.from_bytes(header[4:], "big")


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

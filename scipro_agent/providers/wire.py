"""JSON to bytes and back: bodies, lines and server-sent events."""

import json
from collections.abc import Iterable, Iterator
from typing import Any


def encode(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:
        # A lone surrogate, from a reply or a cell. Servers refuse it even when it is escaped.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()


def decode(data: bytes) -> Any:
    return json.loads(data.decode("utf-8", "replace"))


def lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split as bytes: as text, U+0085 and U+2028 inside a reply would end a line too."""
    pending = b""
    for chunk in chunks:
        *whole, pending = (pending + chunk).split(b"\n")
        yield from whole
    yield pending


def events(stream: Iterable[bytes]) -> Iterator[Any]:
    """The JSON of each event in these lines. All three APIs repeat its name inside it."""
    data = b""
    for line in stream:
        if line.startswith(b"data:"):
            data += line[5:]
            if data.strip() == b"[DONE]":
                return
        elif not line.strip() and data.strip():
            yield decode(data)
            data = b""
    if data.strip():
        yield decode(data)

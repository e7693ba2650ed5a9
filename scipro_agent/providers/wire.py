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
    pending: list[bytes] = []
    for chunk in chunks:
        *whole, rest = chunk.split(b"\n")
        if whole:
            whole[0], pending = b"".join([*pending, whole[0]]), []
            yield from whole
        pending.append(rest)
    yield b"".join(pending)


def events(stream: Iterable[bytes]) -> Iterator[Any]:
    """The JSON of each event in these lines. All three APIs repeat its name inside it."""
    data: list[bytes] = []
    for line in stream:
        if line.startswith(b"data:"):
            if (value := line[5:].strip()) == b"[DONE]":
                break
            if value:
                data.append(value)
        elif data and not line.strip():
            yield decode(b"".join(data))
            data = []
    if data:
        yield decode(b"".join(data))

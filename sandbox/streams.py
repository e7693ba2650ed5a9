"""The kernel's standard output and error, which a cell may close, replace or go on using."""

import contextlib
import ctypes
import functools
import io
import os
import select
import sys
from typing import Any

from .wire import STDERR_MARK

_LIBC = ctypes.CDLL(None)
_DESCRIPTORS = {"stdout": 1, "stderr": 2}
_ours: dict[str, io.TextIOWrapper] = {}
# `print` holds no reference to its stream, so freeing one under a thread crashes the interpreter.
_ever_used: dict[int, object] = {}


def restore() -> None:
    """Flush both streams, and lead them and the descriptors under them back to the bridge."""
    flush()
    for name, descriptor in _DESCRIPTORS.items():
        os.dup2(_pipe(descriptor), descriptor)
        if name not in _ours or not _is_open(_ours[name]):
            _ours[name] = _open(descriptor)
        for attribute in (name, f"__{name}__"):
            replaced = getattr(sys, attribute, None)
            _ever_used[id(replaced)] = replaced
            setattr(sys, attribute, _ours[name])


def flush() -> None:
    current = [getattr(sys, name, None) for name in _DESCRIPTORS]
    for stream in filter(None, [*current, *_ours.values()]):
        with contextlib.suppress(Exception):
            stream.flush()
    _LIBC.fflush(None)


@functools.cache
def _pipe(descriptor: int) -> int:
    """A copy that stays open, whatever a cell does to descriptors 1 and 2."""
    return os.dup(descriptor)


class _MarkedStderr(io.FileIO):
    """Writes down stdout's pipe, in marked pieces so small that the pipe keeps each one whole."""

    def write(self, data: Any) -> int:
        piece = bytes(data[: select.PIPE_BUF - 2 * len(STDERR_MARK)])
        os.write(_pipe(1), STDERR_MARK + piece + STDERR_MARK)
        return len(piece)


def _open(descriptor: int) -> io.TextIOWrapper:
    kind = _MarkedStderr if descriptor == 2 else io.FileIO
    return io.TextIOWrapper(
        io.BufferedWriter(kind(descriptor, "w", closefd=False)),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )


def _is_open(stream: io.TextIOWrapper) -> bool:
    try:
        return not stream.closed
    except ValueError:  # Its buffer was detached.
        return False

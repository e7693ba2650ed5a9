"""The kernel's standard output and error, which a cell may close, replace or go on using."""

import contextlib
import ctypes
import functools
import io
import os
import sys

_LIBC = ctypes.CDLL(None)
_DESCRIPTORS = {"stdout": 1, "stderr": 2}
_ours: dict[str, io.TextIOWrapper] = {}
# `print` holds no reference to its stream, so freeing one under a thread crashes the interpreter.
_ever_used: dict[int, object] = {}


def restore() -> None:
    """Flush both streams, and lead them and the descriptors under them back to the bridge."""
    flush()
    for name, descriptor in _DESCRIPTORS.items():
        os.dup2(_pipe(), descriptor)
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
def _pipe() -> int:
    """A copy that stays open, whatever a cell does to descriptors 1 and 2."""
    return os.dup(1)


def _open(descriptor: int) -> io.TextIOWrapper:
    return io.TextIOWrapper(
        io.BufferedWriter(io.FileIO(descriptor, "w", closefd=False)),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=True,
    )


def _is_open(stream: io.TextIOWrapper) -> bool:
    try:
        return not stream.closed
    except ValueError:  # Its buffer was detached.
        return False

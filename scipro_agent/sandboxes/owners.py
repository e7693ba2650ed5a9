"""Marking what a process makes, so that another can tell when it has been abandoned."""

import contextlib
import functools
import hashlib
import os
import socket
from pathlib import Path
from typing import Literal

import psutil


def owner() -> str:
    return f"{_process_table()}-{os.getpid()}"


def fate(mark: str) -> Literal["alive", "dead", "unknown"]:
    """Unknown if the owner is on another machine, in another container or another user's."""
    table, _, pid = mark.partition("-")
    if table != _process_table() or not pid.isdecimal():
        return "unknown"
    try:
        return "dead" if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE else "alive"
    except psutil.NoSuchProcess:
        return "dead"
    except psutil.Error:
        return "unknown"


@functools.cache
def _process_table() -> str:
    """An id that two processes share only if they can see each other by process number."""
    facts: list[object] = [socket.gethostname(), os.getuid() if os.name == "posix" else None]
    with contextlib.suppress(OSError):
        facts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        facts.append(Path("/proc/self/ns/pid").readlink())
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]

"""Keeping the bridge out of the reach of cells, which run as the same user.

As PID 1 the bridge takes no signal from inside its sandbox. With the guards here a cell has no way
left to write to its stream or to have it killed, so the host can tell whose fault an ending is.
"""

import contextlib
import ctypes
import os
import platform
import resource
import signal
import struct
import sys
from pathlib import Path

_SET_PDEATHSIG, _SET_DUMPABLE, _SET_SECCOMP, _SET_SUBREAPER, _SET_NO_NEW_PRIVS = 1, 4, 22, 36, 38
# For each architecture: its audit number, and the number of the prlimit64 system call.
_PRLIMIT = {"x86_64": (0xC000003E, 302), "aarch64": (0xC00000B7, 261)}


def guard_bridge() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # PID 1 does take the signals that it handles.
    _prctl(_SET_DUMPABLE, 0)  # Closes /proc/PID/fd, /proc/PID/mem and ptrace.
    _prctl(_SET_NO_NEW_PRIVS, 1)  # Not every engine will set it.
    _prctl(_SET_SUBREAPER, 1)  # Detached processes stay our descendants, to be swept.


def confine_kernel(rlimits: dict[str, int]) -> None:
    os.setsid()
    _prctl(_SET_DUMPABLE, 1)
    _prctl(_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(OSError):  # When memory runs out, this process goes first.
        Path("/proc/self/oom_score_adj").write_text("1000")
    for name, wanted in {"CORE": 0, **rlimits}.items():
        kind = getattr(resource, f"RLIMIT_{name}")
        ceiling = resource.getrlimit(kind)[1]
        limit = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (limit, limit))
    if os.getppid() == 1:
        _forbid_limiting_the_bridge()


def _forbid_limiting_the_bridge() -> None:
    """Refuse prlimit on PID 1: a CPU limit is the one way to get a SIGKILL through to it."""
    if platform.machine() not in _PRLIMIT:
        return
    architecture, prlimit = _PRLIMIT[platform.machine()]
    load, if_equal, if_at_least, give = 0x20, 0x15, 0x35, 0x06
    allow, refuse = 0x7FFF0000, 0x00050001
    steps = [  # Operation, steps to skip if true, steps to skip if false, operand.
        (load, 0, 0, 4),
        (if_equal, 0, 5, architecture),
        (load, 0, 0, 0),
        (if_at_least, 3, 0, 0x40000000),  # The x32 calling convention, with numbers of its own.
        (if_equal, 0, 3, prlimit),
        (load, 0, 0, 16),  # The first argument; 0 means the caller itself.
        (if_equal, 1, 0, 0),
        (give, 0, 0, refuse),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    _prctl(_SET_SECCOMP, 2, ctypes.addressof(program))


def _prctl(option: int, first: int, second: int = 0) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0)))

"""The processes of a sandbox: finding and signalling them, and the time and memory that they use.

Without Linux's /proc only the finding, signalling and memory work, and all time counts as waiting.
"""

import contextlib
import mmap
import os
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

_JIFFIES = os.sysconf("SC_CLK_TCK")
_strangers: set[int] = set()  # Processes that are known not to descend from this one.


class Activity(NamedTuple):
    """What the kernel and its descendants have done so far."""

    cpu: float
    """Seconds of CPU time, those of ended processes included."""
    queued: float
    """Seconds that their threads have spent waiting for a core."""
    busy: int
    """Threads that are computing at this moment, or would be if the machine let them."""


class MemoryEvents(NamedTuple):
    kills: int = 0
    """Processes killed for want of memory, whether the container's or the whole machine's."""
    limit_reached: bool = False
    """Whether the container has ever used all that it is allowed."""


def descendants() -> list[int]:
    """The kernel and all that it started. Detached processes too, since the bridge adopts them."""
    if sys.platform != "linux":
        import psutil

        return [process.pid for process in psutil.Process().children(recursive=True)]
    everyone = {int(name) for name in os.listdir("/proc") if name.isdecimal()}  # noqa: PTH208
    if os.getpid() == 1:
        return list(everyone - {1})
    _strangers.intersection_update(everyone)
    parents = {pid: int(stat[1]) for pid in everyone - _strangers if (stat := _stat(f"{pid}"))}
    family = [os.getpid()]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    # One whose parent ended during this search is looked at again, under its new parent.
    _strangers.update(
        pid
        for pid, parent in parents.items()
        if pid not in family and (parent in everyone or not parent) and _stat(f"{parent or pid}")
    )
    return family[1:]


def signal_descendants(number: int) -> None:
    # PID 1 has a process table of its own, in which -1 means all the others at one stroke.
    for pid in [-1] if os.getpid() == 1 else descendants():
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def activity() -> Activity:
    times = os.times()
    cpu, queued, busy = times.children_user + times.children_system, 0.0, 0
    for pid in descendants():
        cpu += sum(map(int, _stat(f"{pid}")[11:15])) / _JIFFIES
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
                task = f"{pid}/task/{thread}"
                busy += _stat(task)[:1] in ([b"R"], [b"D"])  # Runnable, or held up by a disk.
                queued += sum(map(int, _read(f"/proc/{task}/schedstat").split()[1:2])) / 1e9
    return Activity(cpu, queued, busy)


def memory_in_use(folders: Iterable[str]) -> int:
    """The bytes that the machine cannot take back: the processes' own, and files in `folders`."""
    pids = [os.getpid(), *descendants()]
    if sys.platform != "linux":
        import psutil

        with contextlib.suppress(psutil.Error):
            return sum(psutil.Process(pid).memory_info().rss for pid in pids)
    statuses = b"".join(_read(f"/proc/{pid}/status") for pid in pids)
    sizes = re.findall(rb"^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)", statuses, re.MULTILINE)
    disks = map(os.statvfs, folders)
    return 1024 * sum(map(int, sizes)) + sum((d.f_blocks - d.f_bfree) * d.f_frsize for d in disks)


def address_space(pid: int) -> int:
    """The bytes that RLIMIT_AS counts."""
    return sum(map(int, _read(f"/proc/{pid}/statm").split()[:1])) * mmap.PAGESIZE


def memory_events(cgroup: str = "/sys/fs/cgroup") -> MemoryEvents:
    """From a container's cgroup of either version."""
    if events := _counters(f"{cgroup}/memory.events"):
        return MemoryEvents(events.get(b"oom_kill", 0), events[b"oom"] > 0)
    if not (events := _counters(f"{cgroup}/memory/memory.oom_control")):
        return MemoryEvents()
    peak = int(_read(f"{cgroup}/memory/memory.max_usage_in_bytes"))
    limit = int(_read(f"{cgroup}/memory/memory.limit_in_bytes"))
    return MemoryEvents(events.get(b"oom_kill", 0), peak > 0.95 * limit)


def _counters(path: str) -> dict[bytes, int]:
    return {name: int(count) for name, count in map(bytes.split, _read(path).splitlines())}


def _stat(task: str) -> list[bytes]:
    """The fields after the name, from the state on. None if the task has gone."""
    return _read(f"/proc/{task}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123  Many times in each cell.
            return file.read(1 << 14)
    except OSError:
        return b""

"""What Linux says about memory: a process's own, and a container's cgroup of either version."""

import mmap
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class MemoryEvents:
    kills: int = 0
    """Processes killed for want of memory, whether the container's or the whole machine's."""
    limit_reached: bool = False
    """Whether the container has ever used all that it is allowed."""


def memory_events(cgroup: Path = Path("/sys/fs/cgroup")) -> MemoryEvents:
    try:
        if (cgroup / "memory.events").exists():
            events = _counters(cgroup / "memory.events")
            return MemoryEvents(events["oom_kill"], events["oom"] > 0)
        peak, limit = (
            int((cgroup / f"memory/memory.{name}_in_bytes").read_text())
            for name in ("max_usage", "limit")
        )
        kills = _counters(cgroup / "memory/memory.oom_control")["oom_kill"]
        return MemoryEvents(kills, peak > 0.95 * limit)
    except (OSError, KeyError):
        return MemoryEvents()


def address_space(pid: int) -> int:
    """The bytes that RLIMIT_AS counts."""
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * mmap.PAGESIZE
    except OSError:
        return 0


def _counters(file: Path) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, file.read_text().splitlines())}

"""What this machine, or the job that a cluster's scheduler gave us, has to spare."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from scipro_agent.sandboxes.backend import MachineCapacity


def host_capacity(in_use_mb: int) -> MachineCapacity:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = (limit >> 20 for limit in _cgroup_memory_limits())
    return MachineCapacity(cores or 1, min([available_mb() + in_use_mb, *limits]))


def available_mb() -> int:
    return psutil.virtual_memory().available >> 20


def _cgroup_memory_limits() -> Iterator[int]:
    try:
        memberships = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    files = {"": "memory.max", "memory": "memory.limit_in_bytes"}
    for _, controller, path in (line.split(":", 2) for line in memberships):
        if controller in files:
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):
                    limit = Path("/sys/fs/cgroup", controller, folder, files[controller])
                    yield int(limit.read_text())

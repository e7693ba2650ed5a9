"""Makes every Python in a sandbox count the sandbox's cores, and not the host's.

Otherwise a pool of processes that is sized by that count dies of the sandbox's limits. Python reads
PYTHON_CPU_COUNT itself only from 3.13, and never for the affinity.
"""

import os

if (_count := os.environ.get("PYTHON_CPU_COUNT", "")).isdecimal():
    os.cpu_count = lambda: int(_count)
    if _affinity := getattr(os, "sched_getaffinity", None):
        vars(os)["sched_getaffinity"] = lambda pid: set(sorted(_affinity(pid))[: int(_count)])

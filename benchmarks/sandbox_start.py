"""The CPU time of a sandbox's start, beside that of importing its packages in a bare process.

    python benchmarks/sandbox_start.py [--starts 9] [--sandbox docker]

A start runs from nothing to the result of a first cell that imports NumPy, pandas and SciPy. It
counts the harness, everything in the sandbox, and the engine's own processes, so nobody else should
be using the engine. The bare process is this Python with the same packages. The two take turns.
"""

import contextlib
import os
import resource
import statistics
import subprocess
import time

import psutil
from support import backend, conclude, parser, processes_of

from scipro_agent.sandboxes.hostbase import interpreter
from scipro_agent.sandboxes.packages import HOST_PYTHON, packages_folder
from scipro_agent.sandboxes.pool import Pool

IMPORTS = "import numpy, pandas, scipy.optimize"
ENGINE = ("dockerd", "containerd", "fuse-overlayfs", "podman", "conmon")


def seconds_of(processes):
    """The CPU time of each process, with that of the children that it has waited for."""
    seconds = {}
    for process in processes:
        with contextlib.suppress(psutil.Error):
            seconds[process.pid] = sum(process.cpu_times()[:4])
    return seconds


def engine_processes():
    return [p for p in psutil.process_iter(["name"]) if p.info["name"].startswith(ENGINE)]


def start(pool):
    """The CPU seconds of the sandbox itself, of the engine, and of the harness."""
    name = pool.backend.name
    before = seconds_of(engine_processes())
    harness = -time.process_time()
    with pool.lease({}) as sandbox:
        assert sandbox.run(IMPORTS, 60).outcome == "ok"
        harness += time.process_time()
        after = seconds_of(engine_processes()) if name == "docker" else {}
        inside = sum(seconds_of(processes_of(os.getpid(), name)).values())
    return inside, sum(seconds - before.get(pid, 0) for pid, seconds in after.items()), harness


def bare():
    variables = {"PYTHONPATH": str(packages_folder(HOST_PYTHON, print)), "OMP_NUM_THREADS": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([interpreter(), "-S", "-c", IMPORTS], env=variables, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    options = parser(__doc__)
    options.add_argument("--starts", type=int, default=9)
    arguments = options.parse_args()
    ready, starts, bares = backend(arguments.sandbox), [], []
    for _ in range(arguments.starts):
        with Pool(ready) as pool:
            starts.append(start(pool))
        bares.append(bare())
    inside, engine, harness = map(statistics.median, zip(*starts, strict=True))
    print(f"A start: {inside:.2f} s inside, {engine:.2f} s engine, {harness:.2f} s harness")
    print(f"A bare process: {statistics.median(bares):.2f} s")
    ratio = statistics.median(sum(parts) / b for parts, b in zip(starts, bares, strict=True))
    conclude({f"at most 1.5 times the bare process: {ratio:.2f}": ratio <= 1.5})


if __name__ == "__main__":
    main()

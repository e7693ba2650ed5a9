"""Many attempts at once through `scipro-agent run`, a fifth of them with unruly cells.

    python benchmarks/sandbox_crowd.py [--attempts 500] [--concurrency 16] [--sandbox docker]

The scripted model answers with its case's number if it was told what that case should be told, and
with -1 otherwise. One case crashes its kernel until the turn limit, and must end as `no_answer`.
"""

import itertools
import json
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil
from support import (
    Loopback,
    Step,
    backend,
    conclude,
    containers_of,
    parser,
    processes_of,
    rows,
    start_harness,
    still_running,
)

FOLLOW_UP = "import numpy as np; int(np.loadtxt('A.csv', delimiter=',', skiprows=1).ndim) + 40"
FORKS = "import subprocess\nchildren = [subprocess.Popen(['sleep', '600']) for _ in range(256)]"
# Each case's first cell, and a pattern for what the model must be told. The first is the calm one.
CASES = [
    ("import pandas as pd; pd.read_csv('A.csv').ndim", "^2$"),
    ("while True: pass", "Interrupted"),
    ("while True: print('x' * 100)", "characters cut(.|\n)*Interrupted"),
    ("import signal; signal.signal(2, signal.SIG_IGN)\nwhile True: pass", "not interruptible"),
    ("for _ in range(200): print('x' * 1_000_000)", "characters cut"),
    ("import os; os._exit(1)", "exited with status 1"),
    ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
    ("block = b'x' * (4 << 30)", "out of memory|MemoryError"),
    ("input()", "StdinNotImplementedError"),
    ("import os; os.write(1, b'\\xff\\0{\"output\": 1}\\n');", "output"),
    (
        "with open('/tmp/full', 'wb') as f:\n for _ in range(512): f.write(bytes(1 << 20))",
        "OSError",
    ),
    (FORKS, "BlockingIOError"),
    ("import os; os.abort()", None),
]


def scripted_model(started):
    numbers = itertools.count()

    def script(seen):
        if not seen.results:
            number = next(numbers)
            case = 0 if number % 5 else 1 + number // 5 % (len(CASES) - 1)
            started.append(case)
        else:
            case = int(re.search(r"# case (\d+)", json.dumps(seen.body))[1])
        code, expected = CASES[case]
        if not seen.results or expected is None:
            return Step(code=f"# case {case}\n{code}")
        if len(seen.results) == 1:
            return Step(code=FOLLOW_UP)
        if re.search(expected, seen.results[0]) and seen.results[1] == "42":
            return f"Answer: {case}"
        print(f"Case {case} was told {[result[-300:] for result in seen.results]}")
        return "Answer: -1"

    return script


def watch(harness, sandbox, started):
    """The harness's memory by attempts started, and every process seen in its sandboxes."""
    memory, processes = [], set()
    while harness.poll() is None:
        if megabytes := psutil.Process(harness.pid).memory_info().rss / 1e6:
            memory.append((len(started), megabytes))
        processes |= processes_of(harness.pid, sandbox)
        time.sleep(1)
    return memory, processes


def main():
    options = parser(__doc__)
    options.add_argument("--attempts", type=int, default=500, help="a multiple of 5")
    options.add_argument("--concurrency", type=int, default=16)
    options.add_argument("--cell-timeout", type=float, default=5, help="more on a busy machine")
    arguments = options.parse_args()
    if arguments.sandbox == "local":
        options.error("`local` has no limit on processes, which one of the cases needs")
    backend(arguments.sandbox)
    started = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Loopback(scripted_model(started), log=False) as server,
    ):
        out, began = Path(folder, "runs"), time.perf_counter()
        harness = start_harness(
            server,
            out,
            *("--questions", "A1", "--repeats", arguments.attempts // 5, "--max-turns", 4),
            *("--sandbox", arguments.sandbox, "--concurrency", arguments.concurrency),
            *("--cell-timeout", arguments.cell_timeout),
        )
        memory, processes = watch(harness, arguments.sandbox, started)
        seconds = time.perf_counter() - began
        found = Counter((row["status"], json.loads(row["answer"] or "null")) for row in rows(out))
    wanted = Counter(("answered", n) if CASES[n][1] else ("no_answer", None) for n in started)
    containers = containers_of(harness.pid) if arguments.sandbox == "docker" else []
    survivors = still_running(processes)
    settled = [megabytes for count, megabytes in memory if count >= arguments.attempts / 5]
    early = statistics.median(settled[: max(len(settled) // 4, 1)])
    print(
        f"{len(started)} attempts in {seconds:.0f} s; unexpected: {dict(found - wanted) or 'none'}"
    )
    print(f"Harness: {early:.0f} MB once under way, {max(settled):.0f} MB at most")
    print(
        f"Left: {len(containers)} containers, {len(survivors)} of {len(processes)} processes seen"
    )
    conclude(
        {
            "each attempt has the right status": found == wanted
            and len(started) == arguments.attempts
            and harness.returncode == 0,
            "the harness's memory grows by under 20%": max(settled) < 1.2 * early,
            "no container or process remains": not containers and not survivors,
        }
    )


if __name__ == "__main__":
    main()

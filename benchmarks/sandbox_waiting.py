"""Many attempts that wait for a slow model at once, within a stated memory.

    python benchmarks/sandbox_waiting.py [--attempts 64] [--budget-mb 12000] [--sandbox docker]

Each attempt loads NumPy, pandas and SciPy and reads a table. The scripted model then answers none
until all are waiting. The default budget is what a laptop of 16 GB has to spare.
"""

import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
from support import Loopback, Step, backend, conclude, parser, processes_of, start_harness

CELL = "import numpy, pandas, scipy.optimize; table = pandas.read_csv('D.csv')"


def main():
    options = parser(__doc__)
    options.add_argument("--attempts", type=int, default=64)
    options.add_argument("--budget-mb", default="12000")
    flags = options.parse_args()
    backend(flags.sandbox)
    os.environ["SCIPRO_SANDBOX_MEMORY_MB"] = flags.budget_mb
    measured = {}

    def measure():
        inside = processes_of(harness.pid, flags.sandbox)
        measured["sandboxes"] = sum(p.memory_full_info().pss for p in inside) / 1e6
        measured["harness"] = psutil.Process(harness.pid).memory_info().rss / 1e6

    def script(seen):
        if not seen.results:
            return Step(code=CELL)
        with suppress(threading.BrokenBarrierError):
            everyone.wait()
        return "Answer: 1"

    everyone = threading.Barrier(flags.attempts, measure, timeout=10 * flags.attempts)
    with tempfile.TemporaryDirectory() as folder, Loopback(script, log=False) as server:
        harness = start_harness(
            server,
            Path(folder, "runs"),
            *("--questions", "A1_n0", "--resolution", "large", "--sandbox", flags.sandbox),
            *("--repeats", flags.attempts, "--concurrency", flags.attempts),
        )
        status = harness.wait()
    print(", ".join(f"{name}: {megabytes:,.0f} MB" for name, megabytes in measured.items()))
    conclude({f"{flags.attempts} attempts waited at once": bool(measured) and status == 0})


if __name__ == "__main__":
    main()

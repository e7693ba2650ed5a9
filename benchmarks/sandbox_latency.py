"""The round trip of a warm cell, and the first cell's wait behind a model that takes 3 s.

python benchmarks/sandbox_latency.py [--cells 500] [--attempts 10] [--sandbox docker]
"""

import statistics
import time

from support import backend, conclude, parser

from scipro_agent.sandboxes.pool import Pool
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import Selection

THINKING_SECONDS = 3
FIRST_CELL = "import numpy as np, pandas as pd\nfrom scipy.optimize import curve_fit"


def milliseconds(sandbox, code):
    started = time.perf_counter()
    cell = sandbox.run(code, 60)
    assert cell.outcome == "ok", cell.output
    return (time.perf_counter() - started) * 1000


def first_cell(pool, files):
    """The whole round trip, so any import that was not done in time counts as waiting."""
    with pool.lease(files) as sandbox:
        time.sleep(THINKING_SECONDS)
        return milliseconds(sandbox, FIRST_CELL)


def main():
    options = parser(__doc__)
    options.add_argument("--cells", type=int, default=500)
    options.add_argument("--attempts", type=int, default=10)
    arguments = options.parse_args()
    files = next(select(Selection(patterns=("A1",)))).problem.files()
    with Pool(backend(arguments.sandbox)) as pool:
        with pool.lease(files) as sandbox:
            milliseconds(sandbox, FIRST_CELL)
            code = "print(np.arange(10).sum())"
            warm = [milliseconds(sandbox, code) for _ in range(arguments.cells)]
        waits = [first_cell(pool, files) for _ in range(arguments.attempts)]
    slow = statistics.quantiles(warm, n=20)[-1]
    print(f"Warm cell: median {statistics.median(warm):.1f} ms, 95th percentile {slow:.1f} ms")
    print(f"First cell: median {statistics.median(waits):.1f} ms, longest {max(waits):.1f} ms")
    conclude(
        {
            "a warm cell takes 10 ms or less (median)": statistics.median(warm) <= 10,
            "the first cell waits 50 ms or less (median)": statistics.median(waits) <= 50,
        }
    )


if __name__ == "__main__":
    main()

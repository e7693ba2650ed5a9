"""`kill -9` on the harness at random moments, container start-up included.

    python benchmarks/sandbox_kills.py [--kills 20] [--seed 0] [--sandbox docker]

Each delay counts from the model's first request, which goes out as the first sandbox is created.
Half of the delays are under half a second, to land between a container's creation and its start.
"""

import itertools
import random
import tempfile
import threading
import time
from pathlib import Path

from support import (
    Loopback,
    Step,
    backend,
    conclude,
    containers_of,
    parser,
    processes_of,
    start_harness,
    still_running,
)

ALLOWED_SECONDS = 10
DETACH = "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)\n"
CELLS = ["import pandas", DETACH + "while True: pass", DETACH + "sum(range(10**12))", "1 + 1"]


def kill_once(sandbox, out, delay):
    """Returns the dead harness's id, how long its sandboxes outlived it, and what still runs."""
    asked, cells = threading.Event(), itertools.cycle(CELLS)

    def script(seen):
        asked.set()
        return "Answer: 1" if seen.results else Step(code=next(cells))

    with Loopback(script, log=False) as server:
        harness = start_harness(server, out, "--sandbox", sandbox, "--concurrency", 4)
        assert asked.wait(120), Path(f"{out}.log").read_text()
        time.sleep(delay)
        # A child is found only through a living parent; a container by its label, at any time.
        processes = set() if sandbox == "docker" else processes_of(harness.pid, sandbox)
        harness.kill()
        harness.wait()
    killed = time.monotonic()
    last_seen, left = killed, []
    while time.monotonic() - killed < ALLOWED_SECONDS:  # In full: a start may still be under way.
        processes |= processes_of(harness.pid, sandbox)
        containers = containers_of(harness.pid) if sandbox == "docker" else []
        if left := still_running(processes) + [c for c in containers if c["State"] != "created"]:
            last_seen = time.monotonic()
        time.sleep(0.2)
    return harness.pid, last_seen - killed, left


def main():
    options = parser(__doc__)
    options.add_argument("--kills", type=int, default=20)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    backend(arguments.sandbox)
    generator = random.Random(arguments.seed)
    harnesses, running, never_started = [], [], 0
    with tempfile.TemporaryDirectory() as folder:
        for number in range(arguments.kills):
            delay = generator.uniform(0, 6 if number % 2 else 0.5)
            pid, seconds, left = kill_once(arguments.sandbox, Path(folder, str(number)), delay)
            created = len(containers_of(pid)) if arguments.sandbox == "docker" else 0
            print(f"Killed at {delay:.2f} s: quiet after {seconds:.1f} s, {created} never started")
            harnesses.append(pid)
            running += left
            never_started += created
        with Loopback("Answer: 1") as server:
            flags = ("--questions", "A1", "--noise", 0, "--sandbox", arguments.sandbox)
            assert start_harness(server, Path(folder, "next"), *flags).wait() == 0
    remaining = sum(len(containers_of(pid)) for pid in harnesses if arguments.sandbox == "docker")
    print(f"{never_started} containers were created and never started; {remaining} remain")
    conclude(
        {
            f"nothing is running {ALLOWED_SECONDS} s after a kill": not running,
            "the next run removes the rest": not remaining,
        }
    )


if __name__ == "__main__":
    main()

"""One Dask worker beside two and four, with a model that takes 2 s, and what a turn costs.

    python benchmarks/cluster.py [--repeats 1] [--concurrency 4] [--mode text]

A real scheduler and worker processes on loopback do the 135 questions of the paper suite. The
time is that of the whole `scipro-agent run`, from start to exit, on workers that have run before.
In sandbox mode the model runs one cell, and so takes two turns.
"""

import resource
import tempfile
import time
from pathlib import Path

import psutil
from support import Loopback, Step, conclude, parser, rows, start_harness

from tests.support.cluster import Cluster

MODEL_SECONDS = 2
TARGETS = {2: 1.7, 4: 3}


def script(seen):
    if seen.tool and not seen.results:
        return Step(code="6 * 7", delay=MODEL_SECONDS)
    return Step("Answer: 1", delay=MODEL_SECONDS)


def timed(out, *flags):
    """The seconds that a run takes, and the most requests that were out at once."""
    with Loopback(script, log=False) as server:
        started = time.monotonic()
        status = start_harness(server, out, *flags).wait()
        seconds = time.monotonic() - started
    assert status == 0, Path(f"{out}.log").read_text()
    return seconds, server.most_at_once


def step_cost(cluster, out):
    """The CPU time that one more turn, a reply and a cell, costs the client and the scheduler."""
    used = []
    for turns in (1, 101):
        scheduler = psutil.Process(cluster.scheduler.pid)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)[:2], scheduler.cpu_times()[:2]
        with Loopback(Step(code="1"), log=False) as server:
            flags = ["--questions", "A1_n0", "--repeats", 4, "--max-turns", turns]
            start_harness(server, f"{out}{turns}", "--scheduler", cluster.address, *flags).wait()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)[:2], scheduler.cpu_times()[:2]
        used.append([sum(a) - sum(b) for a, b in zip(after, before, strict=True)])
    client, scheduler = (1000 * (many - one) / 400 for one, many in zip(*used, strict=True))
    return f"A turn: {client:.1f} ms of the client's CPU, {scheduler:.1f} ms of the scheduler's"


def main():
    flags = parser(__doc__, any_backend=False)
    flags.add_argument("--repeats", type=int, default=1)
    flags.add_argument("--concurrency", type=int, default=4)
    flags.add_argument("--mode", default="text", choices=["text", "sandbox"])
    options = flags.parse_args()
    seconds, scores = {}, {}
    with tempfile.TemporaryDirectory() as scratch, Cluster(Path(scratch)) as cluster:
        common = ["--scheduler", cluster.address, "--mode", options.mode]
        common += ["--concurrency", options.concurrency]
        for workers in (1, 2, 4):
            cluster.add_workers(
                *[{}] * (workers - len(cluster.workers)), threads=options.concurrency
            )
            timed(Path(scratch, f"warm-{workers}"), *common, "--questions", "A1", "--noise", "0")
            out = Path(scratch, str(workers))
            seconds[workers], at_once = timed(out, *common, "--repeats", options.repeats)
            scores[workers] = [(row["question"], row["status"], row["score"]) for row in rows(out)]
            work = f"{len(scores[workers])} attempts, {at_once} at once"
            print(f"Workers: {workers}. {work}, {seconds[workers]:.1f} s")
        print(step_cost(cluster, Path(scratch, "steps")))
    gains = {n: (seconds[1] / seconds[n], target) for n, target in TARGETS.items()}
    conclude(
        {f"{n} workers: {g:.2f} times as fast (target {t})": g >= t for n, (g, t) in gains.items()}
        | {"all give the same scores": scores[1] == scores[2] == scores[4]}
    )


if __name__ == "__main__":
    main()

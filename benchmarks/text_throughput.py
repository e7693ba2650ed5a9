"""Text attempts against a model that answers at once: `scipro-agent run` beside Inspect AI.

    python benchmarks/text_throughput.py [--repeats 10] [--concurrency 8]

Both get the 135 prompts of the paper suite, the same server and the same concurrency, each in a
process of its own that is timed from start to exit. Ours also draws the questions and prints its
report. Inspect reads the prompts from a file, and shows no progress. Then ours runs alone with ten
times the repeats.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from support import Loopback, conclude, parser, start_harness

import scipro_agent
from scipro_agent.suites.prompts import text_prompt

INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import match

prompts, url, repeats, concurrency, logs = sys.argv[1:]
(log,) = eval(
    Task(json_dataset(prompts), scorer=match(numeric=True), epochs=int(repeats)),
    model="openai-api/loopback/scripted",
    model_base_url=url,
    max_connections=int(concurrency),
    log_dir=logs,
    display="none",
)
assert log.status == "success", log.error.message
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def watch(name, attempts, start):
    """The wall time and peak resident memory of the process that `start(server)` returns."""
    with Loopback("Answer: 1", log=False) as server:
        started, peak = time.perf_counter(), 0
        process = start(server)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.05)
        cost = Cost(time.perf_counter() - started, peak / 1e6)
    assert (process.returncode, server.count) == (0, attempts)
    print(f"{name}, {attempts:,} attempts: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB")
    return cost


def main():
    options = parser(__doc__, any_backend=False)
    options.add_argument("--repeats", type=int, default=10)
    options.add_argument("--concurrency", type=int, default=8)
    arguments = options.parse_args()
    repeats, concurrency = arguments.repeats, arguments.concurrency
    prompts = [text_prompt(question.problem).text for question in scipro_agent.load_questions()]

    def ours(repeats):
        flags = ("--mode", "text", "--repeats", repeats, "--concurrency", concurrency)
        out = Path(folder, f"runs-{repeats}")
        return watch(
            "scipro-agent", len(prompts) * repeats, lambda s: start_harness(s, out, *flags)
        )

    def start_inspect(server):
        values = (samples, server.url, repeats, concurrency, Path(folder, "logs"))
        command = [sys.executable, "-c", INSPECT, *map(str, values)]
        key = {"LOOPBACK_API_KEY": server.env["SCIPRO_API_KEY"]}
        return subprocess.Popen(command, env=os.environ | key)

    with tempfile.TemporaryDirectory() as folder:
        samples = Path(folder, "prompts.jsonl")
        samples.write_text("".join(json.dumps({"input": p, "target": "1"}) + "\n" for p in prompts))
        small = ours(repeats)
        peer = watch("Inspect AI", len(prompts) * repeats, start_inspect)
        large = ours(10 * repeats)
    targets = [
        ("of Inspect AI's time", small.seconds / peer.seconds, 1 / 3),
        ("of its memory", small.megabytes / peer.megabytes, 1 / 2),
        ("times the time for ten times the attempts", large.seconds / small.seconds, 11),
        ("times the memory", large.megabytes / small.megabytes, 1.25),
    ]
    conclude({f"{got:.2f} {what} (at most {most:.2f})": got <= most for what, got, most in targets})


if __name__ == "__main__":
    main()

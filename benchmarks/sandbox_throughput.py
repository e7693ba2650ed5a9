"""Attempts of five small NumPy and pandas cells: `scipro-agent run` beside a peer, on one image.

    python benchmarks/sandbox_throughput.py [--attempts 135] [--concurrency 8]

The peer is Inspect AI with its Docker sandbox and its `python()` tool, and our target is a third of
its time. Inspect needs Docker Engine 24.0.6 and Compose 2.21 or later. Where it refuses to run, its
reason is printed and the peer is a container for each attempt with a new process for each cell.
That peer has no model and no harness to pay for, and our target is half of its time.

Every cell imports what it uses, since neither peer keeps any state.
"""

import asyncio
import io
import json
import os
import re
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from support import Loopback, Step, backend, conclude, parser, rows, start_harness

from scipro_agent.sandboxes import engine
from scipro_agent.sandboxes.leftovers import labels
from scipro_agent.suites.select import select
from scipro_agent.suites.selection import Selection

LOAD = "import numpy as np, pandas as pd\ntable = pd.read_csv('A.csv', index_col=0)\n"
CELLS = [
    f"{LOAD}print('result', {expression})"
    for expression in (
        "table.shape",
        "table.to_numpy().max()",
        "table.sum(axis=1).idxmax()",
        "np.gradient(table.mean(axis=1).to_numpy()).argmin()",
        "np.polyfit(table.index, table.mean(axis=1), 1)",
    )
]


def script(seen):
    assert all(re.match(r"result ", result) for result in seen.results), seen.results
    return Step(code=CELLS[len(seen.results)]) if len(seen.results) < len(CELLS) else "Answer: 1"


def ours(problems, concurrency, folder):
    with Loopback(script, log=False) as server:
        ids = ",".join(problem.id for problem in problems)
        flags = ("--sandbox", "docker", "--concurrency", concurrency, "--questions", ids)
        started = time.perf_counter()
        start_harness(server, folder / "runs", *flags).wait()
        seconds = time.perf_counter() - started
    assert sum(row["score"] != "" for row in rows(folder / "runs")) == len(problems)
    assert server.count == (len(CELLS) + 1) * len(problems)
    return seconds


def inspect_refusal():
    from inspect_ai._util.error import PrerequisiteError
    from inspect_ai.util._sandbox.docker.prereqs import validate_prereqs

    try:
        asyncio.run(validate_prereqs())
    except PrerequisiteError as error:
        return " ".join(str(error.message).split())
    return None


def compose_file(image, folder):
    """Inspect's own default file, with our image in it."""
    service = {
        "image": image,
        "x-local": True,
        "command": "tail -f /dev/null",
        "working_dir": "/tmp",
        "environment": {"OPENBLAS_NUM_THREADS": "1"},
        "init": True,
        "network_mode": "none",
        "stop_grace_period": "1s",
    }
    (path := folder / "compose.yaml").write_text(json.dumps({"services": {"default": service}}))
    return str(path)


def inspect_ai(problems, concurrency, folder, sandbox):
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import python

    samples = [
        Sample(problem.statement, files={n: c.decode() for n, c in problem.files().items()})
        for problem in problems
    ]
    task = Task(samples, solver=[use_tools(python(timeout=120)), generate()], sandbox=sandbox)
    with Loopback(script, log=False) as server:
        os.environ["LOOPBACK_API_KEY"] = server.env["SCIPRO_API_KEY"]
        started = time.perf_counter()
        (log,) = eval(
            task,
            model="openai-api/loopback/scripted",
            model_base_url=server.url,
            max_samples=concurrency,
            max_sandboxes=concurrency,
            log_dir=str(folder / "logs"),
            display="none",
        )
        seconds = time.perf_counter() - started
    assert log.status == "success", log.error
    assert server.count == (len(CELLS) + 1) * len(problems)
    return seconds


def process_for_each_cell(problems, concurrency, image):
    def attempt(problem):
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
            for name, content in problem.files().items():
                (member := tarfile.TarInfo(name)).size = len(content)
                tar.addfile(member, io.BytesIO(content))
        with engine.client() as api:
            container = api.create_container(
                image,
                ["sleep", "3600"],
                working_dir="/tmp",
                environment={"OPENBLAS_NUM_THREADS": "1"},
                labels=labels(),
                host_config=api.create_host_config(network_mode="none"),
                network_disabled=True,
            )
            try:
                api.start(container)
                api.put_archive(container, "/tmp", archive.getvalue())
                for cell in CELLS:
                    output = api.exec_start(api.exec_create(container, ["python3", "-c", cell]))
                    assert output.startswith(b"result "), output
            finally:
                api.remove_container(container, force=True)

    started = time.perf_counter()
    with ThreadPoolExecutor(concurrency) as threads:
        list(threads.map(attempt, problems))
    return time.perf_counter() - started


def main():
    options = parser(__doc__, any_backend=False)
    options.add_argument("--attempts", type=int, default=135, help="135 at most")
    options.add_argument("--concurrency", type=int, default=8)
    arguments = options.parse_args()
    image, concurrency = backend("docker").image, arguments.concurrency
    problems = [question.problem for question in islice(select(Selection()), arguments.attempts)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        our_seconds = ours(problems, concurrency, folder)
        if refusal := inspect_refusal():
            print(f"Inspect AI's Docker sandbox cannot run here: {refusal}")
            peer, share = "a new process for each cell", 2
            peer_seconds = process_for_each_cell(problems, concurrency, image)
        else:
            peer, share = "Inspect AI", 3
            sandbox = ("docker", compose_file(image, folder))
            peer_seconds = inspect_ai(problems, concurrency, folder, sandbox)
    print(
        f"{len(problems)} attempts: scipro-agent {our_seconds:.1f} s, {peer} {peer_seconds:.1f} s"
    )
    ratio = our_seconds / peer_seconds
    conclude({f"at most 1/{share} of the peer's time: {ratio:.2f}": ratio <= 1 / share})


if __name__ == "__main__":
    main()

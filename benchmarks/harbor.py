"""Harbor's lint, its oracle and its do-nothing agent, on an exported set.

    python benchmarks/harbor.py [--harbor PATH]

It needs Harbor 0.26, which has an environment of its own (Python 3.12), and Docker Compose.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from support import COMMAND, conclude, parser

SETS = {
    "paper": ["--questions", "A1,B1", "--noise", "0.1"],
    "frontier": ["--questions", "atoms", "--rung", "1"],
}


def rewards(harbor, tasks, agent, jobs):
    run = [harbor, "run", "-p", tasks, "-a", agent, "-o", jobs, "-n", "1", "--quiet", "--yes"]
    subprocess.run(run, check=True, stdout=subprocess.DEVNULL)
    return [json.loads(file.read_text())["reward"] for file in jobs.rglob("verifier/reward.json")]


def main():
    options = parser(__doc__, any_backend=False)
    options.add_argument("--harbor", default="harbor")
    harbor, targets = options.parse_args().harbor, {}
    os.environ["HARBOR_TELEMETRY"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        for suite, flags in SETS.items():
            export = ["questions", "export", "--format", "harbor", "--suite", suite, *flags]
            subprocess.run([*COMMAND, *export, "--out", tasks := Path(scratch, suite)], check=True)
            each = list(tasks.iterdir())
            targets[f"{suite}: lint"] = not any(subprocess.call([harbor, "lint", t]) for t in each)
            solved, idle = (
                rewards(harbor, tasks, agent, Path(scratch, f"{suite}-{agent}"))
                for agent in ("oracle", "nop")
            )
            targets[f"{suite}: the oracle scores {solved}"] = (
                len(solved) == len(each) and min(solved) > 0.5
            )
            targets[f"{suite}: doing nothing scores {idle}"] = idle == [0] * len(each)
    conclude(targets)


if __name__ == "__main__":
    main()

"""Questions as tasks of Harbor, which runs Terminal-Bench's agents."""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from scipro_agent import scoring
from scipro_agent.episode import SandboxRules
from scipro_agent.errors import UsageError
from scipro_agent.runs.store import codec
from scipro_agent.sandboxes import engine, image
from scipro_agent.sandboxes.packages import told_packages
from scipro_agent.solvers.programs import baseline
from scipro_agent.suites.catalog import default_time_limit
from scipro_agent.suites.prompts import terminal_prompt
from scipro_agent.suites.question import Question
from scipro_agent.version import VERSION

Files = dict[str, str | bytes]

_NO_NETWORK = "services:\n  main:\n    network_mode: none\n"
_SOLVE = '''\
"""The oracle: our baseline model-fit, which sees only the data."""

import json
import sys
from pathlib import Path

from scipro_baselines.model_fit import solve

answer = json.dumps(solve(Path("/data"), sys.argv[1]), default=lambda array: array.tolist())
Path("/data/answer.txt").write_text(f"Answer: {answer}")
'''
_VERIFY = '''\
"""Score the agent's answer with scipro-agent's own reader and scorer."""

import json
import sys
from contextlib import suppress
from pathlib import Path

from scipro_agent.scoring.answers import MAX_ANSWER_BYTES, NoAnswer, read_file, read_reply
from scipro_agent.scoring.truth import Quantity, TrueValue, Truth

data, rewards = map(Path, sys.argv[1:])
known = json.loads(Path(__file__).with_name("truth.json").read_text())
asked = [Quantity(**each | {"fields": tuple(each["fields"])}) for each in known["quantities"]]
truth = Truth({name: TrueValue(**true) for name, true in known["truth"].items()})


def written(name):
    # A link could lead to the truth.
    if (path := data / name).is_symlink() or not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(MAX_ANSWER_BYTES + 1)


answer = None
with suppress(NoAnswer):
    answer = read_file(written("answer.json"), asked) if asked[0].name else None
with suppress(NoAnswer):
    answer = read_reply(written("answer.txt").decode(errors="replace"), asked, test=known["test"])
rewards.write_text(json.dumps({"reward": 0.0 if answer is None else truth.score(answer)}))
'''


def export_tasks(questions: Iterable[Question], out: Path, say: Callable[[str], None]) -> int:
    """Write a task for each question, all or none, and return how many."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} is not empty. Give --out a new folder.")
    base, taken = f"{_base(say)}ENV OMP_NUM_THREADS=1\nWORKDIR /data\n", Counter[str]()
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.absolute().parent, prefix=".export-") as scratch:
        for question in questions:
            # Numbered, since an agent may see its task's name, and a seed would give the truth.
            taken[name := re.sub(r"[^a-z0-9_]+", "-", question.label.id.lower()).strip("-_")] += 1
            name = f"{name or 'question'}--{taken[name]}"
            for path, content in _task(name, question, base).items():
                (file := Path(scratch, "tasks", name, path)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                file.write_bytes(content.encode() if isinstance(content, str) else content)
                file.chmod(0o755 if file.suffix == ".sh" else 0o644)
        Path(scratch, "tasks").replace(out)
    return taken.total()


def _base(say: Callable[[str], None]) -> str:
    """The start of both Dockerfiles."""
    pint = f"pint=={version('pint')}"
    if (base := os.environ.get("SCIPRO_BASE_IMAGE") or image.SLIM_BASE) == image.HOST_BASE:
        with engine.connect() as api:
            image.ensure_image(api, say, (pint,))
        say("The tasks build on an image of this machine's engine, and so run only here.")
        return f"FROM {image.REPOSITORY}:{image.current_tags((pint,))[0]}\n"
    pins = " ".join([*(f"{name}=={pin}" for name, pin in told_packages().items()), pint])
    return (
        f"FROM {base}\n"
        "RUN apt-get update && apt-get install -y --no-install-recommends tmux "
        "&& rm -rf /var/lib/apt/lists/*\n"
        f"RUN pip install --no-cache-dir {pins}\n"
    )


def _task(name: str, question: Question, base: str) -> Files:
    problem, label, rules = question.problem, question.label, SandboxRules()
    filed = {key: getattr(label, key) for key in ("type", "noise", "resolution", "tier", "rung")}
    metadata = "".join(f"{key} = {json.dumps(v)}\n" for key, v in filed.items() if v is not None)
    # Harbor's clock also runs while the agent thinks.
    seconds = (default_time_limit(label.suite) or 0) + rules.time_limit
    settings = f"""\
schema_version = "1.4"
artifacts = ["/data/answer.txt", "/data/answer.json"]

[task]
name = "scipro-arena/{name}"
version = "{VERSION}"
description = "Analyse noisy scientific data, and answer in numbers."

[metadata]
{metadata}
[verifier]
timeout_sec = 120.0
environment_mode = "separate"

[agent]
timeout_sec = {seconds:.1f}

[environment]
cpus = {rules.limits.cpus}
memory_mb = {rules.limits.memory_mb}
"""
    known = {
        "quantities": [asdict(quantity) for quantity in problem.quantities],
        "truth": {key: asdict(true) for key, true in question.truth.values.items()},
        "test": None if problem.is_named else problem.test,
    }
    oracle = shlex.join(["python3", "/solution/solve.py", problem.type])
    scorer = Path(scoring.__file__).parent.glob("*.py")
    files: Files = {
        "task.toml": settings,
        "instruction.md": terminal_prompt(problem).text + "\n",
        "environment/Dockerfile": f"{base}COPY data/ /data/\n",
        "environment/docker-compose.yaml": _NO_NETWORK,
        "solution/solve.sh": f"#!/bin/bash\n{oracle}\n",
        "solution/solve.py": _SOLVE,
        "tests/Dockerfile": f"{base}COPY . /tests/\n",
        "tests/docker-compose.yaml": _NO_NETWORK,
        "tests/test.sh": "#!/bin/bash\npython3 /tests/verify.py /data /logs/verifier/reward.json\n",
        "tests/verify.py": _VERIFY,
        "tests/truth.json": codec.to_json(known),
        "tests/scipro_agent/__init__.py": "",
    }
    files |= {f"environment/data/{file}": content for file, content in problem.contents.items()}
    files |= {f"solution/{f}": code for f, code in baseline("baseline/model-fit").sources.items()}
    return files | {f"tests/scipro_agent/scoring/{f.name}": f.read_bytes() for f in scorer}

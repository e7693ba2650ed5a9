"""Solvers that are a `solve(folder, question_type)`: baselines, scripts and functions."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipro_agent.episode import SandboxRules, Unanswered, out_of_time
from scipro_agent.errors import InfrastructureError, UsageError
from scipro_agent.scoring.answers import NoAnswer, read_value
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers import invoke
from scipro_agent.solvers.protocol import Context, Declined
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, PromptStep, SubmissionStep

BASELINES = {"classic": "classic", "guess": "guess", "model-fit": "model_fit"}
MAX_SCRIPT_BYTES = 1_000_000

_CELL = """\
# Write {name!r} to a folder of its own, and call its solve() on the data.
import pathlib, sys, tempfile
from IPython.display import display

root = pathlib.Path(tempfile.mkdtemp())
for name, source in {sources!r}.items():
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_bytes(source)
sys.path.insert(0, str(root))

from scipro_invoke import invoke_module

verdict = invoke_module({module!r}, pathlib.Path.cwd(), {type!r})
print(verdict.pop("traceback", ""), end="")
display({{"application/json": verdict, "text/plain": str(verdict)}}, raw=True)
"""

# A user's function may draw with pyplot or keep state, so it is never called twice at once.
_one_function_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Program:
    """The source of a baseline or of a user's script."""

    name: str
    module: str
    """The module that defines `solve`."""
    sources: Mapping[str, bytes]

    @property
    def is_ours(self) -> bool:
        return self.name.startswith("baseline/")

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.sources.items())).encode()).hexdigest()[:16]


def baseline(spec: str) -> Program:
    """One baseline's package, and the modules that all of them share."""
    if not (package := BASELINES.get(spec.removeprefix("baseline/"))):
        known = ", ".join(f"baseline/{name}" for name in BASELINES)
        raise UsageError(f"There is no baseline {spec!r}. Choose from {known}.")
    top = "scipro_baselines"
    root = Path(import_module(top).__path__[0])
    paths = sorted([*root.glob("*.py"), *(root / package).rglob("*.py")])
    sources = {f"{top}/{path.relative_to(root).as_posix()}": path.read_bytes() for path in paths}
    return Program(spec, f"{top}.{package}", sources)


def script(spec: str) -> Program:
    return Program(spec, "user_script", {"user_script.py": read_source(spec)[1]})


def read_source(spec: str) -> tuple[Path, bytes]:
    """The file that `script/PATH.py` or `agent/PATH.py` names, and its content."""
    prefix, _, name = spec.partition("/")
    if not (path := Path(name).expanduser()).is_file():
        raise UsageError(
            f"There is no {prefix} at {path}. Write {prefix}/PATH.py, such as {prefix}/fit.py or, "
            f"for an absolute path, {prefix}//home/me/fit.py."
        )
    if path.stat().st_size > MAX_SCRIPT_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_SCRIPT_BYTES:,} bytes.")
    try:
        return path, path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


@dataclass(frozen=True)
class ScriptSolver:
    """A program as one cell of an episode, with the same folder that a model gets."""

    program: Program
    rules: SandboxRules
    mode: Mode = "sandbox"
    model: None = None

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def settings(self) -> dict[str, Any]:
        return self.rules.code_settings() | {"source": self.program.digest}

    def solve(self, context: Context) -> Answer:
        problem = context.problem
        sources = {**self.program.sources, "scipro_invoke.py": Path(invoke.__file__).read_bytes()}
        code = _CELL.format(
            name=self.name, sources=sources, module=self.program.module, type=problem.type
        )
        context.transcript.add(PromptStep(problem.statement))
        with context.episode(self.rules) as episode:
            cell = episode.run_cell(code, is_script=True)
        if cell.timed_out:
            raise out_of_time(min(self.rules.cell_timeout, self.rules.time_limit))
        if cell.outcome != "ok":
            raise Unanswered("raised", cell.output.strip().splitlines()[-1])
        return answer_in(cell.data, problem)


@dataclass(frozen=True)
class BaselineSolver:
    """One of our own baselines, which are trusted to run on the host."""

    program: Program
    mode: Mode = "baseline"
    model: None = None
    rules: None = None

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def settings(self) -> dict[str, Any]:
        return {"source": self.program.digest}

    def solve(self, context: Context) -> Answer:
        in_process = context.resources.in_process
        return _on_host(partial(in_process, invoke.invoke_module, self.program.module), context)


@dataclass(frozen=True)
class FunctionSolver:
    """A function given through the Python API. Nothing says what it reads, so it always runs."""

    name: str
    function: invoke.Solve
    label: str | None = None
    mode: Mode = "baseline"
    model: None = None
    rules: None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"label": self.label} if self.label else {}

    def solve(self, context: Context) -> Answer:
        with _one_function_at_a_time:
            return _on_host(partial(invoke.invoke, self.function), context)


def _on_host(call: Callable[[Path, str], invoke.Verdict], context: Context) -> Answer:
    problem, started = context.problem, time.monotonic()
    with TemporaryDirectory(prefix="scipro-") as folder:
        for name, content in problem.contents.items():
            Path(folder, name).write_bytes(content)
        verdict = call(Path(folder), problem.type)
    if "declined" in verdict:
        raise Declined
    stated = f"Answer: {verdict['returned']}" if "returned" in verdict else ""
    context.transcript.add(PromptStep(problem.statement))
    context.transcript.add(SubmissionStep(stated, time.monotonic() - started))
    # A sandbox promises its memory and disk, and the host does not.
    if verdict.get("is_fault"):
        raise InfrastructureError(verdict["failed"])
    return answer_in(verdict, problem)


def answer_in(verdict: object, problem: Problem) -> Answer:
    """The answer in what `invoke` said. A sandbox's word is checked, not trusted."""
    match verdict:
        case {"returned": str(written)}:
            try:
                value = json.loads(written)
            except (ValueError, RecursionError):
                raise NoAnswer("it returned no answer that can be read") from None
            return read_value(value, problem.quantities)
        case {"declined": True}:
            raise Declined
        case {"unimportable": str(cause)}:
            raise InfrastructureError(f"cannot import solve() from the script: {cause}")
        case {"unreadable": str(cause)}:
            raise NoAnswer(cause)
        case {"failed": str(cause), **rest}:
            raise Unanswered("raised", cause, str(rest.get("traceback", "")))
        case _:
            raise Unanswered("raised", "it ended without returning")

"""Trusted code on the host: our own baselines, and a function given through the Python API."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.protocol import Meter
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.invoke import Solve, Verdict, invoke
from scipro_agent.solvers.programs import Program
from scipro_agent.solvers.resources import Resources
from scipro_agent.solvers.verdict import answer_in
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Transcript, Turn

# A user's function may draw with pyplot or keep state, so it is never called twice at once.
_one_function_at_a_time = threading.Lock()


@dataclass(frozen=True)
class BaselineSolver:
    program: Program
    mode: Mode = "baseline"
    model: None = None

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def settings(self) -> dict[str, Any]:
        return {"source": self.program.digest}

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        with resources.fitter() as fitter:
            return _answer(partial(fitter.fit, self.program.module), problem, log)


@dataclass(frozen=True)
class FunctionSolver:
    name: str
    function: Solve
    digest: str
    mode: Mode = "baseline"
    model: None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"source": self.digest}

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        with _one_function_at_a_time:
            return _answer(partial(invoke, self.function), problem, log)


def _answer(call: Callable[[Path, str], Verdict], problem: Problem, log: Transcript) -> Answer:
    started = time.monotonic()
    with TemporaryDirectory(prefix="scipro-") as folder:
        for name, content in problem.files().items():
            Path(folder, name).write_bytes(content)
        verdict = call(Path(folder), problem.type)
    log.prompt = problem.statement
    log.turns.append(Turn(seconds=time.monotonic() - started))
    # A sandbox promises its memory and disk, and the host does not.
    if verdict.get("starved"):
        raise InfrastructureError(verdict["failed"])
    return answer_in(verdict, problem)

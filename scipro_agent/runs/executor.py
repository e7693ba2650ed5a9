"""Where attempts run: on this machine, or on a cluster's workers."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from scipro_agent.providers.catalog import check
from scipro_agent.providers.protocol import Meter
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers.protocol import Solver, attempt
from scipro_agent.solvers.resources import Resources
from scipro_agent.solvers.script import ScriptSolver
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Outcome

Say = Callable[[str], None]


class Executor(Protocol):
    """Making one checks what its solvers need, and raises UsageError before anything is paid."""

    @property
    def slots(self) -> int:
        """How many attempts of models and scripts it takes at once, for the present."""
        ...

    @property
    def cores(self) -> int:
        """How many baselines it takes at once, for the present."""
        ...

    @property
    def details(self) -> dict[str, Any]:
        """What the store should record of it."""
        ...

    def attempt(self, solver: Solver, problem: Problem, meter: Meter) -> Outcome | None:
        """Blocks, and is called from many threads. It raises only if it can do no more at all."""
        ...

    def close(self) -> None:
        """End all code that is running, and leave nothing behind. May be called twice."""
        ...


class LocalExecutor:
    def __init__(self, solvers: Sequence[Solver], settings: Settings, say: Say) -> None:
        self.slots, self.cores = settings.concurrency, usable_cores()
        self._resources = Resources()
        models = {solver.model.spec: solver.model for solver in solvers if solver.model}
        for model in models.values():
            self._resources.add_model(model, settings.concurrency)
        for model in models.values():
            check(model)
        self.details: dict[str, Any] = {}
        if sandboxed := [solver for solver in solvers if solver.mode == "sandbox"]:
            from scipro_agent.sandboxes.backends import choose_backend

            ours = all(isinstance(s, ScriptSolver) and s.program.is_ours for s in sandboxed)
            backend = choose_backend(settings.sandbox, trusted=ours, say=say)
            self._resources.add_sandboxes(backend, settings.rules.limits)
            self.details = {"sandbox": backend.name, "image": backend.image}

    def attempt(self, solver: Solver, problem: Problem, meter: Meter) -> Outcome | None:
        return attempt(solver, problem, self._resources, meter)

    def close(self) -> None:
        self._resources.close()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

"""Where attempts run: on this machine, or on a cluster's workers."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from scipro_agent.providers.catalog import check
from scipro_agent.runs.ledger import AttemptRecorder
from scipro_agent.runs.settings import Settings
from scipro_agent.solvers.programs import ScriptSolver
from scipro_agent.solvers.protocol import Recorder, Solver, attempt
from scipro_agent.solvers.resources import Resources, usable_cores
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

    def attempt(
        self, solver: Solver, problem: Problem, recorder: AttemptRecorder
    ) -> Outcome | None:
        """Blocks, and is called from many threads. It raises only if it can do no more at all."""
        ...

    def close(self) -> None:
        """End all code that is running, and leave nothing behind. May be called twice."""
        ...


class LocalExecutor:
    def __init__(self, solvers: Sequence[Solver], settings: Settings, say: Say) -> None:
        self.slots, self.cores = settings.concurrency, usable_cores()
        self.resources = Resources(settings.concurrency)
        self.details: dict[str, Any] = {}
        asking = [(solver, solver.model) for solver in solvers if solver.model]
        for _, model in asking:
            self.resources.caller(model)
        seeing = {m for s, m in asking if s.mode == "image" or (s.rules and s.rules.images)}
        checked = [check(model, images=model in seeing) for model in {m: m for _, m in asking}]
        for warning in dict.fromkeys(warning for warnings in checked for warning in warnings):
            say(warning)
        sandboxed = [(solver, solver.rules) for solver in solvers if solver.rules]
        ours = all(isinstance(s, ScriptSolver) and s.program.is_ours for s, _ in sandboxed)
        for _, rules in sandboxed:
            self.resources.open_sandboxes(settings.sandbox, rules, trusted=ours, say=say)
            backend, speed = self.resources.sandboxes(rules).backend, self.resources.speed
            self.details = {"sandbox": backend.name, "image": backend.image, "speed": speed}

    def attempt(self, solver: Solver, problem: Problem, recorder: Recorder) -> Outcome | None:
        return attempt(solver, problem, self.resources, recorder)

    def close(self) -> None:
        self.resources.close()

"""What a run knows of a solver, and what a solver knows of its run."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from scipro_agent.episode import Episode, SandboxRules, failed
from scipro_agent.providers.protocol import Meter, Model
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.resources import Resources
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Outcome, Step, Transcript


class Declined(Exception):
    """The solver does not take this type of question, so there is no attempt."""


class Recorder(Meter, Protocol):
    """One attempt's way to the budget and the store."""

    def saved_steps(self) -> list[Step]:
        """Its steps so far, from this run or an earlier one."""
        ...

    def save(self, step: Step) -> None: ...

    def bill_to(self, model: Model) -> None:
        """Name the model of the requests that follow, where the solver has several."""
        ...

    def any_call_ran(self) -> bool:
        """Whether a tool call of this solver has ever been run, on any question."""
        ...


@dataclass(frozen=True)
class Context:
    """All that one attempt works with."""

    problem: Problem
    resources: Resources
    recorder: Recorder
    transcript: Transcript

    def episode(self, rules: SandboxRules) -> Episode:
        return Episode(self.problem, rules, self.resources.sandboxes(rules), self.transcript)


class Solver(Protocol):
    """A description with no key and no open resource, so that it can be sent to a worker."""

    @property
    def name(self) -> str: ...

    @property
    def mode(self) -> Mode: ...

    @property
    def settings(self) -> dict[str, Any]:
        """All that can change an answer. An unset setting stays out."""
        ...

    @property
    def model(self) -> Model | None:
        """The model that our loop asks, if any."""
        ...

    @property
    def rules(self) -> SandboxRules | None:
        """None if it uses no sandbox."""
        ...

    def solve(self, context: Context) -> Answer:
        """Raises NoAnswer where the failure is the solver's own."""
        ...


def attempt(
    solver: Solver, problem: Problem, resources: Resources, recorder: Recorder
) -> Outcome | None:
    """Let the solver try, from its saved steps. None if it declines the question."""
    transcript = Transcript(recorder.saved_steps(), recorder.save)
    try:
        answer = solver.solve(Context(problem, resources, recorder, transcript))
        outcome = Outcome("answered", "answered", answer)
    except Declined:
        return None
    except Exception as failure:
        outcome = failed(failure, problem, transcript)
    return with_machine(outcome, solver, resources)


def with_machine(outcome: Outcome, solver: Solver, resources: Resources) -> Outcome:
    """The outcome, with where its cells ran and how fast."""
    if solver.rules is None:
        return outcome
    backend = resources.sandboxes(solver.rules).backend
    isolation = "outside" if is_outside(solver) else backend.name
    return replace(outcome, isolation=isolation, speed=resources.speed)


def is_outside(solver: Solver) -> bool:
    """Whether it is an agent whose own code runs on the host, where it could read the store."""
    return solver.name.startswith(("agent/", "mcp/"))

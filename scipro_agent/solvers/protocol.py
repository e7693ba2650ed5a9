"""What a run knows of a solver, and how a solver's end becomes one of the four statuses."""

from typing import Any, Protocol

from scipro_agent.errors import InfrastructureError
from scipro_agent.providers.errors import ContextOverflow, Fatal, SilentCut
from scipro_agent.providers.protocol import Meter, Model
from scipro_agent.sandboxes.protocol import SandboxKilled
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.resources import Resources
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Mode, Outcome, Transcript


class NotMyKind(Exception):
    """The solver does not take this kind of question, so there is no attempt."""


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
        """The model that it pays for, if any."""
        ...

    def solve(
        self, problem: Problem, resources: Resources, meter: Meter, log: Transcript
    ) -> Answer:
        """Raises NoAnswer where the failure is the solver's own."""
        ...


def attempt(solver: Solver, problem: Problem, resources: Resources, meter: Meter) -> Outcome | None:
    """Let the solver try. Only a failure known to be its own doing is ever scored."""
    log = Transcript()
    try:
        return Outcome("answered", log, solver.solve(problem, resources, meter, log))
    except NotMyKind:
        return None
    except Exception as failure:
        return failed(failure, log)


def failed(failure: Exception, log: Transcript) -> Outcome:
    match failure:
        case NoAnswer() | SandboxKilled():
            return Outcome("no_answer", log, reason=str(failure))
        case SilentCut() if log.replies:
            return Outcome("error", log, reason=str(failure))
        case ContextOverflow() if log.replies:
            return Outcome("no_answer", log, reason=f"it filled its context: {failure}")
        case ContextOverflow():
            return Outcome("too_long", log, reason=str(failure))
        case InfrastructureError():
            return Outcome("error", log, reason=str(failure), fatal=isinstance(failure, Fatal))
        case _:
            return Outcome("error", log, reason=f"{type(failure).__name__}: {failure}")

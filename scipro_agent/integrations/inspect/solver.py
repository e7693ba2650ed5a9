"""One of our solvers as a solver of Inspect's."""

from collections.abc import Mapping
from typing import cast

from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError

from scipro_agent.errors import InfrastructureError
from scipro_agent.integrations.inspect.bench import InspectBench
from scipro_agent.integrations.inspect.relay import Relay
from scipro_agent.integrations.inspect.scorer import keep_ending
from scipro_agent.providers.protocol import Meter
from scipro_agent.sandboxes.pool import Pool
from scipro_agent.solvers import protocol
from scipro_agent.suites.question import Problem
from scipro_agent.transcript import Outcome

# Inspect's clocks are not among them: they also run while a sample waits for a core or a retry.
_MODELS_OWN_LIMITS = ("token", "message", "turn", "cost")
# Only a Caller of ours reports to a meter. Here Inspect counts the tokens and holds the limits.
_NO_METER = cast(Meter, None)


class Course:
    """The problems and what solves them. Not a dataclass, which Inspect would copy into its log."""

    def __init__(
        self, ours: protocol.Solver, problems: Mapping[str, Problem], pool: Pool | None
    ) -> None:
        self._solver, self._problems, self._pool = ours, problems, pool

    async def attempt(self, state: TaskState) -> Outcome:
        problem = self._problems[state.metadata["problem"]]
        bench = InspectBench(state, relay := Relay(), self._pool)
        outcome = await relay.run(lambda: protocol.attempt(self._solver, problem, bench, _NO_METER))
        assert outcome, "a model takes every kind of question"
        return outcome


@solver
def scipro_solver(course: Course) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        try:
            outcome = await course.attempt(state)
        except LimitExceededError as limit:
            if limit.type in _MODELS_OWN_LIMITS:
                keep_ending(state, "no_answer", f"it reached Inspect's {limit.type} limit")
            raise
        if outcome.status == "error":
            raise InfrastructureError(outcome.reason)
        keep_ending(state, outcome.status, outcome.reason, outcome.answer)
        return state

    return solve

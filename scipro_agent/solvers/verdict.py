"""From what a `solve()` returned to an answer. A sandbox's word is checked, not trusted."""

import math

from scipro_agent.errors import InfrastructureError
from scipro_agent.scoring.answers import NoAnswer
from scipro_agent.scoring.truth import Answer
from scipro_agent.solvers.protocol import NotMyKind
from scipro_agent.suites.question import Problem


def answer_in(verdict: object, problem: Problem) -> Answer:
    match verdict:
        case {"numbers": list(numbers)} if all(isinstance(x, float | int | None) for x in numbers):
            return _shaped([math.nan if x is None else float(x) for x in numbers], problem)
        case {"not_my_kind": True}:
            raise NotMyKind
        case {"unimportable": str(cause)}:
            raise InfrastructureError(f"cannot import solve() from the script: {cause}")
        case {"failed": str(cause)}:
            raise NoAnswer(cause)
        case _:
            raise NoAnswer("it ended without returning")


def _shaped(numbers: list[float], problem: Problem) -> Answer:
    if len(numbers) != problem.quantity.length:
        raise NoAnswer(
            f"wrong length: it returned {len(numbers)} numbers, not {problem.quantity.length}"
        )
    if not any(map(math.isfinite, numbers)):
        raise NoAnswer("it returned no finite number")
    return numbers[0] if problem.quantity.form == "number" else numbers

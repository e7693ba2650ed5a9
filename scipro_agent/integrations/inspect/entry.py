"""The entry point. Inspect loads it before every task, anyone's, so all else is imported late."""

from typing import Any

from inspect_ai import Task, task
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState


@task
def scipro_arena(mode: str = "sandbox", **options: Any) -> Task:
    """Can a model analyse noisy ARPES spectra? `mode` is sandbox or text.

    The options are the question and sandbox flags of `scipro-agent run`, and `scoring`:
    `-T questions=A1,B1 -T noise=0,0.4 -T max_turns=10`.
    """
    from scipro_agent.integrations.inspect.task import make_task

    return make_task({"mode": mode, **options}, lorentzian)


@scorer(metrics=[mean(), stderr(cluster="cluster")])
def lorentzian(scoring: str = "standard") -> Scorer:
    """The Lorentzian score of the answer. `scoring` is standard, authors or gaussian."""
    from scipro_agent.integrations.inspect.task import read_scoring, score_of

    checked = read_scoring(scoring)

    async def score(state: TaskState, target: Target) -> Score:
        return score_of(state, target, checked)

    return score
